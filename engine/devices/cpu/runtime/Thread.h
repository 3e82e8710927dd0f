// The execution model: threads, in subgroups, in blocks, in a cluster (Cluster.h).
#pragma once

#include "devices/cpu/runtime/Fiber.h"
#include "devices/cpu/runtime/Program.h"

#include <bit>
#include <cstring>

namespace heddle::cpu {

class Cluster;
struct Block;
struct Collective;
struct Subgroup;

using LaneMask = uint64_t;
constexpr int kMaxLanes = 64;
constexpr LaneMask kAllLanes = ~LaneMask{0};
constexpr LaneMask laneBit(int lane) { return LaneMask{1} << lane; }
constexpr LaneMask firstLanes(int64_t count) {
  return count >= kMaxLanes ? kAllLanes : count <= 0 ? 0 : laneBit(count) - 1;
}

/// For range loops over the lanes of a mask, lowest first.
struct EachLane {
  LaneMask rest;
  EachLane begin() const { return *this; }
  EachLane end() const { return {0}; }
  int operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const EachLane &) const = default;
};

/// Something that threads wait for. A deadlock report says what state it is in.
struct Waitable {
  virtual ~Waitable() = default;
  virtual std::string describe() const = 0;
};

/// What generated code reads of its block.
struct BlockRegisters {
  Coordinates id, size, gridSize;
  Coordinates clusterId, clusterCount, idInCluster, clusterSize;
  int32_t rank;
  int32_t dynamicSharedBytes;
  /// Which of the hooks in the code an observer wants called in this block.
  int32_t hooks;
  std::byte *shared;
  /// The shared memory of the block of rank 0. Shared addresses, as integers, count from here.
  std::byte *clusterShared;
};

/// As on Hopper, the rank of a block in its cluster is the top byte of a shared address.
constexpr size_t kSharedWindowBytes = 1 << 24;

constexpr size_t kRegisterBytes = 2048;

/// What generated code reads and writes of its thread.
struct ThreadRegisters {
  BlockRegisters *blockRegisters;
  Coordinates id;
  int32_t lane;
  /// The position in the block, x fastest.
  int32_t index;
  /// The op that last called the runtime.
  SiteId site;
};

/// Operands on their way to the runtime, and results on their way back.
struct Exchange {
  alignas(32) std::byte values[kRegisterBytes];
};

/// Lives at the top of its own stack, so that what a switch touches lies together. After it come
/// Program::threadTrailerBytes.
struct Thread {
  ThreadRegisters registers;
  Fiber fiber;
  Subgroup *subgroup;
  /// Null while it runs, or waits for other lanes at a collective.
  const Waitable *waitsFor;
  std::byte *stackBottom;
  /// The position in the cluster.
  int32_t indexInCluster;
  Exchange exchange;

  int lane() const { return registers.lane; }
  SiteId site() const { return registers.site; }
  inline Block &block() const;
  inline Cluster &cluster() const;
  /// "thread (3, 0, 0) of block (1, 0, 0)"
  std::string name() const;
  /// Ends the launch with an error at site(), whose message starts with the thread's name.
  [[noreturn]] void fail(Code code, std::string_view what);
  /// Fails unless `address` is a multiple of `alignment`.
  void requireAligned(const void *address, size_t alignment, const char *what);
  /// Fails unless the range lies in the shared memory of a block of the cluster.
  void requireShared(const void *address, size_t bytes, const char *what);
};

/// The lanes that have reached a collective, and wait for the others.
struct Gathering {
  const Collective *op;
  LaneMask members;
  LaneMask required;
  LaneMask arrived;
  uint32_t order;
};

struct Subgroup {
  Block *block = nullptr;
  Cluster *cluster = nullptr;
  /// The position in the block.
  int index = 0;
  /// The lanes that the block is large enough to have, and those of them that have not returned.
  LaneMask present = 0;
  LaneMask live = 0;
  LaneMask ready = 0;
  /// Lanes that have given way to all other work (Cluster::yield).
  LaneMask yielded = 0;
  /// Lanes that wait on their own, and so may yet come to a collective.
  LaneMask away = 0;
  std::vector<Gathering> gatherings;
  /// Lanes that are not present share one spare thread, so emulation need not skip them.
  std::array<Thread *, kMaxLanes> threads{};
};

/// Some lanes of one subgroup.
struct Lanes {
  Subgroup &subgroup;
  LaneMask mask;

  EachLane begin() const { return {mask}; }
  EachLane end() const { return {0}; }
  bool has(int64_t lane) const { return lane >= 0 && lane < kMaxLanes && (mask & laneBit(lane)); }
  Thread &thread(int lane) const { return *subgroup.threads[lane]; }
  Thread &first() const { return thread(std::countr_zero(mask)); }
};

inline Lanes laneOf(const Thread &thread) { return {*thread.subgroup, laneBit(thread.lane())}; }
Block &Thread::block() const { return *subgroup->block; }
Cluster &Thread::cluster() const { return *subgroup->cluster; }

template <typename T>
T loadAs(const void *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}
template <typename T>
void storeAs(void *address, const T &value) {
  std::memcpy(address, &value, sizeof value);
}

/// "0-3, 7, 9-31" for ascending numbers.
std::string toRanges(const std::vector<int> &numbers);
std::string toRanges(LaneMask lanes);

} // namespace heddle::cpu
