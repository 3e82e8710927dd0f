#include "devices/cpu/Launcher.h"

#include "devices/cpu/debugger/Recorder.h"
#include "devices/cpu/profiler/Profiler.h"
#include "devices/cpu/runtime/Grid.h"
#include "devices/cpu/sanitizer/Sanitizer.h"
#include "hardware/Target.h"

namespace heddle::cpu {

/// The first cluster of a launch at which the run may have to stop, or else their number.
static int64_t firstOfInterest(const Replay &replay, const Job &job, int64_t launched) {
  int64_t end = std::min<int64_t>(volume(job.clusterCount()), replay.end - launched);
  int64_t index = std::clamp<int64_t>(replay.first - launched, 0, std::max<int64_t>(end, 0));
  for (; index < end && replay.watched.empty(); ++index) {
    std::vector<Extent3> blocks;
    for (int rank = 0; rank < volume(job.cluster); ++rank) {
      Coordinates id = job.blockId(index, rank);
      blocks.push_back({id[0], id[1], id[2]});
    }
    if (replay.traces(launched + index, job.program.kernel, blocks))
      break;
  }
  return index;
}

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
      if (launcher.replay)
        cluster.observers.push_back(
            std::make_unique<Recorder>(*launcher.replay, cluster, launched));
    };
    if (!launcher.replay) {
      grids.emplace_back(job, observe, /*oneCore=*/launcher.sanitize);
      return;
    }
    Replay &replay = *launcher.replay;
    launched = std::exchange(replay.launched, replay.launched + volume(job.clusterCount()));
    if (sanitizer)
      sanitizer->onFinding = Recorder::noteFinding;
    // The clusters that lead up to the first of interest may run side by side.
    int64_t plain =
        sanitizer || job.program.blockOrderMatters ? 0 : firstOfInterest(replay, job, launched);
    grids.emplace_back(job, observe, /*oneCore=*/false, 0, plain);
    grids.emplace_back(job, observe, /*oneCore=*/true, plain);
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
  /// How many clusters a replay had launched before.
  int64_t launched = 0;
  /// One after the other.
  std::list<Grid> grids;
};

Launcher::Launcher(const DeviceOptions &options)
    : target(options.target ? *options.target : findTarget("sm_90a")), sanitize(options.sanitize),
      profile(options.profile), debug(options.debug), allocations(options.sanitize) {}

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
  for (std::list<Grid> &grids = running.grids;; grids.pop_front()) {
    if (!grids.front().run())
      return false;
    if (grids.size() == 1 || grids.front().failure())
      break;
  }
  if (running.sanitizer)
    for (Diagnostic &finding : running.sanitizer->findings())
      addFinding(std::move(finding));
  if (const std::optional<Diagnostic> &failure = running.grids.front().failure()) {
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
