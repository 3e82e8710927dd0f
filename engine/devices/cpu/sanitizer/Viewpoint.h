// The rules for one cell: which of its records a new access races with, and which it replaces.
#pragma once

#include "devices/cpu/sanitizer/Shadow.h"

namespace heddle::cpu {

/// How the earlier accesses to a region look from a new one. A view that `isQuick` calls nothing,
/// and suspects a race wherever an earlier turn is involved.
template <Region region, bool isQuick = false>
class Viewpoint {
public:
  /// `own` is by `thread`, or by an agent that works for it.
  Viewpoint(const Ordering &ordering, const Thread &thread, AccessRecord own)
      : ordering(ordering), thread(thread), done(ordering.clockOf(thread).done), own(own) {}

  bool isForgotten(AccessRecord earlier) const {
    // Earlier blocks had this shared memory to themselves.
    return earlier.time < (region == Region::Shared ? ordering.startTime() : 1);
  }

  [[gnu::always_inline]] bool racesWithWrite(AccessRecord write) const {
    return !isForgotten(write) && (write.kind == AccessKind::CopyInFlight || !follows(write));
  }
  [[gnu::always_inline]] bool racesWithRead(AccessRecord read) const {
    return (own.writes() || disturbs(own.kind, read.kind) || disturbs(read.kind, own.kind)) &&
           !isForgotten(read) && !follows(read);
  }

  /// For an access through the async proxy: whether it needs a proxy fence after that one.
  bool crossesProxies(AccessRecord earlier) const {
    return !isForgotten(earlier) && ordering.isThread(earlier.agent) &&
           (own.writes() || earlier.writes() || disturbs(own.kind, earlier.kind) ||
            disturbs(earlier.kind, own.kind));
  }

  /// Where to keep a read, given the two that its cell has. Null if it would add nothing.
  [[gnu::always_inline]] Records *placeOfRead(ShadowPage &page, AccessRecord read,
                                              AccessRecord other) const {
    if (supersedes(read))
      return &page.reads;
    // Whatever races with this read also races with that of an earlier cluster.
    if (!isCurrent(read) && !ordering.linksClusters())
      return nullptr;
    // Of three readers, keep the two that are furthest apart: a barrier is least likely to order
    // both before a later write.
    return (own.agent ^ read.agent) >= (other.agent ^ read.agent) || !isCurrent(other) ||
                   supersedes(other)
               ? &page.otherReads
               : nullptr;
  }

private:
  static bool disturbs(AccessKind update, AccessKind read) {
    return update == AccessKind::AtomicUpdate &&
           (read == AccessKind::Read || read == AccessKind::AsyncRead);
  }
  bool isCurrent(AccessRecord earlier) const {
    return region == Region::Shared || earlier.time >= ordering.turnTime();
  }
  [[gnu::always_inline]] bool knows(AccessRecord current) const {
    return done.covers(current.agent, region, current.time) ||
           current.agent == Agent(thread.indexInCluster);
  }
  [[gnu::always_inline]] bool follows(AccessRecord earlier) const {
    return isCurrent(earlier) ? knows(earlier)
                              : !isQuick && ordering.coversEarlierTurn(thread, earlier.agent,
                                                                       region, earlier.time);
  }
  /// Whatever races with an earlier read that this thread knows of races with this one too.
  [[gnu::always_inline]] bool supersedes(AccessRecord read) const {
    return isForgotten(read) || (read.kind == own.kind && isCurrent(read) &&
                                 (knows(read) || (!isQuick && read.agent == own.agent)));
  }

  const Ordering &ordering;
  const Thread &thread;
  const Frontier &done;
  const AccessRecord own;
};

} // namespace heddle::cpu
