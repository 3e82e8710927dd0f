// A contraction, in the shape that one would write with tile ops: copies into workgroup memory and
// a tile.mma in a loop over the depth, then the elementwise ops on the sums, and a store.
//
// A tile has two axes. If a schedule also tiles further loops of one operand, such as the rows of
// a convolution's image, the block keeps a tile of sums for each, and they share the other operand.
#include "dialects/ElementTypes.h"
#include "dialects/tile/Tile.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tensor/kernels/Multiply.h"
#include "lowering/tensor/kernels/Patch.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

/// Beyond this many tiles of sums, further loops are run one step after the other.
constexpr int64_t kMostSums = 8;

/// One tile of one operand.
struct Feed {
  Contraction::Factor factor;
  std::array<int, 2> axes;
  /// From the block's origin, along each loop.
  SmallVector<int64_t> offset;
  /// Null if the tile goes straight to registers.
  Value buffer;
  /// Whether the tile is taken from memory as it is, and if so whether it lies the other way round.
  bool isCopied = false;
  bool isTransposed = false;
};

class ProductKernel {
public:
  ProductKernel(const Plan &plan, const Target &target, Kernel &kernel)
      : plan(plan), schedule(plan.schedule), product(*plan.contraction), target(target),
        kernel(kernel), b(kernel.b), root(plan.group.members.front()),
        spanned{schedule.row, schedule.column} {
    sumType = schedule.intrinsic ? registerType(b.getContext(), schedule.intrinsic->c().type)
                                 : sumTypeOf(plan);
    if (schedule.isBinding)
      layout = threadLayout(kernel, spanned, target);
    SmallVector<int64_t> zero(plan.nest.size(), 0);
    left.push_back({product.lhs, {schedule.row, schedule.depth}, zero});
    right.push_back({product.rhs, {schedule.depth, schedule.column}, zero});
    repeatAlong(product.m, left);
    repeatAlong(product.n, right);
  }

  void emit() {
    kernel.launch(spanned, [&](const Point &origin) {
      if (schedule.intrinsic && schedule.intrinsic->family == Family::NvWmma)
        opaque.emplace(kernel);
      for (Feed &feed : llvm::concat<Feed>(left, right))
        prepare(feed, origin);
      Steps::Values zeros =
          opaque ? opaque->zeros() : Steps::Values{sumsAt(origin).constant(b.getZeroAttr(sumType))};
      ValueRange sums = multiply(origin, zeros);
      for (const Feed &row : left)
        for (const Feed &column : right) {
          Value tile = opaque ? opaque->toTile(sums.take_front(zeros.size())) : sums.front();
          sumsAt(moved(moved(origin, row), column)).finishSums(plan.group, tile);
          sums = sums.drop_front(zeros.size());
        }
    });
  }

private:
  void repeatAlong(const Loops &loops, SmallVector<Feed> &feeds) {
    for (int loop : llvm::reverse(loops)) {
      int64_t count = std::min(schedule.tile[loop], plan.nest.likelyExtent(loop));
      if (llvm::is_contained(spanned, loop) || count * left.size() * right.size() > kMostSums)
        continue;
      spanned.push_back(loop);
      for (int64_t known = feeds.size(), next = known; next < known * count; ++next) {
        feeds.push_back(Feed(feeds[next - known]));
        ++feeds.back().offset[loop];
      }
    }
  }

  Point moved(Point point, const Feed &feed) {
    for (auto [index, distance] : llvm::zip(point, feed.offset))
      index = distance ? kernel.plus(index, distance) : index;
    return point;
  }

  Patch::Window windowOf(const Feed &feed, const Point &point) {
    return Patch(kernel, moved(point, feed), feed.axes).window(root.read(*feed.factor.operand));
  }

  void prepare(Feed &feed, const Point &origin) {
    Type element = feed.factor.value.getType();
    feed.isCopied =
        feed.factor.isStored() && (schedule.denormals == Denormals::Keep || !element.isF32());
    feed.isTransposed = feed.isCopied && windowOf(feed, origin).isTransposed;
    if (opaque || schedule.promotes(feed.factor.operand))
      feed.buffer = kernel.buffer({schedule.tile[feed.axes[feed.isTransposed]],
                                   schedule.tile[feed.axes[!feed.isTransposed]]},
                                  element);
  }

