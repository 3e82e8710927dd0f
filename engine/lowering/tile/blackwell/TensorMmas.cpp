#include "lowering/tile/blackwell/TensorMmas.h"

#include "dialects/tile/TensorMemory.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kColumns = 512;

/// The loop that carries the op's accumulator for it alone, or null.
scf::ForOp accumulatingLoop(MmaOp op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  auto carried = dyn_cast<BlockArgument>(op.getAccumulator());
  bool isAlone = loop && carried && carried.getOwner() == loop.getBody() && carried.hasOneUse() &&
                 op->hasOneUse() && loop.getTiedLoopYieldedValue(carried)->get() == op.getResult();
  return isAlone ? loop : nullptr;
}

Value firstValueOf(MmaOp op, scf::ForOp loop) {
  return loop ? loop.getTiedLoopInit(cast<BlockArgument>(op.getAccumulator()))->get()
              : op.getAccumulator();
}

LogicalResult run(KernelState &state) {
  if (failed(requireLayouts(state.kernel)))
    return failure();
  TensorMmas mmas(state);
  if (mmas.empty())
    return success();
  KernelBuilder b(state.kernel.getLoc(), &state.kernel.front().front());
  mmas.open(b);
  mmas.rewriteForTeam();
  b.setInsertionPoint(state.kernel.front().getTerminator());
  mmas.close(b);
  return success();
}

} // namespace

SmallVector<std::pair<Value, Layout>, 3> TensorMmas::Mma::operands() const {
  SmallVector<std::pair<Value, Layout>, 3> stored;
  if (isa<TensorType>(op.getA().getType()))
    stored.emplace_back(op.getA(), plan.inTensorMemory(op.getK()));
  for (Value scales : op.getScales())
    stored.emplace_back(scales, scalesInTensorMemory(shapeOf(scales)[0], shapeOf(scales)[1]));
  return stored;
}

int64_t TensorMmas::Mma::accumulatorColumns() const {
  return columnsOf(plan.inTensorMemory(op.getN()), op.getType().getElementType());
}

bool TensorMmas::Mma::startsAtZero() const {
  Value first = firstValueOf(op, loop);
  return matchPattern(first, m_PosZeroFloat()) || matchPattern(first, m_Zero());
}

TensorMmas::TensorMmas(KernelState &state, ArrayRef<MmaOp> delegated) : state(state) {
  state.kernel.walk([&](MmaOp op) {
    if (Predicates require; usesTcgen05(op, state))
      all.push_back({op, *Tcgen05Plan::of(op, DispatchContext(state, op), require),
                     llvm::is_contained(delegated, op)});
  });
  auto tryToGive = [&](Mma &mma, int64_t slots) {
    std::swap(mma.slots, slots);
    if (placeColumns() > kColumns)
      mma.slots = slots;
    return mma.slots > slots;
  };
  // What saves the most comes first.
  for (Mma &mma : all)
    if (scf::ForOp loop = accumulatingLoop(mma.op); loop && tryToGive(mma, 1))
      mma.loop = loop;
  for (int64_t slots : {1, 2})
    for (Mma &mma : all)
      if (mma.canRunAhead() && mma.slots < slots)
        tryToGive(mma, slots);
  columns = llvm::PowerOf2Ceil(placeColumns());
}

/// The team waits for whatever uses the shared columns, so one MMA has them at a time.
int64_t TensorMmas::placeColumns() {
  int64_t shared = 0;
  for (Mma &mma : all) {
    mma.accumulator = 0;
    int64_t end = mma.firstOperand = mma.slots ? 0 : mma.accumulatorColumns();
    for (const auto &[tile, places] : mma.operands())
      end += columnsOf(places, getElementTypeOrSelf(tile));
    shared = std::max(shared, end);
  }
  int64_t end = shared;
  for (Mma &mma : all)
    if (mma.slots)
      mma.accumulator = std::exchange(end, end + mma.slots * mma.accumulatorColumns());
  return end;
}

TensorMmas::Mma &TensorMmas::find(MmaOp op) {
  return *llvm::find_if(all, [&](const Mma &mma) { return mma.op == op; });
}

void TensorMmas::open(KernelBuilder &b) {
  for (Mma &mma : all)
    mma.pipe = makePipe(b, mma.op.getLoc(), std::max<int64_t>(mma.slots, 1));
  word = AllocOp::create(b, bufferType(1, b.getI32Type()),
                         b.getAttr<LayoutAttr>(Layout::rowMajor({1})));
  b.when(b.equal(linearThreadId(b, state.blockSize), 0), [&] {
    for (const Mma &mma : all)
      OpenPipeOp::create(b, mma.pipe, b.value(mma.plan.warpgroups * kWarpgroup));
    NVVM::FenceMbarrierInitOp::create(b);
  });
  base = TmemAllocOp::create(b, b.getIndexType(), columns, word);
}

