// The blocks of the grid are numbered band by band, and SM s of n takes s, s + n, s + 2n, ...
// With a grid of 4x3, bands of 2 along x and 4 SMs:
//
//            y=0  1   2
//     x=0     0   2   4        the first round runs 0-3, a square that needs two rows of A
//       1     1   3   5        and two columns of B, where a line would need four and one
//       2     6   8  10
//       3     7   9  11
//
// With pairs, a number stands for a cluster, and for two neighbours along the paired axis.
//
// Where blocks differ in length along an axis, as causal attention's do, that axis is counted from
// both ends in turn: 0, 3, 1, 2. An SM takes two numbers at a time, and so a long and a short
// block.
#include "lowering/tile/hopper/Persistent.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Blocks are visited in bands of this many along x. Those that run at one time then cover a
/// roughly square part of the grid, whose operands stay in the L2 cache.
constexpr int kBand = 16;

/// Arithmetic in 32 bits, where a GPU divides much faster.
struct Word {
  KernelBuilder &b;
  Value value;

  static Word of(KernelBuilder &b, Value index) {
    return {b, arith::IndexCastUIOp::create(b, b.getI32Type(), index)};
  }
  static Word of(KernelBuilder &b, int constant) { return {b, b.i32(constant)}; }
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
  Word operator&(Word other) const { return with<arith::AndIOp>(other); }
  Word operator<<(Word other) const { return with<arith::ShLIOp>(other); }
  Word operator>>(Word other) const { return with<arith::ShRUIOp>(other); }
  Condition operator<(Word other) const {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, value, other.value);
  }
  Word min(Word other) const { return with<arith::MinUIOp>(other); }
};

/// Which band a number falls into, and where in it.
struct BandPlace {
  Word layer, start, height, inBand;
};

BandPlace placeInBands(Word number, ArrayRef<Word> counts, Word widest) {
  Word plane = counts[0] * counts[1], inPlane = number % plane, band = widest.min(counts[0]);
  Word start = inPlane / (band * counts[1]) * band;
  return {number / plane, start, band.min(counts[0] - start), inPlane % (band * counts[1])};
}

using BlockIds = std::array<Value, 3>;

/// Makes `grid.loop`, and leaves the builder in it.
BlockIds dealFromBothEnds(KernelBuilder &b, PersistentGrid &grid, ArrayRef<Word> sizes, int axis) {
  Word zero = Word::of(b, 0), one = Word::of(b, 1);
  Word worker = Word::of(b, gpu::BlockIdOp::create(b, gpu::Dimension::x));
  Word workers = Word::of(b, gpu::GridDimOp::create(b, gpu::Dimension::x));
  Word total = sizes[0] * sizes[1] * sizes[2];
  grid.loop = scf::ForOp::create(b, worker.value, total.value, workers.value);
  grid.loop.setUnsignedCmp(true);

  b.setInsertionPointToStart(grid.loop.getBody());
  Word visit{b, grid.loop.getInductionVar()};
  Word isSecond = (visit / workers) & one, start = visit - worker - isSecond * workers;
  // In the last two rounds, only so many SMs may have two blocks left.
  Word left = total - start, pairs = left - left.min(workers);
  Word number = start + worker + worker.min(pairs) + isSecond;
  Word line = number / sizes[axis], place = number % sizes[axis], half = place >> one;
  int faster = axis == 0, slower = 3 - axis - faster;
  BlockIds ids;
  ids[axis] =
      Word{b, b.select(zero < (place & one), (sizes[axis] - one - half).value, half.value)}.index();
  ids[faster] = (line % sizes[faster]).index();
  ids[slower] = (line / sizes[faster]).index();
  return ids;
}

