// The mbarrier of sm_80 and later, with the bulk copies that complete on it.
//
// A phase ends when it has all its arrivals and all the bytes that it expects. The copies land as
// late as they may: when a thread looks at a phase that only they keep open. A thread that reads
// their destination without waiting therefore sees the old contents.
#pragma once

#include "devices/cpu/runtime/Thread.h"

namespace heddle::cpu {

/// Bytes on their way into shared memory.
struct Transfer {
  std::byte *to;
  std::shared_ptr<const std::vector<std::byte>> data;
  /// The width of the swizzle in bytes, or 0.
  int swizzle = 0;

  void land(Cluster &cluster) const;
};

class Mbarrier : public Waitable {
public:
  /// The one at `address`, which has to be 8 aligned bytes of shared memory.
  static Mbarrier &at(Thread &thread, void *address, bool initializes = false);

  void initialize(Thread &thread, int32_t count);
  void invalidate() { initialized = false; }
  /// Returns the state that a later test may name. A `drop` is left out of later phases too.
  uint64_t arrive(Thread &thread, int32_t count, int32_t bytes, bool drop, bool isRelaxed = false);
  /// Adds to the bytes and arrivals that this phase waits for.
  void expect(Thread &thread, int64_t bytes, int32_t arrivals = 0);
  void receive(Thread &thread, Transfer transfer);

  /// Whether the phase of this parity has ended. If not, other threads get to run.
  bool test(Thread &thread, uint64_t parity, bool isRelaxed);
  void wait(Thread &thread, uint64_t parity);
  /// Lands what nobody waited for.
  void finish(Cluster &cluster);

  std::string describe() const override;

private:
  void awaitInitialization(Thread &thread);
  void advanceIfComplete(Thread &thread);
  bool hasEnded(uint64_t parity) const { return initialized && (phase & 1) != (parity & 1); }

  size_t offset = 0;
  bool initialized = false;
  int32_t expectedArrivals = 0;
  int32_t pendingArrivals = 0;
  int64_t pendingBytes = 0;
  uint64_t phase = 0;
  std::vector<Transfer> inFlight;
  int64_t bytesInFlight = 0;
  /// The last thread that sent bytes, and from where.
  Thread *sender = nullptr;
  SiteId senderSite = 0;
  std::vector<Thread *> waiters;
};

} // namespace heddle::cpu
