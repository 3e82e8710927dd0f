#include "devices/cpu/sanitizer/Shadow.h"

namespace heddle::cpu {

void ShadowPage::narrowTo(int shift) {
  int split = cellShift - shift;
  cellShift = shift;
  for (Records *records : {&writes, &reads, &otherReads}) {
    Records wide = std::move(*records);
    if (!wide)
      continue;
    AccessRecord *narrow = require(*records);
    for (size_t cell = 0; cell < bytes >> shift; ++cell)
      narrow[cell] = wide[cell >> split];
  }
}

AccessRecord Shadow::lastWrite(const void *address) {
  const ShadowPage &page = pageOf(address);
  size_t offset = reinterpret_cast<uintptr_t>(address) % ShadowPage::bytes;
  return page.writes ? page.writes[offset >> page.cellShift] : AccessRecord{};
}

void Shadow::forgetReads() {
  for (auto &[number, page] : pages) {
    page->reads.reset();
    page->otherReads.reset();
  }
}

size_t Shadow::bytesOfWrites() const {
  size_t bytes = 0;
  for (const auto &[number, page] : pages)
    bytes += page->writes ? (ShadowPage::bytes >> page->cellShift) * sizeof(AccessRecord) : 0;
  return bytes;
}

ShadowPage &Shadow::find(uintptr_t number) {
  std::unique_ptr<ShadowPage> &page = pages[number];
  if (!page)
    page = std::make_unique<ShadowPage>();
  return *page;
}

} // namespace heddle::cpu
