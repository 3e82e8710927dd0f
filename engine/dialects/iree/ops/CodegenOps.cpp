#include "dialects/iree/ops/IreeOps.h"
#include "dialects/iree/ops/Shared.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::iree {
namespace {

/// Each version of IREE reads only its own form, so the op remembers which keys came in angles.
constexpr StringLiteral kReadAsProperties = "heddle.read_as_properties";

/// `{key = value}`. The newest versions of IREE put `<key = value>` or `<{key = value}>` first.
ParseResult parseAttributes(OpAsmParser &parser, NamedAttrList &attributes) {
  if (succeeded(parser.parseOptionalLess())) {
    auto parseEntry = [&]() -> ParseResult {
      StringRef key;
      Attribute value;
      if (parser.parseKeyword(&key) || parser.parseEqual() || parser.parseAttribute(value))
        return failure();
      attributes.set(key, value);
      return success();
    };
    if (parser.parseOptionalAttrDict(attributes) ||
        (attributes.empty() && parser.parseCommaSeparatedList(parseEntry)) || parser.parseGreater())
      return failure();
    SmallVector<Attribute> keys;
    for (NamedAttribute each : attributes)
      keys.push_back(each.getName());
    attributes.set(kReadAsProperties, parser.getBuilder().getArrayAttr(keys));
  }
  return parser.parseOptionalAttrDict(attributes);
}

void printAttributes(OpAsmPrinter &printer, Operation *, DictionaryAttr attributes) {
  SmallVector<StringRef> elided{"operandSegmentSizes", "dimension_map", "unique_indices",
                                kReadAsProperties};
  NamedAttrList properties;
  auto keys = attributes.getAs<ArrayAttr>(kReadAsProperties);
  for (NamedAttribute each : attributes)
    if (keys && llvm::is_contained(keys, each.getName())) {
      properties.push_back(each);
      elided.push_back(each.getName());
    }
  if (!properties.empty())
    printer << " <" << properties.getDictionary(attributes.getContext()) << ">";
  printer.printOptionalAttrDict(attributes.getValue(), elided);
}

LogicalResult verifySameTypes(Operation *op, TypeRange given, StringRef givenName, TypeRange wanted,
                              StringRef wantedName) {
  if (given == wanted)
    return success();
  return op->emitOpError("has ") << givenName << " (" << given << ") that differ from its "
                                 << wantedName << " (" << wanted << ")";
}

LogicalResult verifyTransfer(Operation *op, ShapedType tensor, ShapedType buffer) {
  if (failed(verifyCompatibleShape(tensor.getShape(), buffer.getShape())) ||
      tensor.getElementType() != buffer.getElementType())
    return op->emitOpError("has a tensor and a buffer that differ in shape or element type");
  return success();
}

LogicalResult verifyAttention(Operation *op, ValueRange inputs, ValueRange outputs,
                              size_t outputCount, ArrayAttr maps) {
  if (inputs.size() < 4 || inputs.size() > 5 || outputs.size() != outputCount)
    return op->emitOpError("takes Q, K, V, a scale and optionally a mask, and has ")
           << outputCount << (outputCount == 1 ? " output" : " outputs");
  if (!isa<FloatType>(inputs[3].getType()))
    return op->emitOpError("needs a float as its scale");
  if (maps.size() != op->getNumOperands())
    return op->emitOpError("has ")
           << op->getNumOperands() << " operands, but " << maps.size() << " indexing maps";

  SmallVector<int64_t> bounds(cast<AffineMapAttr>(maps[0]).getValue().getNumDims(),
                              ShapedType::kDynamic);
  for (auto [index, map, type] :
       llvm::enumerate(maps.getAsValueRange<AffineMapAttr>(), op->getOperandTypes())) {
    auto shaped = dyn_cast<ShapedType>(type);
    if (index != 3 && !(shaped && shaped.hasRank()))
      return op->emitOpError("needs a ranked tensor or memref as operand ") << index;
    ArrayRef<int64_t> shape = shaped ? shaped.getShape() : ArrayRef<int64_t>();
    if (map.getNumDims() != bounds.size() || map.getNumResults() != shape.size() ||
        !map.isProjectedPermutation())
      return op->emitOpError("needs indexing map ")
             << index << " to pick " << shape.size() << " different loops of " << bounds.size();
    for (auto [position, extent] : llvm::enumerate(shape)) {
      int64_t &bound = bounds[map.getDimPosition(position)];
      if (ShapedType::isStatic(bound) && ShapedType::isStatic(extent) && bound != extent)
        return op->emitOpError("gives loop d")
               << map.getDimPosition(position) << " the sizes " << bound << " and, in operand "
               << index << ", " << extent;
      bound = std::max(bound, extent);
    }
  }
  auto isTensor = llvm::IsaPred<RankedTensorType>;
  return verifySameTypes(op, op->getResultTypes(), "results",
                         llvm::filter_to_vector(outputs.getTypes(), isTensor), "tensor outputs");
}

} // namespace

