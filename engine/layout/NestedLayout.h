// IREE's way to write a subgroup's fragment, its GPUMMASingleSubgroupLayout.
#pragma once

#include "layout/Layout.h"

namespace heddle {

/// One entry a dimension in each list. Along a dimension, a lane holds `element` neighbours,
/// `thread` lanes sit side by side with ids `tstrides` apart, and all that repeats `outer` times.
/// Registers run row-major over [outer[0], element[0], outer[1], element[1], ...].
struct NestedLayout {
  Shape outer;
  Shape thread;
  Shape tstrides;
  Shape element;

  Shape shape() const;
  /// With the dimensions in reverse order.
  NestedLayout transposed() const;
  /// Lanes that the lists do not tell apart hold copies. Throws if the lists make no layout.
  Layout toLayout(int subgroupSize) const;

  bool operator==(const NestedLayout &) const = default;
};

} // namespace heddle
