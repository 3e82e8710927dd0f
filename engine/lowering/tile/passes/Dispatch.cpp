// Each tile op is replaced by the code of the first variant that fits it, and each tile by one
// thread's share: over 128 threads, a tensor<64x64xf32> becomes a vector<32xf32>.
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Diagnostics.h"
#include "dialects/observe/Observe.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/observe/Probes.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Pressure.h"
#include "lowering/tile/dispatch/Spill.h"
#include "lowering/tile/dispatch/Variant.h"
#include "support/Invariant.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Why the tiles are not in the layouts that a variant needs, or null.
const char *misfit(const Variant &variant, TileOp op, const DispatchContext &context) {
  int64_t scratch = variant.scratchBytes(op, context) * context.runningTeams();
  if (scratch > sharedBytesOf(op) || (scratch && !op->hasAttr(TileDialect::kOffset)))
    return "its scratch was not reserved and placed";
  if (op->getNumResults() == 0)
    return nullptr;
  std::optional<Layout> result = layoutOf(op->getResult(0).getType());
  std::optional<LayoutNeeds> needs = variant.layouts(op, context, {result});
  if (!needs)
    return nullptr;
  bool fits = needs->result == result;
  for (auto [operand, layout] : llvm::zip(op->getOperands(), needs->operands))
    fits &= !isa<TensorType>(operand.getType()) || layoutOf(operand.getType()) == layout;
  return fits ? nullptr : "the tiles were given another variant's layouts";
}

LogicalResult dispatch(TileOp op, KernelState &state) {
  std::vector<Verdict> verdicts = judgeVariants(op, DispatchContext(state, op));
  for (Verdict &verdict : verdicts) {
    if (!verdict.objection.empty())
      continue;
    DispatchContext context(state, op);
    const char *unfit = misfit(*verdict.variant, op, context);
    Value result = unfit ? context.decline(unfit) : verdict.variant->generate(op, context);
    if (context.declined()) {
      verdict.objection = "declined: " + *context.declined();
      continue;
    }
    for (OpResult old : op->getResults()) {
      Value given =
          old.getResultNumber() ? context.laterResults[old.getResultNumber() - 1] : result;
      if (given && isa<TensorType>(old.getType()))
        given =
            UnrealizedConversionCastOp::create(context.builder, old.getType(), given).getResult(0);
      if (given)
        old.replaceAllUsesWith(given);
    }
    context.commit();
    return success();
  }
  chooseVariant(op, DispatchContext(state, op), verdicts);
  return failure();
}

LogicalResult dispatchAll(KernelState &state) {
  // The analyses refer to values by address, so lowered ops are kept until the end.
  llvm::SetVector<Operation *> lowered;
  // A variant may itself use tile ops, such as barriers.
  for (size_t before = -1; std::exchange(before, lowered.size()) != lowered.size();) {
    SmallVector<TileOp> ops;
    state.kernel.walk([&](TileOp op) { ops.push_back(op); });
    for (TileOp op : ops)
      if (lowered.insert(op) && failed(dispatch(op, state)))
        return failure();
  }
  for (Operation *op : lowered)
    op->erase();
  return success();
}

void lowerCopyGroups(const KernelState &state) {
  gpu::GPUFuncOp kernel = state.kernel;
  kernel.walk([&](Operation *op) {
    if (!isa<CommitOp, WaitOp>(op))
      return;
    OpBuilder builder(op);
    if (auto wait = dyn_cast<WaitOp>(op); wait && state.target.features.cpAsync)
      NVVM::CpAsyncWaitGroupOp::create(builder, op->getLoc(), wait.getPending());
    else if (state.target.features.cpAsync)
      NVVM::CpAsyncCommitGroupOp::create(builder, op->getLoc());
    op->erase();
  });
}

/// What is left of the tiles is elementwise ops and control flow, which hold for vectors as well.
void retypeTiles(gpu::GPUFuncOp kernel) {
  auto retype = [](ValueRange values) {
    for (Value value : values)
      if (std::optional<Layout> layout = layoutOf(value.getType()))
        value.setType(VectorType::get(layout->size(Axis::Register), getElementTypeOrSelf(value)));
  };
  kernel.walk([&](Operation *op) {
    retype(op->getResults());
    for (Region &region : op->getRegions())
      retype(region.getArguments());
  });
  IRRewriter rewriter(kernel.getContext());
  kernel.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto cast = dyn_cast<UnrealizedConversionCastOp>(op)) {
      if (cast->getOperandTypes() == cast->getResultTypes())
        rewriter.replaceOp(cast, cast.getInputs());
    } else if (isa<tensor::SplatOp>(op)) {
      rewriter.replaceOpWithNewOp<vector::BroadcastOp>(op, op->getResult(0).getType(),
                                                       op->getOperand(0));
    } else if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
      if (auto splat = dyn_cast<SplatElementsAttr>(constant.getValue()))
        constant.setValueAttr(splat.resizeSplat(mlir::cast<ShapedType>(constant.getType())));
    }
  });
}

int64_t offsetOf(AllocOp buffer) {
  return buffer->getAttrOfType<IntegerAttr>(TileDialect::kOffset).getInt();
}

