// A run of the CPU device under the debugger.
//
// The device is deterministic, so the debugger never pauses it. It runs the call again, has one
// block traced, and stops there. Stepping, either way, is then a walk through that trace.
//
// A traced block goes op by op: the threads that are furthest behind in the program do their next
// op together. Each such step is a moment. With two threads,
//
//     0  %odd = arith.andi ...      threads 0, 1
//     1  scf.if %odd {              threads 0, 1
//     2    memref.store ...         thread 1
//     3  gpu.barrier                threads 0, 1
#pragma once

#include "hardware/Target.h"
#include "layout/Layout.h"
#include "support/Diagnostic.h"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace heddle {

/// Names a byte alike in every run: the number of a region, and an offset in it.
using Address = uint64_t;
constexpr int kRegionShift = 48;
/// The allocations follow, in the order in which they are made.
enum Region : uint8_t { kRawRegion, kSharedRegion, kPrivateRegion, kFirstAllocation };
constexpr bool isOwnedByBlock(Address address) {
  return address >> kRegionShift == kSharedRegion || address >> kRegionShift == kPrivateRegion;
}

/// All that the threads of one cluster did. Most clusters are one block.
struct Trace {
  /// Threads that take no part in a moment, and are at one statement for one reason.
  struct Wait {
    int statement = 0;
    /// Empty if they are only ahead of the others.
    std::string reason;
    std::vector<int> threads;
  };
  struct Moment {
    int statement = 0;
    /// The same object for as long as they stay the same.
    std::shared_ptr<const std::vector<bool>> threads;
    std::vector<Wait> waits;
    /// The state of each mbarrier, in words, by its Address.
    std::vector<std::pair<Address, std::string>> barriers;
  };
  /// One value in each thread. A memref is its Address, sizes and strides.
  struct Record {
    size_t bytes = 0;
    std::string data;
    std::vector<bool> has;
    const Layout *layout = nullptr;
  };
  struct Write {
    Address address = 0;
    uint32_t bytes = 0;
    /// When it landed, and when it was asked for.
    int moment = 0, cause = 0;
    int thread = 0;
    /// Where in `journal`: the new bytes of the block's own memory, or else the old ones.
    size_t data = 0;
  };
  struct Finding {
    int moment = 0, thread = 0;
    Diagnostic diagnostic;
  };

  /// Counts the clusters of all launches of the call.
  int64_t serial = 0;
  std::string kernel;
  std::vector<Extent3> blocks;
  Extent3 blockSize{}, grid{};
  int lanes = 0;

  /// Where each block's 128 lanes of 512 cells begin, if the kernel uses them.
  std::vector<Address> tensorMemories;
  std::vector<Moment> moments;
  /// By the value's number, and then by the moment that gave it. Arguments have the moment -1.
  std::unordered_map<int, std::map<int, Record>> values;
  std::vector<Write> writes;
  std::string journal;
  /// Memory that may be gone once the call has ended, such as the host's stack, by address.
  std::map<Address, std::string> snapshots;
  std::vector<Finding> findings;
  /// It reached Replay::byteLimit, so the block went on for longer.
  bool isCut = false;

  int blockThreads() const { return int(blockSize[0] * blockSize[1] * blockSize[2]); }
};

/// What to do in one run, and what came of it.
struct Replay {
  /// Whether to trace a cluster. It is not asked before `first`.
  int64_t first = INT64_MAX;
  std::function<bool(int64_t serial, const std::string &kernel, std::span<const Extent3>)> traces;
  /// True ends the run with this trace.
  std::function<bool(const Trace &)> keeps;
  size_t byteLimit = 256 << 20;
  /// In global memory.
  std::vector<Address> watched;
  /// Ends the run at a cluster from `first` on that is not traced, if it has a finding or writes
  /// what is watched. A failure always does.
  bool stopsAtEvents = false;
  /// The run ends before this cluster.
  int64_t end = INT64_MAX;

  std::shared_ptr<const Trace> kept;
  std::optional<int64_t> event;
  /// The last cluster that wrote what is watched.
  std::optional<int64_t> writer;
  /// A copy or a fill by the host, before the cluster `serial`. A fill comes from 0.
  struct Copy {
    int64_t serial = 0;
    Address to = 0, from = 0;
    size_t bytes = 0;
  };
  std::vector<Copy> copies;
  /// How many clusters have been launched.
  int64_t launched = 0;
  bool hasStopped = false;

  std::vector<std::span<std::byte>> allocations;
  /// What the program has freed stays until this goes.
  std::vector<std::shared_ptr<void>> freed;
  std::mutex mutex;

  Address addressOf(const void *pointer) const;
  /// Null if its allocation has not been made.
  std::byte *pointerTo(Address address) const;
  /// What memory held before a moment of the kept trace. False if some of it is not known.
  bool read(const Trace &trace, int moment, Address address, std::span<std::byte> bytes) const;
};

} // namespace heddle
