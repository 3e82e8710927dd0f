// Reads what a shared-memory descriptor points to, for wgmma and tcgen05.
#pragma once

#include "devices/cpu/runtime/Thread.h"
#include "hardware/Descriptors.h"

namespace heddle::cpu {

/// Shared memory is read in units of this many bytes, which no swizzle splits.
constexpr int kUnitBytes = 16;

/// Turns the bits of one type into numbers.
class Decoder {
public:
  explicit Decoder(ElementType type);
  float operator()(uint32_t code) const {
    return values ? values[code] : std::bit_cast<float>(code & ~uint32_t{0x1FFF});
  }
  /// The bits of one of the elements that lie side by side from `bytes` on.
  uint32_t codeAt(const std::byte *bytes, int index) const;

  const int bits;

private:
  /// Null for tf32.
  const float *values;
};

struct SharedOperand {
  /// The 16 bytes from `along` on of a line. `thread` has asked for them, and `agent` reads them.
  const std::byte *unit(int line, int along) const;

  struct Matrix {
    float *values;
    /// For a step along M or N, and along K.
    int outerStride, kStride;
  };
  /// `count` rows of A or columns of B from `first` on. A unit holds `perUnit` elements, which
  /// need not fill it.
  void read(const Decoder &decode, int perUnit, int first, int count, int k, Matrix to) const;

  Thread &thread;
  const void *agent;
  const char *instruction;
  const Block &block;
  SharedDescriptor descriptor;
  bool transposed = false;
};

} // namespace heddle::cpu
