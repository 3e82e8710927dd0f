// A contraction, in the shape that one would write with tile ops: copies into workgroup memory and
// a tile.mma in a loop over the depth, then the elementwise ops on the accumulators, and a store.
//
// A tile has two axes. If a schedule also tiles further loops of one operand, such as the rows of
// a convolution's image, the block keeps an accumulator tile for each, and they share the other
// operand. Short rows of an image are one loop instead, whose pixels are gathered.
#include "dialects/ElementTypes.h"
#include "dialects/tile/Tile.h"
#include "lowering/tensor/kernels/LoopTile.h"
#include "lowering/tensor/kernels/Multiply.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

/// Beyond this many accumulator tiles, further loops are run one step after the other.
constexpr int64_t kMostAccumulators = 8;

/// One tile of one operand.
struct OperandTile {
  Contraction::Factor factor;
  std::array<int, 2> axes;
  /// From the block's origin, along each loop.
  SmallVector<int64_t> offset;
  /// Null if the tile goes straight to registers.
  Value buffer;
  /// Whether the tile is taken from memory as it is, and if so whether it lies the other way round.
  bool isCopied = false;
  bool isTransposed = false;
  bool isGathered = false;
};

class MatmulKernel {
public:
  MatmulKernel(const Plan &plan, const Target &target, Kernel &kernel)
      : plan(plan), schedule(plan.schedule), matmul(*plan.contraction), kernel(kernel), b(kernel.b),
        root(plan.group.members.front()), spanned{schedule.row, schedule.column} {
    accType = schedule.intrinsic ? registerType(b.getContext(), schedule.intrinsic->c().type)
                                 : accumulatorTypeOf(plan);
    if (schedule.isBinding)
      layout = threadLayout(kernel, spanned, target);
    SmallVector<int64_t> zero(plan.nest.size(), 0);
    left.push_back({matmul.lhs, {schedule.row, schedule.depth}, zero});
    left.back().isGathered = plan.gathersPixels;
    right.push_back({matmul.rhs, {schedule.depth, schedule.column}, zero});
    repeatAlong(matmul.m, left);
    repeatAlong(matmul.n, right);
  }

  void emit() {
    kernel.launch(spanned, [&](const Point &origin) {
      if (plan.gathersPixels)
        locatePixels(origin);
      if (schedule.intrinsic && schedule.intrinsic->family == Family::NvWmma)
        opaque.emplace(kernel);
      for (OperandTile &operand : llvm::concat<OperandTile>(left, right))
        prepare(operand, origin);
      Steps::Values zeros =
          opaque ? opaque->zeros()
                 : Steps::Values{accumulatorAt(origin).constant(b.getZeroAttr(accType))};
      ValueRange acc = multiply(origin, zeros);
      for (const OperandTile &row : left)
        for (const OperandTile &column : right) {
          Value tile = opaque ? opaque->toTile(acc.take_front(zeros.size())) : acc.front();
          accumulatorAt(moved(moved(origin, row), column)).finishAccumulator(plan.group, tile);
          acc = acc.drop_front(zeros.size());
        }
    });
  }

private:
  void repeatAlong(const Loops &loops, SmallVector<OperandTile> &operands) {
    for (int loop : llvm::reverse(loops)) {
      int64_t count = std::min(schedule.tile[loop], plan.nest.likelyExtent(loop));
      if (llvm::is_contained(spanned, loop) ||
          count * left.size() * right.size() > kMostAccumulators)
        continue;
      spanned.push_back(loop);
      for (int64_t known = operands.size(), next = known; next < known * count; ++next) {
        operands.push_back(OperandTile(operands[next - known]));
        ++operands.back().offset[loop];
      }
    }
  }

  Point moved(Point point, const OperandTile &operand) {
    for (auto [index, distance] : llvm::zip(point, operand.offset))
      index = distance ? kernel.b.value(kernel.b.index(index) + distance) : index;
    return point;
  }

  LoopTile::Window windowOf(const OperandTile &operand, const Point &point) {
    return LoopTile(kernel, moved(point, operand), operand.axes)
        .window(root.read(*operand.factor.operand));
  }

  /// Takes the index of each row of the tile apart. One past the end is outside the outermost loop.
  void locatePixels(const Point &origin) {
    pixelLoops = {schedule.row};
    pixelLoops.append(plan.nest.loops[schedule.row].absorbed);
    LoopTile rows(kernel, origin, schedule.row);
    Value rest = rows.indexAlong(schedule.row);
    pixels.clear();
    for (int loop : ArrayRef(pixelLoops).drop_back()) {
      Value extent = rows.splat(kernel.unmergedExtent(loop));
      pixels.push_back(arith::RemUIOp::create(b, rest, extent));
      rest = arith::DivUIOp::create(b, rest, extent);
    }
    pixels.push_back(rest);
  }

