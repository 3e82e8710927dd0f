#include "lowering/tile/analysis/Stages.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "lowering/tile/analysis/Buffers.h"
#include "values/Slice.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class EarlyCopies {
public:
  explicit EarlyCopies(scf::ForOp loop) : loop(loop) {
    loop.walk([&](Operation *op) {
      for (const TileAccess &access : accessesOf(op))
        if (access.writes)
          written.push_back(access.memory);
      managesCopies |= isa<CommitOp, WaitOp>(op);
    });
  }

  /// Why the copy cannot start in an earlier iteration, or null. Gathers what it depends on.
  const char *obstacle(TileOp copy, Value source, Value target, Slice &slice) {
    auto buffer = target.getDefiningOp<AllocOp>();
    auto plain = dyn_cast<CopyOp>(*copy);
    if (managesCopies || isAsyncCopy(copy))
      return "the loop waits for copies by itself";
    if (copy->getParentOp() != loop)
      return "it is not directly in the loop's body";
    if (!buffer || (plain && !plain.getTargetIndices().empty()) || copy.getScope() != Scope::Cta)
      return "it is not the whole block filling a whole tile.alloc";
    if (!isPrivateToTiles(buffer) || llvm::any_of(buffer->getUsers(), llvm::IsaPred<SlotOp>))
      return "ops other than tile ops use its buffer";
    for (Operation *user : buffer->getUsers()) {
      Operation *step = copy->getBlock()->findAncestorOpInBlock(*user);
      if (!step || step->isBeforeInBlock(copy))
        return "its buffer is used before it, or outside the loop";
    }
    return obstacleToReading(copy, source, target, slice);
  }

  const char *obstacleToReading(Operation *copy, Value source, Value buffer, Slice &slice) {
    if (mayChange(source))
      return "the loop may write to its source";
    auto isKnownEarly = [&](Value value) {
      return value == buffer || loop.isDefinedOutsideOfLoop(value) ||
             value == loop.getInductionVar();
    };
    if (!gatherSlice(copy->getOperands(), slice, isKnownEarly,
                     [&](Operation *op) { return canRunEarly(op); }))
      return "its indices depend on earlier iterations";
    slice.insert(copy);
    return nullptr;
  }

private:
  bool mayChange(Value memory) const {
    return llvm::any_of(written, [&](Value other) { return mayOverlap(memory, other); });
  }

  /// The indices of a gather are tiles, which may be loaded and computed too.
  bool canRunEarly(Operation *op) const {
    if (isa<LoadOp, GatherOp>(op))
      return !mayChange(op->getOperand(0));
    return isa<IotaOp, BroadcastOp, ConvertLayoutOp>(op) || isRepeatable(op, written);
  }

  scf::ForOp loop;
  SmallVector<Value> written;
  bool managesCopies = false;
};

} // namespace

StagedLoop findEarlyCopies(scf::ForOp loop, bool explain) {
  StagedLoop staged{loop};
  EarlyCopies judge(loop);
  DenseSet<Operation *> producers;
  loop.walk([&](TileOp copy) {
    if (!isa<CopyOp, GatherCopyOp>(*copy))
      return;
    auto plain = dyn_cast<CopyOp>(*copy);
    auto source = cast<TypedValue<MemRefType>>(copy->getOperand(0));
    auto target = plain ? plain.getTarget() : cast<GatherCopyOp>(*copy).getTarget();
    bool bringsIn = isWorkgroupMemory(target.getType()) && !isWorkgroupMemory(source.getType());
    if (!bringsIn || copy->getParentOfType<scf::ForOp>() != loop)
      return;
    Slice slice;
    if (const char *obstacle = judge.obstacle(copy, source, target, slice)) {
      if (explain && !copy->hasAttr(kImplicitAttr))
        emitWarning(copy.getLoc(), Code::Pipelining) << "this copy is not pipelined: " << obstacle;
      return;
    }
    staged.copies[copy] = target.getDefiningOp<AllocOp>();
    producers.insert_range(slice);
  });
  for (Operation &op : *loop.getBody())
    if (producers.contains(&op))
      staged.producers.push_back(&op);
  return staged;
}

