#include "devices/cpu/runtime/TensorMemory.h"

#include "devices/cpu/runtime/Cluster.h"
#include "strings/Text.h"

#include <algorithm>

namespace heddle::cpu {

CellShape::CellShape(const Layout &cells, bool isStore, bool isPacked,
                     std::optional<int> secondHalf)
    : isStore(isStore), isPacked(isPacked), lanes(cells.shape()[0]),
      registers(cells.size(Axis::Register)) {
  int width = 1 + isPacked, run = cells.shape()[1] / (secondHalf ? 2 : 1);
  runs = {{0, run * width}};
  if (secondHalf)
    runs.emplace_back(*secondHalf, run * width);
  for (int thread = 0; thread < cells.size(Axis::Lane); ++thread)
    for (int reg = 0; reg < registers; ++reg) {
      std::vector<int64_t> cell = cells.apply({reg, thread});
      places.emplace_back(cell[0], runs[cell[1] / run].first + cell[1] % run * width);
    }
}

void TensorMemory::start(std::byte *shared) {
  *this = {};
  all = reinterpret_cast<uint32_t *>(shared + kOffset);
  std::memset(all, 0, kBytes);
}

void TensorMemory::allocate(Thread &thread, void *word, int32_t columns) {
  if (columns < kQuarter || columns > kColumns || !std::has_single_bit(uint32_t(columns)))
    thread.fail(Code::Fault, concat("allocates ", columns,
                                    " columns of tensor memory; it takes a "
                                    "power of two from 32 to 512"));
  if (!mayAllocate)
    thread.fail(Code::Fault, "allocates tensor memory after its block has relinquished the permit");
  if (columns > std::exchange(largestAllowed, columns))
    thread.fail(Code::Fault, "allocates more columns of tensor memory than its block did before");
  // No allocation is larger than an earlier one, so a part's first column tells of all of it.
  int first = 0;
  while (first < kColumns && isAllocated[first])
    first += columns;
  if (first == kColumns)
    thread.fail(Code::Deadlock, concat("waits for ", columns,
                                       " columns of tensor memory, but its "
                                       "own block holds ",
                                       isAllocated.count(), " of the 512"));
  allocations.push_back({first, columns, thread.site()});
  for (int column = first; column < first + columns; ++column)
    isAllocated.set(column);
  Cluster &cluster = thread.cluster();
  for (int lane = 0; lane < kLanes; ++lane)
    cluster.notify(&Observer::tensorAccess, thread, this, cells(thread, lane, first, columns),
                   TensorAccess::Allocate);
  thread.requireShared(word, sizeof(uint32_t), "tcgen05.alloc");
  thread.requireAligned(word, sizeof(uint32_t), "tcgen05.alloc");
  cluster.notify(&Observer::storing, thread, static_cast<std::byte *>(word), sizeof(uint32_t));
  storeAs<uint32_t>(word, first);
}

void TensorMemory::free(Thread &thread, uint32_t address, int32_t columns) {
  auto allocation = std::ranges::find(allocations, int(address), &Allocation::first);
  if (allocation == allocations.end())
    thread.fail(address < kColumns && wasFreed[address] ? Code::UseAfterFree : Code::Fault,
                concat("frees tensor memory at address ", address, ", where no allocation begins"));
  if (allocation->columns != columns)
    thread.fail(Code::Fault, concat("frees ", columns, " columns of an allocation of ",
                                    allocation->columns, " in tensor memory"));
  for (int lane = 0; lane < kLanes; ++lane)
    thread.cluster().notify(&Observer::tensorAccess, thread, this,
                            cells(thread, lane, address, columns), TensorAccess::Free);
  for (int column = address; column < int(address) + columns; ++column) {
    isAllocated.reset(column);
    wasFreed.set(column);
  }
  allocations.erase(allocation);
}

std::optional<std::pair<SiteId, int>> TensorMemory::leak() const {
  if (allocations.empty())
    return std::nullopt;
  return std::pair(allocations.front().site, allocations.front().columns);
}

std::span<uint32_t> TensorMemory::cells(Thread &thread, int lane, int column, int count) {
  if (lane >= kLanes || column < 0 || column + count > kColumns)
    thread.fail(Code::OutOfBounds, concat("reaches lane ", lane, ", column ", column + count - 1,
                                          " of tensor memory, which has 128 by 512"));
  // Allocations are multiples of a quarter.
  for (int each = column; each < column + count; each += kQuarter - each % kQuarter)
    if (!isAllocated[each])
      thread.fail(wasFreed[each] ? Code::UseAfterFree : Code::OutOfBounds,
                  concat("uses column ", each, " of tensor memory, which ",
                         wasFreed[each] ? "was freed" : "its block has not allocated"));
  return {all + lane * kColumns + column, size_t(count)};
}

void TensorMemory::move(CollectiveLanes &lanes, const CellShape &shape) {
  Thread &first = lanes.first();
  Cluster &cluster = first.cluster();
  auto bits = loadAs<uint32_t>(first.exchange.values);
  for (int lane : lanes)
    if (loadAs<uint32_t>(lanes.input(lane)) != bits)
      lanes.thread(lane).fail(Code::Fault,
                              "gives another address in tensor memory than its warp's first lane");
  TensorAddress address(bits);
  int warp = lanes.subgroup.index, reached = warp % 4 * kQuarter;
  if (address.lane < reached || address.lane + shape.lanes > reached + kQuarter)
    first.fail(Code::OutOfBounds,
               concat(shape.isStore ? "stores to" : "loads", " lanes ", address.lane, "-",
                      address.lane + shape.lanes - 1, " of tensor memory, but warp ", warp,
                      " reaches only lanes ", reached, "-", reached + kQuarter - 1));
  auto forEachRun = [&](auto visit) {
    for (int lane = address.lane; lane < address.lane + shape.lanes; ++lane)
      for (auto [column, count] : shape.runs)
        visit(cells(first, lane, address.column + column, count));
  };
  forEachRun([](std::span<uint32_t>) {});

  size_t width = shape.isPacked ? 2 : 4;
  std::vector<CellMove> moves;
  for (int lane : lanes) {
    std::byte *registers = shape.isStore ? lanes.input(lane) + sizeof bits : lanes.output(lane);
    for (auto [row, column] :
         std::span(shape.places).subspan(lane * shape.registers, shape.registers))
      for (int half = 0; half <= int(shape.isPacked); ++half, registers += width) {
        uint32_t *cell = all + (address.lane + row) * kColumns + address.column + column + half;
        if (shape.isStore)
          *cell = shape.isPacked ? loadAs<uint16_t>(registers) : loadAs<uint32_t>(registers);
        else
          std::memcpy(registers, cell, width);
        if (!cluster.observers.empty())
          moves.push_back({cell, registers, width});
      }
  }
  forEachRun([&](std::span<uint32_t> run) {
    cluster.notify(&Observer::tensorAccess, first, &movers[warp][shape.isStore], run,
                   shape.isStore ? TensorAccess::Store : TensorAccess::Load);
  });
  cluster.notify(&Observer::movedCells, first, moves, shape.isStore);
}

void TensorMemory::wait(CollectiveLanes &lanes, bool forStores) {
  Cluster &cluster = *lanes.subgroup.cluster;
  Moment now = 0;
  cluster.notify(&Observer::committed, now);
  cluster.notify(&Observer::retired, lanes, &movers[lanes.subgroup.index][forStores], now);
}

void commitIssued(Thread &thread, void *mbarrier, std::optional<uint16_t> receivers) {
  Cluster &cluster = thread.cluster();
  auto arrive = [&](void *address) {
    Mbarrier &barrier = Mbarrier::at(thread, address);
    barrier.expect(thread, 0);
    cluster.notify(&Observer::releasedWork, &barrier, thread.block().tensorMemory.issuer(thread));
    barrier.arrive(thread, 1, 0, false);
  };
  if (!receivers)
    return arrive(mbarrier);
  for (int rank : EachLane{*receivers})
    arrive(cluster.mapShared(thread, mbarrier, rank));
}

} // namespace heddle::cpu
