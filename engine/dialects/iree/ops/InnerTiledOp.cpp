#include "dialects/iree/attributes/MmaKind.h"
#include "dialects/iree/ops/IreeOps.h"
#include "strings/Text.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace heddle::iree {
namespace {

ArrayRef<int64_t> shapeOf(InnerTiledOp op, size_t index) {
  return cast<ShapedType>(op->getOperand(index).getType()).getShape();
}

AffineMap mapOf(InnerTiledOp op, size_t index) {
  return cast<AffineMapAttr>(op.getIndexingMaps()[index]).getValue();
}

LogicalResult verifyMaps(InnerTiledOp op) {
  size_t loops = op.getIteratorTypes().size();
  if (!llvm::all_of(op.getIteratorTypes(), llvm::IsaPred<linalg::IteratorTypeAttr>))
    return op.emitOpError("needs a #linalg.iterator_type for each loop");
  if (op.getIndexingMaps().size() != op.getNumOperands())
    return op.emitOpError("has ") << op.getNumOperands() << " operands, but "
                                  << op.getIndexingMaps().size() << " indexing maps";
  for (size_t index = 0; index < op.getNumOperands(); ++index) {
    AffineMap map = mapOf(op, index);
    if (map.getNumSymbols() || map.getNumDims() != loops)
      return op.emitOpError("needs indexing map ")
             << index << " to take " << loops << " loops and no symbols";
    if (map.getNumResults() >= shapeOf(op, index).size())
      return op.emitOpError("has no inner tile in operand ")
             << index << ": its map needs fewer than " << shapeOf(op, index).size() << " results";
    if (!map.isProjectedPermutation())
      return op.emitOpError("needs indexing map ") << index << " to pick different, whole loops";
    if (ShapedType::isDynamicShape(op.getInnerShape(index)))
      return op.emitOpError("needs a static inner tile in operand ") << index;
  }
  return success();
}

LogicalResult verifyContraction(InnerTiledOp op) {
  size_t last = op.getNumOperands() - 1;
  for (size_t loop = 0; loop < op.getIteratorTypes().size(); ++loop) {
    auto uses = [&](size_t index) { return mapOf(op, index).isFunctionOfDim(loop); };
    for (size_t scale = 2; scale < last; ++scale)
      if (uses(scale) && !uses(scale - 2))
        return op.emitOpError("has a scale that follows loop d")
               << loop << ", which its operand does not";

    int64_t bound = ShapedType::kDynamic;
    for (size_t index = 0; index <= last; ++index) {
      auto position = mapOf(op, index).getResultPosition(getAffineDimExpr(loop, op.getContext()));
      int64_t extent = position ? shapeOf(op, index)[*position] : ShapedType::kDynamic;
      if (ShapedType::isStatic(bound) && ShapedType::isStatic(extent) && bound != extent)
        return op.emitOpError("gives loop d")
               << loop << " the sizes " << bound << " and, in operand " << index << ", " << extent;
      bound = std::max(bound, extent);
    }
  }
  return success();
}

LogicalResult verifyPermutations(InnerTiledOp op) {
  ArrayAttr permutations = op.getPermutationsAttr();
  if (!permutations)
    return success();
  if (permutations.size() != op.getNumOperands())
    return op.emitOpError("has ") << op.getNumOperands() << " operands, but " << permutations.size()
                                  << " permutations";
  for (auto [index, entry] : llvm::enumerate(permutations)) {
    auto order = dyn_cast<DenseI64ArrayAttr>(entry);
    if (!order || order.size() != op.getInnerShape(index).size() || !isPermutationVector(order))
      return op.emitOpError("needs permutation ")
             << index << " to reorder the " << op.getInnerShape(index).size()
             << " dimensions of its operand's inner tile";
  }
  return success();
}

/// Saturates, so that no two different counts of a sensible size meet.
uint64_t countOf(ArrayRef<int64_t> shape) {
  uint64_t count = 1;
  for (int64_t extent : shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, extent);
  return count;
}

LogicalResult verifyTile(InnerTiledOp op, const MmaKind &kind, size_t index) {
  Type element = getElementTypeOrSelf(op->getOperand(index));
  if (element != kind.elementType(index))
    return op.emitOpError("has elements of ")
           << element << " in operand " << index << ", but " << kind.name() << " takes "
           << kind.elementType(index);
  bool distributed = op.isDistributed();
  const Intrinsic &intrinsic = *kind.named;
  if (distributed && intrinsic.family == Family::NvWmma)
    return success();
  Shape given(op.getInnerShape(index).vec()), wanted = kind.tileShape(index, distributed);
  if (ArrayAttr permutations = op.getPermutationsAttr();
      permutations && given.size() == wanted.size())
    wanted = ArrayRef<int64_t>(applyPermutation(
        ArrayRef(wanted), cast<DenseI64ArrayAttr>(permutations[index]).asArrayRef()));

  Record semantics = Record::from(op.getSemanticsAttr());
  // IREE splits the lanes' vectors of mma.sync in ways of its own.
  bool countsOnly = !semantics || semantics.isTrue("opaque") ||
                    (distributed && intrinsic.family == Family::MmaSync);
  auto essence = [&](Shape shape) {
    std::erase(shape, 1);
    if (kind.isDataTiled())
      llvm::sort(shape);
    return shape;
  };
  if (countsOnly ? countOf(given) == countOf(wanted) : essence(given) == essence(wanted))
    return success();
  // Until March 2026, IREE counted the unused halves of RDNA3's 16-bit accumulators.
  if (distributed && intrinsic.family == Family::WmmaRdna3 && index == 2 &&
      element.getIntOrFloatBitWidth() == 16 && countOf(given) == 2 * countOf(wanted))
    return success();
  return op.emitOpError("has an inner tile of ")
         << join(given, "x") << " in operand " << index << ", but for "
         << (distributed ? "one lane" : "a subgroup") << " of " << kind.name() << " it "
         << (countsOnly           ? concat("has ", countOf(wanted), " elements")
             : kind.isDataTiled() ? concat("has the extents ", join(essence(wanted), ", "))
                                  : concat("is ", join(wanted, "x")));
}

} // namespace