void TensorMmas::close(KernelBuilder &b) const { TmemDeallocOp::create(b, base, columns, word); }

void TensorMmas::issue(KernelBuilder &b, const Mma &mma, Scope scope,
                       const IRMapping &mapping) const {
  MmaOp op = mma.op;
  Value adds = arith::ConstantIntOp::create(b, !mma.startsAtZero(), 1);
  if (mma.loop && mma.startsAtZero())
    adds = arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                 mapping.lookupOrDefault(mma.loop.getInductionVar()),
                                 mapping.lookupOrDefault(mma.loop.getLowerBound()));
  SmallVector<Value> stored;
  int64_t column = mma.firstOperand;
  for (const auto &[tile, places] : mma.operands())
    stored.push_back(
        address(b, std::exchange(column, column + columnsOf(places, getElementTypeOrSelf(tile)))));
  Value a =
      isa<TensorType>(op.getA().getType()) ? stored.front() : mapping.lookupOrDefault(op.getA());
  IssueOp::create(b, op.getLoc(), a, mapping.lookupOrDefault(op.getB()),
                  address(b, mma.slot * mma.accumulatorColumns() + mma.accumulator), adds,
                  ArrayRef(stored).take_back(op.getScales().size()), op.getTransposeA(),
                  op.getTransposeB(), mma.plan.instruction->name, op.getM(), scope);
}

void TensorMmas::issueBefore(KernelBuilder &b, MmaOp of, Operation *op) {
  if (Mma &mma = find(of); op == mma.meeting()) {
    Value slot =
        ClaimOp::create(b, of.getLoc(), b.getIndexType(), mma.pipe, mma.canRunAhead() && mma.slots);
    mma.slot = mma.slots > 1 ? b.index(slot) : 0;
  }
}

void TensorMmas::issueAfter(KernelBuilder &b, MmaOp of, Operation *op, const IRMapping &mapping) {
  const Mma &mma = find(of);
  if (op == of)
    issue(b, mma, Scope::Thread, mapping);
  if (op == mma.meeting())
    SignalOp::create(b, of.getLoc(), mma.pipe, false, false, Scope::Thread);
}

void TensorMmas::rewrite(Mma &mma) {
  MmaOp op = mma.op;
  KernelBuilder b(op.getLoc(), mma.span());
  auto ofAccumulator = b.getAttr<LayoutAttr>(mma.plan.inTensorMemory(op.getN()));
  auto release = [&] { ReleaseOp::create(b, mma.pipe, /*threads=*/1, /*multicast=*/false); };
  bool runsAhead = mma.canRunAhead() && mma.slots, startsAtZero = mma.startsAtZero();
  Value first = firstValueOf(op, mma.loop);
  if (!startsAtZero)
    TmemStoreOp::create(b, first, address(b, mma.accumulator), ofAccumulator);

  b.setInsertionPoint(mma.meeting());
  int64_t column = mma.firstOperand;
  for (const auto &[tile, places] : mma.operands()) {
    TmemStoreOp::create(b, tile, address(b, column), b.getAttr<LayoutAttr>(places));
    column += columnsOf(places, getElementTypeOrSelf(tile));
  }
  if (!mma.isDelegated) {
    BarrierOp::create(b, Scope::Cta);
    issue(b, mma, Scope::Cta, IRMapping());
    SignalOp::create(b, mma.pipe, false, false, Scope::Cta);
  } else if (!runsAhead) {
    release();
  }
  b.setInsertionPointAfter(mma.meeting());
  Value slot = AcquireOp::create(b, mma.pipe);

  if (mma.span() != mma.meeting())
    b.setInsertionPointAfter(mma.span());
  auto load = [&]() -> Value {
    Index own = mma.slots > 1 ? b.index(slot) : 0;
    return TmemLoadOp::create(b, op.getType(),
                              address(b, own * mma.accumulatorColumns() + mma.accumulator),
                              ofAccumulator);
  };
  // A loop that never runs has written nothing.
  Value result = b.choose(mma.loop && startsAtZero ? runsAtAll(b, mma.loop) : nullptr, load,
                          [&] { return first; });
  if (runsAhead)
    release();
  if (mma.loop)
    mma.loop.getTiedLoopResult(cast<BlockArgument>(op.getAccumulator())).replaceAllUsesWith(result);
  op.replaceAllUsesWith(mma.loop ? op.getAccumulator() : result);
  op.erase();
}

void TensorMmas::rewriteForTeam() {
  for (Mma &mma : all)
    rewrite(mma);
}

const NamedPass kUseTensorMemory("tile-use-tensor-memory",
                                 "Move the accumulators of MMAs that use tcgen05 to tensor memory",
                                 onEachKernel<run>);

} // namespace heddle::tile
