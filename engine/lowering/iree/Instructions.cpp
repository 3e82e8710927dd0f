#include "lowering/iree/Instructions.h"

#include "layout/Conversion.h"
#include "lowering/matrix/EmitMatrixInstruction.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::iree {
namespace {

/// The elements of `vector` at `positions`.
Value pick(ImplicitLocOpBuilder &builder, Value vector, ArrayRef<int64_t> positions) {
  return builder.createOrFold<vector::ShuffleOp>(vector, vector, positions);
}

Value reshape(ImplicitLocOpBuilder &builder, Value vector, ArrayRef<int64_t> shape) {
  return builder.createOrFold<vector::ShapeCastOp>(
      VectorType::get(shape, getElementTypeOrSelf(vector)), vector);
}

Value flatten(ImplicitLocOpBuilder &builder, Value vector) {
  return reshape(builder, vector, cast<VectorType>(vector.getType()).getNumElements());
}

/// IREE gives each group of lanes 32 consecutive k. The instruction wants fp8 in runs of 16, dealt
/// to the groups in turn: of four groups, group 1 has runs 2 and 3, and needs 1 and 5.
Value dealRuns(ImplicitLocOpBuilder &builder, const Intrinsic &mfma, Value tile) {
  if (getElementTypeOrSelf(tile).getIntOrFloatBitWidth() != 8)
    return tile;
  constexpr int64_t kRun = kScaleBlock / 2;
  auto number = [&](int value) -> Value {
    return arith::ConstantIntOp::create(builder, value, 32);
  };
  Value lane = arith::IndexCastUIOp::create(builder, builder.getI32Type(),
                                            gpu::LaneIdOp::create(builder, IntegerAttr()));
  Value side = number(mfma.m), group = arith::DivUIOp::create(builder, lane, side);
  Value isOdd = arith::TruncIOp::create(builder, builder.getI1Type(), group);
  Value holder = arith::AddIOp::create(
      builder, arith::RemUIOp::create(builder, lane, side),
      arith::MulIOp::create(builder, arith::ShRUIOp::create(builder, group, number(1)), side));
  SmallVector<Value> runs;
  for (int half : {0, mfma.subgroupSize / 2}) {
    Value held =
        gpu::ShuffleOp::create(builder, tile, arith::AddIOp::create(builder, holder, number(half)),
                               number(mfma.subgroupSize), gpu::ShuffleMode::IDX)
            .getShuffleResult();
    runs.push_back(arith::SelectOp::create(
        builder, isOdd, vector::ExtractStridedSliceOp::create(builder, held, kRun, kRun, 1),
        vector::ExtractStridedSliceOp::create(builder, held, 0, kRun, 1)));
  }
  return vector::ShuffleOp::create(builder, runs[0], runs[1], llvm::to_vector(llvm::seq(2 * kRun)));
}

/// `tiles` are flat.
Value issueOne(ImplicitLocOpBuilder &builder, const Intrinsic *intrinsic, bool isColumnMajor,
               ArrayRef<Value> tiles) {
  MatrixOperands operands{tiles[0], tiles[1], tiles.back()};
  if (intrinsic->isScaledMfma())
    operands = {dealRuns(builder, *intrinsic, tiles[0]), dealRuns(builder, *intrinsic, tiles[1]),
                tiles.back(), tiles[2], tiles[3]};
  if (intrinsic->family == Family::MmaSync)
    operands.a = pick(builder, operands.a,
                      registerPermutation(intrinsic->a().nested->toLayout(intrinsic->subgroupSize),
                                          *intrinsic->a().layout));
  if (isColumnMajor) {
    // Each transpose lies in the registers as the other operand does.
    intrinsic = exchangedForm(*intrinsic);
    std::swap(operands.a, operands.b);
    std::swap(operands.aScale, operands.bScale);
  }
  if (cast<VectorType>(operands.c.getType()).getNumElements() == intrinsic->c().length())
    return emitMatrixInstruction(builder, builder.getLoc(), *intrinsic, operands);

  // RDNA3's 16-bit accumulators, with their unused halves.
  auto halves = vector::DeinterleaveOp::create(builder, operands.c);
  operands.c = halves.getRes1();
  Value sum = emitMatrixInstruction(builder, builder.getLoc(), *intrinsic, operands);
  return vector::InterleaveOp::create(builder, sum, halves.getRes2());
}

/// Calls `multiply` with the flat inner tiles at each point of the loops.
Value unroll(ImplicitLocOpBuilder &builder, ArrayRef<AffineMap> maps, ValueRange operands,
             function_ref<Value(ArrayRef<Value>)> multiply) {
  SmallVector<int64_t> bounds(maps.front().getNumDims(), 1);
  for (auto [map, type] : llvm::zip(maps, operands.getTypes()))
    for (unsigned position = 0; position < map.getNumResults(); ++position)
      bounds[map.getDimPosition(position)] = cast<VectorType>(type).getDimSize(position);

  SmallVector<Value> wholes(operands);
  SmallVector<int64_t> strides = computeStrides(bounds);
  for (int64_t step = 0; step < computeProduct(bounds); ++step) {
    SmallVector<int64_t> point = delinearize(step, strides), position;
    SmallVector<Value> tiles;
    Value tile;
    for (auto [map, whole] : llvm::zip(maps, wholes)) {
      position = applyPermutationMap<int64_t>(map, point);
      tile = builder.createOrFold<vector::ExtractOp>(whole, position);
      tiles.push_back(flatten(builder, tile));
    }
    Value sum = reshape(builder, multiply(tiles), cast<VectorType>(tile.getType()).getShape());
    wholes.back() = builder.createOrFold<vector::InsertOp>(sum, wholes.back(), position);
  }
  return wholes.back();
}

/// Where the registers of the instructions lie in a lane's part of a data-tiled operand, one
/// instruction after the other. `dims` orders those, with the slower first.
SmallVector<int64_t> registerOrder(const MmaKind &kind, size_t index, StringRef dims) {
  SmallVector<TileAxis> axes = kind.tileAxes(index, /*distributed=*/true);
  SmallVector<int64_t> strides = computeStrides(kind.tileShape(index, /*distributed=*/true));
  SmallVector<int64_t> order{0};
  // The registers' own axes have no dim.
  for (char dim : {dims[0], dims[1], '\0'})
    for (auto [axis, stride] : llvm::zip(axes, strides))
      if (axis.dim == dim)
        for (int64_t start : std::exchange(order, {}))
          for (int64_t step = 0; step < axis.size; ++step)
            order.push_back(start + step * stride);
  return order;
}

Value issueDataTiled(ImplicitLocOpBuilder &builder, const MmaKind &kind, ArrayRef<Value> tiles) {
  SmallVector<Value> operands;
  SmallVector<int64_t> order;
  for (auto [index, tile] : llvm::enumerate(tiles)) {
    StringRef dims = kind.dimsOf(index);
    order = registerOrder(kind, index, dims);
    operands.push_back(reshape(
        builder, pick(builder, tile, order),
        {kind.instructions(dims[0]), kind.instructions(dims[1]), kind.operand(index).length()}));
  }
  Value sum = issueInstructions(builder, *kind.instruction(), /*isColumnMajor=*/false,
                                matmulMaps(builder.getContext(), kind.isScaled()), operands);
  return pick(builder, flatten(builder, sum), invertPermutationVector(order));
}

} // namespace

