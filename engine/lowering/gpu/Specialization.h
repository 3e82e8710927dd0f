// A kernel may have a faster copy that takes only some arguments. The compiler describes it with
// these attributes, and each launch picks one of the two.
//
// The copy is persistent: it runs as one block on each unit of the GPU, and those go through the
// blocks that the launch asked for. After the kernel's own arguments it takes that grid's three
// sizes, and then its tensor maps, by value.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace heddle {

/// TMA takes coordinates in signed 32 bits. This leaves room to step past an array's end.
constexpr int64_t largestTmaExtent = 1 << 30;

/// On the kernel: the copy's symbol.
constexpr llvm::StringLiteral specializedAttr = "heddle.specialized";

/// On the copy: a grid axis whose neighbouring blocks load some tiles alike. The copy can then run
/// in clusters of two, if the number of blocks is even.
constexpr llvm::StringLiteral pairedAxisAttr = "heddle.paired_axis";

/// On the copy: some blocks take longer than others.
constexpr llvm::StringLiteral unevenAttr = "heddle.uneven";

/// On an argument of the copy: the number of the memref argument that the map describes, the bytes
/// that its swizzle spans or 0, and then the shape of its box, over the memref's last axes.
constexpr llvm::StringLiteral tensorMapAttr = "heddle.tensor_map";

} // namespace heddle
