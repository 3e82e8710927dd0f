#include "lowering/iree/Schedule.h"

#include "dialects/iree/ops/IreeOps.h"
#include "strings/Text.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::iree {
namespace {

constexpr int64_t kDynamic = ShapedType::kDynamic;
constexpr int64_t kHugeSize = int64_t(1) << 56;

int64_t entryOf(ArrayRef<int64_t> list, size_t loop) {
  return loop < list.size() ? std::clamp<int64_t>(list[loop], 0, kHugeSize) : 0;
}

template <typename Numbers>
void assignRole(Schedule &schedule, const Numbers &loops, StringRef role) {
  for (int64_t loop : loops)
    schedule.loops[loop].role = role;
}

/// Takes the bounds from the leading dimensions that the maps cover.
void readOperands(Schedule &schedule, Operation *op, ArrayRef<AffineMap> maps, size_t inputCount) {
  schedule.inputCount = inputCount;
  schedule.loops.resize(maps.front().getNumDims(), {.bound = kDynamic});
  for (auto [map, type] : llvm::zip(maps, op->getOperandTypes())) {
    schedule.operands.push_back({map, getElementTypeOrSelf(type)});
    for (auto [position, result] : llvm::enumerate(map.getResults())) {
      if (auto loop = dyn_cast<AffineDimExpr>(result)) {
        int64_t &bound = schedule.loops[loop.getPosition()].bound;
        bound = std::max(bound, cast<ShapedType>(type).getDimSize(position));
      }
    }
  }
}

void findContraction(Schedule &schedule) {
  auto maps = llvm::map_to_vector(schedule.operands, [](auto operand) { return operand.map; });
  FailureOr<linalg::ContractionDimensions> dims = failure();
  if (maps.size() == 3 && schedule.inputCount == 2)
    dims = linalg::inferContractionDims(maps);
  if (failed(dims) || dims->k.empty())
    return;
  assignRole(schedule, dims->batch, "batch");
  assignRole(schedule, dims->m, "m");
  assignRole(schedule, dims->n, "n");
  assignRole(schedule, dims->k, "k");
  schedule.isContraction = !dims->m.empty() && !dims->n.empty();
}

void readImplicitGemm(Schedule &schedule, linalg::LinalgOp op, const ImplicitGemm &gemm) {
  schedule.isImplicitGemm = true;
  schedule.inputCount = 2;
  for (auto [loop, bound] : llvm::enumerate(gemm.bounds))
    schedule.loops.push_back({bound, int64_t(loop) >= gemm.parallelLoops});
  size_t first = gemm.isOutputChannelFirst;
  for (auto [map, operand] : llvm::zip(gemm.maps, std::array<size_t, 3>{first, 1 - first, 2}))
    schedule.operands.push_back({map, getElementTypeOrSelf(op->getOperand(operand))});
  findContraction(schedule);
}

void readLinalg(Schedule &schedule, linalg::LinalgOp op) {
  if (schedule.translation && schedule.translation->useIgemm)
    if (std::optional<ImplicitGemm> gemm = inferImplicitGemm(op))
      return readImplicitGemm(schedule, op, *gemm);
  readOperands(schedule, op, op.getIndexingMapsArray(), op.getNumDpsInputs());
  for (auto [loop, iterator] : llvm::zip(schedule.loops, op.getIteratorTypesArray()))
    loop.isReduction = iterator == utils::IteratorType::reduction;
  if (std::optional<ScaledContractionDims> dims = inferScaledContraction(op)) {
    assignRole(schedule, dims->batch, "batch");
    assignRole(schedule, dims->m, "m");
    assignRole(schedule, dims->n, "n");
    assignRole(schedule, dims->k, "k");
    assignRole(schedule, dims->kB, "kB");
    schedule.isContraction = !dims->m.empty() && !dims->n.empty() && !dims->k.empty();
  } else if (op.hasOnlyProjectedPermutations()) {
    findContraction(schedule);
  }
}

void readLoops(Schedule &schedule, Operation *op) {
  auto maps = [&] {
    auto written = cast<ArrayAttr>(*op->getInherentAttr("indexing_maps"));
    return llvm::to_vector(written.getAsValueRange<AffineMapAttr>());
  };
  if (auto structured = dyn_cast<linalg::LinalgOp>(op); structured && op->getNumOperands()) {
    readLinalg(schedule, structured);
  } else if (auto tiled = dyn_cast<InnerTiledOp>(op); tiled && op->getNumOperands()) {
    readOperands(schedule, op, maps(), tiled.getInputs().size());
    for (auto [loop, iterator] : llvm::zip(schedule.loops, tiled.getIteratorTypes()))
      loop.isReduction =
          cast<linalg::IteratorTypeAttr>(iterator).getValue() == utils::IteratorType::reduction;
  } else if (std::optional<AttentionDims> dims = inferAttentionDims(op)) {
    readOperands(schedule, op, maps(), op->getNumOperands() - (isa<AttentionOp>(op) ? 1 : 3));
    schedule.isAttention = true;
    assignRole(schedule, dims->batch, "batch");
    assignRole(schedule, dims->m, "m");
    assignRole(schedule, dims->k1, "k1");
    assignRole(schedule, dims->k2, "k2");
    assignRole(schedule, dims->n, "n");
    for (Loop &loop : schedule.loops)
      loop.isReduction = loop.role.starts_with("k");
  }
}

void placeInstruction(Schedule &schedule) {
  const Intrinsic *intrinsic = schedule.config.kind.named;
  if (!intrinsic || !schedule.isContraction)
    return;
  int block = intrinsic->isScaledMfma() ? kScaleBlock : 1;
  for (auto [role, extent] : {std::pair{"m", intrinsic->m},
                              {"n", intrinsic->n},
                              {"k", intrinsic->k / block},
                              {"kB", block}}) {
    auto innermost = llvm::find_if(llvm::reverse(schedule.loops),
                                   [&](const Loop &loop) { return loop.role == role; });
    if (innermost != schedule.loops.rend())
      innermost->instruction = extent;
  }
}

void resolveTiles(Schedule &schedule) {
  const LoweringConfig &config = schedule.config;
  for (auto [index, loop] : llvm::enumerate(schedule.loops)) {
    loop.tile = loop.bound == kDynamic ? kDynamic : llvm::alignTo(loop.bound, loop.instruction);
    // Each level tiles what the one before it left.
    for (auto [key, list] : {std::pair{"workgroup", &config.workgroup},
                             {"reduction", &config.reduction},
                             {"partial_reduction", &config.partialReduction},
                             {"serial", &config.serial}}) {
      int64_t size = entryOf(*list, index);
      if (size == 0 || (loop.isReduction && list == &config.workgroup))
        continue;
      loop.tile = schedule.countsInstructions(key) ? times(size, loop.instruction) : size;
      loop.tileKey = key;
    }
    int64_t each = times(entryOf(config.subgroup, index),
                         schedule.countsInstructions("subgroup") ? loop.instruction : 1);
    if (schedule.isVectorDistribute)
      loop.subgroups = std::max<int64_t>(entryOf(config.subgroupCounts, index), 1);
    else if (each)
      loop.subgroups = loop.tile == kDynamic ? kDynamic : llvm::divideCeil(loop.tile, each);
  }
}

} // namespace

