// What is said of variants, as plain data.
#pragma once

#include <string>

namespace heddle::tile {

struct VariantListing {
  std::string op, name;
  int priority = 0;
};

struct VariantReport {
  std::string name;
  int priority = 0;
  bool chosen = false;
  /// For the chosen one, what it does, which may be empty. For the others, why not.
  std::string reason;
};

/// From an external variant: either why it does not fit, or its code.
struct VariantAttempt {
  std::string objection, code;
};

} // namespace heddle::tile
