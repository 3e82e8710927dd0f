// A kernel may have a specialised one that is faster but takes only some arguments, and that one
// may have another. A launch goes along this chain for as long as its arguments allow:
//
//     NAME  ->  NAME_disjoint  ->  NAME_tma
//
// Either may be missing. Both mark the arguments that they write as disjoint (values/Aliasing.h).
// NAME_tma is also persistent: it runs as one block on each SM, and those go through the blocks
// that the launch asked for. After the kernel's own arguments it takes that grid's three sizes, and
// then its tensor maps, by value.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace heddle {

/// TMA takes coordinates in signed 32 bits. This leaves room to step past an array's end.
constexpr int64_t kLargestTmaExtent = 1 << 30;

/// On a kernel: the symbol of the next one in the chain.
constexpr llvm::StringLiteral kSpecializedAttr = "heddle.specialized";

/// On a kernel or a barrier: only overlapping arguments need it. On an scf.if of host code: only
/// they take its `else`.
constexpr llvm::StringLiteral kForOverlapAttr = "heddle.for_overlap";

/// On NAME_tma: a grid axis whose neighbouring blocks load some tiles alike. It can then run
/// in clusters of two, if the number of blocks is even.
constexpr llvm::StringLiteral kPairedAxisAttr = "heddle.paired_axis";

/// On NAME_tma: some blocks take longer than others.
constexpr llvm::StringLiteral kUnevenAttr = "heddle.uneven";

/// On an argument of NAME_tma: the number of the memref argument that the map describes, the bytes
/// that its swizzle spans or 0, and then the shape of its box, over the memref's last axes.
constexpr llvm::StringLiteral kTensorMapAttr = "heddle.tensor_map";

/// Beside it, on a map that nothing is stored through.
constexpr llvm::StringLiteral kOnlyLoadsAttr = "heddle.only_loads";

/// One axis of a tensor map.
struct MapAxis {
  static constexpr int64_t kConstant = -1;
  /// The memref's axis.
  int64_t source;
  /// The extent is this scalar argument, the size `number` of this memref argument, or `number`.
  int64_t argument, number;
};

/// Beside kTensorMapAttr: the three numbers of each MapAxis, outermost first.
constexpr llvm::StringLiteral kMapAxesAttr = "heddle.map_axes";

/// In its place, for a map that starts where the memref does and has axes of its own: an affine map
/// from the kernel's integer arguments, as symbols, to all the extents and then all the strides.
constexpr llvm::StringLiteral kMapShapeAttr = "heddle.map_shape";

} // namespace heddle
