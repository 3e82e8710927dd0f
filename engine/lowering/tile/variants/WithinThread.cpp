// The ops for which inference leaves every element in the thread that needs it.
#include "layout/Conversion.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Iota : VariantOf<IotaOp> {
  Iota() : VariantOf("registers", 0) {}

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
  Broadcast() : VariantOf("registers", 0) {}

  void check(BroadcastOp op, const DispatchContext &, Predicates &require) const override {
    require("the source's layout is a slice of the result's",
            layoutOf(op.getSource().getType()) == layoutOf(op.getType())->slice(op.getAxis()));
  }

  Value generate(BroadcastOp op, DispatchContext &context) const override {
    SmallVector<Value> narrow = context.builder.unpack(context.registers(op.getSource())), wide;
    for (int64_t reg : registersInSlice(*layoutOf(op.getType()), op.getAxis()))
      wide.push_back(narrow[reg]);
    return context.builder.pack(wide);
  }
};

struct Transpose : VariantOf<TransposeOp> {
  Transpose() : VariantOf("registers", 0) {}

  void check(TransposeOp op, const DispatchContext &, Predicates &require) const override {
    require("the result's layout is the source's, transposed",
            layoutOf(op.getType()) == layoutOf(op.getSource().getType())->transposed());
  }

  Value generate(TransposeOp op, DispatchContext &context) const override {
    return context.registers(op.getSource());
  }
};

struct Rename : VariantOf<ConvertLayoutOp> {
  Rename() : VariantOf("registers", 20) {}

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

const Register<Iota> iota;
const Register<Broadcast> broadcast;
const Register<Transpose> transpose;
const Register<Rename> rename;

} // namespace
} // namespace heddle::tile
