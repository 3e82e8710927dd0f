#include "language/Operators.h"

#include "support/Interruption.h"
#include "support/Strings.h"

#include <cstring>

namespace repl {
namespace {

double apply(char operation, double a, double b) {
  return operation == '+' ? a + b : operation == '-' ? a - b : operation == '*' ? a * b : a / b;
}

/// Nothing if the result is not a 64-bit integer.
std::optional<int64_t> applyExactly(char operation, int64_t a, int64_t b) {
  int64_t result = 0;
  if (operation == '/')
    return b > 0 && a % b == 0 ? std::optional(a / b) : std::nullopt;
  bool overflows = operation == '+'   ? __builtin_add_overflow(a, b, &result)
                   : operation == '-' ? __builtin_sub_overflow(a, b, &result)
                                      : __builtin_mul_overflow(a, b, &result);
  return overflows ? std::nullopt : std::optional(result);
}

} // namespace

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

Value calculate(char operation, const Value &left, const Value &right, const Range &range) {
  const auto *a = std::get_if<Array>(&left), *b = std::get_if<Array>(&right);
  double x = a ? 0 : asNumber(left, range), y = b ? 0 : asNumber(right, range);
  if (std::holds_alternative<int64_t>(left) && std::holds_alternative<int64_t>(right))
    if (auto exact = applyExactly(operation, std::get<int64_t>(left), std::get<int64_t>(right)))
      return *exact;
  if (!a && !b)
    return apply(operation, x, y);
  if (a && b && a->shape() != b->shape())
    throw Failure("argument", concat("the shapes differ: ", a->typeText(), " and ", b->typeText()),
                  range);
  auto isWhole = [](const Value &value) {
    const auto *array = std::get_if<Array>(&value);
    return array ? array->isInteger() : std::holds_alternative<int64_t>(value);
  };
  const Array &model = a && (!a->isInteger() || !b || b->isInteger()) ? *a : *b;
  bool becomesReal = model.isInteger() && (operation == '/' || !isWhole(left) || !isWhole(right));
  Array result = model.sibling(becomesReal ? "f32" : model.type(), model.shape());
  result.generate([&](size_t first, std::span<double> values) {
    std::vector xs = a ? a->piece(first, values.size()) : std::vector(values.size(), x);
    std::vector ys = b ? b->piece(first, values.size()) : std::vector(values.size(), y);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = apply(operation, xs[i], ys[i]);
  });
  return result;
}

Array multiplyMatrices(const Array &left, const Array &right, const Range &range) {
  Shape a = left.shape(), b = right.shape();
  if (a.size() != 2 || b.size() != 2 || a[1] != b[0])
    throw Failure("argument",
                  concat("'@' takes an M x K and a K x N matrix, not ", left.typeText(), " and ",
                         right.typeText()),
                  range);
  size_t depth = a[1], columns = b[1];
  Array product = left.sibling(left.isInteger() && right.isInteger()           ? "i64"
                               : left.type() == "f64" || right.type() == "f64" ? "f64"
                                                                               : "f32",
                               {a[0], b[1]});
  std::vector<double> factors = right.piece(0, right.count());
  product.generate([&](size_t first, std::span<double> sums) {
    std::ranges::fill(sums, 0);
    for (size_t done = 0, part; done < sums.size(); done += part) {
      stopIfInterrupted();
      size_t row = (first + done) / columns, column = (first + done) % columns;
      part = std::min(sums.size() - done, columns - column);
      std::vector<double> weights = left.piece(row * depth, depth);
      for (size_t k = 0; k < depth; ++k)
        for (size_t j = 0; j < part; ++j)
          sums[done + j] += weights[k] * factors[k * columns + column + j];
    }
  });
  return product;
}

} // namespace repl
