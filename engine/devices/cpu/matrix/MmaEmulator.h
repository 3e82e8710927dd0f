// One matrix instruction, computed from the registers of a whole subgroup.
//
// Inputs are read in their true formats. Sums are taken in the order of k: in f32 for inputs of
// up to 19 bits, whose products are exact there, and by fused multiply-adds for f32 and f64. GPUs
// sum narrow inputs in an order and width of their own, so the last bits can differ.
#pragma once

#include "hardware/Intrinsic.h"

#include <cstddef>

namespace heddle::cpu {

/// What an op adds to its intrinsic.
struct MmaModifiers {
  bool saturates = false;
  bool unsignedA = false, unsignedB = false;
  bool negateA = false, negateB = false, negateC = false;
  /// For RDNA3's 16-bit accumulators, which use one half of each register: which half.
  int half = 0;
  /// Whether A's scales and B's follow C, and the lanes whose copies of them count.
  bool hasScales = false;
  std::array<uint64_t, 2> scaleLanes{~uint64_t{0}, ~uint64_t{0}};
  /// As hardware/Accumulation.h has it for the target.
  bool accumulatesNarrowly = false;
};

class MmaEmulator {
public:
  static constexpr int kMaxLanes = 64;

  MmaEmulator(const Intrinsic &intrinsic, MmaModifiers modifiers);

  /// Each lane's input is its A, B and C, packed one after the other. Its output is like its C.
  void run(const std::byte *const *inputs, std::byte *const *outputs) const;

private:
  struct Operand {
    ElementType type;
    /// In one lane: where its bytes begin, and its elements.
    int offset = 0, length = 0;
    /// The row-major position of each element of each lane.
    std::vector<uint16_t> positions;
    /// The value of each bit pattern, for types of up to 16 bits.
    const float *values = nullptr;
    bool takesByte = false;
  };

  template <typename Number>
  void gather(const Operand &operand, const std::byte *const *inputs, int firstLane, int endLane,
              Number *matrix) const;
  template <typename Number>
  void scatter(const Number *matrix, std::byte *const *outputs, int firstLane, int endLane) const;
  void applyScales(const std::byte *const *inputs, double *left, double *right) const;
  template <typename Number>
  void compute(const std::byte *const *inputs, std::byte *const *outputs) const;

  const Intrinsic &intrinsic;
  MmaModifiers modifiers;
  Operand a, b, c;
  std::array<Operand, 2> scales;
  /// The slots of C's vector for each of its elements: 2 for RDNA3's 16-bit accumulators.
  int slots = 1;
};

} // namespace heddle::cpu
