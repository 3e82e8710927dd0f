// Each has a path of aligned vectors, and where that cannot be proved, one of single elements. That
// one is a loop, so it has Places of its own: their registers go to private memory only there.
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/LayoutRules.h"
#include "lowering/tile/dispatch/Places.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;

namespace heddle::tile {
namespace {

Value readRun(KernelBuilder &b, const Places &places, Index reg, int64_t length, Value padding) {
  auto pad = [&] {
    return b.pack(
        SmallVector<Value>(length, padding ? padding : b.zero(places.window.elementType())));
  };
  return b.choose(
      places.isActive(reg), [&] { return places.window.read(places[reg], length); }, pad);
}

void writeRun(KernelBuilder &b, const Places &places, const Registers &held, Index reg,
              int64_t length) {
  SmallVector<Value> run;
  for (int64_t step = 0; step < length; ++step)
    run.push_back(held[reg + step]);
  b.when(places.isActive(reg), [&] { places.window.write(places[reg], run); });
}

struct Gather : RelatedVariant<GatherOp> {
  Gather() : RelatedVariant("vector", 0, Reach::Cluster) {}

  Value generate(GatherOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getType());
    Places places(context, op, shapeOf(op), layout);
    auto type = VectorType::get(layout.size(Axis::Register), op.getType().getElementType());
    int64_t length = places.runLength();
    auto byRuns = [&] {
      return tabulate(b, type, length, [&](Index reg) {
        return b.unpack(readRun(b, places, reg, length, op.getPadding()));
      });
    };
    auto byElements = [&] {
      Places each(context, op, shapeOf(op), layout);
      return tabulateInLoop(b, type, 1, [&](Index reg) {
        return b.unpack(readRun(b, each, reg, 1, op.getPadding()));
      });
    };
    return b.choose(places.window.allowsRuns(length), byRuns, byElements);
  }
};

struct Scatter : RelatedVariant<ScatterOp> {
  Scatter() : RelatedVariant("vector", 0, Reach::Cluster) {}

  Value generate(ScatterOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getValue().getType());
    Places places(context, op, shapeOf(op.getValue()), layout);
    int64_t count = layout.size(Axis::Register), length = places.runLength();
    auto byRuns = [&] {
      Registers held(b, context.registers(op.getValue()));
      forEachRegister(b, count, length, [&](Index reg) { writeRun(b, places, held, reg, length); });
    };
    auto byElements = [&] {
      Places each(context, op, shapeOf(op.getValue()), layout);
      Registers held(b, context.registers(op.getValue()));
      b.loop(0, count, 1, [&](Index reg) { writeRun(b, each, held, reg, 1); });
    };
    b.when(holdsFirstCopy(context, layout),
           [&] { b.when(places.window.allowsRuns(length), byRuns, byElements); });
    return nullptr;
  }
};

/// With cp.async, or else through registers.
template <bool isAsync>
struct GatherCopy : RelatedVariant<GatherCopyOp> {
  GatherCopy() : RelatedVariant(isAsync ? "cp_async" : "vector", isAsync ? 20 : 0) {}

  void check(GatherCopyOp op, const DispatchContext &context, Predicates &require) const override {
    RelatedVariant::check(op, context, require);
    if (!isAsync)
      return;
    require("the target has cp.async", context.target().features.cpAsync);
    require("the copy is async, or in a loop with tile.stages", op.getAsync());
    require("the source's rows are contiguous", op.getMemory().getType().isLastDimUnitStride());
  }

  Value generate(GatherCopyOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = layoutOfCopy(op, context);
    Places from(context, op, shapeOf(op.getTarget()), layout);
    Window to(context, op.getTarget());
    int64_t count = layout.size(Axis::Register), length = to.runLength(from.runLength());
    int64_t bytes = length * elementBytes(to.elementType());
    if (isAsync && bytes < 4)
      return context.decline("its rows are not aligned to 4 bytes");

    auto move = [&](const Places &places, Index reg, int64_t length) {
      to.write(places.mine[reg], b.unpack(readRun(b, places, reg, length, nullptr)));
    };
    auto byElements = [&] {
      Places each(context, op, to.shape(), layout);
      b.loop(0, count, 1, [&](Index reg) { move(each, reg, 1); });
    };
    // A length of zero reads nothing, and fills the run with zeros.
    auto start = [&](Index reg) {
      Window::Address source = from.window.at(from[reg]), target = to.at(from.mine[reg]);
      Value present = b.select(from.isActive(reg), b.value(length), b.value(0));
      nvgpu::DeviceAsyncCopyOp::create(b, b.getType<nvgpu::DeviceAsyncTokenType>(), target.memref,
                                       target.indices, source.memref, source.indices,
                                       b.getIndexAttr(length), present,
                                       /*bypassL1=*/bytes == 16 ? b.getUnitAttr() : nullptr);
    };
    auto byRuns = [&] {
      forEachRegister(b, count, length,
                      [&](Index reg) { isAsync ? start(reg) : move(from, reg, length); });
    };
    b.when(holdsFirstCopy(context, layout), [&] {
      b.when(b.both(from.window.allowsRuns(length), to.allowsRuns(length)), byRuns, byElements);
    });
    return nullptr;
  }
};

const Register<Gather> gather;
const Register<Scatter> scatter;
const Register<GatherCopy<true>> gatherCpAsync;
const Register<GatherCopy<false>> gatherCopy;

} // namespace
} // namespace heddle::tile
