#include "hardware/Ladder.h"

namespace heddle {

Layout LadderOrder::layout(int64_t rows, int64_t depth) const {
  if (kind == 0)
    return Layout::rowMajor({rows, depth});
  int64_t word = 32 / operandBits, half = microDepth() / 2;
  Digit rowHalves{2, 0, 8}, depthHalves{2, 1, half};
  // The order of the four 8x8 matrices in the registers of mma.sync.
  Digit fast = isB ? depthHalves : rowHalves, slow = isB ? rowHalves : depthHalves;
  Digits offsets = kind == 1   ? Digits{{2 * half, 1, 1}, {16, 0, 1}}
                   : kind == 2 ? Digits{{half, 1, 1}, {8, 0, 1}, fast, slow}
                               : Digits{{word, 1, 1}, fast, slow, {4, 1, word}, {8, 0, 1}};
  return Layout({.shape = {16, microDepth()}, .offsets = offsets})
      .repeat(Axis::Offset, 1, depth / microDepth())
      .repeat(Axis::Offset, 0, rows / 16);
}

int64_t packedBitPosition(int64_t number, int bits, bool interleaved, int widenedBits) {
  if (!interleaved)
    return number * bits;
  int64_t perWord = 32 / bits, perRegister = 32 / widenedBits, place = number % perWord;
  return number / perWord * 32 + place % perRegister * widenedBits + place / perRegister * bits;
}

} // namespace heddle
