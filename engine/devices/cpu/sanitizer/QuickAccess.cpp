// The hooks of loads and stores. Nearly every access is to one whole cell of valid, written memory
// and races with nothing. Those are settled here; all others go to Checker::access untouched.
#include "devices/cpu/sanitizer/Checker.h"
#include "devices/cpu/sanitizer/Viewpoint.h"

namespace heddle::cpu {
namespace {

/// The taints of a value, as numbers.
template <size_t width>
using TaintWord = std::conditional_t<
    width == 1, uint8_t,
    std::conditional_t<width == 2, uint16_t, std::conditional_t<width == 4, uint32_t, uint64_t>>>;

template <size_t width>
bool anyTaintHas(const void *taints, Taint bits) {
  using Word = TaintWord<width>;
  Word all = 0;
  for (size_t byte = 0; byte < width; byte += sizeof(Word))
    all |= loadAs<Word>(static_cast<const Taint *>(taints) + byte);
  return all & Word(~uint64_t{0} / 0xFF * bits);
}

template <size_t width>
bool mayBeUnwritten(const std::byte *global) {
  bool any = false;
  for (size_t byte = 0; byte < width; byte += sizeof kUnwrittenWord)
    any |= loadAs<uint32_t>(wordOf(global + byte)) == kUnwrittenWord;
  return any;
}

void *checkFully(Thread &thread, const AccessSite *site, std::byte *address, std::byte *scratch) {
  return Checker::of(thread).access(thread, *site, address, scratch);
}

} // namespace

template <size_t width, AccessKind kind, Region region>
[[gnu::always_inline]] inline bool Checker::trackQuickly(const Thread &thread, SiteId site,
                                                         ShadowPage &page, const void *address) {
  if (page.cellShift != std::countr_zero(width))
    return false;
  // Where no record can be packed, nothing is called, so few registers need saving.
  constexpr bool kMayBePacked = region == Region::Global && width < ShadowPage::kPackedBelow;
  size_t cell = ShadowPage::offsetOf(address) / width;
  AccessRecord own = recordOf(thread.indexInCluster, site, kind);
  Viewpoint<region, /*isQuick=*/true> view(ordering, thread, own);
  if (view.racesWithWrite(page.writes.get<kMayBePacked>(cell)))
    return false;
  AccessRecord read = page.reads.get<kMayBePacked>(cell);
  AccessRecord other = page.otherReads.get<kMayBePacked>(cell);
  if (view.racesWithRead(read) || view.racesWithRead(other))
    return false;
  if constexpr (kind == AccessKind::Write) {
    if (!page.writes.trySet<kMayBePacked>(cell, own))
      return false;
    page.forgetReads<kMayBePacked>(cell);
    return true;
  } else {
    Records *place = view.placeOfRead(page, read, other);
    return !place || place->trySet<kMayBePacked>(cell, own);
  }
}

template <size_t width, AccessKind kind, Region region>
[[gnu::always_inline]] inline bool Checker::accessQuickly(Thread &thread, SiteId site,
                                                          std::byte *address, Taint *taints) {
  constexpr bool kWrites = kind == AccessKind::Write;
  const WatchedThread &watched = *trailerOf(thread).watched;
  if (watched.element.isRefused || reinterpret_cast<uintptr_t>(address) % width ||
      (kWrites && !isOnlyObserver))
    return false;

  if constexpr (region == Region::Shared) {
    size_t offset = address - watched.shared;
    if (offset >= sharedBytes / width * width)
      return false;
    Taint *stored = watched.sharedTaints + offset;
    // What has been written is valid.
    if ((kWrites ? !isValidShared(offset, width) : anyTaintHas<width>(stored, kUnwrittenTaint)) ||
        !trackQuickly<width, kind, region>(
            thread, site, watched.sharedPages[offset / ShadowPage::kBytes], address))
      return false;
    std::memcpy(kWrites ? stored : taints, kWrites ? taints : stored, width);
  } else {
    ShadowPage *page = sanitizer.shadow.recentPageOf(address);
    if (!page || !page->isKnownValid(address, width) ||
        (kWrites ? anyTaintHas<width>(taints, 0xFF) : mayBeUnwritten<width>(address)) ||
        !trackQuickly<width, kind, region>(thread, site, *page, address))
      return false;
    std::memset(taints, 0, width);
  }
  return true;
}

namespace {

template <size_t width, AccessKind kind, Region region>
void *check(Thread &thread, const AccessSite *site, std::byte *address, std::byte *scratch) {
  thread.registers.site = site->site;
  if (Checker::of(thread).accessQuickly<width, kind, region>(
          thread, site->site, address, reinterpret_cast<Taint *>(scratch + width))) [[likely]]
    return address;
  return checkFully(thread, site, address, scratch);
}

template <Region region, size_t width = 16>
AccessHook *quickHookFor(const AccessSite &access) {
  if (access.bytes == width)
    return access.writes ? check<width, AccessKind::Write, region>
                         : check<width, AccessKind::Read, region>;
  if constexpr (width > 1)
    return quickHookFor<region, width / 2>(access);
  return checkFully;
}

} // namespace

AccessHook *hookFor(const AccessSite &access, bool looksShared) {
  if (access.isAtomic || access.alignment > access.bytes)
    return checkFully;
  return looksShared ? quickHookFor<Region::Shared>(access) : quickHookFor<Region::Global>(access);
}

} // namespace heddle::cpu
