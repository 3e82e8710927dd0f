#include "backends/llvm/Expansions.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"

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
  Location place = update.getLoc();
  auto loop =
      memref::GenericAtomicRMWOp::create(rewriter, place, update.getMemref(), update.getIndices());
  rewriter.setInsertionPointToEnd(loop.getBody());
  memref::AtomicYieldOp::create(rewriter, place,
                                arith::getReductionOp(update.getKind(), rewriter, place,
                                                      loop.getCurrentValue(), update.getValue()));
  rewriter.replaceOp(update, loop);
  return success();
}

template <typename Access>
bool hasRows(Access access) {
  return access.getVectorType().getRank() > 1 &&
         !isa<VectorType>(access.getMemRefType().getElementType());
}

template <typename Access>
SmallVector<Value> indicesOfRow(Access access, int64_t row, PatternRewriter &rewriter) {
  SmallVector<Value> indices(access.getIndices());
  Value &index = indices[indices.size() - access.getVectorType().getRank()];
  index = rewriter.createOrFold<arith::AddIOp>(
      access.getLoc(), index, arith::ConstantIndexOp::create(rewriter, access.getLoc(), row));
  return indices;
}

LogicalResult loadByRows(vector::LoadOp load, PatternRewriter &rewriter) {
  if (!hasRows(load))
    return failure();
  VectorType type = load.getVectorType();
  VectorType rowType = VectorType::Builder(type).dropDim(0);
  Value result = ub::PoisonOp::create(rewriter, load.getLoc(), type);
  for (int64_t row = 0; row < type.getDimSize(0); ++row) {
    auto part = vector::LoadOp::create(rewriter, load.getLoc(), rowType, load.getBase(),
                                       indicesOfRow(load, row, rewriter));
    if (row == 0)
      part.setAlignment(load.getAlignment());
    result = vector::InsertOp::create(rewriter, load.getLoc(), part, result, row);
  }
  rewriter.replaceOp(load, result);
  return success();
}

LogicalResult storeByRows(vector::StoreOp store, PatternRewriter &rewriter) {
  if (!hasRows(store))
    return failure();
  for (int64_t row = 0; row < store.getVectorType().getDimSize(0); ++row) {
    Value values =
        vector::ExtractOp::create(rewriter, store.getLoc(), store.getValueToStore(), row);
    auto part = vector::StoreOp::create(rewriter, store.getLoc(), values, store.getBase(),
                                        indicesOfRow(store, row, rewriter));
    if (row == 0)
      part.setAlignment(store.getAlignment());
  }
  rewriter.eraseOp(store);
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
  populateComplexToStandardConversionPatterns(patterns);
  arith::populateExpandScalingExtTruncPatterns(patterns);
  memref::populateExpandOpsPatterns(patterns);
  memref::populateExpandReallocPatterns(patterns);
  memref::populateExpandStridedMetadataPatterns(patterns);
  patterns.add(copyWithLoops).add(multiplyInALoop).add(loadByRows).add(storeByRows);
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
  vector::populateVectorGatherLoweringPatterns(patterns);
  vector::populateVectorFromElementsUnrollPatterns(patterns);
  vector::populateVectorToElementsUnrollPatterns(patterns);
  populateSmallFloatPatterns(patterns);
  populateMathCallPatterns(patterns, math);
}

} // namespace

void expandCoreOps(Operation *module, Math math) {
  MLIRContext *context = module->getContext();
  context->loadDialect<affine::AffineDialect, arith::ArithDialect, LLVM::LLVMDialect,
                       math::MathDialect, memref::MemRefDialect, scf::SCFDialect, ub::UBDialect,
                       vector::VectorDialect>();
  if (holdsAny<linalg::LinalgOp>(module))
    runPass(module, createConvertLinalgToLoopsPass());
  // Its patterns need a parent to be rewritten before its terminator.
  if (holdsAny<affine::AffineParallelOp>(module))
    runPass(module, createLowerAffinePass());

  // Merging blocks would merge barriers, and the places that faults are reported at.
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  // An op that the patterns did not get to is reported when it fails to convert.
  RewritePatternSet structural(context);
  populateStructuralPatterns(structural);
  (void)applyPatternsGreedily(module, std::move(structural), config);
  RewritePatternSet rest(context);
  populateScalarAndVectorPatterns(rest, math);
  (void)applyPatternsGreedily(module, std::move(rest), config);
}

} // namespace heddle
