// Takes apart the vector ops that upstream's conversion to LLVM leaves behind, or gets wrong.
#include "backends/llvm/Expansions.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle {
namespace {

/// Any of the vector dialect's loads and stores.
struct VectorAccess {
  template <typename Op>
  explicit VectorAccess(Op op)
      : op(op), type(op.getVectorType()), memory(op.getBase()), alignment(op.getAlignment()) {
    if constexpr (requires { op.getOffsets(); }) {
      indices = op.getOffsets();
      offsets = op.getIndices();
    } else {
      indices = op.getIndices();
    }
    if constexpr (requires { op.getMask(); })
      mask = op.getMask();
    if constexpr (requires { op.getPassThru(); })
      values = op.getPassThru();
    if constexpr (requires { op.getValueToStore(); })
      values = op.getValueToStore();
  }
  bool loads() const { return op->getNumResults() > 0; }
  /// Whether elements that are masked off take no room in memory.
  bool skipsGaps() const { return isa<vector::ExpandLoadOp, vector::CompressStoreOp>(op); }

  Operation *op;
  VectorType type;
  Value memory;
  SmallVector<Value> indices;
  std::optional<uint64_t> alignment;
  /// Null if there is none. `values` is what is stored, or what masked-off elements load as.
  Value mask, values;
  /// What a gather or scatter adds to the last index.
  Value offsets;
};

/// Each of these accesses one part, given as an VectorAccess of its own, and returns what it
/// loaded.
using AccessPart = Value (*)(ImplicitLocOpBuilder &, const VectorAccess &);

Value accessRow(ImplicitLocOpBuilder &b, const VectorAccess &row) {
  llvm::MaybeAlign alignment(row.alignment.value_or(0));
  VectorType type = VectorType::Builder(row.type).dropDim(0);
  if (row.loads() && row.offsets)
    return vector::GatherOp::create(b, type, row.memory, row.indices, row.offsets, row.mask,
                                    row.values, alignment);
  if (row.loads() && row.mask)
    return vector::MaskedLoadOp::create(b, type, row.memory, row.indices, row.mask, row.values,
                                        alignment);
  if (row.loads())
    return vector::LoadOp::create(b, type, row.memory, row.indices, false, alignment);
  if (row.offsets)
    vector::ScatterOp::create(b, Type(), row.memory, row.indices, row.offsets, row.mask, row.values,
                              alignment);
  else if (row.mask)
    vector::MaskedStoreOp::create(b, row.memory, row.indices, row.mask, row.values, alignment);
  else
    vector::StoreOp::create(b, row.values, row.memory, row.indices, false, alignment);
  return {};
}

Value accessElement(ImplicitLocOpBuilder &b, const VectorAccess &element) {
  OpBuilder::InsertionGuard guard(b);
  SmallVector<Value> indices = element.indices;
  if (element.offsets)
    indices.back() = arith::AddIOp::create(
        b, indices.back(),
        getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getIndexType(), element.offsets));
  scf::IfOp branch;
  if (element.mask && !matchPattern(element.mask, m_One())) {
    SmallVector<Type> results(element.loads(), element.type.getElementType());
    branch = scf::IfOp::create(b, results, element.mask, element.loads());
    b.setInsertionPointToStart(branch.thenBlock());
  }
  if (!element.loads()) {
    memref::StoreOp::create(b, element.values, element.memory, indices);
    return {};
  }
  Value loaded = memref::LoadOp::create(b, element.memory, indices);
  if (!branch)
    return loaded;
  scf::YieldOp::create(b, loaded);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, element.values);
  return branch.getResult(0);
}

void splitLeadingAxis(const VectorAccess &whole, AccessPart accessPart, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(whole.op->getLoc(), rewriter);
  Value result = whole.loads() ? ub::PoisonOp::create(b, whole.type) : Value();
  VectorAccess part = whole;
  Value one = arith::ConstantIndexOp::create(b, 1);
  for (int64_t position = 0; position < whole.type.getDimSize(0); ++position) {
    for (Value VectorAccess::*operand :
         {&VectorAccess::mask, &VectorAccess::values, &VectorAccess::offsets})
      if (whole.*operand)
        part.*operand = b.createOrFold<vector::ExtractOp>(whole.*operand, position);
    if (Value loaded = accessPart(b, part))
      result = vector::InsertOp::create(b, loaded, result, position);
    if (whole.offsets)
      continue;
    Value step =
        whole.skipsGaps() ? arith::IndexCastUIOp::create(b, one.getType(), part.mask) : one;
    Value &index = part.indices[part.indices.size() - whole.type.getRank()];
    index = arith::AddIOp::create(b, index, step);
    part.alignment.reset();
  }
  if (result)
    rewriter.replaceOp(whole.op, result);
  else
    rewriter.eraseOp(whole.op);
}

/// LLVM packs a vector's elements bit to bit, where a memref gives each whole bytes.
bool isPadded(Type element) {
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() != 8 * elementBytes(element);
}

template <typename Op, bool isAlwaysByElement = false>
LogicalResult splitAccess(Op op, PatternRewriter &rewriter) {
  VectorAccess access(op);
  Type element = getElementTypeOrSelf(access.memory);
  int64_t rank = access.type.getRank();
  if (!isa<MemRefType>(access.memory.getType()) || isa<VectorType>(element) ||
      access.type.isScalable() || (access.offsets ? 1 : rank) > access.indices.size())
    return failure();
  if (rank > 1 && !access.skipsGaps())
    splitLeadingAxis(access, accessRow, rewriter);
  else if (rank == 1 && (isAlwaysByElement || isPadded(element)))
    splitLeadingAxis(access, accessElement, rewriter);
  else
    return failure();
  return success();
}

