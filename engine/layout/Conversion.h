// What it takes to move a tile from one fragment layout to another.
#pragma once

#include "layout/Layout.h"

namespace heddle {

/// From cheap to dear.
enum class Conversion : uint8_t {
  /// Every thread renames its registers in the same way.
  Free,
  /// Each subgroup already has what it needs, so shuffles and selects are enough.
  WithinSubgroup,
  ThroughSharedMemory,
};

/// Both are fragments of one tile, which they may pad to different shapes.
Conversion classifyConversion(const Layout &from, const Layout &to);

/// For a free conversion: the register of `from` that each register of `to` takes.
std::vector<int64_t> registerPermutation(const Layout &from, const Layout &to);

} // namespace heddle
