#include "analysis/kernels/Launches.h"

#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace heddle {
namespace {

PartialExtent constantsOf(gpu::KernelDim3 sizes) {
  return {getConstantIntValue(sizes.x), getConstantIntValue(sizes.y), getConstantIntValue(sizes.z)};
}

template <typename LaunchOp>
KnownLaunch readSizes(LaunchOp op, Operation *kernel) {
  KnownLaunch launch{kernel, op, constantsOf(op.getGridSizeOperandValues()),
                     constantsOf(op.getBlockSizeOperandValues())};
  if (op.hasClusterSize())
    launch.cluster =
        constantsOf({op.getClusterSizeX(), op.getClusterSizeY(), op.getClusterSizeZ()});
  if (Value bytes = op.getDynamicSharedMemorySize())
    launch.dynamicSharedBytes = getConstantIntValue(bytes);
  return launch;
}

} // namespace

std::optional<KnownLaunch> launchAt(Operation *site, Document &document) {
  if (auto launch = dyn_cast<gpu::LaunchOp>(site))
    return readSizes(launch, site);
  auto launch = dyn_cast<gpu::LaunchFuncOp>(site);
  if (!launch)
    return std::nullopt;
  Operation *kernel =
      document.file().symbolTables().lookupNearestSymbolFrom(site, launch.getKernel());
  return readSizes(launch, kernel && isKernelOp(kernel) ? kernel : nullptr);
}

Operation *kernelAround(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isKernelOp(op));
  return op;
}

std::vector<KnownLaunch> launchesOf(Operation *kernel, Document &document, const Unit &unit) {
  constexpr size_t kMost = 4;
  if (isa<gpu::LaunchOp>(kernel))
    return {*launchAt(kernel, document)};
  std::vector<KnownLaunch> launches;
  for (Operation *site : document.launchesOf(kernel, unit).take_front(kMost))
    launches.push_back(*launchAt(site, document));
  if (launches.empty())
    launches.push_back({kernel});
  for (KnownLaunch &launch : launches)
    for (auto [name, sizes] :
         {std::pair("known_block_size", &launch.block), {"known_grid_size", &launch.grid}})
      if (std::optional<Extent3> promised = promisedSize(kernel, name))
        for (auto [size, promise] : llvm::zip(*sizes, *promised))
          size = size.value_or(promise);
  return launches;
}

void walkOwnOps(Operation *root, function_ref<void(Operation *)> visit) {
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == root)
      return WalkResult::advance();
    visit(op);
    return op->getNumRegions() && isa<gpu::LaunchOp, FunctionOpInterface>(op)
               ? WalkResult::skip()
               : WalkResult::advance();
  });
}

std::string describeThread(const ValueAnalysis &values, int64_t thread) {
  auto coordinates = [&](auto id, const PartialExtent &sizes) {
    std::array at{id(0)[thread], id(1)[thread], id(2)[thread]};
    return sizes[1] == 1 && sizes[2] == 1 ? concat(at[0]) : concat("(", join(at, ", "), ")");
  };
  auto threadId = [&](int axis) { return values.threadId(axis); };
  auto blockId = [&](int axis) { return values.blockId(axis); };
  if (!threadId(0).isKnown())
    return "a thread";
  std::string text = "thread " + coordinates(threadId, values.launch.block);
  if (values.launch.grid != PartialExtent{1, 1, 1} &&
      llvm::all_of(llvm::seq(3), [&](int axis) { return blockId(axis).isExact(); }))
    text += " of block " + coordinates(blockId, values.launch.grid);
  return text;
}

} // namespace heddle
