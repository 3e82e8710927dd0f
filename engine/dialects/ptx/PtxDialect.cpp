#include "dialects/ptx/PtxDialect.h"

#include "dialects/Context.h"
#include "dialects/ElementTypes.h"
#include "hardware/IntrinsicSearch.h"

using namespace mlir;

#include "dialects/ptx/PtxOps.Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/ptx/PtxOps.cpp.inc"

namespace heddle::ptx {

static DialectRegistration registration([](DialectRegistry &registry) {
  registry.insert<PtxDialect>();
});

void PtxDialect::initialize() { addOperations<MmaOp, WgmmaOp, PinOp>(); }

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

LogicalResult PinOp::verify() {
  VectorType type = getType();
  if (!type.getElementType().isIntOrFloat() ||
      type.getNumElements() * type.getElementTypeBitWidth() % 32)
    return emitOpError() << "takes whole 32-bit registers, unlike " << type;
  return success();
}

} // namespace heddle::ptx
