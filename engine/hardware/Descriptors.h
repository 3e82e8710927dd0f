// The words that tell wgmma and tcgen05.mma where their operands lie, and what they are.
//
// A K-major tile of bf16 with rows of 128 bytes, swizzled, at byte 1024 of shared memory:
//
//     start 1024, stride offset 1024 (from 8 rows to the next 8), swizzle 128
//     for wgmma    0x4000004000000040
//     for tcgen05  0x4000404000000040
#pragma once

#include "hardware/Intrinsic.h"

namespace heddle {

/// One line of a decoded word.
struct DescriptorField {
  std::string bits, name, value;
};

struct SharedDescriptor {
  /// `family` is Wgmma or Tcgen05Mma.
  static SharedDescriptor decode(Family family, uint64_t bits);
  uint64_t encode(Family family) const;
  std::vector<DescriptorField> fields(Family family) const;

  /// Where the byte `along` the contiguous axis of a `line` is, with the swizzle. Lines are rows,
  /// or in a `transposed` operand steps along K.
  int64_t offsetOf(int64_t line, int64_t along, bool transposed) const;

  /// In bytes, which the word holds in units of 16.
  int64_t start = 0, leadingOffset = 0, strideOffset = 0;
  /// The width in bytes, or 0. Negative if the field holds no mode.
  int swizzle = 0;
  /// The swizzle moves 32 bytes at a time and repeats after 4 lines, in place of 16 and 8.
  bool hasWideAtoms = false;
  int baseOffset = 0;
  bool hasAbsoluteLeading = false;
  /// tcgen05 wants 1.
  int version = 1;
};

struct InstructionDescriptor {
  static InstructionDescriptor decode(PtxKind kind, uint32_t bits);
  static InstructionDescriptor of(const Intrinsic &tcgen05);
  uint32_t encode() const;
  std::vector<DescriptorField> fields() const;

  bool hasScales() const { return kind >= PtxKind::Mxf8f6f4; }
  int k() const;
  /// The entry with these types and this shape, or null.
  const Intrinsic *intrinsic(int blocks, int scaleBlock) const;

  PtxKind kind = PtxKind::F16;
  /// Missing if the field names no type of this kind.
  std::optional<ElementType> a, b, c;
  ElementType scale = ElementType::F8E8M0FNU;
  int m = 0, n = 0;
  /// M or N is contiguous in shared memory, rather than K.
  bool transposesA = false, transposesB = false;
  bool negatesA = false, negatesB = false, saturates = false, isSparse = false, isDeeper = false;
  /// The byte of a cell at which the scales begin.
  int firstScaleA = 0, firstScaleB = 0;
};

} // namespace heddle
