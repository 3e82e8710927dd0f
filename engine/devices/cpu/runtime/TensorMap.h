// TMA: copies between a box of a tensor in global memory and shared memory.
#pragma once

#include "devices/cpu/runtime/Thread.h"
#include "support/ElementType.h"

#include <span>

namespace heddle::cpu {

constexpr int kMaxTensorRank = 5;

/// What the CPU device keeps in the 128 opaque bytes of a tensor map. Axes run innermost first.
struct TensorMapFields {
  static constexpr uint32_t kValidMark = 0x504D5448;

  uint32_t mark = kValidMark;
  uint8_t rank = 0;
  uint8_t elementBytes = 0;
  ElementType type = ElementType::U8;
  /// The width in bytes, or 0.
  uint8_t swizzle = 0;
  std::byte *base = nullptr;
  std::array<int64_t, kMaxTensorRank> extents{};
  std::array<int64_t, kMaxTensorRank> byteStrides{};
  std::array<uint16_t, kMaxTensorRank> box{};
  bool fillsWithNan = false;
};
static_assert(sizeof(TensorMapFields) <= 128);

/// Where a swizzle of `width` bytes puts a shared address: its 16-byte unit is XORed with its
/// 128-byte row. A width of 0 or 16 leaves it alone.
template <typename Byte>
Byte *swizzled(Byte *address, int width) {
  auto bits = reinterpret_cast<uintptr_t>(address);
  uintptr_t mask = width > 16 ? width / 16 - 1 : 0;
  return address + ((bits ^ ((bits >> 7) & mask) << 4) - bits);
}

enum class Reduction : uint8_t { None, Add, Min, Max, Increment, Decrement, And, Or, Xor };

/// `multicast` has a bit for each receiving rank; nothing sends to `to` as it is. `forPairs`
/// signals in each receiver's pair the block, odd or even, that `mbarrier` is in.
void loadTensor(Thread &thread, const void *map, std::span<const int32_t> corner, std::byte *to,
                void *mbarrier, std::optional<uint16_t> multicast, bool forPairs);
void storeTensor(Thread &thread, const void *map, std::span<const int32_t> corner,
                 const std::byte *from, Reduction reduction);

/// The same for contiguous bytes.
void loadBulk(Thread &thread, const std::byte *from, uint32_t bytes, std::byte *to, void *mbarrier,
              std::optional<uint16_t> multicast);
void storeBulk(Thread &thread, std::byte *to, uint32_t bytes, const std::byte *from);

} // namespace heddle::cpu
