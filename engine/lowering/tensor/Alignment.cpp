#include "lowering/tensor/Alignment.h"

#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

constexpr int64_t kAccessBytes = 16, kLineBytes = 128;
/// In multiplications. Less takes no longer than another launch.
constexpr double kLeastWork = 1 << 26;
/// cp.async still takes rows of whole words, at about a third of the speed.
constexpr double kLeastReuseOfWords = 512;

bool isWorthCopying(const Plan &plan, Value array) {
  MemRefType type = IndexedOperand{array}.memoryType();
  auto writesIt = [&](Member member) { return llvm::is_contained(member.op.getDpsInits(), array); };
  if (!type.hasStaticShape() || !hasUnalignedRows(type) ||
      llvm::any_of(plan.group.members, writesIt))
    return false;
  double work = 1;
  for (int loop : llvm::seq(plan.nest.size()))
    work *= plan.nest.likelyExtent(loop);
  int64_t rowBytes = type.getShape().back() * elementBytes(type.getElementType());
  return work >= kLeastWork && rowBytes >= kLineBytes / 2 &&
         (rowBytes % 4 || work / type.getNumElements() >= kLeastReuseOfWords);
}

} // namespace

bool hasUnalignedRows(MemRefType type) {
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (failed(type.getStridesAndOffset(strides, offset)) || strides.empty() ||
      strides.pop_back_val() != 1)
    return false;
  return llvm::any_of(llvm::zip(strides, type.getShape()), [&](auto axis) {
    auto [stride, size] = axis;
    return size != 1 && ShapedType::isStatic(stride) &&
           stride * elementBytes(type.getElementType()) % kAccessBytes;
  });
}

SmallVector<linalg::CopyOp> alignFactors(const Plan &plan, Kernel &kernel) {
  const Schedule &schedule = plan.schedule;
  if (schedule.strategy != Strategy::Product || schedule.isBinding || !schedule.intrinsic ||
      plan.contraction->isConvolution || !kernel.target.features.tma)
    return {};
  SetVector<Value> arrays;
  for (const Contraction::Factor &factor : {plan.contraction->lhs, plan.contraction->rhs})
    if (factor.isStored() && isWorthCopying(plan, factor.operand->get()))
      arrays.insert(factor.operand->get());
  ImplicitLocOpBuilder b(plan.group.root().getLoc(), plan.group.members.back().op);
  return llvm::map_to_vector(arrays, [&](Value array) {
    Value memory = kernel.memoryOf(array);
    auto type = cast<MemRefType>(memory.getType());
    SmallVector<int64_t> padded(type.getShape()), zeros(type.getRank(), 0), ones(type.getRank(), 1);
    padded.back() = llvm::alignTo(padded.back(), kLineBytes / elementBytes(type.getElementType()));
    Value whole = memref::AllocOp::create(b, MemRefType::get(padded, type.getElementType()));
    Value copy = memref::SubViewOp::create(b, whole, zeros, type.getShape(), ones);
    kernel.substitute(array, copy);
    return linalg::CopyOp::create(b, memory, copy);
  });
}

} // namespace heddle::tensors
