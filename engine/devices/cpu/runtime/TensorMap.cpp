#include "devices/cpu/runtime/TensorMap.h"

#include "devices/cpu/runtime/Cluster.h"
#include "strings/Text.h"

#include <algorithm>
#include <cmath>

namespace heddle::cpu {
namespace {

using Bytes = std::vector<std::byte>;

TensorMapFields readMap(Thread &thread, const void *address, size_t rank) {
  auto map = loadAs<TensorMapFields>(address);
  if (map.mark != TensorMapFields::kValidMark)
    thread.fail(Code::Fault, "gives TMA an address that holds no tensor map");
  if (map.rank != rank)
    thread.fail(Code::Fault, concat("gives TMA ", rank, " coordinates for a tensor map of rank ",
                                    int(map.rank)));
  return map;
}

size_t boxBytes(const TensorMapFields &map) {
  size_t bytes = map.elementBytes;
  for (int axis = 0; axis < map.rank; ++axis)
    bytes *= map.box[axis];
  return bytes;
}

/// The part of one row of the box that lies inside the tensor.
struct Row {
  size_t offsetInBox;
  std::byte *global;
  size_t bytes;
};

std::vector<Row> rowsInside(const TensorMapFields &map, std::span<const int32_t> corner) {
  std::vector<Row> rows;
  int64_t first = std::max<int64_t>(corner[0], 0);
  int64_t last = std::min<int64_t>(int64_t{corner[0]} + map.box[0], map.extents[0]);
  size_t rowBytes = map.box[0] * map.elementBytes;
  for (size_t row = 0, count = boxBytes(map) / rowBytes; first < last && row < count; ++row) {
    int64_t offset = first * map.elementBytes;
    bool inside = true;
    for (size_t axis = 1, rest = row; axis < map.rank; rest /= map.box[axis++]) {
      int64_t position = corner[axis] + int64_t(rest % map.box[axis]);
      inside &= position >= 0 && position < map.extents[axis];
      offset += position * map.byteStrides[axis];
    }
    if (inside)
      rows.push_back({row * rowBytes + (first - corner[0]) * map.elementBytes, map.base + offset,
                      size_t(last - first) * map.elementBytes});
  }
  return rows;
}

void checkBox(Thread &thread, const TensorMapFields &map, std::span<const int32_t> corner,
              const std::byte *shared) {
  thread.requireShared(shared, boxBytes(map), "TMA");
  thread.requireAligned(shared, 128, "TMA");
  if (int64_t{corner[0]} * map.elementBytes % 16)
    thread.fail(Code::Misaligned, concat("starts a TMA box at element ", corner[0],
                                         " of a row, which is not a multiple of 16 bytes"));
}

void checkBulk(Thread &thread, const void *shared, const void *other, uint32_t bytes) {
  thread.requireShared(shared, bytes, "a bulk copy");
  thread.requireAligned(shared, 16, "a bulk copy");
  thread.requireAligned(other, 16, "a bulk copy");
  if (bytes % 16)
    thread.fail(Code::Misaligned,
                concat("starts a bulk copy of ", bytes, " bytes, which is not a multiple of 16"));
}

void send(Thread &thread, const Transfer &transfer, void *mbarrier,
          std::optional<uint16_t> multicast, bool forPairs = false) {
  Cluster &cluster = thread.cluster();
  if (!multicast)
    return Mbarrier::at(thread, mbarrier).receive(thread, transfer);
  size_t side =
      (static_cast<std::byte *>(mbarrier) - cluster.shared.data()) / kSharedWindowBytes % 2;
  for (int rank : EachLane{*multicast})
    Mbarrier::at(thread, cluster.mapShared(thread, mbarrier, forPairs ? rank / 2 * 2 + side : rank))
        .receive(thread,
                 {cluster.mapShared(thread, transfer.to, rank), transfer.data, transfer.swizzle});
}

uint64_t reduce(Reduction reduction, const TensorMapFields &map, uint64_t old, uint64_t operand) {
  ElementType type = map.type;
  if (isFloat(type)) {
    double a = decode(type, old), b = decode(type, operand);
    return encode(type, reduction == Reduction::Add   ? a + b
                        : reduction == Reduction::Min ? std::fmin(a, b)
                                                      : std::fmax(a, b));
  }
  uint64_t flip = decode(type, ~uint64_t{0}) < 0 ? uint64_t{1} << (8 * map.elementBytes - 1) : 0;
  bool less = (old ^ flip) < (operand ^ flip);
  switch (reduction) {
  case Reduction::None:
    return operand;
  case Reduction::Add:
    return old + operand;
  case Reduction::Min:
    return less ? old : operand;
  case Reduction::Max:
    return less ? operand : old;
  case Reduction::Increment:
    return old >= operand ? 0 : old + 1;
  case Reduction::Decrement:
    return old == 0 || old > operand ? operand : old - 1;
  case Reduction::And:
    return old & operand;
  case Reduction::Or:
    return old | operand;
  case Reduction::Xor:
    return old ^ operand;
  }
  return operand;
}

void writeRow(const TensorMapFields &map, const Row &row, const std::byte *box,
              Reduction reduction) {
  if (reduction == Reduction::None) {
    std::memcpy(row.global, box + row.offsetInBox, row.bytes);
    return;
  }
  for (size_t done = 0; done < row.bytes; done += map.elementBytes) {
    uint64_t old = 0, operand = 0;
    std::memcpy(&old, row.global + done, map.elementBytes);
    std::memcpy(&operand, box + row.offsetInBox + done, map.elementBytes);
    uint64_t result = reduce(reduction, map, old, operand);
    std::memcpy(row.global + done, &result, map.elementBytes);
  }
}

} // namespace

void loadTensor(Thread &thread, const void *address, std::span<const int32_t> corner, std::byte *to,
                void *mbarrier, std::optional<uint16_t> multicast, bool forPairs) {
  TensorMapFields map = readMap(thread, address, corner.size());
  checkBox(thread, map, corner, to);
  auto box = std::make_shared<Bytes>(boxBytes(map));
  // As in hardware, one 16-bit pattern that is a NaN at every width.
  for (size_t done = 0; map.fillsWithNan && done < box->size(); done += 2)
    storeAs<uint16_t>(box->data() + done, 0x7FF7);
  const Mbarrier *agent = &Mbarrier::at(thread, mbarrier);
  for (const Row &row : rowsInside(map, corner)) {
    thread.cluster().notify(&Observer::asyncAccess, thread, agent, row.global, row.bytes,
                            AsyncAccess::Read);
    std::memcpy(box->data() + row.offsetInBox, row.global, row.bytes);
  }
  for (size_t done = 0; map.type == ElementType::TF32 && done < box->size(); done += 4)
    storeAs<uint32_t>(box->data() + done,
                      encode(ElementType::TF32, loadAs<float>(box->data() + done)));
  send(thread, {to, box, map.swizzle}, mbarrier, multicast, forPairs);
}

void storeTensor(Thread &thread, const void *address, std::span<const int32_t> corner,
                 const std::byte *from, Reduction reduction) {
  TensorMapFields map = readMap(thread, address, corner.size());
  checkBox(thread, map, corner, from);
  Cluster &cluster = thread.cluster();
  AsyncWork::Queue &queue = cluster.asyncWork.queue(&thread);
  std::vector<Row> rows = rowsInside(map, corner);
  for (const Row &row : rows) {
    // Only the part inside the tensor is read, and a swizzle moves it in units of 16 bytes.
    for (size_t done = 0; !cluster.observers.empty() && done < row.bytes; done += 16) {
      const std::byte *unit = swizzled(from + row.offsetInBox + done, map.swizzle);
      size_t bytes = std::min<size_t>(16, row.bytes - done);
      cluster.notify(&Observer::asyncAccess, thread, &queue, unit, bytes, AsyncAccess::ReadToStore);
      cluster.notify(&Observer::copiedOut, thread, row.global + done, unit, bytes);
    }
    cluster.notify(&Observer::asyncAccess, thread, &queue, row.global, row.bytes,
                   reduction == Reduction::None ? AsyncAccess::Write : AsyncAccess::Reduce);
  }
  queue.open.actions.emplace_back([map, rows = std::move(rows), from, reduction] {
    Bytes box(boxBytes(map));
    for (size_t done = 0; done < box.size(); done += 16)
      std::memcpy(box.data() + done, swizzled(from + done, map.swizzle), 16);
    for (const Row &row : rows)
      writeRow(map, row, box.data(), reduction);
  });
}

void loadBulk(Thread &thread, const std::byte *from, uint32_t bytes, std::byte *to, void *mbarrier,
              std::optional<uint16_t> multicast) {
  checkBulk(thread, to, from, bytes);
  thread.cluster().notify(&Observer::asyncAccess, thread, &Mbarrier::at(thread, mbarrier), from,
                          bytes, AsyncAccess::Read);
  send(thread, {to, std::make_shared<Bytes>(from, from + bytes)}, mbarrier, multicast);
}

void storeBulk(Thread &thread, std::byte *to, uint32_t bytes, const std::byte *from) {
  checkBulk(thread, from, to, bytes);
  Cluster &cluster = thread.cluster();
  AsyncWork::Queue &queue = cluster.asyncWork.queue(&thread);
  cluster.notify(&Observer::asyncAccess, thread, &queue, from, bytes, AsyncAccess::ReadToStore);
  cluster.notify(&Observer::asyncAccess, thread, &queue, to, bytes, AsyncAccess::Write);
  cluster.notify(&Observer::copiedOut, thread, to, from, bytes);
  queue.open.actions.emplace_back([=] { std::memcpy(to, from, bytes); });
}

} // namespace heddle::cpu
