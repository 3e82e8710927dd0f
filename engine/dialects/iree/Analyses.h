// What the loops of attention, of a convolution and of a scaled contraction are for. The answers
// are those of IREE 3.10.
#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle::iree {

/// Loop numbers, in rising order.
using Dims = llvm::SmallVector<int64_t>;

/// Scores are Q[batch, m, k1] * K[batch, k2, k1], and the output is scores * V[batch, k2, n].
struct AttentionDims {
  Dims batch, m, k1, k2, n;
  int64_t domainRank = 0;
};

AttentionDims inferAttentionDims(mlir::AffineMap query, mlir::AffineMap key, mlir::AffineMap value,
                                 mlir::AffineMap output);
/// Nothing unless the op is one of the two attention ops.
std::optional<AttentionDims> inferAttentionDims(mlir::Operation *op);

/// A convolution as the product of its filter and its unfolded (im2col) image. The parallel loops
/// are the output's dimensions. Each run of reduction dimensions in the filter is one k loop.
struct ImplicitGemm {
  /// [filter, image, output] if the output channel comes first, and else [image, filter, output].
  llvm::SmallVector<mlir::AffineMap> maps;
  llvm::SmallVector<int64_t> bounds;
  /// The parallel loops come first.
  int64_t parallelLoops = 0;
  /// The collapse_shape that makes the filter a factor.
  llvm::SmallVector<Dims> filterGroups;
  /// How the unfolded image's (batch, group, image, k) dimensions are ordered.
  Dims imagePermutation;
  bool isOutputChannelFirst = false;
  /// The product's loop for each loop of the convolution.
  Dims loopOf;
};

/// Nothing for what is no convolution, for pooling, and for dynamic inputs.
std::optional<ImplicitGemm> inferImplicitGemm(mlir::linalg::LinalgOp op);

/// k counts the blocks that have a scale each, and kB runs within a block.
struct ScaledContractionDims {
  Dims batch, m, n, k, kB;
};

/// From the maps of A, B, A's scale, B's scale and C.
std::optional<ScaledContractionDims> inferScaledContraction(llvm::ArrayRef<mlir::AffineMap> maps);
/// Nothing unless the body also adds up products of the first two inputs.
std::optional<ScaledContractionDims> inferScaledContraction(mlir::linalg::LinalgOp op);

} // namespace heddle::iree
