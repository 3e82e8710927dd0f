// The hooks that check the indices of memref accesses.
#include "devices/cpu/sanitizer/Checker.h"

namespace heddle::cpu {

constexpr int lastAxis = maxCheckedRank - 1;

void noteAxis(Thread &thread, int axis, int64_t index, int64_t extent) {
  NamedElement &element = thread.watched->element;
  element.indices[axis] = index;
  element.extents[axis] = extent;
}

void checkElement(Thread &thread, const ElementSite *site, int64_t row, int64_t rows,
                  int64_t column, int64_t columns, int64_t count) {
  NamedElement &element = thread.watched->element;
  if (site->isSource && element.isRefused)
    return;
  if (site->isMasked && count) {
    int skipped = std::countr_zero(uint64_t(count));
    column += skipped;
    count = std::bit_width(uint64_t(count)) - skipped;
  }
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
      return Checker::of(thread).reportIndex(thread, axis, span);
    }
    after = after * extent + extent - index - span;
  }
}

void checkScalar(Thread &thread, const ElementSite *site, int64_t row, int64_t rows, int64_t column,
                 int64_t columns) {
  if (uint64_t(row) >= uint64_t(rows) || uint64_t(column) >= uint64_t(columns)) [[unlikely]]
    return checkElement(thread, site, row, rows, column, columns, 1);
  NamedElement &element = thread.watched->element;
  element.site = site;
  element.isRefused = false;
  element.indices[lastAxis - 1] = row;
  element.indices[lastAxis] = column;
}

} // namespace heddle::cpu
