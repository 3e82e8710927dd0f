#include "devices/cpu/runtime/Wgmma.h"

#include "devices/cpu/matrix/NarrowMma.h"
#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/runtime/TensorMap.h"
#include "devices/cpu/runtime/ValueTable.h"

#include <algorithm>
#include <limits>

namespace heddle::cpu {
namespace {

constexpr int kWarpLanes = 32, kWarpRows = 16, kWarpsInGroup = 4;
constexpr int kMaxN = 256, kMaxK = 32;
/// Shared memory is read in units of this many bytes, which no swizzle splits.
constexpr int kUnitBytes = 16;

struct Format {
  explicit Format(ElementType type)
      : bytes(bitWidth(type) / 8), values(bytes < 4 ? valueTable(type) : nullptr) {}

  float read(const std::byte *from) const {
    if (bytes == 4)
      return std::bit_cast<float>(loadAs<uint32_t>(from) & ~uint32_t{0x1FFF});
    return values[bytes == 2 ? loadAs<uint16_t>(from) : loadAs<uint8_t>(from)];
  }

  int bytes;
  const float *values;
};

struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(field(bits, 0)), leadingOffset(field(bits, 16)), strideOffset(field(bits, 32)),
        baseOffset(bits >> 49 & 7), swizzle(bits >> 62 ? 256 >> (bits >> 62) : 0) {}

  static size_t field(uint64_t bits, int position) { return (bits >> position & 0x3FFF) << 4; }

  /// Of byte `byte` along the contiguous axis, at `line` along the other, before the swizzle.
  size_t offset(size_t line, size_t byte, bool transposed) const {
    size_t width = swizzle ? swizzle : kUnitBytes;
    bool swapped = transposed && !swizzle;
    return start + line / 8 * (swapped ? leadingOffset : strideOffset) + line % 8 * width +
           byte / width * (swapped ? strideOffset : leadingOffset) + byte % width;
  }

  size_t start, leadingOffset, strideOffset;
  int baseOffset, swizzle;
};

/// Positions in a warp's row-major tile, for each element of each lane.
std::vector<uint16_t> positionsOf(const Layout &layout) {
  std::vector<uint16_t> positions;
  for (int lane = 0; lane < kWarpLanes; ++lane)
    for (int64_t element = 0; element < layout.size(Axis::Register); ++element) {
      std::vector<int64_t> place = layout.apply({.reg = element, .lane = lane});
      positions.push_back(place[0] * layout.shape()[1] + place[1]);
    }
  return positions;
}

class WarpgroupMma {
public:
  explicit WarpgroupMma(const WgmmaForm &form)
      : form(form), n(form.intrinsic->n), k(form.intrinsic->k), formatA(form.intrinsic->a().type),
        formatB(form.intrinsic->b().type), positionsOfA(positionsOf(*form.intrinsic->a().layout)),
        positionsOfAccumulator(positionsOf(*form.intrinsic->c().layout)) {}

  void operator()(CollectiveLanes &lanes) const {
    auto operands = loadAs<WgmmaOperands>(lanes.first().exchange.values);
    float a[kWarpRows * kMaxK], b[kMaxK * kMaxN], mmas[kWarpRows * kMaxN];
    if (form.aInRegisters)
      readRegisters(lanes, a);
    else
      readShared(lanes, Descriptor(operands.descriptorA), formatA, form.transposesA,
                 lanes.subgroup.index % kWarpsInGroup * kWarpRows, kWarpRows, {a, k, 1});
    readShared(lanes, Descriptor(operands.descriptorB), formatB, form.transposesB, 0, n, {b, 1, n});
    if (form.negates)
      std::transform(a, a + kWarpRows * k, a, std::negate());

    if (form.accumulatesNarrowly) {
      readAccumulator(lanes, mmas, operands.accumulates);
      multiplyNarrowly(*form.intrinsic, kWarpRows, a, b, mmas);
      return accumulate(lanes, mmas, /*accumulates=*/false);
    }
    for (int row = 0; row < kWarpRows; ++row)
      for (int column = 0; column < n; column += 8) {
        float acc[8] = {};
        for (int step = 0; step < k; ++step)
          for (int offset = 0; offset < 8; ++offset)
            acc[offset] += a[row * k + step] * b[step * n + column + offset];
        std::ranges::copy(acc, &mmas[row * n + column]);
      }
    accumulate(lanes, mmas, operands.accumulates);
  }

private:
  struct Tile {
    float *values;
    /// For a step along M or N, and along K.
    int outerStride, kStride;
  };

  void readRegisters(CollectiveLanes &lanes, float *a) const {
    const uint16_t *position = positionsOfA.data();
    for (int lane = 0; lane < kWarpLanes; ++lane)
      for (int byte = 0; byte < kUnitBytes; byte += formatA.bytes)
        a[*position++] = formatA.read(lanes.input(lane) + sizeof(WgmmaOperands) + byte);
  }