bool canLoadEarly(Operation *load, Slice &slice) {
  auto loop = dyn_cast<scf::ForOp>(load->getParentOp());
  auto source = cast<TypedValue<MemRefType>>(load->getOperand(0));
  return loop && isa<BlockArgument>(rootOf(source)) && !source.getType().getMemorySpace() &&
         !holdsAny<cf::AssertOp, AssertOp, AtomicOp, AtomicCasOp>(loop) &&
         !EarlyCopies(loop).obstacleToReading(load, source, nullptr, slice);
}

Value laterIteration(KernelBuilder &b, scf::ForOp loop, Value from, int64_t ahead) {
  Value count = arith::ConstantOp::create(b, b.getIntegerAttr(from.getType(), ahead));
  Value distance = b.make<arith::MulIOp>(loop.getStep(), count);
  Value exists = b.make<arith::CmpIOp>(arith::CmpIPredicate::ugt,
                                       b.make<arith::SubIOp>(loop.getUpperBound(), from), distance);
  return b.select(exists, b.make<arith::AddIOp>(from, distance), from);
}

void eraseProducers(const StagedLoop &staged) {
  for (Operation *op : llvm::reverse(staged.producers))
    if (op->use_empty())
      op->erase();
}

void deriveCarriedOffsets(scf::ForOp loop) {
  if (stagesOf(loop) == 1)
    return;
  for (auto [carried, initial, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs(), loop.getYieldedValues())) {
    auto sum = next.getDefiningOp<arith::AddIOp>();
    if (!sum || !carried.getType().isIntOrIndex() ||
        !llvm::is_contained(sum->getOperands(), carried))
      continue;
    Value step = sum.getLhs() == carried ? sum.getRhs() : sum.getLhs();
    if (!loop.isDefinedOutsideOfLoop(step) && !matchPattern(step, m_Constant()))
      continue;
    auto b = ImplicitLocOpBuilder::atBlockBegin(sum.getLoc(), loop.getBody());
    if (!loop.isDefinedOutsideOfLoop(step))
      step = b.clone(*step.getDefiningOp())->getResult(0);
    Value distance = b.createOrFold<arith::SubIOp>(loop.getInductionVar(), loop.getLowerBound());
    Value trip = b.createOrFold<arith::DivUIOp>(distance, loop.getStep());
    if (trip.getType() != carried.getType())
      trip = trip.getType().isIndex() || carried.getType().isIndex()
                 ? b.createOrFold<arith::IndexCastUIOp>(carried.getType(), trip)
                 : convertScalarToDtype(b, b.getLoc(), trip, carried.getType(),
                                        /*isUnsignedCast=*/true);
    carried.replaceAllUsesWith(
        b.createOrFold<arith::AddIOp>(initial, b.createOrFold<arith::MulIOp>(trip, step)));
  }
}

Condition runsAtAll(KernelBuilder &b, scf::ForOp loop) {
  auto predicate = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult : arith::CmpIPredicate::slt;
  return arith::CmpIOp::create(b, predicate, loop.getLowerBound(), loop.getUpperBound());
}

int64_t stagesOf(scf::ForOp loop) {
  auto stages = loop->getAttrOfType<IntegerAttr>(TileDialect::kStages);
  return stages ? stages.getInt() : 1;
}

AllocOp makeRing(AllocOp buffer, int64_t count, Operation *before) {
  SmallVector<int64_t> shape{count};
  llvm::append_range(shape, buffer.getType().getShape());
  OpBuilder builder(before);
  return AllocOp::create(builder, buffer.getLoc(),
                         bufferType(shape, buffer.getType().getElementType()),
                         buffer.getLayoutAttr());
}

} // namespace heddle::tile
