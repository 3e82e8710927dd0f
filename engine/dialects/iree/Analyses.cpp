#include "dialects/iree/Analyses.h"

#include "dialects/iree/ops/IreeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace heddle::iree {
namespace {

/// The loops that index a dimension by themselves, and no other dimension.
bool usesPlainly(AffineMap map, int64_t loop) {
  return map.getResultPosition(getAffineDimExpr(loop, map.getContext())) &&
         llvm::count_if(map.getResults(),
                        [&](AffineExpr result) { return result.isFunctionOfDim(loop); }) == 1;
}

/// Where a value comes from, looking through conversions and scaling.
Value unconverted(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    bool isConversion = op->getNumOperands() == 1 && isMemoryEffectFree(op);
    if (!isConversion && !isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
      break;
    value = op->getOperand(0);
  }
  return value;
}

bool addsProductOfFirstTwo(Block &body) {
  Operation *sum = unconverted(body.getTerminator()->getOperand(0)).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(sum))
    return false;
  Value carried = unconverted(sum->getOperand(0)), term = unconverted(sum->getOperand(1));
  if (term == body.getArguments().back())
    std::swap(carried, term);
  Operation *product = term.getDefiningOp();
  if (carried != body.getArguments().back() ||
      !isa_and_present<arith::MulFOp, arith::MulIOp>(product))
    return false;
  std::array factors{unconverted(product->getOperand(0)), unconverted(product->getOperand(1))};
  return llvm::is_contained(factors, body.getArgument(0)) &&
         llvm::is_contained(factors, body.getArgument(1));
}

int64_t positionOf(AffineMap map, unsigned loop) {
  return map.getResultPosition(getAffineDimExpr(loop, map.getContext())).value_or(0);
}

/// Gives the product its k loops, and returns the loops that the collapsed filter follows.
Dims mergeFilterDims(ImplicitGemm &gemm, AffineMap filter, ArrayRef<int64_t> bounds) {
  Dims followed;
  for (unsigned position = 0; position < filter.getNumResults(); ++position) {
    unsigned loop = filter.getDimPosition(position);
    bool isReduction = gemm.loopOf[loop] < 0;
    if (!isReduction || followed.empty() || followed.back() < gemm.parallelLoops) {
      followed.push_back(isReduction ? gemm.bounds.size() : gemm.loopOf[loop]);
      gemm.filterGroups.emplace_back();
      if (isReduction)
        gemm.bounds.push_back(1);
    }
    gemm.filterGroups.back().push_back(position);
    if (isReduction) {
      gemm.loopOf[loop] = followed.back();
      gemm.bounds.back() *= bounds[loop];
    }
  }
  return followed;
}

/// Each of the image's dimensions goes where the last of its loops first appears in the input.
Dims permutationOfImage(const ImplicitGemm &gemm, AffineMap input, const Dims &image) {
  Dims seen, order;
  for (AffineExpr result : input.getResults()) {
    result.walk([&](AffineExpr part) {
      auto loop = dyn_cast<AffineDimExpr>(part);
      if (!loop || llvm::is_contained(seen, loop.getPosition()))
        return;
      seen.push_back(loop.getPosition());
      int64_t position = llvm::find(image, gemm.loopOf[loop.getPosition()]) - image.begin();
      llvm::erase(order, position);
      order.push_back(position);
    });
  }
  return order;
}

} // namespace

AttentionDims inferAttentionDims(AffineMap query, AffineMap key, AffineMap value,
                                 AffineMap output) {
  AttentionDims dims{.domainRank = query.getNumDims()};
  for (int64_t loop = 0; loop < dims.domainRank; ++loop) {
    bool inQ = query.isFunctionOfDim(loop), inK = key.isFunctionOfDim(loop);
    bool inV = value.isFunctionOfDim(loop);
    if ((inQ && inV) || (inK && output.isFunctionOfDim(loop)))
      dims.batch.push_back(loop);
    else if (inQ)
      (inK ? dims.k1 : dims.m).push_back(loop);
    else if (inK || inV)
      (inK ? dims.k2 : dims.n).push_back(loop);
  }
  return dims;
}

