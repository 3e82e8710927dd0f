#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Scratchpad.h"
#include "lowering/tile/dispatch/Spill.h"
#include "lowering/tile/dispatch/Variant.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// With enough digits to tell any two values apart.
const char *conversionFor(Type element) {
  if (isa<FloatType>(element))
    return element.isF64() ? "%.17g" : "%.9g";
  return element.isUnsignedInteger() ? "%llu" : "%lld";
}

/// One thread prints all, so that the lines come in order.
struct Print : VariantOf<PrintOp> {
  Print() : VariantOf("shared", 0) {}

  int64_t scratchBytes(PrintOp op, const DispatchContext &) const override {
    return Scratchpad::bytesFor(op.getSource());
  }

  Value generate(PrintOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    ArrayRef<int64_t> shape = shapeOf(op.getSource());
    std::string format = llvm::join(llvm::split(op.getLabel(), '%'), "%%") + "[" +
                         llvm::join(SmallVector<StringRef>(shape.size(), "%d"), ", ") +
                         "] = " + conversionFor(op.getSource().getType().getElementType()) + "\n";
    Scratchpad pad = Scratchpad::holding(context, op.getSource());
    b.when(b.equal(context.thread(), 0), [&] {
      b.loop(0, llvm::product_of(shape), 1, [&](Index number) {
        Indices place(shape.size());
        for (size_t axis = shape.size(); axis--;)
          place[axis] = number.takeDigit(shape[axis]);
        auto arguments = llvm::map_to_vector(place, [&](Index index) { return b.i32(index); });
        arguments.push_back(pad.get(place));
        gpu::PrintfOp::create(b, format, arguments);
      });
    });
    return nullptr;
  }
};

struct Assert : VariantOf<AssertOp> {
  Assert() : VariantOf("registers", 0, Reach::Cluster) {}

  Value generate(AssertOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getSource().getType());
    ThreadElements mine(context, layout);
    Registers held(b, context.registers(op.getSource()));
    forEachRegister(b, layout.size(Axis::Register), 1, [&](Index reg) {
      b.when(mine.isWithin(shapeOf(op.getSource()), reg),
             [&] { cf::AssertOp::create(b, held[reg], op.getMessage()); });
    });
    return nullptr;
  }
};

const Register<Print> print;
const Register<Assert> assertion;

} // namespace
} // namespace heddle::tile
