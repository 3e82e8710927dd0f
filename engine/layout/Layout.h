// Which element of a tensor is at which place in the hardware.
//
// A place is a number on each of a few axes: register, lane and warp for a fragment, or an offset
// for shared memory. Each number is written in a mixed radix, and each digit moves along one
// dimension of the tensor. Here is the 16x8 accumulator of NVIDIA's mma.sync, fastest digit first:
//
//     register = [2 along columns by 1,  2 along rows by 8]
//     lane     = [4 along columns by 2,  8 along rows by 1]
//
// Lane 13 has the digits (1, 3) and register 3 has (1, 1). Together they are at
// row 3*1 + 1*8 = 11, column 1*2 + 1*1 = 3. As text, the layout is
//
//     16x8 register[2:d1, 2:d0*8] lane[4:d1*2, 8:d0]
//
// A digit with no dimension, written `2:copy`, moves nowhere: its places hold copies. That is why
// a layout runs from place to element. The other way round it would not be a function.
//
// The digits of one dimension, ordered by stride, must count through it exactly once. So every
// element has a place, and inverting is only reading digits back off the coordinates.
//
// Blackwell's tensor memory has the same three axes as a fragment, under the names column, lane and
// block. An accumulator of 64 rows uses 16 lanes of each 32 there, which is a padding of the lanes:
//
//     64x256 tensor_memory column[256:d1] lane[64:d0] pad(16, 16)
//
// Extents need not be powers of two, which wgmma's N = 176 needs and a matrix over GF(2) cannot
// give. The price is that XOR is no digit. Hardware uses it once, on the offset of a shared layout,
// and that is a Swizzle. Flips, which follow the digits, give all else that such a matrix can say.
// Only Triton's layouts have those (Bases.h), and no code is generated for them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

using Shape = std::vector<int64_t>;
using Coordinates = std::vector<int64_t>;

enum class Axis : uint8_t { Register, Lane, Warp, Offset };
inline constexpr std::array kAllAxes = {Axis::Register, Axis::Lane, Axis::Warp, Axis::Offset};
const char *axisName(Axis axis, bool inTensorMemory = false);

/// Counts from 0 to `extent`, and adds `stride` to coordinate `dim` at each step.
struct Digit {
  static constexpr int kNoDim = -1;

  int64_t extent = 1;
  int dim = kNoDim;
  int64_t stride = 1;

  static Digit copies(int64_t extent) { return {extent, kNoDim, 0}; }
  bool replicates() const { return dim == kNoDim; }
  bool operator==(const Digit &) const = default;
};
/// Fastest first.
using Digits = std::vector<Digit>;

/// CuTe's Swizzle<bits, base, shift>, on offsets in elements: `bits` bits from position `base` up
/// are XORed with the bits `shift` places above them. It is its own inverse.
struct Swizzle {
  int bits = 0;
  int base = 0;
  int shift = 0;

  /// The pattern of TMA and wgmma for rows of 32, 64 or 128 bytes.
  static Swizzle ofWidth(int rowBytes, int elementBits);

  int64_t mask() const { return ((int64_t(1) << bits) - 1) << base; }
  int64_t operator()(int64_t offset) const { return offset ^ ((offset >> shift) & mask()); }
  explicit operator bool() const { return bits != 0; }
  bool operator==(const Swizzle &) const = default;
};

/// `amount` unused elements after each `every` used ones. It comes after any swizzle.
struct Padding {
  int64_t every = 0;
  int64_t amount = 0;

  int64_t operator()(int64_t offset) const {
    return amount ? offset + offset / every * amount : offset;
  }
  /// Nothing for a place in a gap.
  std::optional<int64_t> undo(int64_t place) const {
    if (amount && place % (every + amount) >= every)
      return std::nullopt;
    return amount ? place - place / (every + amount) * amount : place;
  }
  explicit operator bool() const { return amount != 0; }
  bool operator==(const Padding &) const = default;
};

/// XORs `bit` into coordinate `dim` if coordinate `byDim` has `byBit`. It is its own inverse.
struct Flip {
  int dim = 0;
  int64_t bit = 1;
  int byDim = 0;
  int64_t byBit = 1;

  void operator()(Coordinates &element) const { element[dim] ^= element[byDim] & byBit ? bit : 0; }
  bool operator==(const Flip &) const = default;
};

/// Where a fragment keeps an element. `reg` counts elements, not 32-bit registers.
struct Place {
  int64_t reg = 0;
  int64_t lane = 0;
  int64_t warp = 0;
  bool operator==(const Place &) const = default;
};

/// What a layout is made from: the first three axes, or else the rest.
struct LayoutParts {
  Shape shape;
  Digits registers;
  Digits lanes;
  Digits warps;
  Digits offsets;
  Swizzle swizzle;
  Padding padding;
  /// In the order in which they act.
  std::vector<Flip> flips;
  bool inTensorMemory = false;