/// The first index of an extract or insert that picks a row at run time. To LLVM the rows are an
/// array, which takes only constant indices.
std::optional<size_t> dynamicRowIn(ArrayRef<int64_t> position, VectorType type) {
  size_t axis = llvm::find(position, ShapedType::kDynamic) - position.begin();
  if (axis == position.size() || axis + 1 == type.getRank())
    return std::nullopt;
  return axis;
}

Value isAt(ImplicitLocOpBuilder &b, OpFoldResult index, int64_t row) {
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, cast<Value>(index),
                               arith::ConstantIndexOp::create(b, row));
}

LogicalResult extractFromEachRow(vector::ExtractOp op, PatternRewriter &rewriter) {
  VectorType type = op.getSourceVectorType();
  std::optional<size_t> axis = dynamicRowIn(op.getStaticPosition(), type);
  if (!axis)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<OpFoldResult> position = op.getMixedPosition();
  OpFoldResult index = position[*axis];
  Value result;
  for (int64_t row = 0; row < type.getDimSize(*axis); ++row) {
    position[*axis] = b.getIndexAttr(row);
    Value found = vector::ExtractOp::create(b, op.getSource(), position);
    result = result ? arith::SelectOp::create(b, isAt(b, index, row), found, result) : found;
  }
  rewriter.replaceOp(op, result);
  return success();
}

LogicalResult insertIntoEachRow(vector::InsertOp op, PatternRewriter &rewriter) {
  VectorType type = op.getDestVectorType();
  std::optional<size_t> axis = dynamicRowIn(op.getStaticPosition(), type);
  if (!axis)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<OpFoldResult> position = op.getMixedPosition();
  OpFoldResult index = position[*axis];
  Value result = op.getDest();
  for (int64_t row = 0; row < type.getDimSize(*axis); ++row) {
    position[*axis] = b.getIndexAttr(row);
    Value old = vector::ExtractOp::create(b, op.getDest(), position);
    Value chosen = arith::SelectOp::create(b, isAt(b, index, row), op.getValueToStore(), old);
    result = vector::InsertOp::create(b, chosen, result, position);
  }
  rewriter.replaceOp(op, result);
  return success();
}

/// Upstream converts most elementwise ops for any rank, but these only up to 1.
template <typename Op>
LogicalResult flattenRows(Op op, PatternRewriter &rewriter) {
  auto shape = dyn_cast<VectorType>(op->getResult(0).getType());
  if (!shape || shape.getRank() < 2 || shape.isScalable())
    return failure();
  auto flat = [&](Type type) -> Type {
    return VectorType::get(shape.getNumElements(), getElementTypeOrSelf(type));
  };
  auto castAll = [&](ValueRange values, TypeRange types) {
    SmallVector<Value> casts;
    for (auto [value, type] : llvm::zip(values, types))
      casts.push_back(vector::ShapeCastOp::create(rewriter, op.getLoc(), type, value));
    return casts;
  };
  Operation *flattened =
      mlir::clone(rewriter, op.getOperation(), llvm::map_to_vector(op->getResultTypes(), flat),
                  castAll(op->getOperands(), llvm::map_to_vector(op->getOperandTypes(), flat)));
  rewriter.replaceOp(op, castAll(flattened->getResults(), op->getResultTypes()));
  return success();
}

/// Upstream's takes an LLVM intrinsic that not every target has.
LogicalResult reduceWithNeutralElements(vector::MaskOp masked, PatternRewriter &rewriter) {
  auto reduction = dyn_cast_or_null<vector::ReductionOp>(masked.getMaskableOp());
  if (!reduction)
    return failure();
  ImplicitLocOpBuilder b(masked.getLoc(), rewriter);
  VectorType type = reduction.getSourceVectorType();
  Value unknown[2];
  for (Value &operand : unknown)
    operand =
        vector::ExtractOp::create(b, reduction.getVector(), SmallVector<int64_t>(type.getRank()));
  Value step =
      vector::makeArithReduction(b, b.getLoc(), reduction.getKind(), unknown[0], unknown[1]);
  Value neutral = arith::ConstantOp::create(b, *arith::getNeutralElement(step.getDefiningOp()));
  Value kept = arith::SelectOp::create(b, masked.getMask(), reduction.getVector(),
                                       vector::BroadcastOp::create(b, type, neutral));
  rewriter.replaceOpWithNewOp<vector::ReductionOp>(masked, reduction.getKind(), kept,
                                                   reduction.getAcc(), reduction.getFastmath());
  return success();
}

} // namespace

void populateVectorPartPatterns(RewritePatternSet &patterns) {
  patterns.add(splitAccess<vector::LoadOp>).add(splitAccess<vector::StoreOp>);
  patterns.add(splitAccess<vector::MaskedLoadOp>).add(splitAccess<vector::MaskedStoreOp>);
  patterns.add(splitAccess<vector::ExpandLoadOp, true>)
      .add(splitAccess<vector::CompressStoreOp, true>);
  patterns.add(splitAccess<vector::GatherOp, true>).add(splitAccess<vector::ScatterOp, true>);
  patterns.add(extractFromEachRow).add(insertIntoEachRow).add(reduceWithNeutralElements);
  patterns.add(flattenRows<math::CountLeadingZerosOp>).add(flattenRows<math::CountTrailingZerosOp>);
  patterns.add(flattenRows<arith::MulSIExtendedOp>).add(flattenRows<arith::MulUIExtendedOp>);
  patterns.add(flattenRows<arith::AddUIExtendedOp>).add(flattenRows<math::AbsIOp>);
}

void populateMaskedAccessPatterns(RewritePatternSet &patterns) {
  patterns.add(splitAccess<vector::MaskedLoadOp, true>)
      .add(splitAccess<vector::MaskedStoreOp, true>);
}

} // namespace heddle
