// Every access to tensor memory is an agent's: a warp's loads, its stores, or a thread's MMAs and
// copies. So even the thread that asked knows it to be done only after the wait or commit for it.
#include "devices/cpu/sanitizer/Checker.h"
#include "devices/cpu/sanitizer/Viewpoint.h"
#include "strings/Text.h"
#include "support/Unwritten.h"

#include <cmath>

namespace heddle::cpu {
namespace {

const char *verbFor(TensorAccess access) {
  return std::array{"allocates",
                    "frees",
                    "loads",
                    "issues an MMA that reads",
                    "stores to",
                    "copies to",
                    "issues an MMA that writes",
                    "issues an MMA that writes"}[size_t(access)];
}

const char *remedyAfter(TensorAccess earlier) {
  switch (earlier) {
  case TensorAccess::Load:
    return "an earlier load is known to be complete, which takes that warp's 'tcgen05.wait <load>'";
  case TensorAccess::Store:
    return "an earlier store is known to be complete, which takes that warp's 'tcgen05.wait "
           "<store>'";
  default:
    return "an earlier MMA or copy is known to be complete, which takes a 'tcgen05.commit' and a "
           "wait on its mbarrier";
  }
}

Taint *taintsOfRegister(std::byte *bytes) {
  return reinterpret_cast<Taint *>(bytes) + kExchangeToTaints;
}

} // namespace

size_t Checker::numberOfCell(const void *cell) const {
  size_t offset = static_cast<const std::byte *>(cell) - cluster.shared.data();
  return (offset / kSharedWindowBytes * TensorMemory::kBytes + offset % kSharedWindowBytes -
          TensorMemory::kOffset) /
         sizeof(uint32_t);
}

void Checker::checkTensorConflict(Thread &thread, AccessRecord current, AccessRecord earlier,
                                  const std::byte *address, TensorAccess access) {
  const Thread &other = *tensorUsers.lookup(earlier.agent);
  TensorAccess before = tensorSites.lookup(earlier.site);
  if (before != TensorAccess::Load && before != TensorAccess::Store)
    before = earlier.writes() ? before : TensorAccess::Operand;
  // Kernels that are known to work wait for a load only by using its registers, if what follows is
  // their own store, or a barrier and the end of the memory.
  bool isOwnWarps = other.subgroup == thread.subgroup;
  if (before == TensorAccess::Load &&
      (access == TensorAccess::Store ? isOwnWarps
       : access == TensorAccess::Free
           ? isOwnWarps || ordering.clockOf(thread).done.covers(other.indexInCluster,
                                                                Region::Shared, earlier.time)
           : false))
    return;
  sanitizer.report(Code::AsyncHazard, current.site, earlier.site, [&] {
    bool needsHandOver =
        !isOwnWarps && (before == TensorAccess::Load || before == TensorAccess::Store);
    Diagnostic finding = cluster.diagnostic(
        Code::AsyncHazard, thread.site(),
        concat(thread.name(), " ", verbFor(access), " ", nameOf({}, 0, address), " before ",
               remedyAfter(before), needsHandOver ? ", and then a barrier" : ""));
    finding.notes.push_back({concat(other.name(), " ", verbFor(before), " it here"),
                             cluster.job.program.sites[earlier.site]});
    return finding;
  });
}

void Checker::trackCells(Thread &thread, AccessRecord record, std::span<uint32_t> cells,
                         TensorAccess access) {
  ShadowPage &page =
      tensorPages[numberOfCell(cells.data()) * sizeof(uint32_t) / ShadowPage::kBytes];
  Viewpoint<Region::Shared> view(ordering, thread, record);
  auto [first, last] = page.cellsOf(cells.data(), cells.size_bytes());
  for (size_t cell = first; cell < last; ++cell) {
    AccessRecord write = page.writes.get(cell), read = page.reads.get(cell),
                 other = page.otherReads.get(cell);
    for (AccessRecord earlier : {write, read, other})
      if (earlier.agent != record.agent &&
          (earlier.writes() ? view.racesWithWrite(earlier) : view.racesWithRead(earlier)))
        checkTensorConflict(thread, record, earlier,
                            std::as_bytes(cells).data() + ((cell - first) << page.cellShift),
                            access);
    if (record.writes()) {
      page.writes.set(cell, access == TensorAccess::Free ? AccessRecord{} : record, page.format);
      page.forgetReads(cell);
    } else if (Records *place = view.placeOfRead(page, read, other)) {
      place->set(cell, record, page.format);
    }
  }
}

void Checker::passTaints(Thread &thread, std::span<uint32_t> cells, TensorAccess access) {
  std::span taints(&tensorTaints[numberOfCell(cells.data())], cells.size());
  auto blamed = [&](size_t cell) {
    Taint taint = taints[cell];
    if (taint & kUnwrittenTaint)
      blameLoad(thread, std::as_bytes(cells.subspan(cell)).data(), &taint, 1);
    return taint;
  };
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    // What is unwritten is a NaN, which spreads to just the accumulators that it goes into.
    Taint ofProduct = std::isnan(std::bit_cast<float>(cells[cell])) ? operandTaint : 0;
    switch (access) {
    case TensorAccess::Allocate:
      cells[cell] = kUnwrittenWord;
      taints[cell] = kUnwrittenTaint;
      break;
    case TensorAccess::Operand:
      operandTaint |= blamed(cell);
      break;
    case TensorAccess::Copy:
      taints[cell] = operandTaint;
      break;
    case TensorAccess::Overwrite:
      taints[cell] = ofProduct;
      break;
    case TensorAccess::Accumulate:
      taints[cell] = blamed(cell) | ofProduct;
      break;
    default:
      return;
    }
  }
}

void Checker::tensorAccess(Thread &thread, const void *object, std::span<uint32_t> cells,
                           TensorAccess access) {
  passTaints(thread, cells, access);
  if (access == TensorAccess::Allocate)
    return;
  bool reads = access == TensorAccess::Load || access == TensorAccess::Operand;
  AccessRecord record = recordOf(ordering.agentOf(object), thread.site(),
                                 reads ? AccessKind::AsyncRead : AccessKind::AsyncWrite);
  tensorUsers[record.agent] = &thread;
  tensorSites[record.site] = access;
  trackCells(thread, record, cells, access);
}

void Checker::movedCells(Thread &thread, std::span<const CellMove> moves, bool isStore) {
  for (auto [cell, bytes, width] : moves) {
    Taint &held = tensorTaints[numberOfCell(cell)];
    if (isStore) {
      held = combined(taintsOfRegister(bytes), width);
    } else if (held) {
      std::memset(taintsOfRegister(bytes), held, width);
      blameLoad(thread, reinterpret_cast<const std::byte *>(cell), taintsOfRegister(bytes), width);
    }
  }
}

} // namespace heddle::cpu
