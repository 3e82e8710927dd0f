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

void PtxDialect::initialize() { addOperations<MmaOp>(); }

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

} // namespace heddle::ptx
