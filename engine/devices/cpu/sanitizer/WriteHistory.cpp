#include "devices/cpu/sanitizer/WriteHistory.h"

namespace heddle::cpu {
namespace {

constexpr size_t mostLaunches = 8;
/// For all launches but the latest.
constexpr size_t mostBytes = 64 << 20;

} // namespace

void WriteHistory::add(const Job &job, Sanitizer &&sanitizer) {
  sanitizer.shadow.forgetReads();
  for (Timeline::Turn &turn : sanitizer.timeline.turns)
    turn.released = nullptr;
  size_t bytes = 0;
  for (size_t kept = 0; kept < launches.size(); ++kept) {
    bytes += launches[kept].shadow.bytesOfWrites();
    if (bytes > mostBytes || kept + 1 == mostLaunches)
      launches.erase(launches.begin() + kept, launches.end());
  }
  launches.push_front({{.kernel = job.program.kernel, .sites = job.program.sites},
                       job.grid,
                       job.block,
                       job.cluster,
                       std::move(sanitizer.timeline.turns),
                       std::move(sanitizer.shadow)});
}

std::optional<WriteHistory::Write> WriteHistory::lastWrite(const void *address) {
  for (Launch &launch : launches) {
    AccessRecord write = launch.shadow.lastWrite(address);
    if (write.kind == AccessKind::None)
      continue;
    if (write.kind != AccessKind::Write)
      return std::nullopt;
    Job job{launch.program, launch.grid, launch.block, launch.cluster};
    int threads = volume(launch.block);
    return Write{launch.program.kernel,
                 job.blockId(turnAt(launch.turns, write.time).cluster, write.agent / threads),
                 int(write.agent % threads), launch.program.sites[write.site]};
  }
  return std::nullopt;
}

} // namespace heddle::cpu
