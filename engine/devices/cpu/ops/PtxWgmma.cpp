// The ptx dialect's form of wgmma.
#include "dialects/ptx/PtxDialect.h"

#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Wgmma.h"
#include "hardware/Accumulation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

void emulate(ptx::WgmmaOp op, Emitter &emit) {
  WgmmaForm form{.intrinsic = intrinsicNamed(op.getIntrinsic()),
                 .aInRegisters = isa<VectorType>(op.getA().getType()),
                 .transposesA = op.getTransposeA(),
                 .transposesB = op.getTransposeB()};
  form.accumulatesNarrowly = accumulatesNarrowly(*form.intrinsic, emit.target);
  SmallVector<Value> operands{form.aInRegisters ? emit.constant(0, 64) : op.getA(), op.getB(),
                              emit.constant(bool(op.getC()), 64)};
  if (form.aInRegisters)
    operands.push_back(op.getA());
  operands.push_back(
      op.getC() ? Value(op.getC())
                : arith::ConstantOp::create(emit.builder, emit.builder.getZeroAttr(op.getType())));
  emit.replace(emit.collective(describeWgmma(form), operands, op->getResultTypes()));
}

void emulate(ptx::PinOp op, Emitter &emit) { emit.replace(op.getRegisters()); }

const EmulationRegistration registration([](Emulations &table) {
  table.add<ptx::WgmmaOp>(emulate);
  table.add<ptx::PinOp>(emulate);
});

} // namespace
} // namespace heddle::cpu
