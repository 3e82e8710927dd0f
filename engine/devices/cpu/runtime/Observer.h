// What the runtime tells the sanitizer, the profiler and the debugger. It depends on none of them.
#pragma once

#include "devices/cpu/runtime/Collective.h"

#include <span>

namespace heddle::cpu {

struct Barrier;

enum class AsyncAccess : uint8_t {
  Read,
  /// A read of what is then written to global memory.
  ReadToStore,
  Write,
  Reduce,
};

/// What an ldmatrix or stmatrix does. The first operand of lane i is the address of row i.
struct RowMove {
  static constexpr int kLanes = 32;
  static constexpr size_t kRowBytes = 16;
  struct Piece {
    uint8_t row, byte;
  };

  bool isStore = false;
  int rows = 0;
  int pieceBytes = 0;
  /// Where in the rows each piece of the registers lies, lane after lane.
  std::vector<Piece> pieces;

  std::byte *registersOf(const CollectiveLanes &of, int lane) const {
    return isStore ? of.input(lane) + sizeof(void *) : of.output(lane);
  }
};

enum class TensorAccess : uint8_t {
  Allocate,
  Free,
  Load,
  /// What an MMA reads besides its accumulator.
  Operand,
  Store,
  Copy,
  /// These two are an MMA's.
  Overwrite,
  Accumulate,
};

/// Some bytes of a register, and the cell of tensor memory that they went to or came from.
struct CellMove {
  uint32_t *cell;
  std::byte *bytesOfRegister;
  size_t width;
};

/// Counts an observer's own logical time; 0 without one.
using Moment = uint32_t;

/// Watches one Cluster.
class Observer {
public:
  virtual ~Observer() = default;

  /// The cluster has become the `index`th of the grid, goes on after a pause, or is done.
  virtual void started() {}
  virtual void resumed() {}
  virtual void finished() {}
  virtual void failed() {}
  /// No thread is ready. Returns whether it has woken one that it was holding back.
  virtual bool stalled() { return false; }

  /// Before and after a collective runs.
  virtual void gathered(const Collective &op, CollectiveLanes &lanes, LaneMask required) {}
  virtual void executed(const Collective &op, CollectiveLanes &lanes) {}
  /// A barrier has all its arrivals.
  virtual void completed(const Barrier &barrier) {}

  /// What lanes did before a release is ordered before what lanes do after an acquire of the same
  /// object, once the object has advanced in between.
  virtual void released(Lanes lanes, const void *object, Fences fences) {}
  virtual void advanced(const void *object, bool keepsEarlierPhases) {}
  virtual void acquired(Lanes lanes, const void *object) {}
  /// In place of a release and of an acquire. These order memory only with the help of a fence.
  virtual void arrivedRelaxed(Lanes lanes, const void *object, MemoryScope scope) {}
  virtual void waitedRelaxed(Thread &thread, const void *object) {}
  virtual void fenced(Thread &thread, MemoryOrder order, Fences fences) {}

  /// A store or an atomic update, as the sanitizer sees them.
  virtual void stored(Thread &thread, const std::byte *address, size_t bytes) {}
  virtual void usedMbarrier(Thread &thread, const std::byte *address, bool initializes) {}
  virtual void movedRows(CollectiveLanes &lanes, const RowMove &move) {}

  /// A cp.async, which belongs to its thread from the wait on.
  virtual void copyIssued(Thread &thread, std::byte *to, size_t bytes, const std::byte *from,
                          size_t bytesRead) {}
  virtual void copyLanded(Thread &thread, std::byte *to, size_t bytes, SiteId site) {}

  /// An access through the async proxy, by TMA or wgmma. `agent` does it at some time after
  /// `thread` asks. An mbarrier as the agent completes it by advancing; any other, by retired().
  virtual void asyncAccess(Thread &thread, const void *agent, const std::byte *address,
                           size_t bytes, AsyncAccess access) {}
  virtual void asyncLanded(std::byte *to, size_t bytes) {}
  /// Pairs up the accesses of a bulk store: these bytes of workgroup memory go to those.
  virtual void copiedOut(Thread &thread, const std::byte *to, const std::byte *from, size_t bytes) {
  }
  /// A group of the agent's work ends here; an observer that keeps time says when that is.
  virtual void committed(Moment &moment) {}
  /// These lanes now know that the agent's work up to `moment` is done.
  virtual void retired(Lanes lanes, const void *agent, Moment moment) {}
  /// The same of only its reads of workgroup memory.
  virtual void retiredReads(Lanes lanes, const void *agent, Moment moment) {}
  virtual void proxyFenced(Thread &thread, ProxyFence fence) {}

  /// Before the runtime itself writes memory for a thread.
  virtual void storing(Thread &thread, std::byte *address, size_t bytes) {}
  /// Before a tcgen05.mma of that many operations, or a tcgen05.cp, reads its operands.
  virtual void issuing(int64_t operations, Thread &thread) {}
  /// After `agent` has used cells of one lane of tensor memory for `thread`.
  virtual void tensorAccess(Thread &thread, const void *agent, std::span<uint32_t> cells,
                            TensorAccess access) {}
  virtual void movedCells(Thread &thread, std::span<const CellMove> moves, bool isStore) {}
  /// The object's open phase ends only after the agent's work so far.
  virtual void releasedWork(const void *object, const void *agent) {}

  /// A broken rule that hardware may happen to forgive, so that execution goes on.
  virtual void misused(Thread &thread, Code code, const std::string &what) {}
};

} // namespace heddle::cpu
