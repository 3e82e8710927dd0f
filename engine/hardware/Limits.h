// The limits that whoever chooses a grid has to keep to.
#pragma once

#include "hardware/Target.h"

namespace heddle {

/// The most blocks of this size that one launch can have along each axis.
Extent3 largestGrid(const Target &target, const Extent3 &block);

} // namespace heddle
