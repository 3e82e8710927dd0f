#include "layout/NestedLayout.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace heddle {

Shape NestedLayout::shape() const {
  Shape extents;
  for (size_t dim = 0; dim < outer.size(); ++dim)
    extents.push_back(outer[dim] * thread[dim] * element[dim]);
  return extents;
}

NestedLayout NestedLayout::transposed() const {
  auto reversed = [](const Shape &list) { return Shape(list.rbegin(), list.rend()); };
  return {reversed(outer), reversed(thread), reversed(tstrides), reversed(element)};
}

Layout NestedLayout::toLayout(int subgroupSize) const {
  LayoutParts parts{.shape = shape()};
  std::vector<int> dims(outer.size());
  std::iota(dims.rbegin(), dims.rend(), 0);
  for (int dim : dims) {
    parts.registers.push_back({element[dim], dim, 1});
    parts.registers.push_back({outer[dim], dim, thread[dim] * element[dim]});
  }

  int64_t lanes = 1;
  auto copyUpTo = [&](int64_t stride) {
    if (stride < lanes || stride % lanes)
      throw Error(Code::Argument,
                  concat("thread [", join(thread, ", "), "] with tstrides [", join(tstrides, ", "),
                         "] does not number ", subgroupSize, " lanes"));
    parts.lanes.push_back(Digit::copies(stride / lanes));
    lanes = stride;
  };
  std::ranges::sort(dims, {}, [&](int dim) { return tstrides[dim]; });
  for (int dim : dims) {
    if (thread[dim] == 1)
      continue;
    copyUpTo(tstrides[dim]);
    parts.lanes.push_back({thread[dim], dim, element[dim]});
    lanes *= thread[dim];
  }
  copyUpTo(subgroupSize);
  return Layout(std::move(parts));
}

} // namespace heddle
