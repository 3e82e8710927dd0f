// The sanitizer's observer of one cluster. Checker.cpp follows memory and synchronisation, with
// short cuts in QuickAccess.cpp. Taints.cpp follows undefined values, and Findings.cpp puts what
// they find into words. Divergence.cpp checks that threads meet where they have to, and
// TensorMemory.cpp follows tcgen05's memory.
#pragma once

#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/sanitizer/Hooks.h"
#include "devices/cpu/sanitizer/Sanitizer.h"

#include <set>

namespace heddle::cpu {

/// The memref element that a thread named last.
struct NamedElement {
  const ElementSite *site = nullptr;
  /// Whether it was out of bounds, so that the access must not happen.
  bool isRefused = false;
  /// The last axis is always at the end.
  std::array<int64_t, kMaxCheckedRank> indices{}, extents{};
};

struct RouteStep {
  SiteId site = 0;
  uint32_t iteration = 0;
  bool operator==(const RouteStep &) const = default;
};
/// The calls and loops that a thread is in, outermost first. Threads meet at a barrier only if they
/// come to one op by one route.
using Route = std::vector<RouteStep>;

/// What gave an undefined value.
enum class Undefined : uint8_t { Load, Shuffle, Division, Mask };

class Checker;

/// What the hooks need of a thread, one step away from it.
struct WatchedThread {
  Checker *checker = nullptr;
  /// Those of its own block.
  const std::byte *shared = nullptr;
  Taint *sharedTaints = nullptr;
  ShadowPage *sharedPages = nullptr;
  NamedElement element;
  Route route;
};

class Checker final : public Observer {
public:
  Checker(Sanitizer &sanitizer, Cluster &cluster);
  static Checker &of(const Thread &thread) { return *trailerOf(thread).watched->checker; }

  void started() override;
  void resumed() override { ordering.resume(); }
  void gathered(const Collective &op, CollectiveLanes &lanes, LaneMask required) override;
  void executed(const Collective &op, CollectiveLanes &lanes) override;
  void completed(const Barrier &barrier) override;
  void released(Lanes lanes, const void *object, Fences fences) override {
    ordering.release(lanes, object, fences);
  }
  void advanced(const void *object, bool keepsEarlierPhases) override {
    ordering.advance(object, keepsEarlierPhases);
  }
  void acquired(Lanes lanes, const void *object) override { ordering.acquire(lanes, object); }
  void arrivedRelaxed(Lanes lanes, const void *object, MemoryScope scope) override {
    ordering.arriveRelaxed(lanes, object, scope);
  }
  void waitedRelaxed(Thread &thread, const void *object) override {
    ordering.waitRelaxed(thread, object);
  }
  void fenced(Thread &thread, MemoryOrder order, Fences fences) override {
    ordering.fence(thread, order, fences);
  }
  void usedMbarrier(Thread &thread, const std::byte *address, bool initializes) override;
  void movedRows(CollectiveLanes &lanes, const RowMove &move) override;
  void copyIssued(Thread &thread, std::byte *to, size_t bytes, const std::byte *from,
                  size_t bytesRead) override;
  void copyLanded(Thread &thread, std::byte *to, size_t bytes, SiteId site) override;
  void asyncAccess(Thread &thread, const void *agent, const std::byte *address, size_t bytes,
                   AsyncAccess access) override;
  void asyncLanded(std::byte *to, size_t bytes) override;
  void committed(Moment &moment) override { moment = ordering.tick(); }
  void retired(Lanes lanes, const void *agent, Moment moment) override {
    ordering.retire(lanes, agent, moment, {});
  }
  void retiredReads(Lanes lanes, const void *agent, Moment moment) override {
    ordering.retire(lanes, agent, moment, sharedFence);
  }
  void proxyFenced(Thread &thread, ProxyFence fence) override {
    ordering.fenceProxy(thread, fence);
  }
  void storing(Thread &thread, std::byte *address, size_t bytes) override {
    blockWrite(thread, address, nullptr, bytes);
  }
  void issuing(int64_t, Thread &) override { operandTaint = 0; }
  void tensorAccess(Thread &thread, const void *agent, std::span<uint32_t> cells,
                    TensorAccess access) override;
  void movedCells(Thread &thread, std::span<const CellMove> moves, bool isStore) override;
  void releasedWork(const void *object, const void *agent) override {
    ordering.releaseWork(object, agent);
  }
  void misused(Thread &thread, Code code, const std::string &what) override;

  // For the hooks.
  void *access(Thread &thread, const AccessSite &site, std::byte *address, std::byte *scratch);
  /// Returns false, having done nothing, unless the access is of the plainest sort.
  template <size_t width, AccessKind kind, Region region>
  bool accessQuickly(Thread &thread, SiteId site, std::byte *address, Taint *taints);
  void blockWrite(Thread &thread, std::byte *to, const std::byte *from, size_t bytes);
  void reportIndex(Thread &thread, int axis, int64_t count);
  void reportTaint(Thread &thread, Taint taint, TaintUse use);
  /// The taint that stands for the thread's current site.
  Taint blame(const Thread &thread, Undefined why, const std::byte *address = nullptr);
  /// Null for global memory, which holds no taints: storing one there is a finding.
  Taint *taintsAt(const void *address) {
    if (auto offset = size_t(static_cast<const std::byte *>(address) - cluster.shared.data());
        offset < cluster.shared.size())
      return &sharedTaints[offset / kSharedWindowBytes * sharedBytes + offset % kSharedWindowBytes];
    auto offset = size_t(static_cast<const std::byte *>(address) - cluster.stacks.data());
    return offset < cluster.stacks.size() ? reinterpret_cast<Taint *>(privateTaints.data()) + offset
                                          : nullptr;
  }

private:
  struct Origin {
    Undefined why = Undefined::Load;
    SiteId site = 0;
    int64_t cluster = 0;
    Agent thread = 0;
    const std::byte *address = nullptr;
    NamedElement element;
    /// The origins that had this taint before.
    std::set<SiteId> earlier;
  };

