#include "language/Slices.h"

#include "support/Strings.h"

#include <cstring>

namespace repl {

View viewOf(const Array &array, std::span<const Subscript> subscripts) {
  Shape shape = array.shape(), strides = rowMajorStrides(shape);
  if (subscripts.size() > shape.size())
    throw Failure("argument", array.typeText() + " does not have this many axes",
                  subscripts[shape.size()].range);
  View view;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Subscript at = axis < subscripts.size() ? subscripts[axis] : Subscript{.isSlice = true};
    int64_t extent = shape[axis];
    auto fromStart = [&](int64_t index) { return index < 0 ? index + extent : index; };
    if (!at.isSlice) {
      if (*at.start < -extent || *at.start >= extent)
        throw Failure("out-of-bounds", concat("an axis of ", extent, " has no index ", *at.start),
                      at.range);
      view.offset += fromStart(*at.start) * strides[axis];
      continue;
    }
    if (at.step == 0)
      throw Failure("argument", "a slice cannot have the step 0", at.range);
    int64_t step = std::clamp(at.step, -extent - 1, extent + 1);
    int64_t low = step < 0 ? -1 : 0, high = extent + low;
    int64_t start = at.start ? std::clamp(fromStart(*at.start), low, high) : step < 0 ? high : low;
    int64_t stop = at.stop ? std::clamp(fromStart(*at.stop), low, high) : step < 0 ? low : high;
    view.offset += start * strides[axis];
    view.shape.push_back(std::max<int64_t>(0, (stop - start + step + (step < 0 ? 1 : -1)) / step));
    view.strides.push_back(step * strides[axis]);
  }
  return view;
}

Value extract(const Array &array, const View &view) {
  if (view.shape.empty() && array.isInteger())
    if (std::optional<int64_t> integer = toInteger(array.integerText(view.offset)))
      return *integer;
  if (view.shape.empty())
    return array.get(view.offset);
  Array part = array.sibling(array.type(), view.shape);
  gather(array.bytes(), view, part);
  part.setComesFromFp8(array.comesFromFp8());
  return part;
}

void insert(const Array &array, const View &view, const Value &value, const Range &range) {
  const auto *given = std::get_if<Array>(&value);
  if (given && given->shape() != view.shape)
    throw Failure("argument",
                  concat("the slice is ", typeText(view.shape, array.type()), ", but this is ",
                         given->typeText()),
                  range);
  Array source = given ? convert(*given, array.type()) : array.sibling(array.type(), {});
  if (!given)
    setElement(source, 0, value, range);
  // Reading first refuses an array that was lost, where writing would start it afresh.
  array.bytes();
  const char *next = source.bytes().data();
  char *elements = array.bytesToChange();
  size_t size = array.elementSize();
  view.forEach([&](int64_t number) {
    std::memcpy(elements + number * size, next, size);
    next += given ? size : 0;
  });
}

} // namespace repl
