#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

Type storedType(ConvertLayoutOp op) {
  Type element = op.getType().getElementType();
  return element.isIndex() ? IntegerType::get(op.getContext(), 64) : element;
}

/// Writes the tile to scratch in one layout, and reads it back in the other.
struct ConvertThroughMemory : VariantOf<ConvertLayoutOp> {
  ConvertThroughMemory() : VariantOf("shared", 0) {}

  int64_t scratchBytes(ConvertLayoutOp op, const DispatchContext &) const override {
    return op.getType().getNumElements() * elementBytes(storedType(op));
  }

  Value generate(ConvertLayoutOp op, DispatchContext &context) const override {
    Builder &b = context.builder;
    Type stored = storedType(op);
    auto castTo = [&](Type element, Value registers) -> Value {
      auto type = cast<VectorType>(registers.getType()).clone(element);
      return type == registers.getType() ? registers
                                         : arith::IndexCastOp::create(b, type, registers);
    };
    Window scratch = Window::scratch(
        context, stored, swizzledLayout(op.getType().getShape(), 8 * elementBytes(stored)));
    writeFragment(context, scratch, *layoutOf(op.getSource().getType()),
                  castTo(stored, context.registers(op.getSource())));
    context.barrier();
    return castTo(op.getType().getElementType(),
                  b.pack(readFragment(context, scratch, *layoutOf(op.getType()))));
  }
};

const Register<ConvertThroughMemory> convertThroughMemory;

} // namespace
} // namespace heddle::tile
