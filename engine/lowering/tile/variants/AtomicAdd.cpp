#include "dialects/ptx/PtxDialect.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Variant.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tile {
namespace {

void addByRuns(AtomicAddOp op, DispatchContext &context, int64_t longest) {
  KernelBuilder &b = context.builder;
  RankedTensorType type = op.getValue().getType();
  Window window(context, op.getTarget(), op.getIndices(), type.getShape());
  auto kind = isa<FloatType>(type.getElementType()) ? arith::AtomicRMWKind::addf
                                                    : arith::AtomicRMWKind::addi;
  auto add = [&](ArrayRef<Index> element, ArrayRef<Value> run) {
    auto [memref, indices] = window.at(element);
    if (run.size() > 1)
      ptx::RedOp::create(b, b.pack(run), memref, indices);
    else
      memref::AtomicRMWOp::create(b, kind, run.front(), memref, indices);
  };
  forEachOwnedRun(context, window, *layoutOf(type), context.registers(op.getValue()), longest, add);
}

struct AddVectors : VariantOf<AtomicAddOp> {
  AddVectors() : VariantOf("vector", 10, Reach::Cluster) {}

  void check(AtomicAddOp op, const DispatchContext &context, Predicates &require) const override {
    MemRefType target = op.getTarget().getType();
    Type element = target.getElementType();
    require("the target is sm_90 or later", context.target().features.tma);
    require("the elements are f32, f16 or bf16",
            element.isF32() || element.isF16() || element.isBF16());
    require("it adds to contiguous rows of an argument in global memory",
            ptx::RedOp::isGlobal(target) && target.isLastDimUnitStride() &&
                llvm::is_contained(op->getParentOfType<gpu::GPUFuncOp>().getArguments(),
                                   rootOf(op.getTarget())));
  }

  Value generate(AtomicAddOp op, DispatchContext &context) const override {
    addByRuns(op, context, /*longest=*/8);
    return nullptr;
  }
};

struct AddScalars : VariantOf<AtomicAddOp> {
  AddScalars() : VariantOf("scalar", 0, Reach::Cluster) {}

  void check(AtomicAddOp op, const DispatchContext &, Predicates &require) const override {
    Type element = op.getValue().getType().getElementType();
    require("the elements are floats or signless integers of at least 16 bits",
            element.isSignlessIntOrFloat() && element.getIntOrFloatBitWidth() >= 16);
  }

  Value generate(AtomicAddOp op, DispatchContext &context) const override {
    addByRuns(op, context, /*longest=*/1);
    return nullptr;
  }
};

const Register<AddVectors> addVectors;
const Register<AddScalars> addScalars;

} // namespace
} // namespace heddle::tile