  void readShared(CollectiveLanes &lanes, const Descriptor &descriptor, const Format &format,
                  bool transposed, int first, int count, Tile tile) const {
    Thread &thread = lanes.first();
    Cluster &cluster = thread.cluster();
    if (descriptor.baseOffset)
      thread.fail(Code::Unsupported, "gives wgmma a descriptor with a base offset, which the CPU "
                                     "device does not emulate");
    std::byte *shared = thread.block().registers.shared;
    const void *agent = &cluster.asyncWork.queue(&lanes.subgroup);
    int perSm = kUnitBytes / format.bytes;
    int lineStride = transposed ? tile.kStride : tile.outerStride;
    int alongStride = transposed ? tile.outerStride : tile.kStride;
    for (int line = 0; line < (transposed ? k : count); ++line)
      for (int along = 0; along < (transposed ? count : k); along += perSm) {
        size_t offset = transposed ? descriptor.offset(line, (first + along) * format.bytes, true)
                                   : descriptor.offset(first + line, along * format.bytes, false);
        const std::byte *unit = swizzled(shared + offset, descriptor.swizzle);
        if (size_t(unit - shared) + kUnitBytes > cluster.job.sharedBytes())
          thread.requireShared(unit, kUnitBytes, "wgmma");
        cluster.notify(&Observer::asyncAccess, thread, agent, unit, kUnitBytes, AsyncAccess::Read);
        for (int element = 0; element < perSm; ++element)
          tile.values[line * lineStride + (along + element) * alongStride] =
              format.read(unit + element * format.bytes);
      }
  }

  size_t accumulatorOffset() const {
    return sizeof(WgmmaOperands) + (form.aInRegisters ? kUnitBytes : 0);
  }

  void readAccumulator(CollectiveLanes &lanes, float *c, bool accumulates) const {
    const uint16_t *position = positionsOfAccumulator.data();
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      const std::byte *from = lanes.input(lane) + accumulatorOffset();
      for (int element = 0; element < n / 2; ++element, from += sizeof(float))
        c[*position++] = accumulates ? loadAs<float>(from) : 0;
    }
  }

  template <typename Sum, typename Add>
  void accumulateAs(CollectiveLanes &lanes, const float *mmas, bool accumulates, Add add) const {
    const uint16_t *position = positionsOfAccumulator.data();
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      const std::byte *from = lanes.input(lane) + accumulatorOffset();
      std::byte *to = lanes.output(lane);
      for (int element = 0; element < n / 2; ++element, from += sizeof(Sum), to += sizeof(Sum))
        storeAs<Sum>(to, add(accumulates ? loadAs<Sum>(from) : Sum{}, mmas[*position++]));
    }
  }

  void accumulate(CollectiveLanes &lanes, const float *mmas, bool accumulates) const {
    ElementType type = form.intrinsic->c().type;
    if (type == ElementType::F32)
      accumulateAs<float>(lanes, mmas, accumulates, std::plus());
    else if (type == ElementType::F16)
      accumulateAs<uint16_t>(lanes, mmas, accumulates, [&](uint16_t sum, float mma) {
        return encode(type, decode(type, sum) + mma);
      });
    else
      // 32 products of bytes stay below 2^24, so the float is exact.
      accumulateAs<int32_t>(lanes, mmas, accumulates, [&](int64_t sum, float mma) {
        using Limits = std::numeric_limits<int32_t>;
        sum += int64_t(mma);
        return form.saturates ? std::clamp<int64_t>(sum, Limits::min(), Limits::max()) : sum;
      });
  }

  WgmmaForm form;
  int n, k;
  Format formatA, formatB;
  std::vector<uint16_t> positionsOfA, positionsOfAccumulator;
};

void shareWhatRetired(const Barrier &barrier) {
  Cluster &cluster = *barrier.scope.front().cluster;
  for (const Barrier::Arrival &issuer : barrier.arrivals) {
    const AsyncWork::Queue &queue = cluster.asyncWork.queue(issuer.subgroup);
    for (const Barrier::Arrival &waiter : barrier.arrivals)
      if (queue.retired)
        cluster.notify(&Observer::retired, Lanes{*waiter.subgroup, waiter.lanes}, &queue,
                       queue.retired);
  }
}

} // namespace

Collective describeWgmma(const WgmmaForm &form) {
  return {.kind = Collective::Kind::Effect,
          .run = WarpgroupMma(form),
          .operations = int64_t{2} * kWarpRows * form.intrinsic->n * form.intrinsic->k};
}

void commitWgmma(CollectiveLanes &lanes) {
  Cluster &cluster = *lanes.subgroup.cluster;
  cluster.asyncWork.queue(&lanes.subgroup).commit(cluster);
}

void waitForWgmma(CollectiveLanes &lanes, size_t pending) {
  lanes.subgroup.cluster->asyncWork.queue(&lanes.subgroup).complete(pending);
  meetWarpgroup(lanes);
}

void meetWarpgroup(CollectiveLanes &lanes) {
  Subgroup &subgroup = lanes.subgroup;
  int group = subgroup.index / kWarpsInGroup;
  int warps =
      std::min<int>(kWarpsInGroup, subgroup.block->subgroups.size() - group * kWarpsInGroup);
  subgroup.block->barrier(-1 - group)
      .arrive(lanes, {.subgroups = warps, .fences = std::nullopt, .combine = shareWhatRetired});
}

} // namespace heddle::cpu
