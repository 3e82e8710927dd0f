#include "lowering/tensor/Body.h"

#include "dialects/iree/Analyses.h"
#include "hardware/Intrinsic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::tensors {
namespace {

bool isNumber(Type type) { return type.isSignlessIntOrIndexOrFloat(); }

bool isKernelOperand(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  auto tensor = dyn_cast<RankedTensorType>(type);
  return (!memref || (memref.isStrided() && !memref.getMemorySpace())) &&
         (!tensor || !tensor.getEncoding()) && !isa<VectorType>(type) &&
         isNumber(getElementTypeOrSelf(type));
}

bool runsInKernels(Operation *op, Region &body) {
  if (isa<tensor::ExtractOp, tensor::DimOp, memref::LoadOp, memref::DimOp>(op)) {
    Value source = op->getOperand(0);
    return !body.isAncestor(source.getParentRegion()) && isKernelOperand(source.getType()) &&
           cast<ShapedType>(source.getType()).hasRank();
  }
  return llvm::all_of(op->getOperandTypes(), isNumber) &&
         llvm::all_of(op->getResultTypes(), isNumber) &&
         (isa<linalg::IndexOp, linalg::YieldOp, affine::AffineApplyOp>(op) ||
          llvm::is_contained({"arith", "math", "index", "scf"},
                             op->getName().getDialectNamespace()));
}

/// What a value of the body is computed from.
struct Sources {
  llvm::SmallSetVector<OpOperand *, 2> operands;
  llvm::SmallSetVector<int, 4> loops;
};

Sources sourcesOf(Value value, LinalgOp op) {
  Sources sources;
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value current = reached[next];
    if (current.getParentBlock() != op.getBlock())
      continue;
    if (auto index = current.getDefiningOp<linalg::IndexOp>()) {
      sources.loops.insert(index.getDim());
    } else if (Operation *producer = current.getDefiningOp()) {
      reached.insert_range(producer->getOperands());
    } else {
      OpOperand *operand = op.getMatchingOpOperand(cast<BlockArgument>(current));
      sources.operands.insert(operand);
      for (int loop : llvm::seq<int>(op.getNumLoops()))
        if (op.getMatchingIndexingMap(operand).isFunctionOfDim(loop))
          sources.loops.insert(loop);
    }
  }
  return sources;
}

/// A product of tiles widens its operands by itself.
Value beforeWidening(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(op) &&
                 !op->getOperand(0).getType().isInteger(1)
             ? beforeWidening(op->getOperand(0))
             : value;
}

OpOperand *scaleOf(Value factor, LinalgOp op) {
  auto scaling = factor.getDefiningOp<arith::ScalingExtFOp>();
  auto isInput = [&](Value value) { return llvm::is_contained(op.getRegionInputArgs(), value); };
  if (!scaling || !llvm::all_of(scaling->getOperands(), isInput) ||
      !isa<Float8E8M0FNUType>(scaling.getScale().getType()))
    return nullptr;
  return op.getMatchingOpOperand(cast<BlockArgument>(scaling.getScale()));
}

int loopWithinBlocks(const Contraction &product, LinalgOp op) {
  std::optional<iree::ScaledContractionDims> dims = iree::inferScaledContraction(op);
  if (!dims || !product.lhs.scale || !product.rhs.scale || dims->k.empty() ||
      dims->kB.size() != 1 || op.getStaticLoopRanges()[dims->kB.front()] != kScaleBlock)
    return kNoLoop;
  // A scale that is the same along a parallel loop is no tile of the instruction's shape.
  for (const Contraction::Factor &factor : {product.lhs, product.rhs})
    if (op.getRank(factor.scale) + 1 != op.getRank(factor.operand) ||
        op.getMatchingIndexingMap(factor.scale).isFunctionOfDim(dims->kB.front()))
      return kNoLoop;
  return dims->kB.front();
}

/// Whether each point of the parallel loops has one element of the output, and has it to itself.
bool followsParallelLoops(LinalgOp op, OpOperand &output) {
  AffineMap map = op.getMatchingIndexingMap(&output);
  bool follows = map.isProjectedPermutation(/*allowZeroInResults=*/true);
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
    follows &= map.isFunctionOfDim(loop) == (iterator == utils::IteratorType::parallel);
  return follows;
}

std::optional<Accumulation> accumulationInto(LinalgOp op, int output) {
  Value out = op.getRegionOutputArgs()[output];
  Operation *join = op.getBlock()->getTerminator()->getOperand(output).getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp, arith::MulFOp, arith::MulIOp,
                       arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp,
                       arith::MaxSIOp, arith::MinSIOp>(join) ||
      op.getNumReductionLoops() == 0 || !out.hasOneUse() || *out.user_begin() != join ||
      !join->hasOneUse() || out.getType().isInteger(1))
    return std::nullopt;
  return Accumulation{join, join->getOperand(join->getOperand(0) == out)};
}

