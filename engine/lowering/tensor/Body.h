// What the body of a linalg op computes.
#pragma once

#include "lowering/tensor/Nest.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle::tensors {

/// Whether an operand is known to have no elements. The op then has no iterations.
bool isEmpty(mlir::linalg::LinalgOp op);

/// Why no kernel can do the op's work, or null.
const char *obstacleToKernel(mlir::linalg::LinalgOp op);

/// Whether the body can be applied to whole tiles, including their elements past the edge.
bool worksOnTiles(mlir::Block &body);

/// A body that yields `join(out, term)`, where the order of the terms does not matter.
struct Accumulation {
  mlir::Operation *join = nullptr;
  mlir::Value term;
};
std::optional<Accumulation> matchAccumulation(mlir::linalg::LinalgOp op);

/// The type in which an output of this type is accumulated: at least 32 bits wide.
mlir::Type accumulatorType(mlir::Type element);

/// Says where floats are rounded, for kernels and loops alike. Each output that is a sum or a
/// product gets the accumulator's type in the body, and a term `a * b` of a sum is computed in it:
///
///     ^bb0(%a: bf16, %b: bf16, %out: bf16):      ^bb0(%a: bf16, %b: bf16, %out: f32):
///       yield %out + %a * %b                       yield %out + extf(%a) * extf(%b)
///
/// If it changed anything, the op no longer verifies. The caller replaces it, and converts each
/// output once before the reduction and once after.
bool widenAccumulations(mlir::linalg::LinalgOp op);

/// On a product that fusion has brought into a reduction. It is rounded to its own type, as it was.
constexpr llvm::StringLiteral kRoundedAttr = "heddle.rounded";

/// An accumulation of `lhs * rhs`, with a loop that only the one uses and one that only the other
/// does. Matrix products and convolutions are such, with or without scales.
struct Contraction {
  struct Factor {
    /// In the body, before any widening. A block argument if the operand is used as it is stored.
    mlir::Value value;
    /// The first operand that it is computed from.
    mlir::OpOperand *operand = nullptr;
    /// Set if the factor is that operand times this one, by arith.scaling_extf.
    mlir::OpOperand *scale = nullptr;

    bool isStored() const { return mlir::isa<mlir::BlockArgument>(value); }
  };
  Factor lhs, rhs;
  /// Parallel loops of `lhs` alone and of `rhs` alone, and the reductions.
  Loops m, n, k;
  bool isConvolution = false;
  /// Set if both factors have a scale for each block of 32, as a scaled instruction takes them: the
  /// reduction that runs within a block.
  int withinBlock = kNoLoop;

  /// The reductions but that one.
  Loops blocks() const {
    return llvm::filter_to_vector<4>(k, [&](int loop) { return loop != withinBlock; });
  }
};
std::optional<Contraction> matchContraction(mlir::linalg::LinalgOp op);

} // namespace heddle::tensors
