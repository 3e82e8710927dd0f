#include "lowering/tile/dispatch/Chunks.h"
#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Fill : VariantOf<FillOp> {
  Fill() : VariantOf("vector", 0, Reach::Cluster) {}

  Value generate(FillOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Window window(context, op.getTarget());
    auto fill = [&](int64_t length) {
      forMyChunks(context, window.shape(), length, [&](ArrayRef<Chunk> chunks) {
        for (const Chunk &chunk : chunks)
          b.when(chunk.exists,
                 [&] { window.write(chunk.element, SmallVector<Value>(length, op.getValue())); });
      });
    };
    int64_t length = window.runLength(16);
    b.when(window.allowsRuns(length), [&] { fill(length); }, [&] { fill(1); });
    return nullptr;
  }
};

const Register<Fill> fill;

} // namespace
} // namespace heddle::tile
