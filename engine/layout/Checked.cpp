#include "layout/Checked.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <algorithm>
#include <functional>
#include <iterator>

namespace heddle::checked {
namespace {

[[noreturn]] void refuse(const std::string &message) { throw Error(Code::Argument, message); }

std::string shapeOf(const Layout &layout) { return join(layout.shape(), "x"); }

void requireDim(const Layout &layout, int64_t dim) {
  if (dim < 0 || dim >= layout.rank())
    refuse(concat("a layout of rank ", layout.rank(), " has no dimension d", dim));
}

void requireCount(int64_t count) {
  if (count < 1 || count > INT32_MAX)
    refuse(concat("a count must be from 1 to ", INT32_MAX, ", but is ", count));
}

void requireFragment(const Layout &layout, std::string_view purpose) {
  if (layout.isShared() || layout.isInTensorMemory())
    refuse(concat(purpose, " needs a layout of registers and lanes, but '", layout.toString(),
                  "' is ", layout.isShared() ? "shared" : "tensor", " memory"));
}

void requireOneShape(const Layout &x, const Layout &y) {
  if (x.shape() != y.shape())
    refuse(concat("the layouts have different shapes: ", shapeOf(x), " and ", shapeOf(y)));
}

} // namespace

Layout repeat(const Layout &layout, Axis axis, int64_t dim, int64_t count) {
  requireDim(layout, dim);
  requireCount(count);
  return Layout(layout.repeat(axis, dim, count).parts());
}

Layout replicate(const Layout &layout, Axis axis, int64_t count) {
  requireCount(count);
  return Layout(layout.replicate(axis, count).parts());
}

Layout slice(const Layout &layout, int64_t dim) {
  requireDim(layout, dim);
  requireFragment(layout, "slicing");
  if (layout.hasFlips())
    refuse("a layout with an xor cannot be sliced");
  return layout.slice(dim);
}

Layout permute(const Layout &layout, std::span<const int64_t> order) {
  bool isOrder = std::ssize(order) == layout.rank();
  for (int dim = 0; dim < layout.rank(); ++dim)
    isOrder &= std::ranges::count(order, dim) == 1;
  if (!isOrder)
    refuse(concat("[", join(order, ", "), "] does not name each of ", layout.rank(),
                  " dimensions once"));
  return layout.permute(order);
}

Layout reshape(const Layout &layout, const Shape &shape) {
  if (std::optional<Layout> result = layout.reshape(shape))
    return *result;
  refuse(concat("the digits of this ", shapeOf(layout), " layout cannot be cut into ",
                join(shape, "x")));
}

Layout composeWithInverse(const Layout &layout, const Layout &other) {
  requireOneShape(layout, other);
  if (std::optional<Layout> result = layout.composeWithInverse(other))
    return *result;
  refuse(concat("the inverse of '", other.toString(), "' gives no layout here: ",
                other.copies() > 1                      ? "an element has several places"
                : layout.hasFlips() || other.hasFlips() ? "an xor is no digit"
                : other.swizzle() || other.padding()    ? "a swizzle or padding is no digit"
                                                        : "it cuts a digit unevenly"));
}

Layout inverse(const Layout &layout) {
  return composeWithInverse(Layout::rowMajor(layout.shape()), layout);
}

void requireElement(const Layout &layout, std::span<const int64_t> element) {
  if (!layout.contains(element))
    refuse(concat("(", join(element, ", "), ") is not an element of a ", shapeOf(layout), " tile"));
}

void requireConvertible(const Layout &from, const Layout &to) {
  for (const Layout *layout : {&from, &to}) {
    requireFragment(*layout, "a conversion");
    requireListable(*layout);
  }
  requireOneShape(from, to);
  if (from.size(Axis::Lane) != to.size(Axis::Lane))
    refuse(concat("the layouts are for subgroups of different sizes: ", from.size(Axis::Lane),
                  " and ", to.size(Axis::Lane)));
}

void requireAccess(const Layout &fragment, const Layout &shared) {
  requireFragment(fragment, "an access");
  requireListable(fragment);
  if (!shared.isShared())
    refuse(concat("'", shared.toString(), "' is no layout of shared memory"));
  if (!std::ranges::equal(fragment.shape(), shared.shape(), std::less_equal()))
    refuse(concat("a ", shapeOf(fragment), " fragment does not fit in a ", shapeOf(shared),
                  " tile of shared memory"));
}

} // namespace heddle::checked
