#include "backends/vulkan/NarrowIntegers.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

using namespace mlir;

namespace heddle {
namespace {

bool isNarrow(Type type) { return type.isInteger(8) || type.isInteger(16); }

bool readsSign(Operation *op) {
  return isa<spirv::SConvertOp, spirv::ConvertSToFOp, spirv::SLessThanOp, spirv::SLessThanEqualOp,
             spirv::SGreaterThanOp, spirv::SGreaterThanEqualOp, spirv::SDivOp,
             spirv::SMulExtendedOp, spirv::ShiftRightArithmeticOp, spirv::GLSMaxOp, spirv::GLSMinOp,
             spirv::GLSAbsOp>(op);
}

class Widener {
public:
  Widener(Operation *op, spirv::GlobalVariableOp pushConstants)
      : b(op->getLoc(), op), pushConstants(pushConstants) {}

  void widen(Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(extendSign(operand.get()));
    Value result = op->getResult(0);
    Type type = result.getType();
    if (auto product = dyn_cast<spirv::SMulExtendedOp>(op)) {
      result.replaceAllUsesWith(halvesOf(product));
      op->erase();
    } else if (isa<spirv::SConvertOp>(op) && type.isInteger(32)) {
      result.replaceAllUsesWith(op->getOperand(0));
      op->erase();
    } else if (isNarrow(type) && !isa<spirv::SConvertOp>(op)) {
      result.setType(b.getI32Type());
      b.setInsertionPointAfter(op);
      auto narrowed = spirv::UConvertOp::create(b, type, result);
      result.replaceAllUsesExcept(narrowed, narrowed);
    }
  }

private:
  Value word(int32_t value) {
    return spirv::ConstantOp::create(b, b.getI32Type(), b.getI32IntegerAttr(value));
  }

  /// The last bit of the arguments' address, which is aligned. The driver cannot know that.
  Value hiddenZero() {
    Value addresses = spirv::AddressOfOp::create(b, pushConstants);
    Value first = spirv::AccessChainOp::create(b, addresses, word(0));
    Value address = spirv::LoadOp::create(b, first);
    Value low = spirv::UConvertOp::create(b, b.getI32Type(), address);
    return spirv::BitwiseAndOp::create(b, low, word(1));
  }

  /// With a constant offset, NVIDIA's driver gets other results wrong.
  Value extendSign(Value narrow) {
    Value bits = spirv::UConvertOp::create(b, b.getI32Type(), narrow);
    Value offset = hiddenZero();
    Value count = word(narrow.getType().getIntOrFloatBitWidth());
    return spirv::BitFieldSExtractOp::create(b, bits, offset, count);
  }

  /// The operands are words by now, and one word holds both halves.
  Value halvesOf(spirv::SMulExtendedOp op) {
    Type type = cast<spirv::StructType>(op.getType()).getElementType(0);
    Value product = spirv::IMulOp::create(b, op.getOperand1(), op.getOperand2());
    Value high = spirv::ShiftRightLogicalOp::create(b, product, word(type.getIntOrFloatBitWidth()));
    SmallVector<Value> halves;
    for (Value half : {product, high})
      halves.push_back(spirv::UConvertOp::create(b, type, half));
    return spirv::CompositeConstructOp::create(b, op.getType(), halves);
  }

  ImplicitLocOpBuilder b;
  spirv::GlobalVariableOp pushConstants;
};

} // namespace

void widenSignedArithmetic(spirv::ModuleOp module, spirv::GlobalVariableOp pushConstants) {
  module.walk([&](Operation *op) {
    if (readsSign(op) && isNarrow(op->getOperand(0).getType()))
      Widener(op, pushConstants).widen(op);
  });
}

} // namespace heddle
