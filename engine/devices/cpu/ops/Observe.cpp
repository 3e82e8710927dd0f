// What a kernel tells the sanitizer.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/sanitizer/Hooks.h"
#include "dialects/observe/Observe.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

void emulate(observe::UndefinedOp op, Emitter &emit) {
  if (!emit.compilation.sanitize)
    return emit.replace(arith::ConstantOp::create(emit.builder, emit.builder.getZeroAttr(op.getType())).getResult());
  emit.replace(emit.cast(emit.call(maskedValue), emit.builder.getIntegerType(op.getType().getIntOrFloatBitWidth())));
}

void emulate(observe::OverflowOp op, Emitter &emit) {
  Value offset = op.getOffsets();
  if (isa<VectorType>(offset.getType()))
    offset = vector::ReductionOp::create(emit.builder, vector::CombiningKind::MAXUI, offset);
  if (emit.compilation.sanitize)
    emit.call(checkOverflow, offset);
  emit.replace(op.getOffsets());
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<observe::UndefinedOp>(emulate);
  table.add<observe::OverflowOp>(emulate);
});

} // namespace
} // namespace heddle::cpu
