// Writes the tile to scratch in one layout, and reads it back in the other.
#include "lowering/tile/dispatch/Exchange.h"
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
    return exchange(context, context.registers(op.getSource()), op.getType().getShape(),
                    *layoutOf(op.getSource().getType()), *layoutOf(op.getType()));
  }
};

struct ReshapeThroughMemory : VariantOf<ReshapeOp> {
  ReshapeThroughMemory() : VariantOf("shared", 0, Reach::Cluster) {}

  int64_t scratchBytes(ReshapeOp op, const DispatchContext &context) const override {
    return exchangeBytes(context, {op.getType().getNumElements()}, op.getType().getElementType());
  }

  Value generate(ReshapeOp op, DispatchContext &context) const override {
    RankedTensorType source = op.getSource().getType();
    return exchange(context, context.registers(op.getSource()), source.getShape(),
                    *layoutOf(source), *layoutOf(op.getType()), orderOf(op));
  }
};

const Register<ConvertThroughMemory> convertThroughMemory;
const Register<ReshapeThroughMemory> reshapeThroughMemory;

} // namespace
} // namespace heddle::tile
