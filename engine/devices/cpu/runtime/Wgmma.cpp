#include "devices/cpu/runtime/Wgmma.h"

#include "devices/cpu/matrix/NarrowMma.h"
#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/runtime/SharedOperand.h"

#include <algorithm>
#include <limits>

namespace heddle::cpu {
namespace {

constexpr int kWarpLanes = 32, kWarpRows = 16, kWarpsInGroup = 4;
constexpr int kMaxN = 256, kMaxK = 32;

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
      : form(form), n(form.intrinsic->n), k(form.intrinsic->k), decodeA(form.intrinsic->a().type),
        decodeB(form.intrinsic->b().type), positionsOfA(positionsOf(*form.intrinsic->a().layout)),
        positionsOfAccumulator(positionsOf(*form.intrinsic->c().layout)) {}

  void operator()(CollectiveLanes &lanes) const {
    auto operands = loadAs<WgmmaOperands>(lanes.first().exchange.values);
    float a[kWarpRows * kMaxK], b[kMaxK * kMaxN], mmas[kWarpRows * kMaxN];
    if (form.aInRegisters)
      readRegisters(lanes, a);
    else
      readShared(lanes, operands.descriptorA, decodeA, form.transposesA,
                 lanes.subgroup.index % kWarpsInGroup * kWarpRows, kWarpRows, {a, k, 1});
    readShared(lanes, operands.descriptorB, decodeB, form.transposesB, 0, n, {b, 1, n});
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
  void readRegisters(CollectiveLanes &lanes, float *a) const {
    const uint16_t *position = positionsOfA.data();
    for (int lane = 0; lane < kWarpLanes; ++lane)
      for (int element = 0; element < 8 * kUnitBytes / decodeA.bits; ++element)
        a[*position++] =
            decodeA(decodeA.codeAt(lanes.input(lane) + sizeof(WgmmaOperands), element));
  }

  void readShared(CollectiveLanes &lanes, uint64_t descriptor, const Decoder &decode,
                  bool transposed, int first, int count, SharedOperand::Matrix to) const {
    Thread &thread = lanes.first();
    SharedOperand operand{
        thread,         &thread.cluster().asyncWork.queue(&lanes.subgroup),  "wgmma",
        thread.block(), SharedDescriptor::decode(Family::Wgmma, descriptor), transposed};
    operand.read(decode, 8 * kUnitBytes / decode.bits, first, count, k, to);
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
  Decoder decodeA, decodeB;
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
