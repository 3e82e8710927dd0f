#include "devices/cpu/sanitizer/Checker.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

size_t offsetInPage(const void *address) {
  return reinterpret_cast<uintptr_t>(address) % ShadowPage::bytes;
}

/// The cells that cover a range within one page, once they are narrow enough.
std::pair<size_t, size_t> cellsOf(ShadowPage &page, const void *address, size_t bytes) {
  size_t offset = offsetInPage(address);
  if (int shift = std::countr_zero(offset | bytes); shift < page.cellShift) [[unlikely]]
    page.narrowTo(shift);
  return {offset >> page.cellShift, (offset + bytes) >> page.cellShift};
}

} // namespace

Checker::Checker(Sanitizer &sanitizer, Cluster &cluster)
    : sanitizer(sanitizer), cluster(cluster), ordering(sanitizer.timeline, cluster),
      sharedBytes(cluster.job.sharedBytes()), inVariable(sharedBytes),
      sharedTaints(cluster.blocks.size() * sharedBytes), privateTaints(cluster.stacks.size()),
      elements(cluster.threads.size()) {
  const Program &program = cluster.job.program;
  for (ByteRange variable : program.sharedVariables)
    std::fill(inVariable.data() + variable.begin, inVariable.data() + variable.end, true);
  std::fill(inVariable.begin() + program.dynamicSharedOffset, inVariable.end(), true);
}

void Checker::started() {
  ordering.start();
  std::ranges::fill(sharedTaints, unwrittenTaint);
  for (const Block &block : cluster.blocks)
    fillUnwritten(block.registers.shared, sharedBytes);
}

