// out[i] += f(x[i, k]) over a long k becomes
//
//     parts[s, i] = sum of f(x[i, s, k'])      with x reshaped, so that k = (s, k')
//     total[i]    = sum of parts[s, i]
//     out[i]     += total[i]
//
// in the accumulator's type. The last two share a kernel. No atomics are used, so every run gives
// the same bits.
#include "lowering/tensor/Body.h"
#include "lowering/tensor/Overlaps.h"
#include "lowering/tensor/graph/Graph.h"
#include "lowering/tensor/schedule/MatmulCost.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using linalg::LinalgOp;
using utils::IteratorType;

namespace heddle::tensors {
namespace {

/// Smaller tiles fill the GPU too, down to an eighth of these.
constexpr int64_t kMatmulTile = 128, kSmallTilesInOne = 8;
constexpr int64_t kShortestDepth = 4096, kShortestPart = 512;
/// In elements. A block takes some 20 µs to read as many, and a launch takes 3.
constexpr int64_t kMostForOneBlock = 1 << 18, kLeastForOneBlock = 1 << 14;
/// Of the columns that one block of a reduction down a matrix takes.
constexpr int64_t kStripWidth = 64;
/// So that each part starts at a multiple of 16 bytes.
constexpr int64_t kPartMultiple = 16;

struct Split {
  int loop = kNoLoop;
  int64_t parts = 1;
};

Split chooseSplit(LinalgOp op, const Target &target) {
  if (op.hasDynamicShape() || op.hasIndexSemantics() || !matchAccumulation(op) ||
      !worksOnTiles(*op.getBlock()) || !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
        return map.isProjectedPermutation();
      }))
    return {};
  Nest nest =
      Group{{{op, AffineMap::getMultiDimIdentityMap(op.getNumLoops(), op.getContext())}}}.nest();
  if (nest.reductionLoops().empty())
    return {};
  int loop = nest.longest(nest.reductionLoops());
  auto volume = [&](const Loops &loops) {
    return llvm::product_of(llvm::map_range(loops, [&](int each) { return nest.extent(each); }));
  };
  int64_t outputs = volume(nest.parallelLoops()), length = nest.extent(loop), most = 1;
  int64_t sms = smCountOf(target);
  std::optional<Contraction> matmul = matchContraction(op);
  if (matmul && matmul->withinBlock != kNoLoop)
    return {};
  if (matmul && volume(matmul->m) > 1 && volume(matmul->n) > 1) {
    int64_t rows = volume(matmul->m), columns = volume(matmul->n);
    int64_t tiles = outputs / rows / columns * llvm::divideCeil(rows, kMatmulTile) *
                    llvm::divideCeil(columns, kMatmulTile);
    if (tiles * kSmallTilesInOne <= sms && length >= kShortestDepth)
      most = std::min(sms / tiles, length / kShortestPart);
  } else {
    bool runsAlongMemory = llvm::all_of(nest.accesses, [&](const IndexedOperand &access) {
      return !access.uses(loop) || nest.loops[nest.loopsByStride(access).back()].isReduction;
    });
    int64_t blocks = llvm::divideCeil(outputs, runsAlongMemory ? 1 : kStripWidth);
    if (int64_t each = outputs * volume(nest.reductionLoops()) / blocks; each >= kMostForOneBlock)
      most = std::min(4 * sms / blocks, each / kLeastForOneBlock);
  }
  while (most > 1 && length % (most * kPartMultiple))
    --most;
  return {loop, most};
}

class Splitter {
public:
  Splitter(LinalgOp op, Split split)
      : op(op), split(split), b(op.getLoc(), op), output(op.getDpsInits().front()),
        wide(isa<FloatType>(getElementTypeOrSelf(output))
                 ? accumulatorType(getElementTypeOrSelf(output))
                 : getElementTypeOrSelf(output)),
        join(matchAccumulation(op)->join->getName()) {
    b.setListener(&listener);
    Operation *joining = matchAccumulation(op)->join;
    neutral = *arith::getNeutralElement(joining);
    if (auto real = dyn_cast<FloatAttr>(neutral))
      neutral = b.getFloatAttr(wide, isa<arith::AddFOp>(joining) ? -0.0 : real.getValueAsDouble());
  }

