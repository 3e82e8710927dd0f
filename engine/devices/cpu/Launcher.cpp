#include "devices/cpu/Launcher.h"

#include "devices/cpu/profiler/Profiler.h"
#include "devices/cpu/runtime/Grid.h"
#include "devices/cpu/sanitizer/Sanitizer.h"
#include "hardware/Target.h"

namespace heddle::cpu {

struct Launcher::Running {
  Running(Launcher &launcher, const Job &given, Stream stream)
      : number(++launcher.launches), stream(stream), job(given) {
    // The arguments are copied, since a launch that is set aside outlives the caller's.
    for (size_t bytes : job.program.argumentBytes) {
      auto &copy = values.emplace_back(bytes / sizeof(Word) + 1);
      arguments.push_back(std::memcpy(copy.data(), given.arguments[arguments.size()], bytes));
    }
    job.arguments = arguments.data();
    if (launcher.sanitize)
      sanitizer.emplace(launcher.allocations);
    if (launcher.profile)
      profiler.emplace(job, launcher.target);
    auto observe = [this, &launcher](Cluster &cluster) {
      if (sanitizer)
        sanitizer->observe(cluster);
      if (sanitizer && launcher.writers)
        launcher.writers->observe(cluster);
      if (profiler)
        profiler->observe(cluster);
    };
    grid.emplace(job, observe, /*oneCore=*/launcher.sanitize);
  }

  /// As aligned as a tensor map.
  struct alignas(64) Word {
    std::byte bytes[64];
  };

  uint64_t number;
  Stream stream;
  Job job;
  std::vector<std::vector<Word>> values;
  std::vector<void *> arguments;
  std::optional<Sanitizer> sanitizer;
  std::optional<Profiler> profiler;
  std::optional<Grid> grid;
};

Launcher::Launcher(const DeviceOptions &options)
    : target(options.target ? *options.target : findTarget("sm_90a")), sanitize(options.sanitize),
      profile(options.profile), allocations(options.sanitize) {}

Launcher::~Launcher() = default;

void Launcher::launch(const Job &job, Stream stream) {
  waitFor(launchOn(stream));
  auto running = std::make_unique<Running>(*this, job, stream);
  if (advance(*running))
    return;
  setAside.push_back(std::move(running));
  if (!stream)
    waitFor(launches);
}

uint64_t Launcher::launchOn(Stream stream) const {
  for (const auto &running : setAside)
    if (running->stream == stream)
      return running->number;
  return 0;
}

void Launcher::waitFor(uint64_t launch) {
  while (llvm::any_of(setAside, [&](const auto &running) { return running->number == launch; })) {
    std::unique_ptr<Running> next = std::move(setAside.front());
    setAside.pop_front();
    if (!advance(*next))
      setAside.push_back(std::move(next));
  }
}

void Launcher::waitForAll() {
  while (!setAside.empty())
    waitFor(setAside.front()->number);
}

void Launcher::abandon(const Program &program) {
  setAside.remove_if([&](const auto &running) { return &running->job.program == &program; });
}

bool Launcher::advance(Running &running) {
  if (!running.grid->run())
    return false;
  if (running.sanitizer)
    for (Diagnostic &finding : running.sanitizer->findings())
      addFinding(std::move(finding));
  if (const std::optional<Diagnostic> &failure = running.grid->failure()) {
    // The others may be waiting for this one. What was found on the way often explains it.
    setAside.clear();
    findings.push_back(*failure);
    throw Error(std::exchange(findings, {}));
  }
  if (running.sanitizer)
    running.sanitizer->noteWrites();
  if (running.profiler)
    running.profiler->addTo(profiles);
  return true;
}

/// Unless an earlier launch has found the same at the same places.
void Launcher::addFinding(Diagnostic finding) {
  auto other = [](const Diagnostic &of) {
    return of.notes.empty() ? SourceRange() : of.notes.front().range;
  };
  if (llvm::none_of(findings, [&](const Diagnostic &known) {
        return known.code == finding.code && known.range == finding.range &&
               other(known) == other(finding);
      }))
    findings.push_back(std::move(finding));
}

} // namespace heddle::cpu
