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
constexpr int64_t largestTmaExtent = 1 << 30;

/// On a kernel: the symbol of the next one in the chain.
constexpr llvm::StringLiteral specializedAttr = "heddle.specialized";

/// On a kernel or a barrier: only overlapping arguments need it. On an scf.if of host code: only
/// they take its `else`.
constexpr llvm::StringLiteral forOverlapAttr = "heddle.for_overlap";

/// On the copy: a grid axis whose neighbouring blocks load some tiles alike. The copy can then run
/// in clusters of two, if the number of blocks is even.
constexpr llvm::StringLiteral pairedAxisAttr = "heddle.paired_axis";

/// On the copy: some blocks take longer than others.
constexpr llvm::StringLiteral unevenAttr = "heddle.uneven";

/// On an argument of the copy: the number of the memref argument that the map describes, the bytes
/// that its swizzle spans or 0, and then the shape of its box, over the memref's last axes.
constexpr llvm::StringLiteral tensorMapAttr = "heddle.tensor_map";

} // namespace heddle
