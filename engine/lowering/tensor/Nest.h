// The loops of a kernel, and how each operand is indexed by them.
//
// An operand whose indices are linear in the loops is just a strided array over those loops. The
// image of a convolution, image[2 * oh + kh, c] with rows of 8, has strides oh: 16, kh: 8 and c: 1.
// So a transposed, broadcast or convolved operand is read with the same tile ops as a plain one,
// and a convolution is a matrix product that needs no im2col buffer.
#pragma once

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace heddle::tensors {

constexpr int kNoLoop = -1;
using Loops = llvm::SmallVector<int, 4>;

/// A tensor, memref or scalar, and the map from the nest's loops to its indices.
struct IndexedOperand {
  mlir::Value value;
  mlir::AffineMap map;

  bool uses(int loop) const { return map.isFunctionOfDim(loop); }
  /// Whether each index is a constant plus multiples of loops, none of them negative.
  bool isLinear() const;
  /// How far one step of a loop moves along an axis; with kNoLoop, where the axis starts.
  int64_t coefficient(int axis, int loop) const;
  /// In elements, or ShapedType::kDynamic.
  int64_t stride(int loop) const;
  /// The memref's type, or the one that the tensor gets.
  mlir::MemRefType memoryType() const;
};

struct Loop {
  /// May be ShapedType::kDynamic.
  int64_t extent = 1;
  bool isReduction = false;
  /// Outer loops that this one has taken over, innermost first. Their own extent is then 1.
  Loops absorbed;
  /// What to plan for if the extent is dynamic.
  int64_t guess = 4096;
};

struct Nest {
  llvm::SmallVector<Loop> loops;
  /// Every shaped operand. Together they give each loop its extent.
  llvm::SmallVector<IndexedOperand> accesses;

  /// With all its loops parallel. The maps may cover only leading axes. A loop that is no axis by
  /// itself has extent 1.
  static Nest of(llvm::ArrayRef<IndexedOperand> operands);

  int size() const { return loops.size(); }
  int64_t extent(int loop) const { return loops[loop].extent; }
  /// The extent, or its guess if it is dynamic. At least 1.
  int64_t likelyExtent(int loop) const;
  /// In order, without those of extent 1.
  Loops parallelLoops() const;
  Loops reductionLoops() const;
  /// The last of some loops whose extent is not 1, if there is such a one.
  int innermost(const Loops &among) const;
  int longest(const Loops &among) const;
  /// The loops of an access, slowest in memory first, without those of extent 1.
  Loops loopsByStride(const IndexedOperand &access) const;

  /// Joins loops that run on through memory in every access, so that tiles can span them. Only a
  /// loop that `mayGo` is absorbed.
  /// The `gathered` access need not, since its reader takes the loops apart again.
  void mergeLoops(llvm::function_ref<bool(int)> mayGo, const IndexedOperand &gathered = {});
};

} // namespace heddle::tensors
