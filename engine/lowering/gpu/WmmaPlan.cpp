#include "lowering/gpu/WmmaPlan.h"

#include "dialects/Search.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/matrix/EmitWmma.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using gpu::MMAMatrixType;

namespace heddle {
namespace {

/// Whether an element starts at an aligned address, given that whole buffers do. A kernel's
/// argument that this takes on trust goes into the plan.
bool isAligned(WmmaPlan &plan, ValueAnalysis &values, Value memory,
               ArrayRef<OpFoldResult> indices = {}) {
  auto type = dyn_cast<MemRefType>(memory.getType());
  if (!type || !type.isStrided())
    return false;
  auto isWhole = [&](int64_t elements) {
    return elements * elementBytes(type.getElementType()) % WmmaMatrix::kStartAlignment == 0;
  };
  auto multipleOf = [&](OpFoldResult index) {
    std::optional<int64_t> constant = getConstantIntValue(index);
    return constant ? *constant : values.multipleOf(cast<Value>(index));
  };
  auto [strides, offset] = type.getStridesAndOffset();
  for (auto [index, stride] : llvm::zip(indices, strides))
    if (!isWhole(multipleOf(index) * (ShapedType::isDynamic(stride) ? 1 : stride)))
      return false;

  Operation *maker = memory.getDefiningOp();
  if (auto part = dyn_cast_or_null<memref::SubViewOp>(maker))
    return isAligned(plan, values, part.getSource(), part.getMixedOffsets());
  if (auto view = dyn_cast_or_null<memref::ViewOp>(maker))
    return isAligned(plan, values, view.getSource(), {view.getByteShift()});
  if (auto promise = dyn_cast_or_null<memref::AssumeAlignmentOp>(maker);
      promise && promise.getAlignment() >= WmmaMatrix::kStartAlignment && offset == 0)
    return true;
  if (isa_and_nonnull<memref::CastOp, memref::AssumeAlignmentOp>(maker))
    return isAligned(plan, values, maker->getOperand(0));
  if (ShapedType::isDynamic(offset) || !isWhole(offset))
    return false;
  if (maker)
    return isWorkgroupMemory(type) &&
           isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp, gpu::DynamicSharedMemoryOp>(
               maker);
  auto kernel = dyn_cast<gpu::GPUFuncOp>(memory.getParentBlock()->getParentOp());
  if (!kernel || !kernel.isKernel() || !memory.getParentBlock()->isEntryBlock() ||
      llvm::is_contained(kernel.getPrivateAttributions(), memory))
    return false;
  if (unsigned position = cast<BlockArgument>(memory).getArgNumber();
      position < kernel.getNumArguments())
    plan.alignedArguments.insert(position);
  return true;
}

template <typename Op>
bool isAlignedAccess(WmmaPlan &plan, ValueAnalysis &values, Op op, TypedValue<MemRefType> memory) {
  int64_t pitch = op.getLeadDimension().getSExtValue();
  return pitch >= 16 && llvm::isInt<32>(pitch) &&
         pitch * elementBytes(memory.getType().getElementType()) % WmmaMatrix::kRowAlignment == 0 &&
         isAligned(plan, values, memory, getAsOpFoldResult(op.getIndices()));
}

bool fits(Type type) {
  auto matrix = dyn_cast<MMAMatrixType>(type);
  return !matrix || (matrix.getShape() == ArrayRef<int64_t>{16, 16} &&
                     (matrix.getElementType().isF16() ||
                      (matrix.getElementType().isF32() && matrix.getOperand() == "COp")));
}

bool hasMatrices(TypeRange types) { return llvm::any_of(types, llvm::IsaPred<MMAMatrixType>); }

} // namespace

std::optional<WmmaPlan> planWmma(FunctionOpInterface function, const Target &target) {
  if (!target.isNvidia() || hasMatrices(function.getArgumentTypes()) ||
      hasMatrices(function.getResultTypes()))
    return std::nullopt;
  WmmaPlan plan;
  ValueAnalysis values(KnownLaunch::of(function), target);
  bool multiplies = false;
  std::array<std::optional<bool>, 2> isColumnMajor;
  auto allows = [&](Operation *op) {
    if (auto load = dyn_cast<gpu::SubgroupMmaLoadMatrixOp>(op)) {
      StringRef operand = cast<MMAMatrixType>(load.getType()).getOperand();
      bool transposes = load.getTranspose().value_or(false);
      if (operand != "COp" &&
          std::exchange(isColumnMajor[operand == "BOp"], transposes) == !transposes)
        return false;
      return isAlignedAccess(plan, values, load, load.getSrcMemref());
    }
    if (auto store = dyn_cast<gpu::SubgroupMmaStoreMatrixOp>(op))
      return isAlignedAccess(plan, values, store, store.getDstMemref());
    // Nothing says that f16 and f32 accumulators lie alike.
    if (auto each = dyn_cast<gpu::SubgroupMmaElementwiseOp>(op))
      return each.getOpType() != gpu::MMAElementwiseOp::EXTF;
    multiplies |= isa<gpu::SubgroupMmaComputeOp>(op);
    return !isa<gpu::SubgroupMmaExtractThreadLocalOp, gpu::SubgroupMmaInsertThreadLocalOp,
                CallOpInterface>(op) ||
           !(hasMatrices(op->getOperandTypes()) || hasMatrices(op->getResultTypes()));
  };
  auto forbids = [&](Operation *op) {
    return !llvm::all_of(op->getResultTypes(), fits) || !allows(op);
  };
  if (holds(function, forbids) || !multiplies)
    return std::nullopt;
  plan.isColumnMajor = {isColumnMajor[0].value_or(false), isColumnMajor[1].value_or(false)};
  return plan;
}

void branchOnAlignment(FunctionOpInterface kernel, FunctionOpInterface wmma, const WmmaPlan &plan) {
  Block *entry = &kernel.front(), *unaligned = entry->splitBlock(entry->begin());
  Block *aligned = wmma.front().splitBlock(wmma.front().begin());
  for (auto [copy, own] : llvm::zip(wmma.front().getArguments(), entry->getArguments()))
    copy.replaceAllUsesWith(own);
  kernel.getBlocks().splice(kernel.end(), wmma.getBlocks(), aligned->getIterator(), wmma.end());
  wmma.erase();
  // LLVM keeps only the entry block's allocas in registers.
  for (Block *body : {aligned, unaligned})
    for (auto buffer : llvm::make_early_inc_range(body->getOps<memref::AllocaOp>()))
      if (buffer->getNumOperands() == 0)
        buffer->moveBefore(entry, entry->end());

  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), entry);
  Value zero = arith::ConstantIndexOp::create(b, 0), addresses = zero;
  for (unsigned position : plan.alignedArguments)
    addresses = arith::OrIOp::create(
        b, addresses,
        memref::ExtractAlignedPointerAsIndexOp::create(b, entry->getArgument(position)));
  Value excess = arith::AndIOp::create(
      b, addresses, arith::ConstantIndexOp::create(b, WmmaMatrix::kStartAlignment - 1));
  cf::CondBranchOp::create(b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, excess, zero),
                           aligned, unaligned);
}

} // namespace heddle
