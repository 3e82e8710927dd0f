// The ops for which inference leaves every element in the thread that needs it.
#include "layout/Conversion.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/LayoutRules.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Iota : VariantOf<IotaOp> {
  Iota() : VariantOf("registers", 0, Reach::Cluster) {}

  Value generate(IotaOp op, DispatchContext &context) const override {
    Builder &b = context.builder;
    Layout layout = *layoutOf(op.getType());
    Type element = op.getType().getElementType();
    auto type = VectorType::get(layout.size(Axis::Register), element);
    SmallVector<Attribute> steps;
    for (int64_t reg = 0; reg < type.getNumElements(); ++reg)
      steps.push_back(b.getIntegerAttr(
          element, APInt(64, layout.apply({reg})[op.getAxis()])
                       .zextOrTrunc(element.isIndex() ? 64 : element.getIntOrFloatBitWidth())));
    Value first = b.value(ThreadElements(context, layout)[0][op.getAxis()]);
    if (!element.isIndex())
      first = arith::IndexCastOp::create(b, element, first);
    Value firsts = vector::BroadcastOp::create(b, type, first);
    return arith::AddIOp::create(b, firsts,
                                 arith::ConstantOp::create(b, DenseElementsAttr::get(type, steps)));
  }
};

struct Broadcast : VariantOf<BroadcastOp> {
  Broadcast() : VariantOf("registers", 0, Reach::Cluster) {}

  void check(BroadcastOp op, const DispatchContext &, Predicates &require) const override {
    require("the source's layout is a slice of the result's", hasRelatedLayouts(op));
  }

  Value generate(BroadcastOp op, DispatchContext &context) const override {
    SmallVector<Value> narrow = context.builder.unpack(context.registers(op.getSource())), wide;
    for (int64_t reg : registersInSlice(*layoutOf(op.getType()), op.getAxis()))
      wide.push_back(narrow[reg]);
    return context.builder.pack(wide);
  }
};

/// The registers stay as they are, and stand for other coordinates.
template <typename Op>
struct Relabel : VariantOf<Op> {
  Relabel() : VariantOf<Op>("registers", 10, Reach::Cluster) {}

  void check(Op op, const DispatchContext &, Predicates &require) const override {
    require("the result's layout follows from the source's", hasRelatedLayouts(op));
  }

  Value generate(Op op, DispatchContext &context) const override {
    return context.registers(op.getSource());
  }
};

struct Rename : VariantOf<ConvertLayoutOp> {
  Rename() : VariantOf("registers", 20, Reach::Cluster) {}

  void check(ConvertLayoutOp op, const DispatchContext &, Predicates &require) const override {
    Layout from = *layoutOf(op.getSource().getType()), to = *layoutOf(op.getType());
    require("each thread has its elements already",
            classifyConversion(from, to) == Conversion::Free);
  }

  Value generate(ConvertLayoutOp op, DispatchContext &context) const override {
    SmallVector<Value> from = context.builder.unpack(context.registers(op.getSource())), to;
    for (int64_t reg :
         registerPermutation(*layoutOf(op.getSource().getType()), *layoutOf(op.getType())))
      to.push_back(from[reg]);
    return context.builder.pack(to);
  }
};

template <typename Op>
struct Reinterpret : VariantOf<Op> {
  Reinterpret() : VariantOf<Op>("registers", 0, Reach::Cluster) {}

  void check(Op op, const DispatchContext &, Predicates &require) const override {
    Type tile = op.getSource().getType(), vector = op.getType();
    if (isa<TensorType>(vector))
      std::swap(tile, vector);
    int64_t count = layoutOf(tile)->size(Axis::Register);
    require("the vector has a thread's " + Twine(count) + " elements",
            cast<VectorType>(vector).getNumElements() == count);
  }

  Value generate(Op op, DispatchContext &context) const override {
    return isa<TensorType>(Type(op.getType())) ? Value(op.getSource())
                                               : context.registers(op.getSource());
  }
};

const Register<Iota> iota;
const Register<Broadcast> broadcast;
const Register<Relabel<TransposeOp>> transpose;
const Register<Relabel<ReshapeOp>> reshape;
const Register<Rename> rename;
const Register<Reinterpret<ToRegistersOp>> toRegisters;
const Register<Reinterpret<FromRegistersOp>> fromRegisters;

} // namespace
} // namespace heddle::tile