bool widenAccumulation(const Accumulation &sum, Value out) {
  Type wide = accumulatorType(out.getType());
  Operation *product = beforeWidening(sum.term).getDefiningOp<arith::MulFOp>();
  bool sumsProducts = isa<arith::AddFOp>(sum.join) && product &&
                      product->getBlock() == sum.join->getBlock() &&
                      !product->hasAttr(kRoundedAttr);
  if ((sumsProducts ? product->getResult(0) : out).getType() == wide)
    return false;
  ImplicitLocOpBuilder b(sum.join->getLoc(), sum.join);
  auto widen = [&](Value value) { return arith::ExtFOp::create(b, wide, beforeWidening(value)); };
  Value term = sumsProducts ? Value(arith::MulFOp::create(b, widen(product->getOperand(0)),
                                                          widen(product->getOperand(1))))
                            : widen(sum.term);
  sum.join->setOperands({out, term});
  out.setType(wide);
  sum.join->getResult(0).setType(wide);
  return true;
}

} // namespace

bool isEmpty(LinalgOp op) {
  return llvm::any_of(op->getOpOperands(), [&](OpOperand &operand) {
    return llvm::is_contained(op.getShape(&operand), 0);
  });
}

const char *obstacleToKernel(LinalgOp op) {
  if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
    return "it mixes tensors and memrefs";
  if (!llvm::all_of(op->getOperandTypes(), isKernelOperand))
    return "its operands are not all strided arrays of signless integers or floats in global "
           "memory";
  if (op.getNumDpsInits() == 0)
    return "it computes nothing";
  for (OpOperand &output : op.getDpsInitsMutable()) {
    bool isOwn = followsParallelLoops(op, output);
    for (auto [position, size] :
         llvm::zip(op.getMatchingIndexingMap(&output).getResults(), op.getShape(&output)))
      isOwn &= isa<AffineDimExpr>(position) || size == 1;
    if (!isOwn)
      return "an output is not indexed by exactly the parallel loops";
  }
  Region &body = op->getRegion(0);
  auto checked = body.walk([&](Operation *inner) {
    return runsInKernels(inner, body) ? WalkResult::advance() : WalkResult::interrupt();
  });
  return checked.wasInterrupted() ? "its body does more than read arrays and compute on scalars"
                                  : nullptr;
}

bool worksOnTiles(Block &body) {
  return llvm::all_of(body.without_terminator(), [](Operation &op) {
    return isa<linalg::IndexOp, arith::ConstantOp>(op) ||
           (isPure(&op) && op.hasTrait<OpTrait::Vectorizable>() &&
            op.hasTrait<OpTrait::Tensorizable>() &&
            // These count as pure, but trap on the zeros past an edge.
            !isa<arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp, math::IPowIOp>(op));
  });
}

std::optional<Accumulation> matchAccumulation(LinalgOp op) {
  return op.getNumDpsInits() == 1 ? accumulationInto(op, 0) : std::nullopt;
}

Type accumulatorType(Type element) {
  Builder b(element.getContext());
  if (element.getIntOrFloatBitWidth() >= 32)
    return element;
  return isa<FloatType>(element) ? Type(b.getF32Type()) : b.getI32Type();
}

bool widenAccumulations(LinalgOp op) {
  if (!llvm::all_of(op.getDpsInitsMutable(),
                    [&](OpOperand &output) { return followsParallelLoops(op, output); }))
    return false;
  bool changed = false;
  for (auto [output, out] : llvm::enumerate(op.getRegionOutputArgs()))
    if (std::optional<Accumulation> sum = accumulationInto(op, output);
        sum && isa<FloatType>(out.getType()) && isa<arith::AddFOp, arith::MulFOp>(sum->join))
      changed |= widenAccumulation(*sum, out);
  return changed;
}

std::optional<Contraction> matchContraction(LinalgOp op) {
  std::optional<Accumulation> sum = matchAccumulation(op);
  if (!sum || !isa<arith::AddFOp, arith::AddIOp>(sum->join))
    return std::nullopt;
  // An integer product may wrap before it is widened, so only a float's widening is skipped.
  Value term = isa<FloatType>(sum->term.getType()) ? beforeWidening(sum->term) : sum->term;
  Operation *product = term.getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product) || product->hasAttr(kRoundedAttr))
    return std::nullopt;

  Value left = product->getOperand(0), right = product->getOperand(1);
  Sources ofLeft = sourcesOf(left, op), ofRight = sourcesOf(right, op);
  if (ofLeft.operands.empty() || ofRight.operands.empty())
    return std::nullopt;
  if (ofLeft.operands[0]->getOperandNumber() > ofRight.operands[0]->getOperandNumber()) {
    std::swap(left, right);
    std::swap(ofLeft, ofRight);
  }
  Contraction found{{beforeWidening(left), ofLeft.operands[0]},
                    {beforeWidening(right), ofRight.operands[0]}};
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray())) {
    bool inLeft = ofLeft.loops.contains(loop), inRight = ofRight.loops.contains(loop);
    if (iterator == utils::IteratorType::reduction && !(inLeft && inRight))
      return std::nullopt;
    if (iterator == utils::IteratorType::reduction)
      found.k.push_back(loop);
    else if (inLeft != inRight)
      (inLeft ? found.m : found.n).push_back(loop);
  }
  if (found.m.empty() || found.n.empty())
    return std::nullopt;
  found.isConvolution = !op.getMatchingIndexingMap(found.lhs.operand).isProjectedPermutation(true);
  for (Contraction::Factor *factor : {&found.lhs, &found.rhs})
    factor->scale = scaleOf(factor->value, op);
  found.withinBlock = loopWithinBlocks(found, op);
  return found;
}

} // namespace heddle::tensors
