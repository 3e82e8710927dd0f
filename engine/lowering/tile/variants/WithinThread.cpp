// The ops for which inference leaves every element in the thread that needs it.
#include "layout/Conversion.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/LayoutRules.h"
#include "lowering/tile/dispatch/Spill.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Iota : VariantOf<IotaOp> {
  Iota() : VariantOf("registers", 0, Reach::Cluster) {}

  Value generate(IotaOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getType());
    Type element = op.getType().getElementType();
    auto type = VectorType::get(layout.size(Axis::Register), element);
    auto narrowed = [&](Index index) {
      Value value = b.value(index);
      return element.isIndex() ? value : b.createOrFold<arith::IndexCastOp>(element, value);
    };
    Value steps = tabulate(b, type, [&](Index reg) {
      Indices step(layout.rank());
      advance(step, layout.digits(Axis::Register), reg);
      return narrowed(step[op.getAxis()]);
    });
    Value first = narrowed(ThreadElements(context, layout)[0][op.getAxis()]);
    return arith::AddIOp::create(b, vector::BroadcastOp::create(b, type, first), steps);
  }
};

struct Broadcast : VariantOf<BroadcastOp> {
  Broadcast() : VariantOf("registers", 0, Reach::Cluster) {}

  void check(BroadcastOp op, const DispatchContext &context, Predicates &require) const override {
    require("the source's layout is a slice of the result's", hasRelatedLayouts(op, context));
  }

  Value generate(BroadcastOp op, DispatchContext &context) const override {
    return pickRegisters(context.builder, context.registers(op.getSource()),
                         layoutOf(op.getSource().getType())->insertDim(op.getAxis()),
                         *layoutOf(op.getType()));
  }
};

/// The registers stay as they are, and stand for other coordinates.
template <typename Op>
struct Relabel : VariantOf<Op> {
  Relabel() : VariantOf<Op>("registers", 10, Reach::Cluster) {}

  void check(Op op, const DispatchContext &context, Predicates &require) const override {
    require("the result's layout follows from the source's", hasRelatedLayouts(op, context));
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
    return pickRegisters(context.builder, context.registers(op.getSource()),
                         *layoutOf(op.getSource().getType()), *layoutOf(op.getType()));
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
