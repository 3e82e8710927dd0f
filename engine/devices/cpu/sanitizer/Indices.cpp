// The hooks that check the indices of memref accesses.
#include "devices/cpu/sanitizer/Checker.h"

namespace heddle::cpu {

constexpr int kLastAxis = kMaxCheckedRank - 1;

void noteAxis(Thread &thread, int axis, int64_t index, int64_t extent) {
  NamedElement &element = trailerOf(thread).watched->element;
  element.indices[axis] = index;
  element.extents[axis] = extent;
}

void checkElement(Thread &thread, const ElementSite *site, int64_t row, int64_t rows,
                  int64_t column, int64_t columns, int64_t count) {
  NamedElement &element = trailerOf(thread).watched->element;
  if (site->isSource && element.isRefused)
    return;
  if (site->isMasked && count) {
    int skipped = std::countr_zero(uint64_t(count));
    column += skipped;
    count = std::bit_width(uint64_t(count)) - skipped;
  }
  element.site = site;
  element.isRefused = false;
  element.indices[kLastAxis - 1] = row;
  element.extents[kLastAxis - 1] = rows;
  element.indices[kLastAxis] = column;
  element.extents[kLastAxis] = columns;
  if (count == 0)
    return;

  // What lies between the element and the end of the memref, if that is contiguous.
  int64_t after = 0;
  for (int axis = kMaxCheckedRank - site->rank; axis <= kLastAxis; ++axis) {
    int64_t index = element.indices[axis], extent = element.extents[axis];
    int64_t span = axis == kLastAxis ? count : site->spans[axis];
    int64_t slack = axis == kLastAxis && site->isContiguous ? after * extent : 0;
    if (uint64_t(index) >= uint64_t(extent) || index + span > extent + slack) [[unlikely]] {
      element.isRefused = true;
      return Checker::of(thread).reportIndex(thread, axis, span);
    }
    after = after * extent + extent - index - span;
  }
}

void checkScalar(Thread &thread, const ElementSite *site, int64_t row, int64_t rows, int64_t column,
                 int64_t columns) {
  if (uint64_t(row) >= uint64_t(rows) || uint64_t(column) >= uint64_t(columns)) [[unlikely]]
    return checkElement(thread, site, row, rows, column, columns, 1);
  NamedElement &element = trailerOf(thread).watched->element;
  element.site = site;
  element.isRefused = false;
  element.indices[kLastAxis - 1] = row;
  element.indices[kLastAxis] = column;
}

} // namespace heddle::cpu