Value issueInstructions(ImplicitLocOpBuilder &builder, const Intrinsic &intrinsic,
                        bool isColumnMajor, ArrayRef<AffineMap> maps, ValueRange operands) {
  return unroll(builder, maps, operands, [&](ArrayRef<Value> tiles) {
    return issueOne(builder, &intrinsic, isColumnMajor, tiles);
  });
}

Value issueInstructions(ImplicitLocOpBuilder &builder, const MmaKind &kind,
                        ArrayRef<AffineMap> maps, ValueRange operands) {
  if (!kind.isDataTiled())
    return issueInstructions(builder, *kind.instruction(), kind.isColumnMajor(), maps, operands);
  return unroll(builder, maps, operands,
                [&](ArrayRef<Value> tiles) { return issueDataTiled(builder, kind, tiles); });
}

SmallVector<AffineMap> matmulMaps(MLIRContext *context, bool isScaled) {
  AffineExpr m, n, k;
  bindDims(context, m, n, k);
  if (isScaled)
    return AffineMap::inferFromExprList(
        ArrayRef<ArrayRef<AffineExpr>>{{m, k}, {n, k}, {m, k}, {n, k}, {m, n}}, context);
  return AffineMap::inferFromExprList(ArrayRef<ArrayRef<AffineExpr>>{{m, k}, {n, k}, {m, n}},
                                      context);
}

const Intrinsic *exchangedForm(const Intrinsic &intrinsic) {
  MmaSignature exchanged = signatureOf(intrinsic);
  std::swap(exchanged.a, exchanged.b);
  return intrinsic.m == intrinsic.n ? lookUpIntrinsic(intrinsic.family, exchanged) : nullptr;
}

} // namespace heddle::iree
