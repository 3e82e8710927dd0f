// Slices, concatenation and tile.take: among a thread's registers where that will do.
#include "lowering/tile/dispatch/LayoutRules.h"
#include "lowering/tile/dispatch/Places.h"
#include "lowering/tile/dispatch/Scratchpad.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// For each register of `part`, the one of `whole` that has its element in every thread. Nothing if
/// some element lies in another thread.
std::optional<Shape> registersWithin(Type whole, Type part, ArrayRef<int64_t> offsets) {
  Layout outer = *layoutOf(whole), inner = *layoutOf(part);
  if (outer.digits(Axis::Lane) != inner.digits(Axis::Lane) ||
      outer.digits(Axis::Warp) != inner.digits(Axis::Warp))
    return std::nullopt;
  Shape registers;
  for (int64_t reg = 0; reg < inner.size(Axis::Register); ++reg) {
    Coordinates element = inner.apply({reg});
    llvm::transform(llvm::zip(element, offsets), element.begin(),
                    [](auto pair) { return std::get<0>(pair) + std::get<1>(pair); });
    if (!std::ranges::equal(element, outer.shape(), std::less()))
      return std::nullopt;
    Place place = outer.owner(element);
    if (place.lane || place.warp)
      return std::nullopt;
    registers.push_back(place.reg);
  }
  return registers;
}

struct SliceRegisters : VariantOf<SliceOp> {
  SliceRegisters() : VariantOf("registers", 10, Reach::Cluster) {}

  static std::optional<Shape> kept(SliceOp op) {
    return registersWithin(op.getSource().getType(), op.getType(), op.getOffsets());
  }
  void check(SliceOp op, const DispatchContext &, Predicates &require) const override {
    require("each thread has its elements already", kept(op).has_value());
  }
  Value generate(SliceOp op, DispatchContext &context) const override {
    SmallVector<Value> held = context.builder.unpack(context.registers(op.getSource()));
    return context.builder.pack(
        llvm::map_to_vector(*kept(op), [&](int64_t reg) { return held[reg]; }));
  }
};

struct SliceShared : VariantOf<SliceOp> {
  SliceShared() : VariantOf("shared", 0) {}

  int64_t scratchBytes(SliceOp op, const DispatchContext &) const override {
    return Scratchpad::bytesFor(op.getSource());
  }
  Value generate(SliceOp op, DispatchContext &context) const override {
    return Scratchpad::holding(context, op.getSource()).read(op.getType(), op.getOffsets());
  }
};

struct ConcatRegisters : RelatedVariant<ConcatOp> {
  ConcatRegisters() : RelatedVariant("registers", 10, Reach::Cluster) {}

  Value generate(ConcatOp op, DispatchContext &context) const override {
    SmallVector<Value> all;
    for (Value source : op.getSources())
      all.append(context.builder.unpack(context.registers(source)));
    return context.builder.pack(all);
  }
};

struct ConcatShared : VariantOf<ConcatOp> {
  ConcatShared() : VariantOf("shared", 0) {}

  int64_t scratchBytes(ConcatOp op, const DispatchContext &) const override {
    return Scratchpad::bytesFor(op);
  }
  Value generate(ConcatOp op, DispatchContext &context) const override {
    Scratchpad pad(context, op);
    Shape offsets(op.getType().getRank());
    for (Value source : op.getSources()) {
      pad.write(source, offsets);
      offsets[op.getAxis()] += shapeOf(source)[op.getAxis()];
    }
    context.barrier();
    return pad.read(op.getType(), Shape(offsets.size()));
  }
};

struct Take : RelatedVariant<TakeOp> {
  Take() : RelatedVariant("shared", 0) {}

  int64_t scratchBytes(TakeOp op, const DispatchContext &) const override {
    return Scratchpad::bytesFor(op.getSource());
  }
  Value generate(TakeOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Scratchpad pad = Scratchpad::holding(context, op.getSource());
    Layout layout = *layoutOf(op.getType());
    ThreadElements mine(context, layout);
    Registers positions(b, context.registers(op.getPositions()));
    auto type = VectorType::get(layout.size(Axis::Register), op.getType().getElementType());
    return tabulate(b, type, [&](Index reg) {
      Indices place = mine[reg];
      Index position = place[op.getAxis()] = asIndex(b, positions[reg]);
      Condition isInside = b.less(position, shapeOf(op.getSource())[op.getAxis()]);
      return b.choose(
          b.both(isInside, mine.isWithin(shapeOf(op), reg)), [&] { return pad.get(place); },
          [&] { return b.zero(type.getElementType()); });
    });
  }
};

const Register<SliceRegisters> sliceRegisters;
const Register<SliceShared> sliceShared;
const Register<ConcatRegisters> concatRegisters;
const Register<ConcatShared> concatShared;
const Register<Take> take;

} // namespace
} // namespace heddle::tile