ArrayRef<int64_t> InnerTiledOp::getInnerShape(size_t operand) {
  return shapeOf(*this, operand).drop_front(mapOf(*this, operand).getNumResults());
}

bool InnerTiledOp::isDistributed() {
  if (Record semantics = Record::from(getSemanticsAttr()))
    return semantics.isTrue("distributed");
  MmaKind kind = MmaKind::from(getKind());
  return kind.named && countOf(getInnerShape(0)) != countOf(kind.tileShape(0, false));
}

LogicalResult InnerTiledOp::verify() {
  MmaKind kind = MmaKind::from(getKind());
  // Attributes that Heddle keeps as text, such as the CPU's, are taken on trust.
  if (!kind && !isa<OpaqueAttr>(getKind()))
    return emitOpError("needs an MMA layout as its kind, but has ") << getKind();
  if (kind && getSemanticsAttr() && !Record::from(getSemanticsAttr(), "iree_gpu.mma_semantics"))
    return emitOpError("needs an #iree_gpu.mma_semantics as its semantics");
  if (kind && (getInputs().size() + 1 != kind.operandCount() || getOutputs().size() != 1))
    return emitOpError("has ") << getInputs().size() << " inputs and " << getOutputs().size()
                               << " outputs, but " << kind.name() << " has "
                               << kind.operandCount() - 1 << " and 1";
  if (getOutputs().getTypes() != getResultTypes())
    return emitOpError("needs results of the types of its outputs");
  if (failed(verifyMaps(*this)) || (kind && failed(verifyContraction(*this))) ||
      failed(verifyPermutations(*this)))
    return failure();
  for (size_t index = 0; kind.named && index < getNumOperands(); ++index)
    if (failed(verifyTile(*this, kind, index)))
      return failure();
  return success();
}

ParseResult InnerTiledOp::parseMultiMma(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  SMLoc at = parser.getCurrentLocation();
  if (parser.parseOperandList(operands, 3) || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonTypeList(types) || parser.parseKeywordType("into", types.emplace_back()) ||
      parser.resolveOperands(operands, types, at, state.operands))
    return failure();
  Builder &builder = parser.getBuilder();
  state.addTypes(types.back());
  state.addAttribute("operandSegmentSizes", builder.getDenseI32ArrayAttr({2, 1}));

  SmallVector<Attribute> permutations;
  for (StringRef name : {"lhs_permutation", "rhs_permutation", "acc_permutation"})
    permutations.push_back(state.attributes.erase(name));
  if (llvm::count(permutations, Attribute()) < 3) {
    llvm::replace(permutations, Attribute(), Attribute(builder.getDenseI64ArrayAttr({0, 1})));
    state.addAttribute("permutations", builder.getArrayAttr(permutations));
  }
  return success();
}

} // namespace heddle::iree
