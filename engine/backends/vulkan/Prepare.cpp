#include "backends/vulkan/Prepare.h"

#include "backends/llvm/Expansions.h"
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/ThreadBuilder.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle {
namespace {

struct WidenBfloat : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    auto isBfloat = [](Type type) { return getElementTypeOrSelf(type).isBF16(); };
    bool converts = isa<arith::ExtFOp, arith::TruncFOp>(op);
    auto isF32 = [](Type type) { return getElementTypeOrSelf(type).isF32(); };
    SmallVector<Type> types(op->getOperandTypes());
    llvm::append_range(types, op->getResultTypes());
    if (isa<arith::BitcastOp, arith::SelectOp>(op) || llvm::none_of(types, isBfloat) ||
        (converts && llvm::any_of(types, isF32)))
      return failure();
    computeInF32(op, rewriter, isBfloat);
    return success();
  }
};

/// GLSL's functions beyond these take 32 bits at most.
void refuseDoubleFunctions(gpu::GPUModuleOp kernels) {
  kernels.walk([](Operation *op) {
    if (isa<math::MathDialect>(op->getDialect()) &&
        getElementTypeOrSelf(op->getOperand(0)).isF64() &&
        !isa<math::AbsFOp, math::CeilOp, math::FloorOp, math::FmaOp, math::SqrtOp, math::RsqrtOp,
             math::CopySignOp, math::RoundOp, math::RoundEvenOp, math::TruncOp, math::IsNaNOp,
             math::IsInfOp, math::IsFiniteOp>(op))
      throw Error(Code::Unsupported,
                  ("target vulkan has no '" + op->getName().getStringRef() + "' for f64").str(),
                  sourceRange(op->getLoc()));
  });
}

/// Upstream's rewrites to SPIR-V lack these, or take only i32.
template <typename Op>
LogicalResult countBits(Op op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type type = op.getType();
  unsigned width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  auto constant = [&](const APInt &value) -> Value {
    TypedAttr element = b.getIntegerAttr(getElementTypeOrSelf(type), value);
    auto shaped = dyn_cast<ShapedType>(type);
    return arith::ConstantOp::create(b, shaped ? DenseElementsAttr::get(shaped, element) : element);
  };
  auto shifted = [&](Value value, unsigned by) -> Value {
    return arith::ShRUIOp::create(b, value, constant(APInt(width, by)));
  };
  Value bits = op.getOperand();
  Value allOnes = constant(APInt::getAllOnes(width));
  if (isa<math::CountLeadingZerosOp>(op)) {
    for (unsigned by = 1; by < width; by *= 2)
      bits = arith::OrIOp::create(b, bits, shifted(bits, by));
    bits = arith::XOrIOp::create(b, bits, allOnes);
  } else if (isa<math::CountTrailingZerosOp>(op)) {
    bits = arith::AndIOp::create(b, arith::XOrIOp::create(b, bits, allOnes),
                                 arith::AddIOp::create(b, bits, allOnes));
  }
  for (unsigned field = 1; field < width; field *= 2) {
    Value mask =
        constant(APInt::getSplat(llvm::PowerOf2Ceil(width), APInt::getLowBitsSet(2 * field, field))
                     .trunc(width));
    bits = arith::AddIOp::create(b, arith::AndIOp::create(b, bits, mask),
                                 arith::AndIOp::create(b, shifted(bits, field), mask));
  }
  rewriter.replaceOp(op, bits);
  return success();
}

LogicalResult expandTrunc(math::TruncOp op, PatternRewriter &rewriter) {
  Value magnitude = math::AbsFOp::create(rewriter, op.getLoc(), op.getOperand());
  rewriter.replaceOpWithNewOp<math::CopySignOp>(
      op, math::FloorOp::create(rewriter, op.getLoc(), magnitude), op.getOperand());
  return success();
}

class SubgroupLowering {
public:
  SubgroupLowering(Operation *op, const Target &target) : b(op, target) {}

  Value lane() {
    return b.make<arith::RemUIOp>(b.linearThreadId(), b.index(b.target.subgroupSize));
  }

  SmallVector<Value> shuffle(gpu::ShuffleOp op, Value scratch) {
    auto [source, valid] = b.shuffleSource(op);
    if (!scratch)
      return {
          spirv::GroupNonUniformShuffleOp::create(b, spirv::Scope::Subgroup, op.getValue(), source),
          valid};
    publish(b.make<arith::BitcastOp>(b.getI32Type(), op.getValue()), scratch);
    Value value = memref::LoadOp::create(b, scratch, threadOf(b.resize(source, b.getIndexType())));
    gpu::BarrierOp::create(b);
    return {b.make<arith::BitcastOp>(op.getValue().getType(), value), valid};
  }

