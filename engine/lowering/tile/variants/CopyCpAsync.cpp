#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/Chunks.h"
#include "lowering/tile/dispatch/Variant.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Straight from global to workgroup memory. A chunk outside the source is given a length of
/// zero, which reads nothing and fills it with zeros.
struct CopyCpAsync : VariantOf<CopyOp> {
  CopyCpAsync() : VariantOf("cp_async", 20) {}

  void check(CopyOp op, const DispatchContext &context, Predicates &require) const override {
    MemRefType source = op.getSource().getType();
    require("the target has cp.async", context.target().features.cpAsync);
    require("the copy is async, or in a loop with tile.stages", op.getAsync());
    require("it goes from global memory to a tile.alloc",
            !isWorkgroupMemory(source) &&
                !rootOf(op.getSource()).getDefiningOp<memref::AllocaOp>() &&
                sharedLayoutOf(op.getTarget()));
    require("the source's rows are contiguous", source.isLastDimUnitStride());
  }

  Value generate(CopyOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Window from(context, op.getSource(), op.getSourceIndices(), op.getTileShape());
    Window to(context, op.getTarget(), op.getTargetIndices(), op.getTileShape());
    int64_t length = to.runLength(from.runLength(16)), size = elementBytes(to.elementType());
    if (length * size < 4)
      return context.decline("its rows are not aligned to 4 bytes");

    auto start = [&](const Chunk &chunk, int64_t run) {
      Window::Address source = from.at(chunk.element), target = to.at(chunk.element);
      Value present;
      if (Condition inside = from.holds(chunk.element))
        present = arith::SelectOp::create(b, inside, b.value(run), b.value(0));
      nvgpu::DeviceAsyncCopyOp::create(b, b.getType<nvgpu::DeviceAsyncTokenType>(), target.memref,
                                       target.indices, source.memref, source.indices,
                                       b.getIndexAttr(run), present,
                                       /*bypassL1=*/run * size == 16 ? b.getUnitAttr() : nullptr);
    };
    auto byRunsOf = [&](int64_t run) {
      auto startAll = [&](ArrayRef<Chunk> chunks) {
        for (const Chunk &chunk : chunks)
          b.when(b.both(chunk.exists, to.holds(chunk.element)), [&] { start(chunk, run); });
      };
      forMyChunks(context, from.shape(), run, startAll, /*isFallback=*/run < length);
    };
    auto byElements = [&] { copyChunks(context, from, to, 1, /*isFallback=*/true); };
    // Rows whose length is known only now are often even, at least.
    int64_t word = std::max<int64_t>(4 / size, 1);
    bool triesWords = word < length && !op.getSource().getType().hasStaticShape();
    auto fallBack = [&] {
      triesWords ? b.when(
                       from.allowsRuns(word), [&] { byRunsOf(word); }, byElements)
                 : byElements();
    };
    b.when(from.allowsRuns(length), [&] { byRunsOf(length); }, fallBack);
    return nullptr;
  }
};

const Register<CopyCpAsync> copyCpAsync;

} // namespace
} // namespace heddle::tile
