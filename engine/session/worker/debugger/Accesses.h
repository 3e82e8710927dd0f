// Which element of a memref an op moves to or from each element of its data.
#pragma once

#include "session/worker/debugger/View.h"

namespace heddle::debugger {

struct Access {
  /// What the op reads, or with `writes`, writes. Nothing if that is not a memref, or not known.
  static std::optional<Access> of(mlir::Operation *op, bool writes);

  /// In the memref. Nothing if the element is masked, or lies outside.
  std::optional<Coordinates> placeOf(const View &view, const Coordinates &element) const;

  mlir::Value memory;
  mlir::ValueRange indices;
  /// That of the data.
  Shape shape;
  /// What is stored. Null for a load or a copy.
  mlir::Value value = nullptr;
  mlir::Value mask = nullptr;
  /// The indices are those of a gather.
  bool isIndexed = false;
};

} // namespace heddle::debugger
