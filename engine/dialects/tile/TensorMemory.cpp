#include "dialects/tile/TensorMemory.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/tile/TensorMemoryOps.cpp.inc"

namespace heddle::tile {

static const MoreOps<
#define GET_OP_LIST
#include "dialects/tile/TensorMemoryOps.cpp.inc"
    >
    registration;

void IssueOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : getOperation()->getOpOperands())
    if (isa<MemRefType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  // Tensor memory has no value of its own.
  effects.emplace_back(MemoryEffects::Write::get(), &getAccumulatorMutable());
}

} // namespace heddle::tile
