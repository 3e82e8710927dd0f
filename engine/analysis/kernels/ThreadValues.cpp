#include "analysis/kernels/ThreadValues.h"

#include "analysis/kernels/Arithmetic.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kDeepestChain = 200;

Samples sizeOrUniform(std::optional<int64_t> size) {
  return size ? Samples::exactly(*size) : Samples::uniform();
}

Samples quotient(const Samples &samples, int64_t divisor) {
  return combine(samples, Samples::exactly(divisor), [](int64_t a, int64_t b) { return a / b; });
}

Samples remainder(const Samples &samples, int64_t divisor) {
  return combine(samples, Samples::exactly(divisor), [](int64_t a, int64_t b) { return a % b; });
}

void narrow(Reach &reach, const Samples &condition, bool wanted, Operation *by) {
  if (!condition.isExact()) {
    reach.isCertain = false;
    reach.isTogether &= condition.isUniform();
    if (condition.splitsThreads)
      reach.mayBePartedBy = by;
    return;
  }
  for (size_t thread = 0; thread < reach.threads.size(); ++thread)
    if ((condition[thread] != 0) != wanted)
      reach.threads.reset(thread);
  if (!condition.isUniform())
    reach.partedBy = by;
}

} // namespace

std::optional<IndexedAccess> indexedAccessOf(Operation *op) {
  using Found = std::optional<IndexedAccess>;
  auto plain = [](Value source, ValueRange indices, Type moved) {
    return IndexedAccess{source, indices, {}, moved};
  };
  return TypeSwitch<Operation *, Found>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>([&](auto access) {
        return plain(access.getMemref(), access.getIndices(),
                     access.getMemRefType().getElementType());
      })
      .Case<vector::LoadOp, vector::StoreOp>([&](auto access) {
        return plain(access.getBase(), access.getIndices(), access.getVectorType());
      })
      .Case([&](tensor::ExtractOp access) {
        return plain(access.getTensor(), access.getIndices(), access.getType());
      })
      .Case([&](tensor::InsertOp access) {
        return plain(access.getDest(), access.getIndices(), access.getScalar().getType());
      })
      .Case<affine::AffineLoadOp, affine::AffineStoreOp>([](auto access) {
        return IndexedAccess{access.getMemRef(), access.getMapOperands(), access.getAffineMap(),
                             access.getMemRefType().getElementType()};
      })
      .Default(std::nullopt);
}

ThreadValues::ThreadValues(const KnownLaunch &launch, const Target &target, Moment moment,
                           int64_t most)
    : launch(launch), target(target), moment(moment),
      knowsThreads(launch.threads().value_or(INT64_MAX) <= target.maxThreadsPerBlock),
      threadCount(knowsThreads ? std::min(*launch.threads(), most) : 1) {}

Samples ThreadValues::linearId() const {
  Samples ids;
  if (knowsThreads)
    llvm::append_range(ids.values, llvm::seq(threadCount));
  return ids;
}

Samples ThreadValues::threadId(int axis) const {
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

Samples ThreadValues::blockId(int axis) const {
  // In a function that is no kernel, the caller decides which blocks get here.
  if (!isKernelOp(launch.kernel))
    return Samples::uniform();
  if (moment == Moment::First || launch.grid[axis] == 1)
    return Samples::exactly(0);
  return moment == Moment::Last && launch.grid[axis] > 0 ? Samples::exactly(*launch.grid[axis] - 1)
                                                         : Samples::uniform();
}

bool ThreadValues::isOutside(Value value) const {
  return !launch.kernel->isAncestor(value.getParentBlock()->getParentOp());
}

Value ThreadValues::passedFor(Value value) const {
  auto argument = dyn_cast<BlockArgument>(value);
  auto site = dyn_cast_or_null<gpu::LaunchFuncOp>(launch.site);
  if (!argument || !site || argument.getOwner() != &launch.kernel->getRegion(0).front() ||
      argument.getArgNumber() >= site.getNumKernelOperands())
    return {};
  Value passed = site.getKernelOperand(argument.getArgNumber());
  return passed.getType() == value.getType() ? passed : Value();
}

Samples ThreadValues::of(Value value) {
  // The entry also ends a cycle, which a graph region may have.
  if (auto [entry, isNew] = known.try_emplace(value); !isNew || depth > kDeepestChain)
    return entry->second;
  ++depth;
  Samples samples = evaluate(value);
  --depth;
  if (!samples.isKnown() && isOutside(value))
    samples = Samples::uniform();
  return known[value] = samples;
}

Samples ThreadValues::evaluate(Value value) {
  if (!value.getType().isIntOrIndex())
    return {};
  if (auto argument = dyn_cast<BlockArgument>(value))
    return evaluateArgument(argument);
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)))
    return constant.getBitWidth() <= 64 ? Samples::exactly(constant.getSExtValue()) : Samples();
  return evaluateOp(value.getDefiningOp());
}

