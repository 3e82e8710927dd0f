// The facts of one value, from those of the values that it depends on.
#include "dialects/gpu/NewerOps.h"
#include "values/Arguments.h"
#include "values/Arithmetic.h"
#include "values/ControlFlow.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using heddle::tile::Scope;

namespace heddle {
namespace {

/// Casts in a graph region can form a cycle.
constexpr int kLongestChainOfCasts = 200;

Samples sizeOrUniform(std::optional<int64_t> size) {
  return size ? Samples::exactly(*size) : Samples::uniform();
}

Facts factsOf(const Samples &samples) {
  return {samples, samples.isUniform() ? Scope::Cta : Scope::Thread};
}

/// How far threads agree on an op's results if they agree on its operands. A load counts as
/// agreeing, since a store between two threads' loads would be a race.
Scope ownAgreement(Operation *op) {
  if (isa<gpu::ThreadIdOp, gpu::LaneIdOp, gpu::GlobalIdOp, gpu::ShuffleOp, gpu::RotateOp, BallotOp,
          gpu::SubgroupMmaExtractThreadLocalOp, tile::ToRegistersOp, LLVM::InlineAsmOp,
          LLVM::CallIntrinsicOp>(op) ||
      llvm::is_contained({"nvvm", "nvgpu", "rocdl", "amdgpu", "ptx"},
                         op->getName().getDialectNamespace()))
    return Scope::Thread;
  if (isa<gpu::SubgroupIdOp>(op))
    return Scope::Warp;
  if (auto tileOp = dyn_cast<tile::TileOp>(op))
    return std::min(tileOp.getScope(), Scope::Cta);
  bool onlyReads = isMemoryEffectFree(op) || hasSingleEffect<MemoryEffects::Read>(op);
  return onlyReads || isa<tile::AllocOp, gpu::AllReduceOp>(op) ? Scope::Cta : Scope::Thread;
}

} // namespace

std::optional<Facts> ValueAnalysis::infer(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  if (!argument && (!op->getNumRegions() || isa<gpu::AllReduceOp, tile::ReduceWithOp>(op)))
    return inferResult(cast<OpResult>(value));
  if (isOutside(value))
    return Facts();
  if (argument && !argument.getOwner()->isEntryBlock())
    return inferMerge(sourcesOf(value), controlsOf(*argument.getParentRegion()));
  if (op == launch.kernel)
    return inferParameter(argument);
  if (!isSequentialControlFlow(op))
    return Facts();
  if (isCountedLoop(op) && argument && argument.getArgNumber() == 0)
    return inferCounter(op);
  if (isCountedLoop(op) && moment != Moment::Any) {
    // The loop's body is seen in one iteration, which says nothing of the others.
    if (!argument || moment == Moment::Last)
      return Facts();
    return inferMerge(cast<LoopLikeOpInterface>(op).getInits()[argument.getArgNumber() - 1], {});
  }
  return inferMerge(sourcesOf(value), controlsOf(op));
}

std::optional<Facts> ValueAnalysis::inferMerge(ValueRange sources, ValueRange controls) {
  if (sources.empty())
    return Facts();
  // In a loop, some sources and controls depend on the merge itself. They come in later.
  std::optional<Facts> merged;
  for (Value source : sources)
    if (await(source))
      merged = merged ? join(*merged, of(source)) : of(source);
  for (Value control : controls)
    if (await(control) && merged && of(control).agreement < Scope::Cta) {
      merged->agreement = std::min(merged->agreement, of(control).agreement);
      if (!merged->samples.isExact())
        merged->samples = {};
    }
  return merged;
}

std::optional<Facts> ValueAnalysis::inferResult(OpResult result) {
  Operation *op = result.getOwner();
  if (!await(op->getOperands()))
    return std::nullopt;
  Facts facts = inferArithmetic(
      result, llvm::map_to_vector(op->getOperands(), [&](Value operand) { return &of(operand); }));
  facts.agreement = ownAgreement(op);
  if (!isa<tile::ReduceOp, tile::ReduceWithOp, gpu::AllReduceOp>(op))
    facts.agreement = std::min(facts.agreement, agreementOf(op->getOperands()));

  if (std::optional<Samples> id = hardwareId(op))
    facts.samples = *id;
  if (auto dim = dyn_cast<memref::DimOp>(op); dim && dim.getConstantIndex()) {
    if (Value size =
            dyn_cast_if_present<Value>(findExtent(dim.getSource(), *dim.getConstantIndex()));
        size && !await(size))
      return std::nullopt;
    facts.samples = extentOf(dim.getSource(), *dim.getConstantIndex());
  }
  return facts;
}

std::optional<Facts> ValueAnalysis::inferParameter(BlockArgument argument) {
  auto isPrivate = [&](auto kernel) {
    return kernel && llvm::is_contained(kernel.getPrivateAttributions(), argument);
  };
  if (!isKernelOp(launch.kernel) || isPrivate(dyn_cast<gpu::GPUFuncOp>(launch.kernel)) ||
      isPrivate(dyn_cast<gpu::LaunchOp>(launch.kernel)))
    return Facts();
  if (Value passed = passedFor(argument))
    return inferMerge(passed, {});
  // A gpu.launch starts with block ids, thread ids, the grid's sizes and the block's.
  int group = argument.getArgNumber() / 3, axis = argument.getArgNumber() % 3;
  if (!isa<gpu::LaunchOp>(launch.kernel) || group > 3) {
    Facts facts = factsOf(Samples::uniform());
    facts.zeros = llvm::Log2_64(promisedMultiple(argument));
    return facts;
  }
  return factsOf(group == 0   ? blockId(axis)
                 : group == 1 ? threadId(axis)
                              : sizeOrUniform(group == 2 ? launch.grid[axis] : launch.block[axis]));
}

std::optional<Facts> ValueAnalysis::inferCounter(Operation *loop) {
  if (!await(controlsOf(loop)))
    return std::nullopt;
  auto [first, end, step] = boundsOf(loop);
  Facts counter{first.samples, std::min(first.agreement, step.agreement),
                std::min(first.zeros, step.zeros)};
  if (moment != Moment::First) {
    Samples trips = moment == Moment::Last ? tripCount(loop).samples : Samples();
    counter.samples = first.samples + step.samples * (trips.isExact() ? trips - Samples::exactly(1)
                                                                      : Samples::uniform());
  }
  auto counted = dyn_cast<scf::ForOp>(loop);
  bool isSigned = !counted || !counted.getUnsignedCmp();
  const ConstantIntRanges &from = first.range.getValue(), &to = end.range.getValue();
  APInt low = isSigned ? from.smin() : from.umin(), high = isSigned ? to.smax() : to.umax();
  if (isSigned ? low.slt(high) : low.ult(high))
    counter.range = ConstantIntRanges::range(low, high - 1, isSigned);
  return counter;
}

std::array<Facts, 3> ValueAnalysis::boundsOf(Operation *loop) {
  if (auto counted = dyn_cast<scf::ForOp>(loop))
    return {of(counted.getLowerBound()), of(counted.getUpperBound()), of(counted.getStep())};
  auto bound = [&](AffineMap map, ValueRange operands, bool takesLeast) {
    Facts facts =
        inferAffine(map, llvm::map_to_vector(operands, [&](Value operand) { return &of(operand); }),
                    takesLeast);
    facts.agreement = agreementOf(operands);
    return facts;
  };
  auto counted = cast<affine::AffineForOp>(loop);
  return {bound(counted.getLowerBoundMap(), counted.getLowerBoundOperands(), false),
          bound(counted.getUpperBoundMap(), counted.getUpperBoundOperands(), true),
          bound(AffineMap::getConstantMap(counted.getStepAsInt(), loop->getContext()), {}, true)};
}

Facts ValueAnalysis::tripCount(Operation *loop) {
  auto [first, end, step] = boundsOf(loop);
  Facts trips{.agreement = agreementOf(controlsOf(loop))};
  if (auto counted = dyn_cast<scf::ForOp>(loop); counted && counted.getUnsignedCmp())
    return trips;
  Samples distance = end.samples - first.samples;
  trips.samples = combine(distance, step.samples, [](int64_t a, int64_t b) {
    return b > 0 ? std::optional(std::max<int64_t>(0, llvm::divideCeilSigned(a, b))) : std::nullopt;
  });
  trips.samples.splitsThreads =
      !trips.samples.isKnown() && distance.isKnown() && step.samples.isKnown();
  return trips;
}

Samples ValueAnalysis::threadId(int axis) const {
  if (!knowsThreads)
    return {};
  int64_t below = (axis > 0 ? *launch.block[0] : 1) * (axis > 1 ? *launch.block[1] : 1);
  Samples ids;
  for (int64_t id = 0; int64_t(ids.values.size()) < threadCount;
       id = id + 1 < *launch.block[axis] ? id + 1 : 0)
    ids.values.append(std::min<int64_t>(below, threadCount - ids.values.size()), id);
  ids.compress();
  return ids;
}

Samples ValueAnalysis::blockId(int axis) const {
  // In a function that is no kernel, the caller decides which blocks get here.
  if (!isKernelOp(launch.kernel))
    return Samples::uniform();
  if (moment == Moment::First || launch.grid[axis] == 1)
    return Samples::exactly(0);
  return moment == Moment::Last && launch.grid[axis] > 0 ? Samples::exactly(*launch.grid[axis] - 1)
                                                         : Samples::uniform();
}

std::optional<Samples> ValueAnalysis::hardwareId(Operation *op) const {
  auto axisOf = [](auto query) { return int(query.getDimension()); };
  auto byThread = [&](auto id) {
    Samples ids;
    for (int64_t thread = 0; knowsThreads && thread < threadCount; ++thread)
      ids.values.push_back(id(thread));
    ids.compress();
    return ids;
  };
  return TypeSwitch<Operation *, std::optional<Samples>>(op)
      .Case([&](gpu::ThreadIdOp id) { return threadId(axisOf(id)); })
      .Case<NVVM::ThreadIdXOp, ROCDL::ThreadIdXOp>([&](auto) { return threadId(0); })
      .Case([&](gpu::BlockIdOp id) { return blockId(axisOf(id)); })
      .Case([&](gpu::BlockDimOp size) { return sizeOrUniform(launch.block[axisOf(size)]); })
      .Case([&](gpu::GridDimOp size) { return sizeOrUniform(launch.grid[axisOf(size)]); })
      .Case([&](gpu::GlobalIdOp id) {
        return blockId(axisOf(id)) * sizeOrUniform(launch.block[axisOf(id)]) + threadId(axisOf(id));
      })
      .Case([&](gpu::LaneIdOp) { return byThread([&](int64_t id) { return id % lanes; }); })
      .Case([&](gpu::SubgroupIdOp) { return byThread([&](int64_t id) { return id / lanes; }); })
      .Case([&](gpu::SubgroupSizeOp) { return Samples::exactly(lanes); })
      .Default(std::nullopt);
}

Samples ValueAnalysis::extentOf(Value shaped, int64_t dimension) {
  OpFoldResult extent = findExtent(shaped, dimension);
  if (auto size = dyn_cast_if_present<Value>(extent))
    return of(size).samples;
  return extent ? Samples::exactly(*getConstantIntValue(extent)) : Samples();
}

OpFoldResult ValueAnalysis::findExtent(Value shaped, int64_t dimension) const {
  for (int step = 0; shaped && step < kLongestChainOfCasts; ++step) {
    auto type = dyn_cast<ShapedType>(shaped.getType());
    if (!type || !type.hasRank() || dimension < 0 || dimension >= type.getRank())
      break;
    if (!type.isDynamicDim(dimension))
      return getAsIndexOpFoldResult(type.getContext(), type.getDimSize(dimension));
    unsigned dynamic = type.getDynamicDimIndex(dimension);
    if (auto alloc = shaped.getDefiningOp<memref::AllocOp>())
      return alloc.getDynamicSizes()[dynamic];
    if (auto alloc = shaped.getDefiningOp<gpu::AllocOp>())
      return alloc.getDynamicSizes()[dynamic];
    auto cast = shaped.getDefiningOp<memref::CastOp>();
    shaped = cast ? cast.getSource() : passedFor(shaped);
  }
  return {};
}

bool ValueAnalysis::isOutside(Value value) const {
  return !launch.kernel->isAncestor(value.getParentBlock()->getParentOp());
}

Value ValueAnalysis::passedFor(Value value) const {
  auto argument = dyn_cast<BlockArgument>(value);
  auto site = dyn_cast_or_null<gpu::LaunchFuncOp>(launch.site);
  if (!argument || !site || argument.getOwner() != &launch.kernel->getRegion(0).front() ||
      argument.getArgNumber() >= site.getNumKernelOperands())
    return {};
  Value passed = site.getKernelOperand(argument.getArgNumber());
  return passed.getType() == value.getType() ? passed : Value();
}

} // namespace heddle
