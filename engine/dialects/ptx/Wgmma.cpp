#include "dialects/ptx/Wgmma.h"

#include "dialects/Context.h"
#include "dialects/ElementTypes.h"
#include "hardware/Intrinsic.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/ptx/WgmmaOps.cpp.inc"

namespace heddle::ptx {
namespace {

const DialectRegistration registration([](DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, PtxDialect *dialect) {
    RegisteredOperationName::insert<WgmmaOp>(*dialect);
    RegisteredOperationName::insert<PinOp>(*dialect);
  });
});

} // namespace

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