Samples ThreadValues::evaluateArgument(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned number = argument.getArgNumber();
  if (!argument.getOwner()->isEntryBlock() || isOutside(argument))
    return {};
  if (isa<gpu::LaunchOp>(owner)) {
    // Block ids, thread ids, the grid's sizes and the block's, three of each.
    int axis = number % 3;
    return number < 3    ? blockId(axis)
           : number < 6  ? threadId(axis)
           : number < 9  ? sizeOrUniform(launch.grid[axis])
           : number < 12 ? sizeOrUniform(launch.block[axis])
                         : Samples::uniform();
  }
  if (owner == launch.kernel) {
    Value passed = passedFor(argument);
    return passed ? of(passed) : isKernelOp(owner) ? Samples::uniform() : Samples();
  }
  if (!isa<scf::ForOp, affine::AffineForOp>(owner))
    return {};
  if (number > 0)
    return moment == Moment::First ? of(cast<LoopLikeOpInterface>(owner).getInits()[number - 1])
                                   : Samples();
  auto [lower, upper, step] = boundsOf(owner);
  if (moment == Moment::First)
    return lower;
  Samples trips = moment == Moment::Last ? tripCount(owner) : Samples();
  return lower + step * (trips.isExact() ? trips - Samples::exactly(1) : Samples::uniform());
}

Samples ThreadValues::evaluateOp(Operation *op) {
  auto axisOf = [](auto query) { return int(query.getDimension()); };
  StringRef dialect = op->getName().getDialectNamespace();
  return TypeSwitch<Operation *, Samples>(op)
      .Case([&](gpu::ThreadIdOp id) { return threadId(axisOf(id)); })
      .Case([&](NVVM::ThreadIdXOp) { return threadId(0); })
      .Case([&](ROCDL::ThreadIdXOp) { return threadId(0); })
      .Case([&](gpu::BlockIdOp id) { return blockId(axisOf(id)); })
      .Case([&](gpu::BlockDimOp size) { return sizeOrUniform(launch.block[axisOf(size)]); })
      .Case([&](gpu::GridDimOp size) { return sizeOrUniform(launch.grid[axisOf(size)]); })
      .Case([&](gpu::GlobalIdOp id) {
        return blockId(axisOf(id)) * sizeOrUniform(launch.block[axisOf(id)]) + threadId(axisOf(id));
      })
      .Case([&](gpu::LaneIdOp) { return remainder(linearId(), target.subgroupSize); })
      .Case([&](gpu::SubgroupIdOp) { return quotient(linearId(), target.subgroupSize); })
      .Case([&](gpu::SubgroupSizeOp) { return Samples::exactly(target.subgroupSize); })
      .Case([&](memref::DimOp dim) {
        std::optional<int64_t> index = dim.getConstantIndex();
        return index ? extentOf(dim.getSource(), *index) : Samples();
      })
      .Default([&](Operation *) {
        if (dialect != "arith" && dialect != "index" && !isa<affine::AffineApplyOp>(op))
          return Samples();
        return evaluateArithmetic(
            op, llvm::map_to_vector(op->getOperands(), [&](Value v) { return of(v); }));
      });
}