  AccessRecord recordOf(Agent agent, SiteId site, AccessKind kind) const {
    return AccessRecord::of(ordering.now(), agent, site, kind);
  }
  static NamedElement &elementOf(const Thread &thread) {
    return trailerOf(thread).watched->element;
  }
  bool isPrivate(const std::byte *address) const {
    return size_t(address - cluster.stacks.data()) < cluster.stacks.size();
  }
  ShadowPage &sharedPageOf(const std::byte *address) {
    size_t offset = address - cluster.shared.data();
    return sharedPages[offset / kSharedWindowBytes * pagesOfBlock +
                       offset % kSharedWindowBytes / ShadowPage::kBytes];
  }
  bool isValidShared(size_t offset, size_t bytes) const {
    return offset + bytes <= sharedBytes && inVariable[offset] && inVariable[offset + bytes - 1];
  }
  bool validateGlobal(Thread &thread, ShadowPage &page, const std::byte *address, size_t bytes,
                      bool writes);
  /// Checks an access against the earlier ones, and remembers it. `value` is what a plain store
  /// writes. Returns false, with a finding, if the memory is not valid.
  bool track(Thread &thread, AccessRecord record, const std::byte *address, size_t bytes,
             const std::byte *value = nullptr);
  template <Region region>
  void trackInPage(Thread &thread, AccessRecord record, ShadowPage &page, const std::byte *address,
                   size_t bytes, const std::byte *value);
  /// What an atomic does besides: it meets the earlier ones on its bytes.
  void meetAtomics(Thread &thread, const AccessSite &site, AccessRecord record,
                   const std::byte *address);
  /// Whether `test(agent)` holds for the agent of an access. All lanes finish an ldmatrix or
  /// stmatrix together, so for one of those any lane will do.
  template <typename Test>
  bool holdsForAgent(AccessRecord access, Test test) const;
  /// Reports what looks like a race, unless the lanes of a matrix move explain it.
  void checkConflict(Thread &thread, AccessRecord current, AccessRecord earlier,
                     const std::byte *address);
  template <size_t width, AccessKind kind, Region region>
  bool trackQuickly(const Thread &thread, SiteId site, ShadowPage &page, const void *address);

  void loadTaints(Thread &thread, const std::byte *address, Taint *taints, size_t bytes);
  /// Replaces kUnwrittenTaint by the taint of the thread's current site.
  void blameLoad(Thread &thread, const std::byte *address, Taint *taints, size_t bytes);
  void readGlobalTaints(const std::byte *address, Taint *taints, size_t bytes);
  /// Before an asynchronous copy reads these bytes of valid memory.
  void noteCopiedTaints(const std::byte *from, size_t bytes);
  void propagate(const Collective &op, CollectiveLanes &lanes);
  void propagateByTrial(const Collective &op, CollectiveLanes &lanes, Taint taint);

  /// Which of all the cluster's cells of tensor memory this is.
  size_t numberOfCell(const void *cell) const;
  void trackCells(Thread &thread, AccessRecord record, std::span<uint32_t> cells,
                  TensorAccess access);
  void passTaints(Thread &thread, std::span<uint32_t> cells, TensorAccess access);
  void checkTensorConflict(Thread &thread, AccessRecord current, AccessRecord earlier,
                           const std::byte *address, TensorAccess access);

  std::string nameOf(int64_t clusterIndex, Agent agent) const;
  std::string nameOf(const NamedElement &element, SiteId site, const std::byte *address) const;
  void reportConflict(Thread &thread, AccessRecord current, AccessRecord earlier,
                      const std::byte *address);
  void reportNarrowScope(Thread &thread, AccessRecord earlier, const std::byte *address);
  void reportMissingFence(Thread &thread, AccessRecord current, AccessRecord earlier,
                          const std::byte *address);
  void reportInvalid(Thread &thread, const std::byte *address, size_t bytes, bool writes);
  void reportMisaligned(Thread &thread, const AccessSite &site, const std::byte *address);
  void reportAbsentLanes(const Collective &op, Lanes lanes, LaneMask absent);

  Sanitizer &sanitizer;
  Cluster &cluster;
  Ordering ordering;
  const size_t sharedBytes;
  /// For each byte of a block's shared memory; false in the gaps between variables.
  std::vector<uint8_t> inVariable;
  const size_t pagesOfBlock;
  std::vector<ShadowPage> sharedPages;
  std::vector<Taint> sharedTaints;
  std::vector<ShadowPage> tensorPages;
  std::vector<Taint> tensorTaints;
  /// For whom each agent of tensor memory works, and what each site does there.
  llvm::DenseMap<Agent, const Thread *> tensorUsers;
  llvm::DenseMap<SiteId, TensorAccess> tensorSites;
  Pages privateTaints;
  std::vector<WatchedThread> threads;
  /// Whether nobody else has to hear of stores.
  bool isOnlyObserver = false;
  /// Whether an asynchronous copy has read unwritten memory, which the landed bytes cannot tell.
  bool copiesUnwritten = false;
  /// By site.
  std::vector<uint8_t> movesRows;
  std::array<Origin, 7> origins;
  size_t nextOrigin = 0;
  /// Of the shared memory that the running wgmma or tcgen05 op has read.
  Taint operandTaint = 0;
};

} // namespace heddle::cpu