/// The same for blocks of equal length.
BlockIds dealInBands(KernelBuilder &b, PersistentGrid &grid, ArrayRef<Word> sizes,
                     std::optional<int> pairedAxis) {
  auto x = gpu::Dimension::x;

  // A cluster has one block or two, so this is also the logarithm of its size.
  Word one = Word::of(b, 1);
  Word hasPartner = (pairedAxis ? Word::of(b, gpu::ClusterDimBlocksOp::create(b, x)) : one) - one;
  auto shiftOn = [&](int axis) { return axis == pairedAxis ? hasPartner : Word::of(b, 0); };
  SmallVector<Word> counts;
  for (int axis = 0; axis < 3; ++axis)
    counts.push_back(sizes[axis] >> shiftOn(axis));
  Word block = Word::of(b, gpu::BlockIdOp::create(b, x));
  Word workers = Word::of(b, gpu::GridDimOp::create(b, x)) >> hasPartner;
  Word total = (sizes[0] * sizes[1] * sizes[2]) >> hasPartner;
  grid.loop = scf::ForOp::create(b, (block >> hasPartner).value, total.value, workers.value);
  grid.loop.setUnsignedCmp(true);

  b.setInsertionPointToStart(grid.loop.getBody());
  Word number{b, grid.loop.getInductionVar()}, member = block & hasPartner;
  auto [layer, start, height, inBand] =
      placeInBands(number, counts, Word::of(b, kBand) >> shiftOn(0));

  // An odd axis leaves a last line of blocks. Those are dealt in twos as well, but share nothing.
  int axis = pairedAxis.value_or(0);
  Word neighbours = counts[0] * counts[1] * counts[2];
  Condition hasNeighbour = pairedAxis ? number < neighbours : nullptr;
  auto either = [&](Word usual, Word inLastLine) {
    return Word{b, b.select(hasNeighbour, usual.value, inLastLine.value)};
  };
  // One division serves both cases, since each takes long to compile.
  Word dividend = either(inBand, ((number - neighbours) << hasPartner) + member);
  Word divisor = either(height, sizes[1 - axis]);
  Word quotient = dividend / divisor, remainder = dividend % divisor;
  Word place[] = {start + remainder, quotient};
  BlockIds ids;
  ids[axis] = either((place[axis] << hasPartner) + member, sizes[axis] - one).index();
  ids[1 - axis] = either(place[1 - axis], remainder).index();
  ids[2] = either(layer, quotient).index();
  grid.isPaired = b.both(hasNeighbour, Word::of(b, 0) < hasPartner);
  return ids;
}

} // namespace

BlockArgument appendArgument(gpu::GPUFuncOp kernel, Type type, DictionaryAttr attributes) {
  unsigned position = kernel.getNumArguments();
  if (!attributes)
    attributes = DictionaryAttr::get(kernel.getContext());
  (void)kernel.insertArgument(position, type, attributes, kernel.getLoc());
  return kernel.getArgument(position);
}

PersistentGrid makePersistent(gpu::GPUFuncOp kernel, SpecializationPlan &plan) {
  Block &entry = kernel.front();
  auto body = llvm::to_vector(llvm::make_pointer_range(entry.without_terminator()));
  KernelBuilder b(kernel.getLoc(), entry.getTerminator());
  PersistentGrid grid;
  SmallVector<Word> sizes;
  for (int axis = 0; axis < 3; ++axis) {
    grid.sizes.push_back(appendArgument(kernel, b.getIndexType()));
    sizes.push_back(Word::of(b, grid.sizes.back()));
  }
  BlockIds ids = plan.unevenAxis ? dealFromBothEnds(b, grid, sizes, *plan.unevenAxis)
                                 : dealInBands(b, grid, sizes, plan.pairedAxis);

  plan.repeatInAllRoles(grid.loop);
  for (Operation &op : grid.loop.getBody()->without_terminator())
    plan.repeatInAllRoles(&op);
  for (Operation *op : body)
    op->moveBefore(grid.loop.getBody()->getTerminator());
  grid.loop.walk([&](Operation *op) {
    if (auto id = dyn_cast<gpu::BlockIdOp>(op))
      id.replaceAllUsesWith(ids[int(id.getDimension())]);
    else if (auto size = dyn_cast<gpu::GridDimOp>(op))
      size.replaceAllUsesWith(grid.sizes[int(size.getDimension())]);
  });
  kernel.removeKnownGridSizeAttr();
  return grid;
}

} // namespace heddle::tile