Samples ThreadValues::extentOf(Value shaped, int64_t dimension) {
  for (int step = 0; step < kDeepestChain; ++step) {
    auto type = dyn_cast<ShapedType>(shaped.getType());
    if (!type || !type.hasRank() || dimension < 0 || dimension >= type.getRank())
      break;
    if (!type.isDynamicDim(dimension))
      return Samples::exactly(type.getDimSize(dimension));
    unsigned dynamic = type.getDynamicDimIndex(dimension);
    if (auto alloc = shaped.getDefiningOp<memref::AllocOp>())
      return of(alloc.getDynamicSizes()[dynamic]);
    if (auto alloc = shaped.getDefiningOp<gpu::AllocOp>())
      return of(alloc.getDynamicSizes()[dynamic]);
    auto cast = shaped.getDefiningOp<memref::CastOp>();
    Value earlier = cast ? cast.getSource() : passedFor(shaped);
    if (!earlier)
      break;
    shaped = earlier;
  }
  bool isParameter = isa<BlockArgument>(shaped) && shaped.getParentBlock()->isEntryBlock() &&
                     isKernelOp(shaped.getParentBlock()->getParentOp());
  return isParameter || isOutside(shaped) ? Samples::uniform() : Samples();
}

std::vector<Samples> ThreadValues::indicesOf(const IndexedAccess &access) {
  std::vector<Samples> operands, indices;
  for (Value operand : access.operands)
    operands.push_back(of(operand));
  if (!access.map)
    return operands;
  for (AffineExpr expression : access.map.getResults())
    indices.push_back(evaluateAffine(expression, access.map.getNumDims(), operands));
  return indices;
}

std::array<Samples, 3> ThreadValues::boundsOf(Operation *loop) {
  if (auto counted = dyn_cast<scf::ForOp>(loop)) {
    if (counted.getUnsignedCmp())
      return {};
    return {of(counted.getLowerBound()), of(counted.getUpperBound()), of(counted.getStep())};
  }
  auto counted = cast<affine::AffineForOp>(loop);
  if (!counted.hasConstantBounds())
    return {};
  return {Samples::exactly(counted.getConstantLowerBound()),
          Samples::exactly(counted.getConstantUpperBound()),
          Samples::exactly(counted.getStepAsInt())};
}

Samples ThreadValues::tripCount(Operation *loop) {
  auto [lower, upper, step] = boundsOf(loop);
  Samples distance = upper - lower;
  Samples trips = combine(distance, step, [](int64_t a, int64_t b) -> std::optional<int64_t> {
    return b > 0 ? std::optional(std::max<int64_t>(0, llvm::divideCeilSigned(a, b))) : std::nullopt;
  });
  trips.splitsThreads = !trips.isKnown() && distance.isKnown() && step.isKnown();
  return trips;
}

Reach ThreadValues::reach(Operation *op) {
  Reach reach{llvm::BitVector(threadCount, true)};
  for (; op != launch.kernel; op = op->getParentOp()) {
    Block *block = op->getBlock();
    for (int step = 0; !block->isEntryBlock(); ++step) {
      Block *before = step < kDeepestChain ? block->getSinglePredecessor() : nullptr;
      if (!before || !isa<cf::BranchOp, cf::CondBranchOp>(before->back())) {
        narrow(reach, {}, true, op);
        break;
      }
      if (auto branch = dyn_cast<cf::CondBranchOp>(before->back()))
        narrow(reach, of(branch.getCondition()), branch.getTrueDest() == block, branch);
      block = before;
    }
    Operation *parent = op->getParentOp();
    if (auto branch = dyn_cast<scf::IfOp>(parent))
      narrow(reach, of(branch.getCondition()), op->getParentRegion() == &branch.getThenRegion(),
             parent);
    else if (isa<scf::ForOp, affine::AffineForOp>(parent))
      narrow(reach, tripCount(parent), true, parent);
    else if (parent != launch.kernel)
      narrow(reach, {}, true, parent);
  }
  return reach;
}

std::string ThreadValues::describeThread(int64_t thread) const {
  auto coordinates = [](const std::array<int64_t, 3> &at, const PartialExtent &sizes) {
    return sizes[1] == 1 && sizes[2] == 1 ? concat(at[0]) : concat("(", join(at, ", "), ")");
  };
  if (!knowsThreads)
    return "a thread";
  std::string text =
      "thread " +
      coordinates({threadId(0)[thread], threadId(1)[thread], threadId(2)[thread]}, launch.block);
  if (launch.grid != PartialExtent{1, 1, 1} &&
      llvm::all_of(llvm::seq(3), [&](int axis) { return blockId(axis).isExact(); }))
    text += " of block " + coordinates({blockId(0)[0], blockId(1)[0], blockId(2)[0]}, launch.grid);
  return text;
}

} // namespace heddle
