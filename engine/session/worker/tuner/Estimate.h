// A time for a kernel on a GPU that is not there, from the CPU device's counts.
//
// The profile of a small problem gives what one block does in one step of the depth: instructions,
// matrix operations, passes through the banks of workgroup memory, and sectors of global memory.
// Each of the four has an SM's nominal rate. The slowest sets the pace, and the others add to it
// as far as stages and neighbouring blocks fail to hide them. This ranks; it does not predict.
#pragma once

#include "devices/Reports.h"
#include "lowering/tensor/schedule/Schedule.h"

namespace heddle::tuner {

/// The blocks of a kernel, and the steps of each.
struct Work {
  enum class Rate : uint8_t { Scalar, Matrix, Wgmma };

  double blocks = 1, steps = 1;
  int stages = 1;
  /// Of its multiplications, and their operands' width.
  Rate rate = Rate::Scalar;
  int bits = 16;
};
/// `extents` are those of the loops before any were merged.
Work workOf(const tensors::Nest &nest, const tensors::Schedule &schedule,
            llvm::ArrayRef<int64_t> extents);

double estimateSeconds(const KernelProfile &sample, Work sampled, Work whole, const Target &target);

} // namespace heddle::tuner
