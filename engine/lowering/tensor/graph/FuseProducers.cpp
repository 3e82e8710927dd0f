// Upstream's fusion, steered so that what is left has the shape of Group.h's kernels. An exported
// layer is
//
//     collapse -> matmul -> expand -> add(broadcast(bias)) -> gelu -> collapse -> matmul
//
// First reshapes move outwards, until they cancel or meet a matmul, and each run of elementwise ops
// becomes one. Then the expand moves down past that op, which can so join the first matmul.
#include "dialects/Search.h"
#include "lowering/tensor/Body.h"
#include "lowering/tensor/Views.h"
#include "lowering/tensor/graph/Graph.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using linalg::GenericOp;

namespace heddle::tensors {
namespace {

/// Of a fused op. Each fusion copies the body, so a long chain would take quadratic time.
constexpr size_t kMostBodyOps = 128, kMostInputs = 16;

GenericOp placedGeneric(Operation *op) { return isPlaced(op) ? dyn_cast<GenericOp>(op) : nullptr; }

/// Upstream's reshapes go wrong, and drop the check of sizes, where a loop is static in one operand
/// and dynamic in another.
GenericOp reshapeable(Operation *op) {
  GenericOp generic = placedGeneric(op);
  if (!generic)
    return nullptr;
  DenseMap<AffineExpr, int64_t> sizes;
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] : llvm::zip(generic.getMatchingIndexingMap(&operand).getResults(),
                                        generic.getShape(&operand)))
      if (isa<AffineDimExpr>(index) && sizes.try_emplace(index, size).first->second != size)
        return nullptr;
  return generic;
}

size_t sizeOfBody(GenericOp op) { return op.getBody()->getOperations().size(); }

/// A broadcast, a transpose or a widening.
bool onlyMoves(GenericOp op) {
  return llvm::all_of(op.getBody()->without_terminator(),
                      [](Operation &inner) { return isa<arith::ExtFOp, arith::ExtSIOp>(inner); });
}

/// Upstream's fusion drops the producer's own result, and would leave its first value as an output
/// that a reduction's loops overwrite.
bool staysOneResult(GenericOp producer, GenericOp consumer) {
  return llvm::none_of(
             producer.getDpsInitsMutable(),
             [&](OpOperand &init) { return producer.payloadUsesValueFromOperand(&init); }) &&
         (!consumer.getNumReductionLoops() || producer.getNumResults() == 1);
}

bool isWorthFusing(OpOperand *operand) {
  GenericOp producer = placedGeneric(operand->get().getDefiningOp()),
            consumer = placedGeneric(operand->getOwner());
  if (!producer || !consumer || producer->getBlock() != consumer->getBlock() ||
      sizeOfBody(producer) + sizeOfBody(consumer) > kMostBodyOps ||
      producer.getNumDpsInputs() + consumer.getNumDpsInputs() > kMostInputs ||
      (worksOnTiles(*consumer.getBody()) && !worksOnTiles(*producer.getBody())) ||
      !staysOneResult(producer, consumer))
    return false;
  // A matmul is fast only on factors that it can copy.
  if (matchContraction(consumer))
    return onlyMoves(producer) && producer.getNumDpsInputs() == 1 &&
           llvm::all_of(producer.getIndexingMapsArray(), std::mem_fn(&AffineMap::isPermutation));
  // Masks and the like read nothing, and cost less to compute again than to store.
  bool isCheap =
      onlyMoves(producer) || (producer.getNumDpsInputs() == 0 && sizeOfBody(producer) < 16);
  if (!isCheap && (!consumer.getMatchingIndexingMap(operand).isPermutation() ||
                   !llvm::all_equal(producer->getUsers())))
    return false;
  producer.walk([](arith::MulFOp product) {
    if (product.getType() != accumulatorType(product.getType()))
      product->setAttr(kRoundedAttr, UnitAttr::get(product.getContext()));
  });
  return true;
}

/// `operand` joins a generic and a reshape. A matmul's rows, columns and depth stay whole.
bool mayExpand(OpOperand *operand) {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(operand->getOwner());
  GenericOp op = reshapeable(expand ? operand->get().getDefiningOp() : operand->getOwner());
  if (!op || (expand && !operand->get().hasOneUse()))
    return false;
  if (!op.getNumReductionLoops())
    return true;
  AffineMap map = expand ? op.getIndexingMapMatchingResult(cast<OpResult>(operand->get()))
                         : op.getMatchingIndexingMap(operand);
  auto groups =
      expand ? expand.getReassociationIndices()
             : operand->get().getDefiningOp<tensor::CollapseShapeOp>().getReassociationIndices();
  std::optional<Contraction> matmul = matchContraction(op);
  return llvm::all_of(llvm::enumerate(groups), [&](auto group) {
    int loop = map.getDimPosition(group.index());
    return group.value().size() == 1 ||
           (op.getIteratorTypesArray()[loop] == utils::IteratorType::parallel &&
            !(matmul &&
              (llvm::is_contained(matmul->m, loop) || llvm::is_contained(matmul->n, loop))));
  });
}

/// An index into a collapsed loop would take divisions.
bool mayCollapse(OpOperand *operand) {
  GenericOp op = reshapeable(operand->getOwner());
  return op && op.isDpsInput(operand) && !matchContraction(op) && !op.hasIndexSemantics();
}

