#include "lowering/tile/hopper/Persistent.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Blocks are visited in bands of this many along x. Those that run at one time then cover a
/// roughly square part of the grid, whose operands stay in the L2 cache.
constexpr int kBand = 16;

/// Arithmetic in 32 bits, where a GPU divides much faster.
struct Word {
  Builder &b;
  Value value;

  static Word of(Builder &b, Value index) {
    return {b, arith::IndexCastUIOp::create(b, b.getI32Type(), index)};
  }
  static Word of(Builder &b, int constant) { return {b, b.i32(constant)}; }
  Value index() const { return arith::IndexCastUIOp::create(b, b.getIndexType(), value); }

  template <typename Op>
  Word with(Word other) const {
    return {b, b.createOrFold<Op>(value, other.value)};
  }
  Word operator+(Word other) const { return with<arith::AddIOp>(other); }
  Word operator-(Word other) const { return with<arith::SubIOp>(other); }
  Word operator*(Word other) const { return with<arith::MulIOp>(other); }
  Word operator/(Word other) const { return with<arith::DivUIOp>(other); }
  Word operator%(Word other) const { return with<arith::RemUIOp>(other); }
  Word min(Word other) const { return with<arith::MinUIOp>(other); }
};

/// Every other full round is dealt out backwards, so that no SM keeps getting the longer blocks.
Word zigzag(Word number, Word workers, Word total) {
  Builder &b = number.b;
  Word one = Word::of(b, 1), round = number / workers, worker = number % workers;
  Word isReversed = (round % Word::of(b, 2)).min(total / workers - round);
  return number + isReversed * (workers - one - worker - worker);
}

} // namespace

BlockArgument appendArgument(gpu::GPUFuncOp kernel, Type type, DictionaryAttr attributes) {
  unsigned position = kernel.getNumArguments();
  if (!attributes)
    attributes = DictionaryAttr::get(kernel.getContext());
  (void)kernel.insertArgument(position, type, attributes, kernel.getLoc());
  return kernel.getArgument(position);
}

scf::ForOp makePersistent(gpu::GPUFuncOp kernel, SpecializationPlan &plan) {
  Block &entry = kernel.front();
  auto body = llvm::to_vector(llvm::make_pointer_range(entry.without_terminator()));
  Builder b(kernel.getLoc(), entry.getTerminator());
  auto x = gpu::Dimension::x;

  Word pair = plan.pairedAxis ? Word::of(b, gpu::ClusterDimBlocksOp::create(b, x)) : Word::of(b, 1);
  auto pairOn = [&](int axis) { return axis == plan.pairedAxis ? pair : Word::of(b, 1); };
  SmallVector<Value> grid;
  SmallVector<Word> counts;
  for (int axis = 0; axis < 3; ++axis) {
    grid.push_back(appendArgument(kernel, b.getIndexType()));
    counts.push_back(Word::of(b, grid.back()) / pairOn(axis));
  }
  Word block = Word::of(b, gpu::BlockIdOp::create(b, x));
  Word workers = Word::of(b, gpu::GridDimOp::create(b, x)) / pair;
  Word plane = counts[0] * counts[1], total = plane * counts[2];
  auto loop = scf::ForOp::create(b, (block / pair).value, total.value, workers.value);
  loop.setUnsignedCmp(true);

  b.setInsertionPointToStart(loop.getBody());
  Word visit{b, loop.getInductionVar()};
  Word number = plan.isUneven ? zigzag(visit, workers, total) : visit;
  Word band = (Word::of(b, kBand) / pairOn(0)).min(counts[0]), inPlane = number % plane;
  Word bandStart = inPlane / (band * counts[1]) * band, inBand = inPlane % (band * counts[1]);
  Word height = band.min(counts[0] - bandStart);
  Word place[] = {bandStart + inBand % height, inBand / height, number / plane};
  SmallVector<Value> ids;
  for (int axis = 0; axis < 3; ++axis)
    ids.push_back((place[axis] * pairOn(axis) + block % pairOn(axis)).index());

  plan.producerOps.insert(loop);
  for (Operation &op : loop.getBody()->without_terminator())
    plan.producerOps.insert(&op);
  for (Operation *op : body)
    op->moveBefore(loop.getBody()->getTerminator());
  loop.walk([&](Operation *op) {
    if (auto id = dyn_cast<gpu::BlockIdOp>(op))
      id.replaceAllUsesWith(ids[int(id.getDimension())]);
    else if (auto size = dyn_cast<gpu::GridDimOp>(op))
      size.replaceAllUsesWith(grid[int(size.getDimension())]);
  });
  kernel.removeKnownGridSizeAttr();
  return loop;
}

} // namespace heddle::tile
