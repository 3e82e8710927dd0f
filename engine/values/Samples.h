// What is known of an integer in each thread of a block.
//
// There are three kinds of knowledge. With four threads, and `n` a number that the host passes in:
//
//     %tid * 2        exact      [0, 2, 4, 6]
//     %tid * 2 + %n   shifted    [0, 2, 4, 6] plus something that is the same for all
//     %tid * %n       unknown
//
// A shift is enough to see that two threads differ, or which banks they meet in.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace heddle {

struct Samples {
  /// One for each thread, or one for all. Empty if unknown.
  llvm::SmallVector<int64_t, 1> values;
  bool shifted = false;
  /// For an unknown condition: it compares what differs between threads with what does not.
  bool splitsThreads = false;

  static Samples exactly(int64_t value) { return {{value}}; }
  static Samples uniform() { return {{0}, true}; }

  bool isKnown() const { return !values.empty(); }
  bool isExact() const { return isKnown() && !shifted; }
  bool isUniform() const { return values.size() == 1; }
  int64_t operator[](size_t thread) const { return values[isUniform() ? 0 : thread]; }

  /// Keeps one value if all are the same.
  void compress();

  bool operator==(const Samples &) const = default;
};

/// The functions that a shift passes through. They wrap around at 64 bits.
Samples operator+(const Samples &left, const Samples &right);
Samples operator-(const Samples &left, const Samples &right);
Samples operator*(const Samples &left, const Samples &right);

/// Any other function. It gives nothing where it is undefined, which makes the result unknown.
Samples combine(const Samples &left, const Samples &right,
                llvm::function_ref<std::optional<int64_t>(int64_t, int64_t)> function);

} // namespace heddle