  void run() {
    ArrayRef<int64_t> shape = cast<ShapedType>(output.getType()).getShape();
    AffineMap all = b.getMultiDimIdentityMap(shape.size() + 1),
              kept = b.getMultiDimIdentityMap(shape.size());
    SmallVector<IteratorType> iterators(shape.size() + 1, IteratorType::parallel);
    iterators.front() = IteratorType::reduction;
    auto fill = op->getNumResults() ? output.getDefiningOp<linalg::FillOp>()
                                    : dyn_cast_or_null<linalg::FillOp>(op->getPrevNode());
    if (fill && !op->getNumResults() && (fill.output() != output || !isPlaced(fill)))
      fill = nullptr;
    Value parts = computeParts();
    Value total = generic(parts, filled(shape), {all, all.dropResult(0)}, iterators,
                          [&](ValueRange each) { return joined(each[1], each[0]); });
    Value result = generic(total, fill ? fill.output() : output, {kept, kept},
                           ArrayRef(iterators).drop_front(), [&](ValueRange each) {
                             Value start = convert(
                                 fill ? convert(fill.value(), each[1].getType()) : each[1], wide);
                             return convert(joined(start, each[0]), each[1].getType());
                           });
    if (op->getNumResults())
      op->getResult(0).replaceAllUsesWith(result);
    else if (fill)
      fillOnlyIfOverlapping(fill, op.getDpsInputs());
    op.erase();
  }

private:
  /// The new loop comes first.
  Value computeParts() {
    SmallVector<Value> inputs;
    SmallVector<AffineMap> maps;
    for (OpOperand *input : op.getDpsInputOperands()) {
      AffineMap map = op.getMatchingIndexingMap(input);
      std::optional<unsigned> axis = map.getResultPosition(b.getAffineDimExpr(split.loop));
      maps.push_back(axis ? map.shiftDims(1).insertResult(b.getAffineDimExpr(0), *axis)
                          : map.shiftDims(1));
      inputs.push_back(axis ? expand(input->get(), *axis) : input->get());
    }
    maps.push_back(
        op.getIndexingMapsArray().back().shiftDims(1).insertResult(b.getAffineDimExpr(0), 0));
    SmallVector<int64_t> shape{split.parts};
    llvm::append_range(shape, cast<ShapedType>(output.getType()).getShape());
    SmallVector<IteratorType> iterators{IteratorType::parallel};
    llvm::append_range(iterators, op.getIteratorTypesArray());
    widenAccumulations(op);
    Accumulation sum = *matchAccumulation(op);
    return generic(inputs, filled(shape), maps, iterators, [&](ValueRange each) {
      IRMapping values;
      values.map(op.getBlock()->getArguments(), each);
      for (Operation &inner : op.getBlock()->without_terminator())
        if (&inner != sum.join)
          b.clone(inner, values);
      return joined(each.back(), convert(values.lookupOrDefault(sum.term), wide));
    });
  }

  Value expand(Value array, unsigned axis) {
    auto type = cast<ShapedType>(array.getType());
    SmallVector<int64_t> shape(type.getShape());
    shape[axis] /= split.parts;
    shape.insert(shape.begin() + axis, split.parts);
    SmallVector<ReassociationIndices> groups;
    for (int64_t each : llvm::seq(type.getRank()))
      groups.push_back(each == axis ? ReassociationIndices{each, each + 1}
                                    : ReassociationIndices{each + (each > axis)});
    if (isa<TensorType>(type))
      return tensor::ExpandShapeOp::create(b, type.clone(shape), array, groups);
    return memref::ExpandShapeOp::create(b, shape, array, groups);
  }

  Value filled(ArrayRef<int64_t> shape) {
    Value array = op->getNumResults() ? Value(tensor::EmptyOp::create(b, shape, wide))
                                      : memref::AllocOp::create(b, MemRefType::get(shape, wide));
    auto fill = linalg::FillOp::create(b, Value(arith::ConstantOp::create(b, neutral)), array);
    return op->getNumResults() ? fill.getResult(0) : array;
  }

  Value generic(ValueRange inputs, Value init, ArrayRef<AffineMap> maps,
                ArrayRef<IteratorType> iterators, function_ref<Value(ValueRange)> body) {
    SmallVector<Type> results(op->getNumResults(), init.getType());
    auto made = linalg::GenericOp::create(
        b, results, inputs, init, maps, iterators,
        [&](OpBuilder &, Location, ValueRange each) { linalg::YieldOp::create(b, body(each)); });
    return results.empty() ? init : made.getResult(0);
  }

  Value joined(Value x, Value y) {
    return b.OpBuilder::create(b.getLoc(), join.getIdentifier(), {x, y}, x.getType())->getResult(0);
  }

  Value convert(Value value, Type type) {
    return convertScalarToDtype(b, b.getLoc(), value, type, /*isUnsignedCast=*/false);
  }

  LinalgOp op;
  Split split;
  PlaceNewOps listener;
  ImplicitLocOpBuilder b;
  Value output;
  Type wide;
  OperationName join;
  TypedAttr neutral;
};

} // namespace

void splitReductions(func::FuncOp function, const Target &target) {
  function.walk([&](LinalgOp op) {
    if (Split split = isPlaced(op) ? chooseSplit(op, target) : Split(); split.parts > 1)
      Splitter(op, split).run();
  });
}

} // namespace heddle::tensors
