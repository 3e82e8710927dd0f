#include "analysis/kernels/SharedAccess.h"

#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"
#include "values/Arithmetic.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {
namespace {

/// Whether the kernel could be launched as one row of threads, with nothing lost.
bool usesOnlyX(Operation *kernel) {
  bool onlyX = !isa<gpu::LaunchOp>(kernel);
  kernel->walk([&](gpu::ThreadIdOp id) { onlyX &= id.getDimension() == gpu::Dimension::x; });
  return onlyX;
}

} // namespace

Samples offsetsIn(MemRefType type, ArrayRef<Samples> indices) {
  SmallVector<int64_t> strides;
  int64_t start = 0;
  if (failed(type.getStridesAndOffset(strides, start))) {
    AffineMap map = type.getLayout().getAffineMap();
    if (map.getNumResults() != 1 || map.getNumSymbols() > 0)
      return {};
    return evaluateAffine(map.getResult(0), map.getNumDims(), indices);
  }
  Samples offsets = Samples::exactly(0);
  for (auto [index, stride] : llvm::zip(indices, strides))
    offsets = offsets + index * (ShapedType::isDynamic(stride) ? Samples::uniform()
                                                               : Samples::exactly(stride));
  return offsets;
}

std::optional<BankConflicts> SharedAccess::conflicts(MemRefType type) const {
  constexpr int64_t kFarthest = int64_t(1) << 32;
  Samples offsets = offsetsIn(type, indices);
  if (!offsets.isKnown() ||
      llvm::any_of(offsets.values, [](int64_t at) { return at > kFarthest || at < -kFarthest; }))
    return std::nullopt;
  int64_t lowest = std::min<int64_t>(0, *llvm::min_element(offsets.values));
  std::vector<int64_t> addresses(lanes.size(), -1);
  for (unsigned lane : lanes.set_bits())
    addresses[lane] = (offsets[lane] - lowest) * elementBytes(type.getElementType());
  return conflictsOfInstruction(addresses, accessBytes, model);
}

std::optional<SharedAccess> sharedAccessOf(Operation *op, Document &document, const Unit &unit) {
  constexpr int64_t kWidestAccess = 16;
  std::optional<IndexedAccess> access = indexedAccessOf(op);
  auto type = access ? dyn_cast<MemRefType>(access->source.getType()) : MemRefType();
  Operation *kernel = type && isWorkgroupMemory(type) ? kernelAround(op) : nullptr;
  int64_t bytes = kernel ? elementBytes(access->moved) : 0;
  if (!llvm::isPowerOf2_64(bytes) || bytes > kWidestAccess)
    return std::nullopt;

  const Target &target = document.target(op);
  KnownLaunch launch = launchesOf(kernel, document, unit).front();
  bool isAssumed = !launch.threads();
  if (isAssumed && !usesOnlyX(kernel))
    return std::nullopt;
  if (isAssumed)
    launch.block = {target.maxThreadsPerBlock, 1, 1};
  ValueAnalysis values(launch, target, Moment::First, target.subgroupSize);
  Reach reach = values.reach(op->getBlock());
  if (!reach.isTogether || reach.threads.none())
    return std::nullopt;
  return SharedAccess{access->source,
                      access->indices(values),
                      reach.threads,
                      int(bytes),
                      {target.sharedBanks, target.bankBytes},
                      isAssumed};
}

std::optional<int64_t> bytesOfElements(MemRefType type) {
  int64_t bytes = elementBytes(type.getElementType());
  for (int64_t extent : type.getShape())
    if (ShapedType::isDynamic(extent) || llvm::MulOverflow(bytes, extent, bytes))
      return std::nullopt;
  return bytes;
}

std::string describeConflicts(const BankConflicts &conflicts) {
  if (conflicts.ways <= 1)
    return "no bank conflict";
  return concat(conflicts.ways == 8 || conflicts.ways == 11 || conflicts.ways == 18 ? "an " : "a ",
                conflicts.ways, "-way bank conflict");
}

} // namespace heddle
