// A launch or a kernel: its threads, its shared memory and its occupancy.
#include "analysis/kernels/Launches.h"
#include "analysis/Hover.h"
#include "analysis/kernels/Tiles.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle {
namespace {

std::string spelt(const PartialExtent &sizes) {
  return join(llvm::map_range(sizes, [](auto size) { return size ? concat(*size) : "?"; }), " x ");
}

void describeLaunch(const HoverSubject &subject, Prose &page) {
  if (!subject.op)
    return;
  Document &document = subject.document;
  std::optional<KnownLaunch> launch = launchAt(subject.op, document);
  Operation *kernel = launch ? launch->kernel : isKernelOp(subject.op) ? subject.op : nullptr;
  const Unit *home = kernel ? document.file().unitOf(sourceRange(kernel->getLoc())) : nullptr;
  if (!launch && home)
    launch = launchesOf(kernel, document, *home).front();
  if (!launch)
    return;

  const Target &target = document.target(kernel ? kernel : subject.op);
  int64_t bytes = launch->dynamicSharedBytes.value_or(0);
  if (home) {
    bytes += staticSharedBytes(kernel);
    for (auto [location, tileBytes] : tileReportOf(document, *home).sharedBytes)
      bytes += location == kernel->getLoc() ? tileBytes : 0;
  }
  std::optional<int64_t> threads = launch->threads();
  page.bullet("grid: " + spelt(launch->grid) + " blocks");
  if (launch->cluster != PartialExtent{1, 1, 1})
    page.bullet("cluster: " + spelt(launch->cluster) + " blocks");
  page.bullet(
      concat("block: ", spelt(launch->block),
             threads ? concat(" = ", *threads, " threads, in subgroups of ", target.subgroupSize)
                     : " threads"));
  page.bullet(concat("shared memory: ", describeBytes(bytes),
                     launch->dynamicSharedBytes ? "" : " and a dynamic part", ", of the ",
                     describeBytes(target.maxSharedBytes), " that ", target.name, " allows"));
  if (std::optional<Occupancy> share =
          threads ? occupancy(target, *threads, 0, bytes) : std::nullopt)
    page.bullet(concat("occupancy: at most ", std::lround(100 * share->fraction), "%, with ",
                       share->blocksPerSm, " of these blocks on a unit, limited by ",
                       share->limitedBy, "; registers may lower it"));
}

HoverRegistration registration(20, describeLaunch);

} // namespace
} // namespace heddle
