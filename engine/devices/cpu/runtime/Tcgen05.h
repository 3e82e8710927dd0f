// What one thread issues on tensor memory: tcgen05.mma and tcgen05.cp.
#pragma once

#include "devices/cpu/runtime/Thread.h"
#include "hardware/Descriptors.h"

namespace heddle::cpu {

/// What the op's attributes say.
struct Tcgen05Form {
  PtxKind kind = PtxKind::F16;
  int blocks = 1;
  int scaleBlock = kScaleBlock;
  bool aInTensorMemory = false;
  /// mma.ws.
  bool isWeightStationary = false;
};

/// As they are staged, with no padding.
struct Tcgen05Operands {
  uint64_t a, b;
  uint32_t d, descriptor, accumulates;
  /// The accumulator is first divided by 2 to this power.
  uint32_t shift;
  uint32_t scalesA, scalesB;
  /// A bit for each lane of each block that keeps what it has.
  std::array<uint32_t, 8> disabledLanes;
};

void issueMma(Thread &thread, const Tcgen05Form *form);

struct CopyForm {
  int blocks = 1, bytes = 16;
  /// For each quarter of the lanes, which 32 rows it gets.
  std::array<int, 4> quarters{0, 1, 2, 3};
  /// The type of 4 or 6 bits that it widens to bytes.
  std::optional<ElementType> packed;
};

void issueCopy(Thread &thread, const CopyForm *form, uint32_t address, uint64_t descriptor);

} // namespace heddle::cpu
