#include "lowering/tile/dispatch/Chunks.h"
#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Through registers, 16 bytes at a time where the addresses allow. It is complete at once, which
/// an asynchronous copy may be too.
struct CopyVector : VariantOf<CopyOp> {
  CopyVector() : VariantOf("vector", 0, Reach::Cluster) {}

  Value generate(CopyOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Window from(context, op.getSource(), op.getSourceIndices(), op.getTileShape());
    Window to(context, op.getTarget(), op.getTargetIndices(), op.getTileShape());
    int64_t length = to.runLength(from.runLength(16));
    b.when(
        b.both(from.allowsRuns(length), to.allowsRuns(length)),
        [&] { copyChunks(context, from, to, length); }, [&] { copyChunks(context, from, to, 1); });
    return nullptr;
  }
};

const Register<CopyVector> copyVector;

} // namespace
} // namespace heddle::tile
