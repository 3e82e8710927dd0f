// The arrays that candidates are checked and timed on.
#pragma once

#include "session/worker/tuner/Harness.h"

namespace heddle::tuner {

using Bytes = std::vector<std::byte>;

/// Elements of -1, 0 and 1, with as many zeros as keep sums of `terms` products small. Those are
/// then exact in bf16, in any order.
Bytes scatteredOnes(const ArraySpec &array, double terms, int seed);

/// Normally distributed. A GPU that is held back by its power runs much faster on simpler data, and
/// ranks kernels differently.
Bytes typicalValues(const ArraySpec &array, int seed);

/// Empty if they agree. Where the sums are exact, only elementwise ops after them can round.
/// `slack` allows that part of the largest element more.
std::string findDifference(ElementType type, const Bytes &got, const Bytes &wanted,
                           double slack = 0);

} // namespace heddle::tuner