/// Buffers become views of dynamic workgroup memory, which alone can be larger than 48 KB.
void carveBuffers(gpu::GPUFuncOp kernel, ArrayRef<AllocOp> buffers) {
  int64_t bytes = 0;
  for (AllocOp buffer : buffers)
    bytes = std::max<int64_t>(bytes, llvm::alignTo(offsetOf(buffer) + bytesOf(buffer), 16));
  KernelBuilder b(kernel.getLoc(), kernel.getContext());
  // The kernel's own dynamic memory comes after the tiles.
  kernel.walk([&](gpu::DynamicSharedMemoryOp own) {
    b.setInsertionPointAfter(own);
    Value size = b.value(b.index(memref::DimOp::create(b, own, 0)) - bytes);
    auto rest = memref::ViewOp::create(b, own.getType(), own, b.value(bytes), size);
    own.getResult().replaceUsesWithIf(rest, [&](OpOperand &use) {
      return use.getOwner()->getBlock() != rest->getBlock() ||
             rest->isBeforeInBlock(use.getOwner());
    });
  });
  kernel->setAttr(kReservedSharedBytesAttr, b.getI64IntegerAttr(bytes));

  b.setInsertionPointToStart(&kernel.front());
  Value memory =
      gpu::DynamicSharedMemoryOp::create(b, bufferType(ShapedType::kDynamic, b.getI8Type()));
  auto replace = [&](Operation *op, Index offset) {
    Type type = op->getResult(0).getType();
    op->replaceAllUsesWith(
        memref::ViewOp::create(b, op->getLoc(), type, memory, b.value(offset), ValueRange()));
    op->erase();
  };
  for (AllocOp buffer : buffers) {
    int64_t slotBytes = bytesOf(buffer) / buffer.getType().getDimSize(0);
    for (Operation *user : llvm::make_early_inc_range(buffer->getUsers()))
      if (auto slot = dyn_cast<SlotOp>(user)) {
        b.setInsertionPoint(slot);
        replace(slot, b.index(slot.getIndex()) * slotBytes + offsetOf(buffer));
      }
    b.setInsertionPoint(buffer);
    replace(buffer, offsetOf(buffer));
  }
}

LogicalResult declareBuffers(gpu::GPUFuncOp kernel, ArrayRef<AllocOp> buffers) {
  for (AllocOp buffer : buffers) {
    for (Operation *user : llvm::make_early_inc_range(buffer->getUsers())) {
      if (isa<SlotOp>(user) && !user->use_empty())
        return emitError(user->getLoc(), Code::Unsupported)
               << "on this target only tile ops can use a tile.slot";
      if (isa<SlotOp>(user))
        user->erase();
    }
    if (!buffer->use_empty())
      buffer.replaceAllUsesWith(kernel.addWorkgroupAttribution(buffer.getType(), buffer.getLoc()));
    buffer.erase();
  }
  return success();
}

LogicalResult checkBuffer(AllocOp buffer) {
  if (!buffer->hasAttr(TileDialect::kOffset))
    return emitError(buffer.getLoc(), Code::Pass) << "run tile-pack-buffers before tile-dispatch";
  std::optional<LayoutAttr> layout = buffer.getLayout();
  if (layout && !isPrivateToTiles(buffer) &&
      layout->getValue() != Layout::rowMajor(layout->getValue().shape()))
    return emitError(buffer.getLoc(), Code::Unsupported)
           << "only tile ops can use a buffer whose layout is not row-major";
  return success();
}

/// The debugger needs the layouts that the types are about to lose.
void keepLayoutsForProbes(gpu::GPUFuncOp kernel) {
  kernel.walk([](observe::ValueOp probe) {
    if (auto tile = dyn_cast<RankedTensorType>(probe.getValue().getType()))
      probe.setLayoutAttr(tile.getEncoding());
  });
  kernel.walk([](AllocOp buffer) {
    if (auto number = buffer->getAttrOfType<IntegerAttr>(observe::kValueAttr)) {
      OpBuilder builder(buffer->getNextNode());
      observe::ValueOp::create(builder, buffer.getLoc(), buffer, number, buffer.getLayoutAttr());
    }
  });
}

/// Variants repeat index arithmetic freely, and pack registers that the next one unpacks.
void tidy(gpu::GPUFuncOp kernel) {
  MLIRContext *context = kernel.getContext();
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  RewritePatternSet patterns(context);
  scf::IfOp::getCanonicalizationPatterns(patterns, context);
  (void)applyPatternsGreedily(kernel, std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal());
}

/// Where ptxas cannot avoid spills, it may settle for 32 registers and many blocks, which is
/// several times slower. It does not if one block on an SM is said to be enough.
void claimRegisters(KernelState &state) {
  if (state.target.isNvidia() && peakRegisters(state.kernel) >= state.target.maxRegistersPerThread)
    state.kernel->setAttr("nvvm.minctasm", Builder(state.kernel).getI32IntegerAttr(1));
}

LogicalResult run(KernelState &state) {
  gpu::GPUFuncOp kernel = state.kernel;
  claimRegisters(state);
  auto checked = kernel.walk([](AllocOp buffer) { return WalkResult(checkBuffer(buffer)); });
  if (checked.wasInterrupted() || failed(requireLayouts(kernel)) || failed(dispatchAll(state)))
    return failure();
  lowerCopyGroups(state);
  keepLayoutsForProbes(kernel);
  retypeTiles(kernel);
  spillLongVectors(kernel);

  SmallVector<AllocOp> buffers;
  kernel.walk([&](AllocOp buffer) { buffers.push_back(buffer); });
  if (!buffers.empty() && hasUntypedMemory(state.target))
    carveBuffers(kernel, buffers);
  else if (failed(declareBuffers(kernel, buffers)))
    return failure();
  tidy(kernel);
  HEDDLE_ASSERT(!holdsTiles(kernel), "a tile or a tile op has outlived dispatch");
  return success();
}

} // namespace

const NamedPass kDispatch("tile-dispatch",
                          "Replace each tile op with the thread-level code of its variant",
                          onEachKernel<run>);

} // namespace heddle::tile