  /// The image, and an index for each of its axes.
  std::pair<Value, Point> pixelsOf(const OperandTile &operand, const Point &point) {
    IndexedOperand image = root.read(*operand.factor.operand);
    Loops loops = pixelLoops;
    Point indices = pixels, at = moved(point, operand);
    Loops others = plan.nest.loopsByStride(image);
    llvm::erase_if(others,
                   [&](int loop) { return loop == schedule.row || loop == schedule.depth; });
    others.push_back(schedule.depth);
    for (int loop : others) {
      loops.push_back(loop);
      indices.push_back(at[loop]);
    }
    return {kernel.view(image, loops, pixelLoops), indices};
  }

  void prepare(OperandTile &operand, const Point &origin) {
    Type element = operand.factor.value.getType();
    operand.isCopied =
        operand.factor.isStored() && (schedule.denormals == Denormals::Keep || !element.isF32());
    operand.isTransposed =
        operand.isCopied && !operand.isGathered && windowOf(operand, origin).isTransposed;
    if (opaque || schedule.promotes(operand.factor.operand))
      operand.buffer = kernel.buffer({schedule.tile[operand.axes[operand.isTransposed]],
                                      schedule.tile[operand.axes[!operand.isTransposed]]},
                                     element);
  }

  Value load(const OperandTile &operand, const Point &point) {
    Type element = operand.factor.value.getType();
    LoopTile loopTile(kernel, moved(point, operand), operand.axes);
    if (operand.isGathered) {
      auto [image, indices] = pixelsOf(operand, point);
      return loopTile.flush(tile::GatherOp::create(b, loopTile.typeOf(element), image, indices,
                                                   /*mask=*/Value(), /*padding=*/Value()));
    }
    if (operand.isCopied) {
      LoopTile::Window from = windowOf(operand, point);
      return tile::LoadOp::create(b, RankedTensorType::get(from.shape, element), from.memory,
                                  from.indices, /*padding=*/nullptr);
    }
    Value computed = loopTile.flush(loopTile.evaluate(operand.factor.value, root));
    return loopTile.mask(computed, schedule.depth, b.getZeroAttr(element));
  }

  /// The operand of one step's tile.mma.
  Value supply(const OperandTile &operand, const Point &point) {
    if (!operand.buffer)
      return load(operand, point);
    if (operand.isCopied && operand.isGathered) {
      auto [image, indices] = pixelsOf(operand, point);
      tile::GatherCopyOp::create(b, image, indices, /*mask=*/Value(), operand.buffer);
    } else if (operand.isCopied) {
      LoopTile::Window from = windowOf(operand, point);
      tile::CopyOp::create(b, from.memory, from.indices, operand.buffer, ValueRange());
    } else {
      tile::StoreOp::create(b, load(operand, point), operand.buffer, ValueRange());
    }
    return operand.buffer;
  }

  /// Gives each tile's accumulators, which start as `zeros`, one after the other.
  ValueRange multiply(const Point &origin, ValueRange zeros) {
    Loops reductions = plan.nest.reductionLoops();
    Steps steps(kernel, reductions.empty() ? Loops{schedule.depth} : reductions);
    size_t count = left.size() * right.size() * zeros.size();
    Steps::Values initial;
    while (initial.size() < count)
      llvm::append_range(initial, zeros);

    scf::ForOp loop = steps.loop(initial, [&](Value counter, ValueRange carried) {
      Point point = steps.at(origin, counter);
      SmallVector<Operand> operands;
      Steps::Values next;
      for (const OperandTile &operand : llvm::concat<OperandTile>(left, right))
        operands.push_back({supply(operand, point), operand.isTransposed});
      for (Operand lhs : ArrayRef(operands).take_front(left.size()))
        for (Operand rhs : ArrayRef(operands).drop_front(left.size()))
          if (ValueRange acc = carried.slice(next.size(), zeros.size()); opaque)
            next.append(opaque->multiply(lhs, rhs, acc));
          else
            next.push_back(multiplyTiles(b, schedule, lhs, rhs, acc.front()));
      return next;
    });
    bool copies =
        llvm::any_of(llvm::concat<OperandTile>(left, right),
                     [](const OperandTile &operand) { return operand.buffer && operand.isCopied; });
    if (copies && schedule.stages > 1)
      loop->setAttr(tile::TileDialect::kStages, b.getI64IntegerAttr(schedule.stages));
    return loop.getResults();
  }

  LoopTile accumulatorAt(const Point &origin) const {
    return {kernel, origin, {schedule.row, schedule.column}, layout};
  }

  const Plan &plan;
  const Schedule &schedule;
  const Contraction &matmul;
  Kernel &kernel;
  KernelBuilder &b;
  const Member &root;
  Loops spanned;
  Type accType;
  /// Of the accumulators, if the schedule gives one.
  Attribute layout;
  std::optional<OpaqueAccumulator> opaque;
  SmallVector<OperandTile> left, right;
  /// The loops that the row loop has joined, innermost first, and each row's index along them.
  Loops pixelLoops;
  Point pixels;
};

} // namespace

void emitMatmul(const Plan &plan, const Target &target, Kernel &kernel) {
  MatmulKernel(plan, target, kernel).emit();
}

} // namespace heddle::tensors