  Value load(const Feed &feed, const Point &point) {
    Type element = feed.factor.value.getType();
    if (feed.isCopied) {
      Patch::Window from = windowOf(feed, point);
      return tile::LoadOp::create(b, RankedTensorType::get(from.shape, element), from.memory,
                                  from.indices, /*padding=*/nullptr);
    }
    Patch patch(kernel, moved(point, feed), feed.axes);
    Value computed = patch.flush(patch.evaluate(feed.factor.value, root));
    return patch.mask(computed, schedule.depth, b.getZeroAttr(element));
  }

  /// Without asynchronous copies, the next steps' tiles wait in registers.
  int64_t stepsAhead(const Feed &feed) const {
    return feed.buffer && feed.isCopied && !target.features.cpAsync ? schedule.stages - 1 : 0;
  }

  /// The operand of this step's tile.mma. Takes its tiles off `waiting`, and adds to `later`.
  Value supply(const Feed &feed, Steps &steps, const Point &origin, Value counter,
               ValueRange &waiting, Steps::Values &later) {
    if (int64_t ahead = stepsAhead(feed)) {
      tile::StoreOp::create(b, waiting.front(), feed.buffer, ValueRange());
      llvm::append_range(later, waiting.slice(1, ahead - 1));
      later.push_back(load(feed, steps.at(origin, counter, ahead)));
      waiting = waiting.drop_front(ahead);
      return feed.buffer;
    }
    Point point = steps.at(origin, counter);
    if (!feed.buffer)
      return load(feed, point);
    if (feed.isCopied) {
      Patch::Window from = windowOf(feed, point);
      tile::CopyOp::create(b, from.memory, from.indices, feed.buffer, ValueRange());
    } else {
      tile::StoreOp::create(b, load(feed, point), feed.buffer, ValueRange());
    }
    return feed.buffer;
  }

  /// Gives each tile's sums, which start as `zeros`, one after the other.
  ValueRange multiply(const Point &origin, ValueRange zeros) {
    Loops reductions = plan.nest.reductionLoops();
    Steps steps(kernel, reductions.empty() ? Loops{schedule.depth} : reductions);
    size_t count = left.size() * right.size() * zeros.size();
    Steps::Values initial;
    while (initial.size() < count)
      llvm::append_range(initial, zeros);
    for (const Feed &feed : llvm::concat<Feed>(left, right))
      for (int64_t ahead : llvm::seq(stepsAhead(feed)))
        initial.push_back(load(feed, steps.at(origin, kernel.index(0), ahead)));

    scf::ForOp loop = steps.loop(initial, [&](Value counter, ValueRange carried) {
      ValueRange waiting = carried.drop_front(count);
      SmallVector<Operand> operands;
      Steps::Values next, later;
      for (const Feed &feed : llvm::concat<Feed>(left, right))
        operands.push_back(
            {supply(feed, steps, origin, counter, waiting, later), feed.isTransposed});
      for (Operand lhs : ArrayRef(operands).take_front(left.size()))
        for (Operand rhs : ArrayRef(operands).drop_front(left.size()))
          if (ValueRange sums = carried.slice(next.size(), zeros.size()); opaque)
            next.append(opaque->multiply(lhs, rhs, sums));
          else
            next.push_back(multiplyTiles(b, schedule, lhs, rhs, sums.front()));
      next.append(later);
      return next;
    });
    bool copies = llvm::any_of(llvm::concat<Feed>(left, right),
                               [](const Feed &feed) { return feed.buffer && feed.isCopied; });
    if (copies && schedule.stages > 1 && target.features.cpAsync)
      loop->setAttr(tile::TileDialect::kStages, b.getI64IntegerAttr(schedule.stages));
    return loop.getResults().take_front(count);
  }

  Patch sumsAt(const Point &origin) const {
    return {kernel, origin, {schedule.row, schedule.column}, layout};
  }

  const Plan &plan;
  const Schedule &schedule;
  const Contraction &product;
  const Target &target;
  Kernel &kernel;
  ImplicitLocOpBuilder &b;
  const Member &root;
  Loops spanned;
  Type sumType;
  /// Of the sums, if the schedule gives one.
  Attribute layout;
  std::optional<OpaqueSums> opaque;
  SmallVector<Feed> left, right;
};

} // namespace

void emitProduct(const Plan &plan, const Target &target, Kernel &kernel) {
  ProductKernel(plan, target, kernel).emit();
}

} // namespace heddle::tensors
