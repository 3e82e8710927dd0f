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

ShadowPage &Shadow::find(uintptr_t number) {
  std::unique_ptr<ShadowPage> &page = pages[number];
  if (!page)
    page = std::make_unique<ShadowPage>();
  return *page;
}

} // namespace heddle::cpu
