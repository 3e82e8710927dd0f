// The catalogue of matrix instructions. Hover, code generation and the CPU device all read it.
#pragma once

#include "hardware/Target.h"
#include "layout/NestedLayout.h"
#include "support/ElementType.h"

namespace heddle {

enum class Family : uint8_t {
  Mfma,
  /// One or two MFMAs with k renumbered, for wider loads.
  VirtualMfma,
  /// An MFMA in which each block of 32 along k has a power-of-two scale.
  ScaledMfma,
  WmmaRdna3,
  WmmaRdna4,
  WmmaGfx1250,
  /// NVIDIA does not say which lane holds what, so its operands have no layout.
  NvWmma,
  MmaSync,
  /// sm_120a's, with a scale for each block along k.
  ScaledMmaSync,
  Wgmma,
  Tcgen05Mma,
  /// The rest multiply nothing. They move 8x8 matrices between shared memory and registers, or
  /// cells between tensor memory and registers.
  Ldmatrix,
  Stmatrix,
  Tcgen05Ld,
  Tcgen05St,
};

/// The `kind` of a tcgen05.mma or a block-scaled mma.sync, which settles its types.
enum class PtxKind : uint8_t { F16, Tf32, F8F6F4, I8, Mxf8f6f4, Mxf4, Mxf4Nvf4 };
const char *kindName(PtxKind kind);

/// Such as "MFMA" or "mma.sync".
const char *familyName(Family family);

/// What a layout has been compared with.
enum class Evidence : uint8_t { Documentation, AmdCalculator, Cutlass, Hardware };

struct IntrinsicOperand {
  /// "A", "B", "C", "A_scale" or "B_scale". A move has "D", and ldmatrix and stmatrix "address" for
  /// the elements that each lane points to.
  std::string name;
  ElementType type = ElementType::F32;
  /// Always a matrix, in the order of the instruction's registers. Missing where the layout is
  /// opaque, and for a B that is in shared memory. Those of tcgen05.mma are in tensor memory.
  std::optional<Layout> layout;
  /// IREE's description, where it has one. It splits a scaled k into (block, place in block).
  std::optional<NestedLayout> nested;
  /// An element of fewer bits has a byte to itself: its low six bits, or for fp4 bits 2 to 5.
  bool takesByte = false;

  /// The elements that one lane holds.
  int64_t length() const { return layout ? layout->size(Axis::Register) : 0; }
};

/// C (m by n) += A (m by k) * B (k by n).
struct Intrinsic {
  /// IREE's name, or one in its pattern: family, C's type, shape, A's type, B's if it differs.
  std::string name;
  Family family = Family::Mfma;
  /// As the newest target that has it spells it.
  std::string mnemonic;
  /// In IREE's MMAIntrinsic, VirtualMMAIntrinsic or ScaledMMAIntrinsic, if it is there.
  std::optional<int> ireeValue;
  int m = 0, n = 0, k = 0;
  int subgroupSize = 32;
  /// How many subgroups issue it together: 4 for wgmma, and 0 if one thread does.
  int subgroups = 1;
  /// 2 if a pair of blocks shares it.
  int blocks = 1;
  std::optional<PtxKind> kind;
  /// A, B and C, then any scales.
  std::vector<IntrinsicOperand> operands;
  std::vector<const Target *> targets;
  Evidence evidence = Evidence::Documentation;
  /// What would surprise a reader of the layouts. Often empty.
  std::string note;

  /// The instruction that a virtual intrinsic issues, k / base->k times.
  const Intrinsic *base = nullptr;
  /// A scaled MFMA takes any pair of input types. The entry under IREE's name has f4E2M1FN for
  /// both, and the entries for the other pairs point to it.
  const Intrinsic *variantOf = nullptr;

  bool isProduct() const { return family < Family::Ldmatrix; }
  bool hasScales() const { return operands.size() > 3; }
  /// The elements along k that share a scale.
  int scaleBlock() const { return k / int(aScale().layout->shape()[1]); }
  bool isScaledMfma() const { return family == Family::ScaledMfma; }
  bool runsOn(const Target &target) const;

  const IntrinsicOperand &a() const { return operands[0]; }
  const IntrinsicOperand &b() const { return operands[1]; }
  const IntrinsicOperand &c() const { return operands[2]; }
  const IntrinsicOperand &aScale() const { return operands[3]; }
  const IntrinsicOperand &bScale() const { return operands[4]; }
};

/// The elements along k that share one scale in the MX formats.
inline constexpr int kScaleBlock = 32;

/// They live for ever, so intrinsics can be compared by address, and compiled code may hold one.
std::span<const Intrinsic> allIntrinsics();

/// The exact name, or null.
const Intrinsic *intrinsicNamed(std::string_view name);

/// The catalogue lists each tcgen05.mma with n = 256. Null if it cannot have this one.
const Intrinsic *withWidth(const Intrinsic &tcgen05, int n);

/// Where a tcgen05.mma of `blocks` blocks has its accumulator. That of mma.ws `fillsLanes`, as a
/// pair's does, by cutting short rows into parts that lie one below the other.
Layout accumulatorInTensorMemory(int m, int n, int blocks, bool fillsLanes = false);

/// A byte for each row and block along k. Each four blocks have columns of their own.
Layout scalesInTensorMemory(int rows, int count);

/// What one instruction does, apart from who makes it.
struct MmaSignature {
  int m = 0, n = 0, k = 0;
  ElementType a = ElementType::F16, b = ElementType::F16, c = ElementType::F32;
  bool operator==(const MmaSignature &) const = default;
};
MmaSignature signatureOf(const Intrinsic &product);

/// Null if the family has no such instruction.
const Intrinsic *lookUpIntrinsic(Family family, const MmaSignature &signature);

/// The MMAs on registers that a target has for these types, in the catalogue's order, but not the
/// opaque ones. TF32 inputs are kept in f32 registers; ask for TF32 to get those.
std::vector<const Intrinsic *> mmasFor(const Target &target, ElementType a, ElementType b,
                                       ElementType c);

std::vector<const Intrinsic *> virtualFormsOf(const Intrinsic &intrinsic);

/// The MMAIntrinsics that IREE's own description of the target lists. It leaves out four that the
/// hardware has.
std::vector<const Intrinsic *> ireeIntrinsicsOf(const Target &target);

/// IREE's col_major: a copy with C transposed, which exchanging A and B in the instruction gives.
/// Throws unless C is square and has a layout.
Intrinsic withColumnMajorAccumulator(const Intrinsic &intrinsic);

} // namespace heddle
