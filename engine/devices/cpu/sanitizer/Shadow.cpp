#include "devices/cpu/sanitizer/Shadow.h"

namespace heddle::cpu {
namespace {

/// Enough that neighbouring blocks do not make the same pages' records again and again.
constexpr size_t kMostIdleOtherReads = 128;

} // namespace

void ShadowPage::narrowTo(int shift) {
  format = {kBytes >> shift, mayPack && size_t{1} << shift < kPackedBelow};
  for (Records *records : {&writes, &reads, &otherReads})
    records->split(cellShift - shift, format);
  cellShift = shift;
}

void ShadowPage::setLastWrite(const void *address, size_t length, AccessRecord record) {
  auto [first, last] = cellsOf(address, length);
  for (size_t cell = first; cell < last; ++cell)
    writes.set(cell, record, format);
}

ShadowPage &Shadow::find(uintptr_t number) {
  std::unique_ptr<ShadowPage> &page = pages[number];
  if (!page) {
    page = std::make_unique<ShadowPage>();
    page->mayPack = mayPack;
  }
  slotOf(number) = {number, page.get()};
  return *page;
}

void Shadow::forgetOtherReads() {
  if (withOtherReads.size() <= kMostIdleOtherReads)
    return;
  for (ShadowPage *page : withOtherReads)
    page->otherReads = {};
  withOtherReads.clear();
}

} // namespace heddle::cpu