template <Region region>
[[gnu::always_inline]] inline void Checker::trackInPage(Thread &thread, AccessRecord record,
                                                        ShadowPage &page, const std::byte *address,
                                                        size_t bytes, const std::byte *value) {
  const Clock &clock = ordering.clockOf(thread);
  // Earlier blocks had this shared memory to themselves.
  Moment oldest = region == Region::Shared ? ordering.startTime() : 1;
  auto isCurrent = [&](AccessRecord earlier) {
    return region == Region::Shared || earlier.time >= ordering.turnTime();
  };
  auto isKnown = [&](AccessRecord earlier) {
    return earlier.agent == Agent(thread.indexInCluster) ||
           clock.covers(earlier.agent, region, earlier.time);
  };
  auto conflicts = [&](AccessRecord earlier) {
    if (earlier.time < oldest)
      return false;
    if (earlier.kind == AccessKind::CopyInFlight)
      return true;
    return isCurrent(earlier)
               ? !isKnown(earlier)
               : !ordering.coversEarlierTurn(thread, earlier.agent, region, earlier.time);
  };
  // Whatever races with an earlier read that this thread knows of races with this one too.
  auto supersedes = [&](AccessRecord earlier) {
    return earlier.time < oldest || (earlier.kind == record.kind && isCurrent(earlier) &&
                                     (earlier.agent == record.agent || isKnown(earlier)));
  };

  auto [first, last] = cellsOf(page, address, bytes);
  for (size_t cell = first; cell < last; ++cell) {
    const std::byte *at = address + ((cell - first) << page.cellShift);
    bool isRedundant = false;
    if (page.writes) {
      AccessRecord write = page.writes[cell];
      if (conflicts(write)) [[unlikely]] {
        isRedundant = value && write.kind == AccessKind::Write &&
                      (value == address ||
                       !std::memcmp(at, value + (at - address), size_t{1} << page.cellShift));
        if (!isRedundant)
          reportConflict(thread, record, write, at);
      } else if (region == Region::Shared && record.kind == AccessKind::AsyncRead &&
                 write.kind == AccessKind::Write && write.time >= oldest &&
                 !ordering.isProxyFenced(write.agent, write.time)) {
        reportMissingFence(thread, write, at);
      }
    }
    for (AccessRecord *reads : {page.reads.get(), page.otherReads.get()}) {
      if (!reads || isRedundant)
        break;
      bool mayRace = record.writes() || (record.kind == AccessKind::Atomic) !=
                                            (reads[cell].kind == AccessKind::Atomic);
      if (mayRace && conflicts(reads[cell])) [[unlikely]]
        reportConflict(thread, record, reads[cell], at);
      if (record.writes())
        reads[cell] = {};
    }

    if (record.writes()) {
      page.require(page.writes)[cell] = record;
      continue;
    }
    AccessRecord &read = page.require(page.reads)[cell];
    if (supersedes(read)) {
      read = record;
    } else if (isCurrent(read) || cluster.job.program.readsAtomically) {
      // Of three readers, keep the two that are furthest apart: a barrier is least likely to
      // order both before a later write.
      AccessRecord &other = page.require(page.otherReads)[cell];
      if (supersedes(other) || !isCurrent(other) ||
          (record.agent ^ read.agent) >= (other.agent ^ read.agent))
        other = record;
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
  for (size_t done = 0, part; done < bytes; done += part) {
    const std::byte *at = address + done;
    part = std::min(bytes - done, ShadowPage::bytes - offsetInPage(at));
    ShadowPage &page = sanitizer.shadow.pageOf(at);
    const std::byte *partOfValue = value ? value + done : nullptr;
    if (offset)
      trackInPage<Region::Shared>(thread, record, page, at, part, partOfValue);
    else if ((at >= page.validBegin && at + part <= page.validEnd) ||
             validateGlobal(thread, page, at, part, record.writes()))
      trackInPage<Region::Global>(thread, record, page, at, part, partOfValue);
    else
      return false;
  }
  return true;
}

template <size_t width, AccessKind kind>
void *Checker::access(Thread &thread, const AccessSite &site, std::byte *address,
                      std::byte *scratch) {
  const size_t bytes = width ? width : site.bytes;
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

  std::optional<size_t> offset = cluster.sharedOffset(address);
  Region region = offset ? Region::Shared : Region::Global;
  bool isPrivate = !offset && taintsAt(address);
  bool synchronizes =
      kind == AccessKind::Atomic && cluster.job.program.readsAtomically && !isPrivate;
  if (synchronizes && site.resultIsUsed)
    ordering.acquireAtomically(thread, address, region);
  AccessRecord record = recordOf(thread.indexInCluster, site.site, kind);
  const std::byte *value = kind == AccessKind::Write ? scratch : nullptr;
  // The common case, in which the compiler knows the width and the kind.
  if (offset && isValidShared(*offset, bytes) && offsetInPage(address) + bytes <= ShadowPage::bytes)
    trackInPage<Region::Shared>(thread, record, sanitizer.shadow.pageOf(address), address, bytes,
                                value);
  else if (!isPrivate && !track(thread, record, address, bytes, value))
    return refuse();
  if (synchronizes && site.writes)
    ordering.releaseAtomically(thread, address, region);

  Taint written = kind == AccessKind::Read || !site.writes ? 0 : combined(taints, bytes);
  Taint *stored = taintsAt(address);
  if constexpr (kind != AccessKind::Write) {
    if (stored)
      std::memcpy(taints, stored, bytes);
    else
      readGlobalTaints(address, taints, bytes);
    if (combined(taints, bytes) & unwrittenTaint) [[unlikely]]
      blameLoad(thread, address, taints, bytes);
    if (kind == AccessKind::Read || !site.writes)
      return address;
    written |= site.dependsOnMemory ? combined(taints, bytes) : 0;
  }
  if (!stored && written) [[unlikely]]
    reportTaint(thread, written, TaintUse::Result);
  else if (stored && kind == AccessKind::Write)
    std::memcpy(stored, taints, bytes);
  else if (stored)
    std::memset(stored, written, bytes);
  return address;
}

void Checker::blockWrite(Thread &thread, std::byte *to, const std::byte *from, size_t bytes) {
  auto isValid = [&](const std::byte *address, AccessKind kind) {
    return (!cluster.sharedOffset(address) && taintsAt(address)) ||
           track(thread, recordOf(thread.indexInCluster, thread.site(), kind), address, bytes);
  };
  if ((from && !isValid(from, AccessKind::Read)) || !isValid(to, AccessKind::Write))
    return;
  std::vector<Taint> taints(bytes);
  if (const Taint *stored = from ? taintsAt(from) : nullptr)
    std::copy_n(stored, bytes, taints.begin());
  else if (from)
    readGlobalTaints(from, taints.data(), bytes);
  blameLoad(thread, from, taints.data(), bytes);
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
  track(thread, recordOf(agent, thread.site(), AccessKind::Read), from, bytesRead);
  elementOf(thread).site = destination;
  track(thread, recordOf(agent, thread.site(), AccessKind::CopyInFlight), to, bytes);
}

void Checker::copyLanded(Thread &thread, std::byte *to, size_t bytes, SiteId site) {
  ShadowPage &page = sanitizer.shadow.pageOf(to);
  auto [first, last] = cellsOf(page, to, bytes);
  std::fill(page.require(page.writes) + first, page.writes.get() + last,
            recordOf(thread.indexInCluster, site, AccessKind::Write));
  asyncLanded(to, bytes);
}

void Checker::asyncAccess(Thread &thread, const void *agent, const std::byte *address, size_t bytes,
                          AsyncAccess access) {
  AccessKind kind = access == AsyncAccess::Write    ? AccessKind::AsyncWrite
                    : access == AsyncAccess::Reduce ? AccessKind::Atomic
                                                    : AccessKind::AsyncRead;
  if (!track(thread, recordOf(ordering.agentOf(agent), thread.site(), kind), address, bytes) ||
      kind != AccessKind::AsyncRead || !cluster.sharedOffset(address))
    return;
  Taint taint = combined(taintsAt(address), bytes);
  if (taint & unwrittenTaint)
    blameLoad(thread, address, &taint, 1);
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
    std::memset(lanes.thread(lane).exchange.taints + op.outputOffset, 0, op.outputBytes);
  if (op.kind == Collective::Kind::Barrier)
    return;
  const Subgroup &subgroup = lanes.subgroup;
  if (LaneMask absent =
          required & (op.excusesExited ? subgroup.live : subgroup.present) & ~lanes.mask)
    reportAbsentLanes(op, lanes, absent);
  ordering.synchronize(lanes, op.fences);
}

namespace {

template <size_t width, AccessKind kind>
void *hook(Thread &thread, const AccessSite *site, std::byte *address, std::byte *scratch) {
  return Checker::of(thread).access<width, kind>(thread, *site, address, scratch);
}

template <AccessKind kind>
AccessHook *hookOfWidth(size_t bytes) {
  return bytes == 2 ? hook<2, kind> : bytes == 4 ? hook<4, kind> : hook<0, kind>;
}

} // namespace

AccessHook *hookFor(const AccessSite &access) {
  return access.isAtomic ? hook<0, AccessKind::Atomic>
         : access.writes ? hookOfWidth<AccessKind::Write>(access.bytes)
                         : hookOfWidth<AccessKind::Read>(access.bytes);
}

void checkBlockWrite(Thread &thread, SiteId site, std::byte *to, const std::byte *from,
                     size_t bytes) {
  thread.registers.site = site;
  Checker::of(thread).blockWrite(thread, to, from, bytes);
}

void noteAxis(Thread &thread, int axis, int64_t index, int64_t extent) {
  NamedElement &element = Checker::of(thread).elementOf(thread);
  element.indices[axis] = index;
  element.extents[axis] = extent;
}

void checkElement(Thread &thread, const ElementSite *site, int64_t row, int64_t rows,
                  int64_t column, int64_t columns, int64_t count) {
  Checker &checker = Checker::of(thread);
  NamedElement &element = checker.elementOf(thread);
  if (site->isSource && element.isRefused)
    return;
  if (site->isMasked && count) {
    int skipped = std::countr_zero(uint64_t(count));
    column += skipped;
    count = std::bit_width(uint64_t(count)) - skipped;
  }
  constexpr int lastAxis = maxCheckedRank - 1;
  element.site = site;
  element.isRefused = false;
  element.indices[lastAxis - 1] = row;
  element.extents[lastAxis - 1] = rows;
  element.indices[lastAxis] = column;
  element.extents[lastAxis] = columns;
  if (count == 0)
    return;

  // What lies between the element and the end of the memref, if that is contiguous.
  int64_t after = 0;
  for (int axis = maxCheckedRank - site->rank; axis <= lastAxis; ++axis) {
    int64_t index = element.indices[axis], extent = element.extents[axis];
    int64_t span = axis == lastAxis ? count : site->spans[axis];
    int64_t slack = axis == lastAxis && site->isContiguous ? after * extent : 0;
    if (uint64_t(index) >= uint64_t(extent) || index + span > extent + slack) [[unlikely]] {
      element.isRefused = true;
      return checker.reportIndex(thread, axis, span);
    }
    after = after * extent + extent - index - span;
  }
}

} // namespace heddle::cpu
