// iree_linalg_ext.scan and sort, which work on each line along one dimension.
#include "dialects/iree/ops/IreeOps.h"
#include "dialects/iree/ops/Shared.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::iree {
namespace {

LogicalResult verifyLines(Operation *op, TypeRange whole, TypeRange outputs, uint64_t dimension) {
  if (outputs.empty() || failed(verifyCompatibleShapes(whole)))
    return op->emitOpError("needs arrays of one shape");
  if (dimension >= cast<ShapedType>(whole.front()).getRank())
    return op->emitOpError("has no dimension ") << int64_t(dimension);
  bool onTensors = llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
  if (!onTensors && llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
    return op->emitOpError("mixes tensors and memrefs");
  if (TypeRange(op->getResultTypes()) != (onTensors ? outputs : TypeRange()))
    return op->emitOpError("needs a result for each output that is a tensor, of the same type");
  return success();
}

LogicalResult verifyRegion(Operation *op, TypeRange taken, Type given) {
  Block &body = op->getRegion(0).front();
  if (TypeRange(body.getArgumentTypes()) == taken && !body.empty() &&
      isa<LinalgExtYieldOp>(body.back()) &&
      TypeRange(body.back().getOperandTypes()) == TypeRange(given))
    return success();
  return op->emitOpError("needs a region that takes (") << taken << ") and yields " << given;
}

} // namespace

LogicalResult ScanOp::verify() {
  ValueRange all = getOperands();
  if (failed(verifyLines(*this, all.drop_back(), all.drop_front(), getDimension())))
    return failure();
  Type element = getElementTypeOrSelf(getInput());
  auto others = llvm::to_vector(cast<ShapedType>(getInput().getType()).getShape());
  others.erase(others.begin() + getDimension());
  if (failed(
          verifyCompatibleShape(others, cast<ShapedType>(getAccumulator().getType()).getShape())))
    return emitOpError("needs a second output of the input's shape without the dimension");
  if (llvm::any_of(all, [&](Value each) { return getElementTypeOrSelf(each) != element; }))
    return emitOpError("needs one element type");
  return verifyRegion(*this, {element, element}, element);
}

LogicalResult SortOp::verify() {
  if (failed(verifyLines(*this, getOperandTypes(), getOutputs().getTypes(), getDimension())))
    return failure();
  auto elementOf = [](Value array) { return getElementTypeOrSelf(array); };
  if (!getInputs().empty() && !llvm::equal(llvm::map_range(getInputs(), elementOf),
                                           llvm::map_range(getOutputs(), elementOf)))
    return emitOpError("needs an output of each input's element type");
  SmallVector<Type> taken;
  for (Value output : getOutputs())
    taken.append(2, elementOf(output));
  return verifyRegion(*this, taken, IntegerType::get(getContext(), 1));
}

void ScanOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

void SortOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addBufferEffects(*this, effects);
}

} // namespace heddle::iree
