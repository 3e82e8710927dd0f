#include "dialects/ptx/PtxDialect.h"

#include "dialects/Context.h"
#include "dialects/ElementTypes.h"
#include "hardware/IntrinsicSearch.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

#include "dialects/ptx/PtxOps.Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/ptx/PtxOps.cpp.inc"

namespace heddle::ptx {

static DialectRegistration registration([](DialectRegistry &registry) {
  registry.insert<PtxDialect>();
});

void PtxDialect::initialize() { addOperations<MmaOp, WgmmaOp, RedOp, PinOp>(); }

LogicalResult MmaOp::verify() {
  const Intrinsic *intrinsic = intrinsicNamed(getIntrinsic());
  if (!intrinsic || intrinsic->family != Family::MmaSync)
    return emitOpError("names '") << getIntrinsic() << "', which is no mma.sync instruction"
                                  << suggestIntrinsic(getIntrinsic(), Family::MmaSync);
  for (auto [operand, type] : llvm::zip(intrinsic->operands, getOperandTypes())) {
    auto expected = VectorType::get(operand.length(), registerType(getContext(), operand.type));
    if (type != expected)
      return emitOpError("needs ") << operand.name << " as " << expected << ", but it is " << type;
  }
  return success();
}

LogicalResult WgmmaOp::verify() {
  const Intrinsic *entry = intrinsicNamed(getIntrinsic());
  if (!entry || entry->family != Family::Wgmma)
    return emitOpError() << "names no wgmma instruction: '" << getIntrinsic() << "'";
  auto typeOf = [&](const IntrinsicOperand &operand) {
    return VectorType::get(operand.length(), registerType(getContext(), operand.type));
  };
  if (getType() != typeOf(entry->c()))
    return emitOpError() << "gives " << typeOf(entry->c()) << ", not " << getType();
  if (isa<VectorType>(getA().getType()) &&
      (getA().getType() != typeOf(entry->a()) || getTransposeA()))
    return emitOpError() << "takes A as a descriptor, or untransposed as " << typeOf(entry->a());
  if ((getTransposeA() || getTransposeB()) && bitWidth(entry->a().type) != 16)
    return emitOpError("can transpose only 16-bit operands");
  return success();
}

LogicalResult RedOp::verify() {
  VectorType vector = getValue().getType();
  MemRefType memory = getTarget().getType();
  int64_t length = vector.getNumElements();
  if (length < 2 || !llvm::isPowerOf2_64(length) || length * vector.getElementTypeBitWidth() > 128)
    return emitOpError() << "takes 2, 4 or 8 elements in at most 16 bytes, unlike " << vector;
  if (memory.getRank() == 0 || memory.getElementType() != vector.getElementType() ||
      !memory.isLastDimUnitStride() || !isGlobal(memory))
    return emitOpError() << "adds to contiguous rows of " << vector.getElementType()
                         << " in global memory, unlike " << memory;
  if (std::ssize(getIndices()) != memory.getRank())
    return emitOpError() << "needs " << memory.getRank() << " indices";
  return success();
}

bool RedOp::isGlobal(MemRefType memory) {
  Attribute space = memory.getMemorySpace();
  if (auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space))
    return named.getValue() == gpu::AddressSpace::Global;
  auto number = dyn_cast_if_present<IntegerAttr>(space);
  return !space || (number && number.getInt() == 1);
}

LogicalResult PinOp::verify() {
  VectorType type = getType();
  if (!type.getElementType().isIntOrFloat() ||
      type.getNumElements() * type.getElementTypeBitWidth() % 32)
    return emitOpError() << "takes whole 32-bit registers, unlike " << type;
  return success();
}

} // namespace heddle::ptx
