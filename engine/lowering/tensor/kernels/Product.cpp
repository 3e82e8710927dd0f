// A contraction, in the shape that one would write with tile ops: copies into workgroup memory and
// a tile.mma in a loop over the depth, then the elementwise ops on the sums, and a store.
//
// A tile has two axes. If a schedule also tiles further loops of one operand, such as the rows of
// a convolution's image, the block keeps a tile of sums for each, and they share the other operand.
#include "lowering/tensor/kernels/Patch.h"

#include "dialects/ElementTypes.h"
#include "dialects/tile/Tile.h"
#include "lowering/gpu/KernelFacts.h"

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
    SmallVector<int64_t> zero(plan.nest.size(), 0);
    left.push_back({product.lhs, {schedule.row, schedule.depth}, zero});
    right.push_back({product.rhs, {schedule.depth, schedule.column}, zero});
    repeatAlong(product.m, left);
    repeatAlong(product.n, right);
  }

  void emit() {
    kernel.launch(spanned, [&](const Point &origin) {
      for (Feed &feed : left)
        prepare(feed, origin, schedule.promotesLhs);
      for (Feed &feed : right)
        prepare(feed, origin, schedule.promotesRhs);
      Steps::Values sums = multiply(origin);
      Value *sum = sums.begin();
      for (const Feed &row : left)
        for (const Feed &column : right)
          finish(moved(moved(origin, row), column), *sum++);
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

  void prepare(Feed &feed, const Point &origin, bool isPromoted) {
    Type element = feed.factor.value.getType();
    feed.isCopied =
        feed.factor.isStored() && (schedule.denormals == Denormals::Keep || !element.isF32());
    feed.isTransposed = feed.isCopied && windowOf(feed, origin).isTransposed;
    if (isPromoted)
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

  Steps::Values multiply(const Point &origin) {
    Loops reductions = plan.nest.reductionLoops();
    Steps steps(kernel, reductions.empty() ? Loops{schedule.depth} : reductions);
    size_t count = left.size() * right.size();
    Steps::Values initial(count, sumsAt(origin).constant(b.getZeroAttr(sumType)));
    for (const Feed &feed : llvm::concat<Feed>(left, right))
      for (int64_t ahead : llvm::seq(stepsAhead(feed)))
        initial.push_back(load(feed, steps.at(origin, kernel.index(0), ahead)));

    scf::ForOp loop = steps.loop(initial, [&](Value counter, ValueRange carried) {
      ValueRange waiting = carried.drop_front(count);
      Steps::Values operands, next(count);
      for (const Feed &feed : llvm::concat<Feed>(left, right))
        operands.push_back(supply(feed, steps, origin, counter, waiting, next));
      for (size_t sum : llvm::seq(count))
        next[sum] = mma(operands[sum / right.size()], operands[left.size() + sum % right.size()],
                        carried[sum]);
      return next;
    });
    bool copies = llvm::any_of(llvm::concat<Feed>(left, right),
                               [](const Feed &feed) { return feed.buffer && feed.isCopied; });
    if (copies && schedule.stages > 1 && target.features.cpAsync)
      loop->setAttr(tile::TileDialect::kStages, b.getI64IntegerAttr(schedule.stages));
    return loop.getResults().take_front(count);
  }

  Value mma(Value lhs, Value rhs, Value sums) {
    auto op = tile::MmaOp::create(b, TypeRange(sums.getType()), ValueRange{lhs, rhs, sums});
    op.setTransposeA(left.front().isTransposed);
    op.setTransposeB(right.front().isTransposed);
    if (!schedule.isBinding)
      return op;
    if (!schedule.intrinsic) {
      op->setAttr(tile::TileDialect::kVariant, b.getStringAttr("fma"));
      return op;
    }
    op.setIntrinsic(schedule.intrinsic->name);
    op.setTf32(schedule.intrinsic->a().type == ElementType::TF32);
    op.setWarps({{schedule.warpRows, schedule.warpColumns}});
    // IREE numbers subgroups row by row, but the warps of a warpgroup have to be neighbours.
    op.setMFirst(schedule.intrinsic->subgroups == 1);
    return op;
  }

  /// Each thread's block of the sums, with neighbouring lanes side by side in a row.
  Attribute threadLayout() const {
    if (!schedule.isBinding || schedule.intrinsic || schedule.threadTile.empty())
      return {};
    std::array loops{schedule.row, schedule.column};
    Layout layout(LayoutParts{.shape = {1, 1}});
    auto spread = [&](Axis axis, std::array<int64_t, 2> counts) {
      for (int dim : {1, 0})
        layout = layout.repeat(
            axis, dim, std::gcd(counts[dim], schedule.tile[loops[dim]] / layout.shape()[dim]));
    };
    spread(Axis::Register, {schedule.threadTile[loops[0]], schedule.threadTile[loops[1]]});
    int64_t lanes = std::min<int64_t>(schedule.threads(), target.subgroupSize);
    for (auto [axis, count] :
         {std::pair(Axis::Lane, lanes), std::pair(Axis::Warp, schedule.threads() / lanes)}) {
      spread(axis, {1, count});
      spread(axis, {count / layout.size(axis), 1});
      layout = layout.replicate(axis, count / layout.size(axis));
    }
    spread(Axis::Register, {0, 0});
    return tile::LayoutAttr::get(b.getContext(), layout);
  }

  Patch sumsAt(const Point &origin) const {
    return {kernel, origin, {schedule.row, schedule.column}, threadLayout()};
  }

  void finish(const Point &origin, Value sums) {
    Patch patch(kernel, origin, {schedule.row, schedule.column},
                schedule.promotesResult ? Attribute() : threadLayout());
    if (schedule.promotesResult) {
      Value buffer = kernel.buffer(patch.shape(), sumType);
      tile::StoreOp::create(b, sums, buffer, ValueRange());
      sums = tile::LoadOp::create(b, patch.typeOf(sumType), buffer, ValueRange(), nullptr);
    }
    Value filled = plan.group.startOf(0);
    if (!filled || !(matchPattern(filled, m_AnyZeroFloat()) || matchPattern(filled, m_Zero()))) {
      Value start = patch.convert(patch.flush(patch.start(plan.group, 0)), sumType);
      sums = isa<FloatType>(sumType) ? Value(arith::AddFOp::create(b, start, sums))
                                     : arith::AddIOp::create(b, start, sums);
    }
    Type result = getElementTypeOrSelf(root.written(0).value);
    patch.finish(plan.group, patch.convert(patch.flush(sums), result));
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
  SmallVector<Feed> left, right;
};

} // namespace

void emitProduct(const Plan &plan, const Target &target, Kernel &kernel) {
  ProductKernel(plan, target, kernel).emit();
}

} // namespace heddle::tensors
