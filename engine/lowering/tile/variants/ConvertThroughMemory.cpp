// Writes the tile to scratch in one layout, and reads it back in the other.
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/Exchange.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/LayoutRules.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct ConvertThroughMemory : VariantOf<ConvertLayoutOp> {
  ConvertThroughMemory() : VariantOf("shared", 0, Reach::Cluster) {}

  int64_t scratchBytes(ConvertLayoutOp op, const DispatchContext &context) const override {
    return exchangeBytes(context, op.getType().getShape(), op.getType().getElementType());
  }

  Value generate(ConvertLayoutOp op, DispatchContext &context) const override {
    return exchange(context, context.registers(op.getSource()), *layoutOf(op.getSource().getType()),
                    *layoutOf(op.getType()));
  }
};

struct ReshapeThroughMemory : VariantOf<ReshapeOp> {
  ReshapeThroughMemory() : VariantOf("shared", 0) {}

  int64_t scratchBytes(ReshapeOp op, const DispatchContext &) const override {
    return op.getType().getNumElements() * elementBytes(storedType(op.getType().getElementType()));
  }

  Value generate(ReshapeOp op, DispatchContext &context) const override {
    Builder &b = context.builder;
    Type element = op.getType().getElementType(), stored = storedType(element);
    Layout from = *layoutOf(op.getSource().getType());
    writeFragment(context, Window::scratch(context, stored, Layout::rowMajor(from.shape())), from,
                  castRegisters(b, context.registers(op.getSource()), stored));
    context.barrier();
    Window reordered = Window::scratch(context, stored, orderOf(op));
    return castRegisters(b, b.pack(readFragment(context, reordered, *layoutOf(op.getType()))),
                         element);
  }
};

const Register<ConvertThroughMemory> convertThroughMemory;
const Register<ReshapeThroughMemory> reshapeThroughMemory;

} // namespace
} // namespace heddle::tile
