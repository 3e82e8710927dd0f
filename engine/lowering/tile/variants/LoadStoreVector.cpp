// Between memory and registers, with ordinary accesses that are as wide as the layout allows.
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct LoadVector : VariantOf<LoadOp> {
  LoadVector() : VariantOf("vector", 0, Reach::Cluster) {}

  Value generate(LoadOp op, DispatchContext &context) const override {
    Window window(context, op.getSource(), op.getIndices(), op.getType().getShape());
    return context.builder.pack(
        readFragment(context, window, *layoutOf(op.getType()), op.getPadding()));
  }
};

struct StoreVector : VariantOf<StoreOp> {
  StoreVector() : VariantOf("vector", 0, Reach::Cluster) {}

  Value generate(StoreOp op, DispatchContext &context) const override {
    RankedTensorType type = op.getValue().getType();
    Window window(context, op.getTarget(), op.getIndices(), type.getShape());
    writeFragment(context, window, *layoutOf(type), context.registers(op.getValue()));
    return nullptr;
  }
};

const Register<LoadVector> loadVector;
const Register<StoreVector> storeVector;

} // namespace
} // namespace heddle::tile
