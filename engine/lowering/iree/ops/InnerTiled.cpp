// inner_tiled: one lane's vectors become instructions, and a subgroup's tensors a linalg.generic.
// A workgroup's data-tiled tensors are left for tensor-make-kernels.
#include "dialects/iree/Config.h"
#include "lowering/iree/Instructions.h"
#include "lowering/iree/LowerIreeOps.h"
#include "lowering/iree/ops/Lowerings.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace heddle::iree {
namespace {

using Maps = SmallVector<AffineMap>;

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
    ArrayRef<int64_t> given = op.getInnerShape(index);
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

/// The verifier takes a data-tiled kind's axes in any order, since versions of IREE differ in it.
bool hasKnownOrder(InnerTiledOp op, const MmaKind &kind) {
  if (!kind.operand(0).nested || op.getPermutations() || kind.record["unswizzled_operands"])
    return false;
  return Record::from(op.getSemanticsAttr()).isTrue("opaque") ||
         llvm::all_of(llvm::seq<size_t>(op.getNumOperands()), [&](size_t index) {
           Shape given = op.getInnerShape(index).vec();
           Shape wanted = kind.tileShape(index, op.isDistributed());
           std::erase(given, 1);
           std::erase(wanted, 1);
           return given == wanted;
         });
}

} // namespace

bool isDataTiledMatmul(Operation *op) {
  auto tiled = dyn_cast<InnerTiledOp>(op);
  MmaKind kind = MmaKind::from(tiled ? tiled.getKind() : nullptr);
  return kind.isDataTiled() && kind.instruction() && hasKnownOrder(tiled, kind) &&
         !tiled.isDistributed() && llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
}

LogicalResult lowerInnerTiled(InnerTiledOp op) {
  MmaKind kind = MmaKind::from(op.getKind());
  const Intrinsic *intrinsic = kind.instruction();
  if (!intrinsic || (kind.isDataTiled() && !hasKnownOrder(op, kind)))
    return cannotRun(op) << "with the kind " << op.getKind();
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Maps maps(op.getIndexingMaps().getAsValueRange<AffineMapAttr>());
  Value sum;
  if (op.isDistributed()) {
    if (!intrinsic->b().layout || (kind.isColumnMajor() && intrinsic->m != intrinsic->n))
      return cannotRun(op) << "on one lane's part of " << op.getKind();
    if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<VectorType>))
      return cannotRun(op) << "on one lane's tensors; it needs vectors";
    sum = issueInstructions(builder, kind, maps, op->getOperands());
  } else {
    if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      return cannotRun(op) << "on a subgroup's vectors; it needs tensors";
    if (isDataTiledMatmul(op))
      return success();
    if (!(sum = toGeneric(builder, op, kind, maps)))
      return cannotRun(op) << "on inner tiles that are reshaped";
    if (configOf(op))
      emitRemark(op.getLoc(), Code::LoweringConfig)
          << "this op's config has no effect, since the op becomes a linalg.generic with more "
             "loops";
  }
  op->getResult(0).replaceAllUsesWith(sum);
  op.erase();
  return success();
}

} // namespace heddle::iree
