// Asynchronous work that a thread commits in groups and later waits for: cp.async, copies to LDS,
// bulk stores and wgmma. Copies land at the wait, so that a missing one shows in the results.
#pragma once

#include "devices/cpu/runtime/Observer.h"

#include <map>

namespace heddle::cpu {

class AsyncWork {
public:
  /// Reads `bytesRead` bytes now. They and zeros fill the `bytes` at `to` at the wait.
  void copy(Thread &thread, std::byte *to, uint32_t bytes, const std::byte *from,
            uint32_t bytesRead);
  /// The same of bytes that the thread has read itself.
  void deliver(Thread &thread, std::byte *to, std::span<const std::byte> data);
  void commitCopies(Thread &thread);
  /// Leaves at most the last `pending` groups in flight; with nothing, lands every copy.
  void waitForCopies(Thread &thread, std::optional<uint32_t> pending) {
    if (!copies.empty())
      landCopies(thread, pending);
  }

  /// Work of one agent: a thread's bulk stores, or a warpgroup's MMAs.
  struct Queue {
    struct Group {
      std::vector<std::function<void()>> actions;
      Moment end = 0;
    };
    std::vector<Group> committed;
    Group open;
    /// When the last group that a wait completed was committed.
    Moment retired = 0;

    void commit(Cluster &cluster);
    void complete(size_t pending);
  };
  /// `owner` is a Thread or a Subgroup.
  Queue &queue(const void *owner) { return queues[owner]; }

  /// Lands what nobody waited for.
  void finish(Cluster &cluster);

private:
  struct Copy {
    std::byte *to;
    std::array<std::byte, 16> data;
    uint32_t bytes;
    SiteId site;
    uint32_t group;
  };
  struct Copies {
    std::vector<Copy> inFlight;
    uint32_t committedGroups = 0;
  };

  Copies &copiesOf(Thread &thread);
  void landCopies(Thread &thread, std::optional<uint32_t> pending);

  /// By Thread::indexInCluster.
  std::vector<Copies> copies;
  std::map<const void *, Queue> queues;
};

} // namespace heddle::cpu
