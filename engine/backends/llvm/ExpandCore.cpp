#include "backends/llvm/Expansions.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "lowering/tensor/PlainLoops.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

/// Upstream calls a run-time library for a strided copy, and kernels have none.
LogicalResult copyWithLoops(memref::CopyOp copy, PatternRewriter &rewriter) {
  auto type = dyn_cast<MemRefType>(copy.getSource().getType());
  if (!type || !isa<MemRefType>(copy.getTarget().getType()))
    return failure();
  Location place = copy.getLoc();
  SmallVector<Value> starts(type.getRank(), arith::ConstantIndexOp::create(rewriter, place, 0));
  SmallVector<Value> steps(type.getRank(), arith::ConstantIndexOp::create(rewriter, place, 1));
  SmallVector<Value> ends;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    ends.push_back(rewriter.createOrFold<memref::DimOp>(place, copy.getSource(), axis));
  scf::buildLoopNest(rewriter, place, starts, ends, steps,
                     [&](OpBuilder &body, Location, ValueRange at) {
                       Value element = memref::LoadOp::create(body, place, copy.getSource(), at);
                       memref::StoreOp::create(body, place, element, copy.getTarget(), at);
                     });
  rewriter.eraseOp(copy);
  return success();
}

/// No hardware multiplies atomically.
LogicalResult multiplyInALoop(memref::AtomicRMWOp update, PatternRewriter &rewriter) {
  if (update.getKind() != arith::AtomicRMWKind::muli &&
      update.getKind() != arith::AtomicRMWKind::mulf)
    return failure();
  updateInALoop(update, rewriter);
  return success();
}

/// Upstream's own conversion negates the dividend, which overflows for the least one.
LogicalResult divideAsArith(index::CeilDivSOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<arith::CeilDivSIOp>(op, op.getLhs(), op.getRhs());
  return success();
}

/// The patterns that leave loops, affine maps and n-D vector ops behind.
void populateStructuralPatterns(RewritePatternSet &patterns) {
  vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  vector::populateVectorMultiReductionLoweringPatterns(
      patterns, vector::VectorMultiReductionLowering::InnerParallel);
  vector::populateVectorScanLoweringPatterns(patterns);
  vector::populateVectorTransferPermutationMapLoweringPatterns(patterns);
  populateVectorToSCFConversionPatterns(patterns, VectorTransferToSCFOptions().enableFullUnroll());
  arith::populateExpandScalingExtTruncPatterns(patterns);
  memref::populateExpandOpsPatterns(patterns);
  memref::populateExpandReallocPatterns(patterns);
  memref::populateExpandStridedMetadataPatterns(patterns);
  patterns.add(copyWithLoops).add(multiplyInALoop).add(divideAsArith);
}

void populateScalarAndVectorPatterns(RewritePatternSet &patterns, Math math) {
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  populateAffineToStdConversionPatterns(patterns);
  populateAffineToVectorConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateExpandF8E8M0Patterns(patterns);
  vector::populateVectorToVectorCanonicalizationPatterns(patterns);
  vector::populateVectorBitCastLoweringPatterns(patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorContractLoweringPatterns(patterns, vector::VectorContractLowering::Dot);
  // The fallback: only outer products can lower a contraction whose combiner is not an add.
  vector::populateVectorContractLoweringPatterns(
      patterns, vector::VectorContractLowering::OuterProduct, /*benefit=*/0);
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);
  vector::populateVectorInterleaveLoweringPatterns(patterns);
  vector::populateVectorTransposeLoweringPatterns(patterns,
                                                  vector::VectorTransposeLowering::EltWise);
  vector::populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
  vector::populateVectorMaskMaterializationPatterns(patterns, /*force32BitVectorIndices=*/false);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  vector::populateVectorStepLoweringPatterns(patterns);
  vector::populateVectorRankReducingFMAPattern(patterns);
  vector::populateVectorFromElementsUnrollPatterns(patterns);
  vector::populateVectorToElementsUnrollPatterns(patterns);
  populateVectorPartPatterns(patterns);
  populateRoundingModePatterns(patterns);
  populateSmallFloatPatterns(patterns);
  populateMathCallPatterns(patterns, math);
}

void refuseRoundingMode(arith::TruncFOp op) {
  if (op.getRoundingmode())
    throw Error(Code::Unsupported,
                llvm::formatv("{0} has no infinity, so nothing is rounded to it in the mode '{1}'",
                              getElementTypeOrSelf(op.getType()),
                              stringifyEnum(*op.getRoundingmode())),
                sourceRange(op.getLoc()));
}

} // namespace

void applyExpansions(Operation *module, RewritePatternSet patterns) {
  // Merging blocks would merge barriers, and the places that faults are reported at.
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(module, std::move(patterns), config);
}

void expandCoreOps(Operation *module, Math math) {
  MLIRContext *context = module->getContext();
  context->loadDialect<affine::AffineDialect, arith::ArithDialect, LLVM::LLVMDialect,
                       math::MathDialect, memref::MemRefDialect, scf::SCFDialect, ub::UBDialect,
                       vector::VectorDialect>();
  tensors::lowerWideAccumulations(module);
  if (holdsAny<linalg::LinalgOp>(module))
    runPass(module, createConvertLinalgToLoopsPass());
  // As a pass, since affine.parallel has to be rewritten before its terminator.
  if (holdsAny<affine::AffineParallelOp>(module))
    runPass(module, createLowerAffinePass());
  // As a pass, since the patterns for complex need the conversion driver.
  if (holdsDialect(module, "complex"))
    runPass(module, createConvertComplexToStandardPass());

  RewritePatternSet structural(context);
  populateStructuralPatterns(structural);
  applyExpansions(module, std::move(structural));
  RewritePatternSet rest(context);
  populateScalarAndVectorPatterns(rest, math);
  applyExpansions(module, std::move(rest));
  module->walk(refuseRoundingMode);
}

} // namespace heddle
