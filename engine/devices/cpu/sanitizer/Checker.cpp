#include "devices/cpu/sanitizer/Checker.h"

#include "devices/cpu/sanitizer/Viewpoint.h"

#include <algorithm>

namespace heddle::cpu {

Checker::Checker(Sanitizer &sanitizer, Cluster &cluster)
    : sanitizer(sanitizer), cluster(cluster), ordering(sanitizer.timeline, cluster),
      sharedBytes(cluster.job.sharedBytes()), inVariable(sharedBytes),
      pagesOfBlock(llvm::divideCeil(sharedBytes, ShadowPage::kBytes)),
      sharedPages(cluster.blocks.size() * pagesOfBlock),
      sharedTaints(cluster.blocks.size() * sharedBytes), privateTaints(cluster.stacks.size()),
      threads(cluster.threads.size()), movesRows(cluster.job.program.sites.size()) {
  for (Thread *thread : cluster.threads) {
    const BlockRegisters &block = thread->block().registers;
    trailerOf(*thread).watched = &threads[thread->indexInCluster];
    *trailerOf(*thread).watched = {this, block.shared,
                                   sharedTaints.data() + block.rank * sharedBytes,
                                   sharedPages.data() + block.rank * pagesOfBlock};
  }
  const Program &program = cluster.job.program;
  size_t tensorBytes = program.ctaGroup ? cluster.blocks.size() * TensorMemory::kBytes : 0;
  tensorPages.resize(tensorBytes / ShadowPage::kBytes);
  tensorTaints.resize(tensorBytes / sizeof(uint32_t));
  for (ByteRange variable : program.sharedVariables)
    std::fill(inVariable.data() + variable.begin, inVariable.data() + variable.end, true);
  std::fill(inVariable.begin() + program.dynamicSharedOffset, inVariable.end(), true);
}

void Checker::started() {
  isOnlyObserver = cluster.observers.size() == 1;
  copiesUnwritten = false;
  ordering.start();
  // Where nothing orders clusters, one read by an earlier one stands for all.
  if (!ordering.linksClusters())
    sanitizer.shadow.forgetOtherReads();
  for (WatchedThread &thread : threads)
    thread.route.clear();
  std::ranges::fill(sharedTaints, kUnwrittenTaint);
  for (const Block &block : cluster.blocks)
    fillUnwritten(block.registers.shared, sharedBytes);
}

template <typename Test>
bool Checker::holdsForAgent(AccessRecord access, Test test) const {
  if (test(access.agent))
    return true;
  if (!movesRows[access.site] || !ordering.isThread(access.agent))
    return false;
  const Thread &mover = *cluster.threads[access.agent];
  for (int lane : EachLane{mover.subgroup->present})
    if (test(mover.indexInCluster - mover.lane() + lane))
      return true;
  return false;
}

void Checker::checkConflict(Thread &thread, AccessRecord current, AccessRecord earlier,
                            const std::byte *address) {
  // A row counts as accessed by the lane that gives its address, not by those that hold its data.
  if (cluster.sharedOffset(address) && ordering.isThread(earlier.agent) &&
      earlier.kind != AccessKind::CopyInFlight) {
    const Frontier &done = ordering.clockOf(thread).done;
    bool storesWhatItLoaded = movesRows[current.site] && earlier.kind == AccessKind::Read &&
                              cluster.threads[earlier.agent]->subgroup == thread.subgroup;
    if (storesWhatItLoaded || holdsForAgent(earlier, [&](Agent lane) {
          return lane == Agent(thread.indexInCluster) ||
                 done.covers(lane, Region::Shared, earlier.time);
        }))
      return;
  }
  reportConflict(thread, current, earlier, address);
}

template <Region region>
void Checker::trackInPage(Thread &thread, AccessRecord record, ShadowPage &page,
                          const std::byte *address, size_t bytes, const std::byte *value) {
  Viewpoint<region> view(ordering, thread, record);
  auto [first, last] = page.cellsOf(address, bytes);
  const bool isAsync = !ordering.isThread(record.agent);
  for (size_t cell = first; cell < last; ++cell) {
    const std::byte *at = address + ((cell - first) << page.cellShift);
    AccessRecord write = page.writes.get(cell), read = page.reads.get(cell),
                 other = page.otherReads.get(cell);
    if (view.racesWithWrite(write)) [[unlikely]] {
      if (value && write.kind == AccessKind::Write &&
          !std::memcmp(at, value + (at - address), size_t{1} << page.cellShift)) {
        // A write of the same value: earlier reads stay on record, for later writes to race with.
        page.writes.set(cell, record, page.format);
        continue;
      }
      checkConflict(thread, record, write, at);
    }
    if (view.racesWithRead(read)) [[unlikely]]
      checkConflict(thread, record, read, at);
    if (view.racesWithRead(other)) [[unlikely]]
      checkConflict(thread, record, other, at);
    auto checkProxies = [&](AccessRecord earlier) {
      if (view.crossesProxies(earlier) && !holdsForAgent(earlier, [&](Agent agent) {
            return ordering.isProxyFenced(thread, agent, earlier.time, at);
          }))
        reportMissingFence(thread, record, earlier, at);
    };
    if (isAsync) {
      checkProxies(write);
      checkProxies(read);
      checkProxies(other);
    }
    if (record.writes()) {
      page.writes.set(cell, record, page.format);
      page.forgetReads(cell);
    } else if (Records *place = view.placeOfRead(page, read, other)) {
      if (region == Region::Global && place == &page.otherReads && place->empty())
        sanitizer.shadow.addsOtherReads(page);
      place->set(cell, record, page.format);
    }
  }
}

bool Checker::validateGlobal(Thread &thread, ShadowPage &page, const std::byte *address,
                             size_t bytes, bool writes) {
  const Allocation *allocation = sanitizer.allocations.find(address);
  if (allocation &&
      (allocation->freed || address + bytes > allocation->begin + allocation->bytes)) {
    reportInvalid(thread, address, bytes, writes);
    return false;
  }
  page.isAllocation = allocation != nullptr;
  std::span<const std::byte> valid = allocation ? std::span(allocation->begin, allocation->bytes)
                                                : sanitizer.allocations.gapAround(address);
  page.validBegin = valid.data();
  page.validEnd = valid.data() + valid.size();
  return true;
}

bool Checker::track(Thread &thread, AccessRecord record, const std::byte *address, size_t bytes,
                    const std::byte *value) {
  std::optional<size_t> offset = cluster.sharedOffset(address);
  if (offset && bytes && !isValidShared(*offset, bytes)) {
    reportInvalid(thread, address, bytes, record.writes());
    return false;
  }
  return forEachPage(address, bytes, [&](const std::byte *at, size_t part) {
    const std::byte *partOfValue = value ? value + (at - address) : nullptr;
    if (offset) {
      trackInPage<Region::Shared>(thread, record, sharedPageOf(at), at, part, partOfValue);
      return true;
    }
    ShadowPage &page = sanitizer.shadow.pageOf(at);
    if (!page.isKnownValid(at, part) && !validateGlobal(thread, page, at, part, record.writes()))
      return false;
    trackInPage<Region::Global>(thread, record, page, at, part, partOfValue);
    return true;
  });
}

void Checker::meetAtomics(Thread &thread, const AccessSite &site, AccessRecord record,
                          const std::byte *address) {
  bool isShared = cluster.sharedOffset(address).has_value();
  ShadowPage &page = isShared ? sharedPageOf(address) : sanitizer.shadow.pageOf(address);
  // Atomic with each other are only those whose scope has both threads.
  auto isOutOfScope = [&](AccessRecord earlier) {
    if (isShared || site.order.scope == MemoryScope::Device || !ordering.isThread(earlier.agent) ||
        (!site.writes && earlier.kind == AccessKind::AtomicRead))
      return false;
    return (turnAt(sanitizer.timeline.turns, earlier.time).cluster != cluster.index ||
            (site.order.scope != MemoryScope::Cluster &&
             &cluster.threads[earlier.agent]->block() != &thread.block())) &&
           !ordering.coversEarlierTurn(thread, earlier.agent, Region::Global, earlier.time);
  };
  auto [first, last] = page.cellsOf(
      address, std::min<size_t>(site.bytes, ShadowPage::kBytes - ShadowPage::offsetOf(address)));
  for (size_t cell = first; cell < last; ++cell)
    for (Records *records : {&page.reads, &page.otherReads}) {
      AccessRecord earlier = records->get(cell);
      if (earlier.kind != AccessKind::AtomicUpdate && earlier.kind != AccessKind::AtomicRead)
        continue;
      if (isOutOfScope(earlier))
        reportNarrowScope(thread, earlier, address);
      // Even a relaxed atomic comes after those whose result it sees, so it stands for them. That
      // lets the thread with the last ticket reset the counter.
      if (site.resultIsUsed && (site.writes || earlier.kind == AccessKind::AtomicUpdate))
        records->set(cell, record, page.format);
    }
}

void *Checker::access(Thread &thread, const AccessSite &site, std::byte *address,
                      std::byte *scratch) {
  const size_t bytes = site.bytes;
  const AccessKind kind = site.isAtomic
                              ? (site.writes ? AccessKind::AtomicUpdate : AccessKind::AtomicRead)
                              : (site.writes ? AccessKind::Write : AccessKind::Read);
  auto *taints = reinterpret_cast<Taint *>(scratch + bytes);
  auto refuse = [&] {
    std::memset(scratch, 0, 2 * bytes);
    return scratch;
  };
  thread.registers.site = site.site;
  if (const NamedElement &element = elementOf(thread);
      element.isRefused && element.site && element.site->site == site.site) [[unlikely]]
    return refuse();
  if (reinterpret_cast<uintptr_t>(address) & (site.alignment - 1)) [[unlikely]] {
    reportMisaligned(thread, site, address);
    return refuse();
  }

  Region region = cluster.sharedOffset(address) ? Region::Shared : Region::Global;
  if (!isPrivate(address)) {
    AccessRecord record = recordOf(thread.indexInCluster, site.site, kind);
    if (!track(thread, record, address, bytes, kind == AccessKind::Write ? scratch : nullptr))
      return refuse();
    if (site.isAtomic && (site.resultIsUsed || site.order.scope != MemoryScope::Device))
      meetAtomics(thread, site, record, address);
    // Acquired after the race check: the atomic itself is not ordered after what it acquires.
    bool synchronizes = site.isAtomic && cluster.job.program.readsAtomically;
    if (synchronizes && site.resultIsUsed)
      ordering.readAtomically(thread, address, region, site.order);
    if (synchronizes && site.writes)
      ordering.writeAtomically(thread, address, region, site.order);
    if (site.writes)
      cluster.notify(&Observer::stored, thread, address, bytes);
  }

  Taint written = site.writes ? combined(taints, bytes) : 0;
  Taint *stored = taintsAt(address);
  if (kind != AccessKind::Write) {
    loadTaints(thread, address, taints, bytes);
    if (!site.writes)
      return address;
    written |= site.dependsOnMemory ? combined(taints, bytes) : 0;
  }
  if (!stored)
    reportTaint(thread, written, TaintUse::Result);
  else if (kind == AccessKind::Write)
    std::memcpy(stored, taints, bytes);
  else
    std::memset(stored, written, bytes);
  return address;
}

void Checker::blockWrite(Thread &thread, std::byte *to, const std::byte *from, size_t bytes) {
  auto isValid = [&](const std::byte *address, AccessKind kind) {
    return isPrivate(address) ||
           track(thread, recordOf(thread.indexInCluster, thread.site(), kind), address, bytes);
  };
  if ((from && !isValid(from, AccessKind::Read)) || !isValid(to, AccessKind::Write))
    return;
  cluster.notify(&Observer::stored, thread, to, bytes);
  std::vector<Taint> taints(bytes);
  if (from)
    loadTaints(thread, from, taints.data(), bytes);
  if (Taint *stored = taintsAt(to))
    std::ranges::copy(taints, stored);
  else
    reportTaint(thread, combined(taints.data(), bytes), TaintUse::Result);
}

void Checker::usedMbarrier(Thread &thread, const std::byte *address, bool initializes) {
  // Giving the memory as the value lets several threads initialise it alike.
  track(thread,
        recordOf(thread.indexInCluster, thread.site(),
                 initializes ? AccessKind::Write : AccessKind::Read),
        address, sizeof(uint64_t), initializes ? address : nullptr);
}

void Checker::copyIssued(Thread &thread, std::byte *to, size_t bytes, const std::byte *from,
                         size_t bytesRead) {
  Agent agent = thread.indexInCluster;
  // The element that the thread named last is the destination.
  const ElementSite *destination = std::exchange(elementOf(thread).site, nullptr);
  if (!from)
    copiesUnwritten = true;
  else if (track(thread, recordOf(agent, thread.site(), AccessKind::Read), from, bytesRead))
    noteCopiedTaints(from, bytesRead);
  elementOf(thread).site = destination;
  track(thread, recordOf(agent, thread.site(), AccessKind::CopyInFlight), to, bytes);
}

void Checker::copyLanded(Thread &thread, std::byte *to, size_t bytes, SiteId site) {
  sharedPageOf(to).setLastWrite(to, bytes,
                                recordOf(thread.indexInCluster, site, AccessKind::Write));
  asyncLanded(to, bytes);
}

void Checker::asyncAccess(Thread &thread, const void *agent, const std::byte *address, size_t bytes,
                          AsyncAccess access) {
  AccessKind kind = access == AsyncAccess::Write    ? AccessKind::AsyncWrite
                    : access == AsyncAccess::Reduce ? AccessKind::AtomicUpdate
                                                    : AccessKind::AsyncRead;
  if (!track(thread, recordOf(ordering.agentOf(agent), thread.site(), kind), address, bytes) ||
      kind != AccessKind::AsyncRead)
    return;
  if (!cluster.sharedOffset(address))
    return noteCopiedTaints(address, bytes);
  Taint taint = combined(taintsAt(address), bytes);
  if (taint & kUnwrittenTaint) {
    copiesUnwritten = true;
    blameLoad(thread, address, &taint, 1);
  }
  if (access == AsyncAccess::ReadToStore)
    reportTaint(thread, taint, TaintUse::Result);
  else
    operandTaint |= taint;
}

void Checker::gathered(const Collective &op, CollectiveLanes &lanes, LaneMask required) {
  operandTaint = 0;
  if (op.kind == Collective::Kind::Marker)
    return;
  for (int lane : EachLane{op.outputBytes ? lanes.mask : 0})
    std::memset(trailerOf(lanes.thread(lane)).exchange + op.outputOffset, 0, op.outputBytes);
  if (op.kind == Collective::Kind::Barrier)
    return;
  const Subgroup &subgroup = lanes.subgroup;
  if (LaneMask absent =
          required & (op.excusesExited ? subgroup.live : subgroup.present) & ~lanes.mask)
    reportAbsentLanes(op, lanes, absent);
  ordering.synchronize(lanes, op.fences);
}

void checkBlockWrite(Thread &thread, SiteId site, std::byte *to, const std::byte *from,
                     size_t bytes) {
  thread.registers.site = site;
  Checker::of(thread).blockWrite(thread, to, from, bytes);
}

} // namespace heddle::cpu