std::optional<AttentionDims> inferAttentionDims(Operation *op) {
  auto infer = [](auto attention) {
    auto maps =
        llvm::to_vector(attention.getIndexingMaps().template getAsValueRange<AffineMapAttr>());
    return inferAttentionDims(maps[0], maps[1], maps[2], maps[attention.getInputs().size()]);
  };
  if (auto attention = dyn_cast<AttentionOp>(op))
    return infer(attention);
  if (auto attention = dyn_cast<OnlineAttentionOp>(op))
    return infer(attention);
  return std::nullopt;
}

std::optional<ImplicitGemm> inferImplicitGemm(linalg::LinalgOp op) {
  if (op.getNumDpsInputs() != 2 || op.getNumDpsInits() != 1)
    return std::nullopt;
  FailureOr<linalg::ConvolutionDimensions> roles = linalg::inferConvolutionDims(op);
  if (failed(roles) || roles->outputChannel.empty() || roles->outputImage.empty() ||
      llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
        return ShapedType::isDynamicShape(op.getShape(input));
      }))
    return std::nullopt;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap input = maps[0], filter = maps[1], output = maps[2];
  if (!filter.isProjectedPermutation() || !output.isProjectedPermutation())
    return std::nullopt;

  SmallVector<int64_t> bounds = op.getStaticLoopRanges();
  ImplicitGemm gemm{.parallelLoops = output.getNumResults(), .loopOf = Dims(bounds.size(), -1)};
  for (int64_t position = 0; position < gemm.parallelLoops; ++position) {
    gemm.loopOf[output.getDimPosition(position)] = position;
    gemm.bounds.push_back(bounds[output.getDimPosition(position)]);
  }
  Dims ofFilter = mergeFilterDims(gemm, filter, bounds);
  if (llvm::is_contained(gemm.loopOf, -1))
    return std::nullopt;

  Dims image;
  for (unsigned loop : llvm::concat<unsigned>(roles->batch, roles->depth, roles->outputImage))
    image.push_back(gemm.loopOf[loop]);
  llvm::append_range(image, llvm::seq<int64_t>(gemm.parallelLoops, gemm.bounds.size()));
  gemm.imagePermutation = permutationOfImage(gemm, input, image);
  if (llvm::is_contained(gemm.imagePermutation, image.size()))
    return std::nullopt;

  Dims ofImage = llvm::map_to_vector(gemm.imagePermutation, [&](int64_t at) { return image[at]; });
  gemm.isOutputChannelFirst =
      positionOf(output, roles->outputChannel.back()) < positionOf(output, roles->outputImage[0]);
  if (gemm.isOutputChannelFirst)
    std::swap(ofImage, ofFilter);
  for (const Dims &loops : {ofImage, ofFilter, llvm::to_vector(llvm::seq(gemm.parallelLoops))})
    gemm.maps.push_back(AffineMap::getMultiDimMapWithTargets(
        gemm.bounds.size(), llvm::to_vector_of<unsigned>(loops), op.getContext()));
  return gemm;
}

std::optional<ScaledContractionDims> inferScaledContraction(ArrayRef<AffineMap> maps) {
  if (maps.size() != 5 || !maps[4].isProjectedPermutation())
    return std::nullopt;
  ScaledContractionDims dims;
  for (int64_t loop = 0; loop < maps[4].getNumDims(); ++loop) {
    bool inA = usesPlainly(maps[0], loop), inB = usesPlainly(maps[1], loop);
    if (maps[4].isFunctionOfDim(loop)) {
      if (inA || inB)
        (inA && inB ? dims.batch : inA ? dims.m : dims.n).push_back(loop);
    } else if (usesPlainly(maps[2], loop) && usesPlainly(maps[3], loop)) {
      dims.k.push_back(loop);
    } else if (inA && inB) {
      dims.kB.push_back(loop);
    }
  }
  return dims;
}

std::optional<ScaledContractionDims> inferScaledContraction(linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (op.getNumDpsInputs() != 4 || op.getNumDpsInits() != 1 || !op.getNumReductionLoops() ||
      !llvm::all_of(maps, [](AffineMap map) { return map.isProjectedPermutation(); }) ||
      !addsProductOfFirstTwo(*op.getBlock()))
    return std::nullopt;
  return inferScaledContraction(maps);
}

} // namespace heddle::iree