int64_t times(int64_t x, int64_t y) {
  return std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(x, y), kHugeSize);
}

int64_t productOf(ArrayRef<int64_t> factors) {
  return std::accumulate(factors.begin(), factors.end(), int64_t(1), times);
}

int64_t bytesOf(ArrayRef<int64_t> shape, Type elementType) {
  int64_t bits = elementType.isIntOrFloat() ? elementType.getIntOrFloatBitWidth() : 64;
  return llvm::divideCeil(times(productOf(shape), bits), 8);
}

int64_t Schedule::subgroupCount() const {
  auto counts = llvm::map_to_vector(loops, [](const Loop &loop) { return loop.subgroups; });
  return ShapedType::isDynamicShape(counts) ? kDynamic : productOf(counts);
}

std::optional<Shape> Schedule::tileOf(size_t operand) const {
  AffineMap map = operands[operand].map;
  SmallVector<int64_t> first(loops.size()), last(loops.size());
  for (auto [index, loop] : llvm::enumerate(loops)) {
    if (!map.isFunctionOfDim(index))
      continue;
    if (loop.tile < 1 || loop.tile > INT32_MAX)
      return std::nullopt;
    // A tile larger than its loop is cut down, unless it is padded.
    bool isCut = loop.bound != kDynamic && config.padding.empty();
    last[index] = std::min<int64_t>(loop.tile, isCut ? llvm::alignTo(loop.bound, loop.instruction)
                                                     : loop.tile) -
                  1;
  }
  if (map.getNumSymbols())
    return std::nullopt;
  Shape extents;
  for (auto [begin, end] : llvm::zip(map.compose(first), map.compose(last)))
    extents.push_back(std::abs(end - begin) + 1);
  return extents;
}

std::string Schedule::nameOf(size_t loop) const {
  StringRef role = loops[loop].role;
  return role.empty() ? concat("d", loop) : concat(role.str(), " (d", loop, ")");
}

std::optional<Schedule> scheduleOf(Operation *op) {
  std::optional<LoweringConfig> config = configOf(op);
  if (!config)
    return std::nullopt;
  Schedule schedule{*config, translationOf(op)};
  readLoops(schedule, op);
  schedule.isVectorDistribute =
      schedule.translation
          ? schedule.translation->pipeline == "LLVMGPUVectorDistribute"
          : schedule.isAttention || (*config)["subgroup_basis"] || (*config)["subgroup_m_count"];
  placeInstruction(schedule);
  resolveTiles(schedule);
  return schedule;
}

} // namespace heddle::iree