  Value ballot(BallotOp op, Value scratch) {
    publish(b.make<arith::ShLIOp>(b.resize(op.getPredicate(), b.getI32Type()), b.lane()), scratch);
    auto loop = scf::ForOp::create(b, b.index(0), b.resize(b.laneCount(), b.getIndexType()),
                                   b.index(1), b.i32(0));
    b.setInsertionPointToStart(loop.getBody());
    Value vote = memref::LoadOp::create(b, scratch, threadOf(loop.getInductionVar()));
    scf::YieldOp::create(b, b.make<arith::OrIOp>(Value(loop.getRegionIterArg(0)), vote));
    b.setInsertionPointAfter(loop);
    gpu::BarrierOp::create(b);
    return b.resize(loop.getResult(0), op.getType());
  }

private:
  void publish(Value word, Value scratch) {
    memref::StoreOp::create(b, word, scratch, b.linearThreadId());
    gpu::BarrierOp::create(b);
  }
  Value threadOf(Value lane) {
    return b.make<arith::AddIOp>(
        b.make<arith::MulIOp>(b.subgroupId(), b.index(b.target.subgroupSize)), lane);
  }

  ThreadBuilder b;
};

/// A word of workgroup memory for each thread, made at the function's entry.
Value scratchFor(FunctionOpInterface function, const Target &target) {
  ThreadBuilder b(&function.front().front(), target);
  return b.sharedBuffer(MemRefType::get(
      {int64_t(llvm::alignTo(b.mostThreads(), target.subgroupSize))}, b.getI32Type(), AffineMap(),
      b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup)));
}

} // namespace

void prepareArithmetic(gpu::GPUModuleOp kernels) {
  DiagnosticCollector diagnostics(kernels.getContext(), Code::Unsupported);
  kernels.walk([&](Operation *op) {
    for (Region &region : op->getRegions())
      if (!region.empty() && !region.hasOneBlock()) {
        ControlFlowToSCFTransformation lifting;
        DominanceInfo dominance;
        diagnostics.require(transformCFGToSCF(region, lifting, dominance));
      }
  });
  expandCoreOps(kernels, Math::Native);
  refuseDoubleFunctions(kernels);

  RewritePatternSet patterns(kernels.getContext());
  vector::populateVectorGatherToConditionalLoadPatterns(patterns);
  vector::populateVectorMaskedLoadStoreEmulationPatterns(patterns);
  arith::populateExpandBFloat16Patterns(patterns);
  patterns.add<WidenBfloat>(kernels.getContext()).add(expandTrunc);
  patterns.add(countBits<math::CtPopOp>).add(countBits<math::CountLeadingZerosOp>);
  patterns.add(countBits<math::CountTrailingZerosOp>);
  math::populateExpansionPatterns(patterns, {"exp2", "round"});
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return llvm::is_contained({"math.atan", "math.atan2", "math.cbrt", "math.erf", "math.erfc",
                               "math.expm1", "math.log1p", "math.log", "math.log2", "math.tanh"},
                              name);
  });
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(kernels, std::move(patterns), config);
}

void prepareSubgroupOps(gpu::GPUModuleOp kernels, const Target &target, bool emulate) {
  IRRewriter rewriter(kernels.getContext());
  SmallVector<Operation *> ops;
  kernels.walk([&](Operation *op) {
    auto barrier = dyn_cast<ScopedBarrierOp>(op);
    if (!isa<gpu::ShuffleOp, BallotOp>(op) &&
        !(barrier && barrier.getScope() == BarrierScope::Subgroup))
      return;
    if (emulate && !isReachedTogether(op, /*bySubgroup=*/false))
      throw Error(
          Code::Unsupported,
          llvm::formatv("this Vulkan device has no subgroups of {0} lanes, and can play them "
                        "only where all threads of a block are sure to take part",
                        target.subgroupSize),
          sourceRange(op->getLoc()));
    ops.push_back(op);
  });
  DenseMap<Operation *, Value> scratches;
  for (Operation *op : ops) {
    auto function = op->getParentOfType<FunctionOpInterface>();
    Value &scratch = scratches[function];
    if (emulate && !scratch)
      scratch = scratchFor(function, target);
    rewriter.setInsertionPoint(op);
    if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op))
      rewriter.replaceOp(op, SubgroupLowering(op, target).shuffle(shuffle, scratch));
    else if (auto ballot = dyn_cast<BallotOp>(op); ballot && emulate)
      rewriter.replaceOp(op, SubgroupLowering(op, target).ballot(ballot, scratch));
    else if (emulate)
      rewriter.replaceOpWithNewOp<gpu::BarrierOp>(op);
  }
  kernels.walk(
      [&](gpu::LaneIdOp op) { rewriter.replaceOp(op, SubgroupLowering(op, target).lane()); });
}

} // namespace heddle