LogicalResult BarrierRegionOp::verifyRegions() {
  return success(succeeded(verifySameTypes(*this, getBody()->getArgumentTypes(), "block arguments",
                                           getOperandTypes(), "inputs")) &&
                 succeeded(verifySameTypes(*this, getBody()->back().getOperandTypes(),
                                           "yielded values", getResultTypes(), "results")));
}

LogicalResult ValueBarrierOp::verify() {
  if (getInputs().empty())
    return emitOpError("needs at least one input");
  if (!llvm::all_equal(llvm::map_range(getOperandTypes(), llvm::IsaPred<VectorType>)))
    return emitOpError("takes either tensors or vectors, but not both");
  return verifySameTypes(*this, getResultTypes(), "results", getOperandTypes(), "inputs");
}

MutableOperandRange CoalescedGatherDmaOp::getUpdatedDestinations() {
  return {*this, getInitMutable().getOperandNumber(), isa<TensorType>(getInit().getType())};
}

Operation *CoalescedGatherDmaOp::getIteratingParent() {
  Operation *parent = (*this)->getParentOp();
  return isa_and_present<InParallelOpInterface>(parent) ? parent->getParentOp() : nullptr;
}

LogicalResult CoalescedGatherDmaOp::verify() {
  auto source = cast<ShapedType>(getSource().getType()),
       init = cast<ShapedType>(getInit().getType());
  if (isa<TensorType>(source) != isa<TensorType>(init))
    return emitOpError("needs its source and destination to be both tensors or both memrefs");
  if (source.getElementType() != init.getElementType())
    return emitOpError("has a source and a destination of different element types");
  int64_t indexed = getIndices().size();
  if (source.getRank() < init.getRank() || indexed > init.getRank())
    return emitOpError("has ") << indexed << " index operands, a destination of rank "
                               << init.getRank() << " and a source of rank " << source.getRank()
                               << ", but none of these may exceed the next";
  for (auto [position, type] : llvm::enumerate(getIndices().getTypes())) {
    auto list = cast<ShapedType>(type);
    if (!list.hasStaticShape() || list.getRank() != 1 ||
        !(list.getElementType().isIndex() || list.getElementType().isSignlessInteger(32)))
      return emitOpError("needs index operand ")
             << position << " to be a static list of i32 or index, but it is " << type;
    if (list.getDimSize(0) != init.getDimSize(0))
      return emitOpError("has ") << list.getDimSize(0) << " indices in index operand " << position
                                 << ", which is not the destination's first extent";
  }
  ArrayAttr inBounds = getInBoundsAttr();
  if (inBounds && inBounds.size() != init.getRank())
    return emitOpError("needs one in_bounds flag for each of ") << init.getRank() << " dimensions";
  for (int64_t dim = indexed; dim < init.getRank(); ++dim)
    if ((!inBounds || cast<BoolAttr>(inBounds[dim]).getValue()) &&
        source.getDimSize(dim) != init.getDimSize(dim))
      return emitOpError("copies dimension ")
             << dim << " whole, but its extent differs between " << source << " and " << init;
  return success();
}

LogicalResult LoadFromBufferOp::verify() {
  return verifyTransfer(*this, getType(), getBuffer().getType());
}

LogicalResult StoreToBufferOp::verify() {
  return verifyTransfer(*this, getTensor().getType(), getBuffer().getType());
}

LogicalResult AttentionOp::verify() {
  return verifyAttention(*this, getInputs(), getOutputs(), 1, getIndexingMaps());
}

LogicalResult OnlineAttentionOp::verify() {
  return verifyAttention(*this, getInputs(), getOutputs(), 3, getIndexingMaps());
}

void MapScatterOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

void MapStoreOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

void ScatterOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

void GatherOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

void AttentionOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

void OnlineAttentionOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

} // namespace heddle::iree

#define GET_OP_CLASSES
#include "dialects/iree/ops/CodegenOps.cpp.inc"

void heddle::iree::addCodegenOps(Dialect &dialect) {
  addThoseOf<
#define GET_OP_LIST
#include "dialects/iree/ops/CodegenOps.cpp.inc"
      >(dialect);
}
