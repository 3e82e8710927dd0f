// A block's tensor memory: 128 lanes of 512 cells. An address is lane * 65536 + column.
//
// Every tcgen05 op takes effect when it is issued. It is the sanitizer that knows them to be
// asynchronous: each belongs to an agent, whose work only a wait or a commit makes known.
#pragma once

#include "devices/cpu/runtime/Observer.h"
#include "layout/Layout.h"

#include <bitset>

namespace heddle::cpu {

struct TensorAddress {
  explicit TensorAddress(uint32_t bits) : lane(bits >> 16), column(bits & 0xFFFF) {}
  int lane, column;
};

/// One tcgen05.ld or tcgen05.st.
struct CellShape {
  /// From a thread's register to its lane and column, as the catalogue has it.
  CellShape(const Layout &cells, bool isStore, bool isPacked, std::optional<int> secondHalf);

  bool isStore;
  /// A register is the low halves of two neighbouring cells.
  bool isPacked;
  int lanes, registers;
  /// For each register of each thread.
  std::vector<std::pair<int, int>> places;
  /// The columns that it touches in each lane: the first, and how many.
  std::vector<std::pair<int, int>> runs;
};

class TensorMemory {
public:
  static constexpr int kLanes = 128, kColumns = 512, kQuarter = 32;
  static constexpr size_t kBytes = sizeof(uint32_t) * kLanes * kColumns;
  /// It lies in the block's window of shared addresses, far from all that those may reach.
  static constexpr size_t kOffset = kSharedWindowBytes / 2;

  void start(std::byte *shared);
  /// Writes the address to `word`, in shared memory.
  void allocate(Thread &thread, void *word, int32_t columns);
  void relinquish() { mayAllocate = false; }
  void free(Thread &thread, uint32_t address, int32_t columns);
  /// The op whose columns are still allocated, and their number.
  std::optional<std::pair<SiteId, int>> leak() const;

  /// Fails unless they are allocated.
  std::span<uint32_t> cells(Thread &thread, int lane, int column, int count);

  /// Each lane's input is the address, and for a store then its registers.
  void move(CollectiveLanes &lanes, const CellShape &shape);
  void wait(CollectiveLanes &lanes, bool forStores);

  /// The agent of a thread's MMAs and copies, which run in order.
  const void *issuer(const Thread &thread) const { return &issuers[thread.registers.index]; }

private:
  struct Allocation {
    int first, columns;
    SiteId site;
  };

  uint32_t *all = nullptr;
  std::vector<Allocation> allocations;
  std::bitset<kColumns> isAllocated, wasFreed;
  int largestAllowed = kColumns;
  bool mayAllocate = true;
  /// Only their addresses matter. Each warp has one mover for loads, and one for stores.
  std::array<char, 1024> issuers{};
  std::array<std::array<char, 2>, 32> movers{};
};

/// tcgen05.commit. `receivers` has a bit for the rank of each block whose mbarrier it is to signal.
void commitIssued(Thread &thread, void *mbarrier, std::optional<uint16_t> receivers);

} // namespace heddle::cpu
