// inner_tiled: one lane's vectors become instructions, and a subgroup's tensors a linalg.generic.
#include "dialects/iree/attributes/MmaKind.h"
#include "layout/Conversion.h"
#include "lowering/iree/ops/Lowerings.h"
#include "lowering/matrix/EmitMatrixInstruction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::iree {
namespace {

using Maps = SmallVector<AffineMap>;

/// The elements of `vector` at `positions`.
Value pick(ImplicitLocOpBuilder &builder, Value vector, ArrayRef<int64_t> positions) {
  return builder.createOrFold<vector::ShuffleOp>(vector, vector, positions);
}

/// `tiles` are flat, in IREE's order of operands and of elements.
Value issue(ImplicitLocOpBuilder &builder, const MmaKind &kind, ArrayRef<Value> tiles) {
  const Intrinsic *intrinsic = kind.instruction();
  MatrixOperands operands{tiles[0], tiles[1], tiles.back()};
  if (kind.isScaled())
    std::tie(operands.aScale, operands.bScale) = std::pair(tiles[2], tiles[3]);
  if (intrinsic->family == Family::MmaSync)
    operands.a = pick(builder, operands.a,
                      registerPermutation(intrinsic->a().nested->toLayout(intrinsic->subgroupSize),
                                          *intrinsic->a().layout));
  if (kind.isColumnMajor()) {
    // The transposed sum is B's transpose times A's, and each lies in the registers as the other.
    ProductSignature exchanged = signatureOf(*intrinsic);
    std::swap(exchanged.a, exchanged.b);
    intrinsic = lookUpIntrinsic(intrinsic->family, exchanged);
    std::swap(operands.a, operands.b);
    std::swap(operands.aScale, operands.bScale);
  }
  if (cast<VectorType>(operands.c.getType()).getNumElements() == intrinsic->c().length())
    return emitMatrixInstruction(builder, builder.getLoc(), *intrinsic, operands);

  // RDNA3's 16-bit sums, with their unused halves.
  auto halves = vector::DeinterleaveOp::create(builder, operands.c);
  operands.c = halves.getRes1();
  Value sum = emitMatrixInstruction(builder, builder.getLoc(), *intrinsic, operands);
  return vector::InterleaveOp::create(builder, sum, halves.getRes2());
}

Value unroll(ImplicitLocOpBuilder &builder, InnerTiledOp op, const MmaKind &kind,
             const Maps &maps) {
  SmallVector<int64_t> bounds(op.getIteratorTypes().size(), 1);
  for (auto [map, type] : llvm::zip(maps, op->getOperandTypes()))
    for (unsigned position = 0; position < map.getNumResults(); ++position)
      bounds[map.getDimPosition(position)] = cast<VectorType>(type).getDimSize(position);

  SmallVector<Value> wholes(op->getOperands());
  SmallVector<int64_t> strides = computeStrides(bounds);
  for (int64_t step = 0; step < computeProduct(bounds); ++step) {
    SmallVector<int64_t> point = delinearize(step, strides), position;
    SmallVector<Value> tiles;
    VectorType tileType;
    for (auto [map, whole] : llvm::zip(maps, wholes)) {
      position = applyPermutationMap<int64_t>(map, point);
      Value tile = builder.createOrFold<vector::ExtractOp>(whole, position);
      tileType = cast<VectorType>(tile.getType());
      tiles.push_back(builder.createOrFold<vector::ShapeCastOp>(
          VectorType::get(tileType.getNumElements(), tileType.getElementType()), tile));
    }
    Value sum = builder.createOrFold<vector::ShapeCastOp>(tileType, issue(builder, kind, tiles));
    wholes.back() = builder.createOrFold<vector::InsertOp>(sum, wholes.back(), position);
  }
  return wholes.back();
}

void buildProductBody(OpBuilder &builder, Location location, ValueRange elements,
                      const MmaKind &kind) {
  Value sum = elements.back();
  std::array<Value, 2> factors;
  for (size_t side : {0, 1}) {
    ElementType type = kind.operand(side).type;
    factors[side] = kind.isScaled()
                        ? arith::ScalingExtFOp::create(builder, location, sum.getType(),
                                                       elements[side], elements[side + 2], nullptr)
                        : convertScalarToDtype(builder, location, elements[side], sum.getType(),
                                               type == ElementType::U8 || type == ElementType::U4);
  }
  ArithBuilder arithmetic(builder, location);
  linalg::YieldOp::create(builder, location,
                          arithmetic.add(sum, arithmetic.mul(factors[0], factors[1])));
}

/// Adds the loops m, n, k, and for scales kB, over the inner tiles. Null if one is reshaped.
Value toGeneric(ImplicitLocOpBuilder &builder, InnerTiledOp op, const MmaKind &kind, Maps maps) {
  enum { M, N, K, Block };
  using Inner = SmallVector<int64_t>;
  SmallVector<Inner> inner{{M, K}, {K, N}, {M, N}};
  if (kind.isScaled())
    inner = {{M, K, Block}, {K, Block, N}, {M, K}, {K, N}, {M, N}};
  auto iterators = llvm::to_vector(
      op.getIteratorTypes().getAsValueRange<linalg::IteratorTypeAttr, utils::IteratorType>());
  size_t outer = iterators.size();
  iterators.append(2, utils::IteratorType::parallel);
  iterators.append(1 + kind.isScaled(), utils::IteratorType::reduction);

  for (auto [index, map] : llvm::enumerate(maps)) {
    Inner loops = inner[index], shape(ArrayRef(kind.tileShape(index, false)));
    ArrayRef<int64_t> given = cast<ShapedType>(op->getOperand(index).getType())
                                  .getShape()
                                  .drop_front(map.getNumResults());
    if (ArrayAttr permutations = op.getPermutationsAttr();
        permutations && given.size() == shape.size())
      for (Inner *list : {&loops, &shape})
        applyPermutationToVector(*list, cast<DenseI64ArrayAttr>(permutations[index]).asArrayRef());
    if (given != ArrayRef(shape))
      return nullptr;
    SmallVector<AffineExpr> results(map.getResults());
    for (int64_t loop : loops)
      results.push_back(builder.getAffineDimExpr(outer + loop));
    map = AffineMap::get(iterators.size(), 0, results, op.getContext());
  }
  return linalg::GenericOp::create(builder, op.getResultTypes(), op.getInputs(), op.getOutputs(),
                                   maps, iterators,
                                   [&](OpBuilder &nested, Location location, ValueRange elements) {
                                     buildProductBody(nested, location, elements, kind);
                                   })
      .getResult(0);
}

} // namespace

LogicalResult lowerInnerTiled(InnerTiledOp op) {
  MmaKind kind = MmaKind::from(op.getKind());
  const Intrinsic *intrinsic = kind.instruction();
  if (!intrinsic || kind.isDataTiled())
    return cannotRun(op) << "with the kind " << op.getKind();
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Maps maps(op.getIndexingMaps().getAsValueRange<AffineMapAttr>());
  Value sum;
  if (op.isDistributed()) {
    if (!intrinsic->b().layout || (kind.isColumnMajor() && intrinsic->m != intrinsic->n))
      return cannotRun(op) << "on one lane's part of " << op.getKind();
    if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<VectorType>))
      return cannotRun(op) << "on one lane's tensors; it needs vectors";
    sum = unroll(builder, op, kind, maps);
  } else {
    if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      return cannotRun(op) << "on a subgroup's vectors; it needs tensors";
    if (!(sum = toGeneric(builder, op, kind, maps)))
      return cannotRun(op) << "on inner tiles that are reshaped";
  }
  op->getResult(0).replaceAllUsesWith(sum);
  op.erase();
  return success();
}

} // namespace heddle::iree