SmallVector<unsigned> loopsThatMayGo(Operation *op) {
  SmallVector<unsigned> loops;
  if (GenericOp generic = reshapeable(op))
    generic.getParallelDims(loops);
  return loops;
}

/// Kernels know a reduction's first value only from a fill.
LogicalResult recognizeFill(GenericOp op, PatternRewriter &rewriter) {
  Value yielded = op.getBody()->getTerminator()->getOperand(0);
  if (op.getNumResults() != 1 || op.getNumReductionLoops() ||
      op.getRegion().isAncestor(yielded.getParentRegion()))
    return failure();
  rewriter.replaceOpWithNewOp<linalg::FillOp>(op, yielded, op.getOutputs());
  return success();
}

/// A bias is often a matmul's first value, which would take a kernel to broadcast. This adds it
/// afterwards, still before the one rounding.
void addStartLast(GenericOp op, RewriterBase &rewriter) {
  Value start = op.getOutputs().front();
  GenericOp broadcast = placedGeneric(start.getDefiningOp());
  auto type = dyn_cast<RankedTensorType>(start.getType());
  if (!broadcast || !onlyMoves(broadcast) || !matchContraction(op) ||
      !isa<FloatType>(type.getElementType()))
    return;
  rewriter.setInsertionPoint(op);
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type wide = accumulatorType(type.getElementType());
  Value sums = tensor::EmptyOp::create(b, type.clone(wide),
                                       tensor::createDynamicDimValues(b, b.getLoc(), start));
  Value zero = arith::ConstantOp::create(b, b.getFloatAttr(wide, -0.0));
  widenAccumulations(op);
  op.getOutputsMutable().assign(linalg::FillOp::create(b, zero, sums).getResult(0));
  op.getResult(0).setType(sums.getType());

  b.setInsertionPointAfter(op);
  Value empty = tensor::EmptyOp::create(b, type, sums.getDefiningOp()->getOperands());
  auto add = GenericOp::create(
      b, type, ValueRange{start, op.getResult(0)}, empty,
      SmallVector<AffineMap>(3, b.getMultiDimIdentityMap(type.getRank())),
      SmallVector<utils::IteratorType>(type.getRank(), utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange each) {
        auto convert = [&](Value value, Type to) {
          return convertScalarToDtype(b, b.getLoc(), value, to, /*isUnsignedCast=*/false);
        };
        Value total = arith::AddFOp::create(b, convert(each[0], wide), each[1]);
        linalg::YieldOp::create(b, convert(total, type.getElementType()));
      });
  op.getResult(0).replaceAllUsesExcept(add.getResult(0), add);
}

void apply(func::FuncOp function, function_ref<void(RewritePatternSet &)> addPatterns) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if ((isPlaced(op) && op->getNumResults()) || isReshape(op) || isa<tensor::DimOp>(op))
      ops.push_back(op);
  });
  llvm::erase_if(ops, isDeviceCode);
  // The driver takes the last first, and a chain fuses best from its start.
  std::ranges::reverse(ops);
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  addPatterns(patterns);
  linalg::populateElementwiseOpsFusionPatterns(patterns, isWorthFusing);
  patterns.add(recognizeFill);
  linalg::FillOp::getCanonicalizationPatterns(patterns, context);
  tensor::ExpandShapeOp::getCanonicalizationPatterns(patterns, context);
  tensor::CollapseShapeOp::getCanonicalizationPatterns(patterns, context);
  tensor::populateFoldTensorEmptyPatterns(patterns);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  PlaceNewOps listener;
  (void)applyOpPatternsGreedily(ops, std::move(patterns),
                                GreedyRewriteConfig()
                                    .setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
                                    .setScope(&function.getBody())
                                    .setListener(&listener));
}

} // namespace

void fuseProducers(func::FuncOp function) {
  PlaceNewOps listener;
  IRRewriter rewriter(function.getContext(), &listener);
  function.walk([&](linalg::LinalgOp op) {
    rewriter.setInsertionPoint(op);
    if (isPlaced(op) && op->getNumResults() && !isa<GenericOp, linalg::FillOp>(op))
      (void)linalg::generalizeNamedOp(rewriter, op);
  });
  function.walk([&](GenericOp op) {
    if (isPlaced(op))
      addStartLast(op, rewriter);
  });
  linalg::ControlDropUnitDims unitDims{.controlFn = loopsThatMayGo};
  apply(function, [&](RewritePatternSet &patterns) {
    linalg::populateFoldUnitExtentDimsPatterns(patterns, unitDims);
  });
  apply(function, [](RewritePatternSet &patterns) {
    linalg::populateFoldReshapeOpsByExpansionPatterns(patterns, mayExpand);
  });
  apply(function, [](RewritePatternSet &patterns) {
    linalg::populateFoldReshapeOpsByCollapsingPatterns(patterns, mayCollapse);
  });
  // Fusion renumbers linalg.index through these, and tiles take only arith's ops.
  function.walk([&](affine::AffineApplyOp index) {
    if (!isPlaced(index->getParentOp()))
      return;
    rewriter.setInsertionPoint(index);
    rewriter.replaceOp(index, *affine::expandAffineMap(rewriter, index.getLoc(),
                                                       index.getAffineMap(), index.getOperands()));
  });
}

} // namespace heddle::tensors
