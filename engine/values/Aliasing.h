// Whether two memrefs may share a byte. Every pass and every launch asks here.
//
// A view is a root, an offset and strides. Different roots are apart if one is a fresh allocation,
// and two arguments may overlap unless one is marked disjoint. Views of one root are compared by
// their footprints. In rows of 8, the left and the right half interleave, and still never meet:
//
//     start 0, sizes 2x4, strides [8, 1]      a a a a b b b b
//     start 4, sizes 2x4, strides [8, 1]      a a a a b b b b
#pragma once

#include "mlir/IR/Value.h"

namespace heddle {

/// On a kernel's memref argument: it shares no byte with any other. Each launch tests that.
constexpr llvm::StringLiteral kDisjointAttr = "heddle.disjoint";

/// The bytes that a strided array covers.
struct Footprint {
  /// Of the first element, in bytes.
  int64_t start = 0;
  int64_t elementBytes = 1;
  /// In elements.
  llvm::ArrayRef<int64_t> sizes, strides;
};

bool mayOverlap(const Footprint &first, const Footprint &second);

/// The memref that this one is a slot or a view of.
mlir::Value rootOf(mlir::Value memory);

/// False unless both are memrefs.
bool mayOverlap(mlir::Value first, mlir::Value second);

/// Whether they may overlap only because they view two arguments of a kernel, neither of which is
/// marked disjoint.
bool overlapIfArgumentsDo(mlir::Value first, mlir::Value second);

/// Whether both are computed alike from the same values, and so agree element for element.
bool isSameView(mlir::Value first, mlir::Value second);

} // namespace heddle