  Digits &digits(Axis axis);
  const Digits &digits(Axis axis) const;
  bool operator==(const LayoutParts &) const = default;
};

/// Always valid, and in canonical form: no digit of extent 1, and no two neighbours that could be
/// one. So fragments that place every element alike are equal.
///
/// Only the constructor and `parse` throw. The other functions assert their dims and counts.
class Layout {
public:
  /// One element, of rank 0.
  Layout() = default;
  /// Throws what `create` would report.
  explicit Layout(LayoutParts parts);
  /// Nothing if the parts make no layout, and then `problem` says why.
  static std::optional<Layout> create(LayoutParts parts, std::string *problem = nullptr);
  /// Shared memory with the last dimension contiguous. The extents must be positive.
  static Layout rowMajor(const Shape &shape);
  /// Reads what `toString` writes.
  static Layout parse(std::string_view text);

  const LayoutParts &parts() const { return all; }
  const Shape &shape() const { return all.shape; }
  int rank() const { return int(all.shape.size()); }
  const Digits &digits(Axis axis) const { return all.digits(axis); }
  const Swizzle &swizzle() const { return all.swizzle; }
  const Padding &padding() const { return all.padding; }
  bool hasFlips() const { return !all.flips.empty(); }
  bool isShared() const { return !all.offsets.empty(); }
  bool isInTensorMemory() const { return all.inTensorMemory; }

  /// How many registers, lanes, warps or offsets there are, before padding.
  int64_t size(Axis axis) const;
  /// How many lanes there are after padding, and whether one of them holds anything.
  int64_t laneSpan() const {
    return isInTensorMemory() ? padding()(size(Axis::Lane)) : size(Axis::Lane);
  }
  bool usesLane(int64_t lane) const { return !isInTensorMemory() || padding().undo(lane); }
  int64_t elementCount() const;
  /// How many places hold each element.
  int64_t copies() const;
  /// The elements of shared memory to allocate, with padding.
  int64_t footprint() const;

  bool contains(std::span<const int64_t> element) const;
  /// The element at a place of a fragment.
  Coordinates apply(Place place) const;
  /// The first place that holds an element, and all of them.
  Place owner(std::span<const int64_t> element) const;
  std::vector<Place> owners(std::span<const int64_t> element) const;

  /// For a shared layout, with its swizzle and padding. A gap holds nothing.
  int64_t offsetOf(std::span<const int64_t> element) const;
  std::optional<Coordinates> elementAt(int64_t offset) const;

  /// The longest aligned run of registers, or of offsets, that steps by 1 along `dim`.
  int64_t contiguousRun(int dim) const;

  /// `count` of these side by side along `dim`, told apart by a new slowest digit of `axis`.
  [[nodiscard]] Layout repeat(Axis axis, int dim, int64_t count) const;
  /// The same tensor on `count` times as many registers, lanes or warps.
  [[nodiscard]] Layout replicate(Axis axis, int64_t count) const;
  /// What a reduction along `dim` leaves of a fragment. The registers that ran along it are gone,
  /// and the lanes and warps that did hold copies. It must have no flips.
  [[nodiscard]] Layout slice(int dim) const;
  /// With a new dimension of extent 1 at `dim`.
  [[nodiscard]] Layout insertDim(int dim) const;
  /// Dimension i of the result is dimension `order[i]` of this one.
  [[nodiscard]] Layout permute(std::span<const int64_t> order) const;
  [[nodiscard]] Layout transposed() const;
  /// This layout followed by the inverse of `other`, which has the same shape: from each place here
  /// to the place of the same element there, as [offset] or as [warp, lane, register]. Nothing if
  /// `other` has copies, a swizzle or padding, or would cut a digit unevenly, or either has flips.
  [[nodiscard]] std::optional<Layout> composeWithInverse(const Layout &other) const;
  /// The same from the row-major number of each element, which stands on the offset axis.
  [[nodiscard]] std::optional<Layout> inverse() const;
  /// The same row-major element numbers in another shape, unless that would cut a digit or a flip.
  [[nodiscard]] std::optional<Layout> reshape(const Shape &shape) const;
  /// Nothing if the swizzle or the padding does not fit.
  [[nodiscard]] std::optional<Layout> with(Swizzle swizzle, Padding padding = {}) const;

  std::string toString() const;
  bool operator==(const Layout &) const = default;

private:
  static Layout canonical(LayoutParts parts);
  Coordinates flipped(Coordinates element) const;
  Coordinates unflipped(std::span<const int64_t> element) const;

  LayoutParts all;
};

/// Throws if a layout that a user wrote has too many places to go through one by one.
void requireListable(const Layout &layout);

} // namespace heddle
