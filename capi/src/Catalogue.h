// What the C functions for targets, intrinsics and layouts share.
#pragma once

#include "Boundary.h"
#include "hardware/explain/Explain.h"

struct heddle_layout {
  heddle_layout(heddle::Layout layout, int elementBits)
      : layout(std::move(layout)), text(this->layout.toString()), elementBits(elementBits) {}

  heddle::Layout layout;
  std::string text;
  int elementBits;
};

namespace heddle::capi {

inline const Target *unwrap(const heddle_target *target) {
  return reinterpret_cast<const Target *>(target);
}

ExplainOptions unwrap(const heddle_explain_options *options);

} // namespace heddle::capi
