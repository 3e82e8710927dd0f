#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Variant.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct AtomicAdd : VariantOf<AtomicAddOp> {
  AtomicAdd() : VariantOf("scalar", 0, Reach::Cluster) {}

  void check(AtomicAddOp op, const DispatchContext &, Predicates &require) const override {
    Type element = op.getValue().getType().getElementType();
    require("the elements are floats or signless integers of at least 16 bits",
            element.isSignlessIntOrFloat() && element.getIntOrFloatBitWidth() >= 16);
  }

  Value generate(AtomicAddOp op, DispatchContext &context) const override {
    RankedTensorType type = op.getValue().getType();
    Window window(context, op.getTarget(), op.getIndices(), type.getShape());
    auto kind = isa<FloatType>(type.getElementType()) ? arith::AtomicRMWKind::addf
                                                      : arith::AtomicRMWKind::addi;
    forEachOwnedRun(context, window, *layoutOf(type), context.registers(op.getValue()),
                    /*longest=*/1, [&](ArrayRef<Index> element, ArrayRef<Value> run) {
                      auto [memref, indices] = window.at(element);
                      memref::AtomicRMWOp::create(context.builder, kind, run.front(), memref,
                                                  indices);
                    });
    return nullptr;
  }
};

const Register<AtomicAdd> atomicAdd;

} // namespace
} // namespace heddle::tile
