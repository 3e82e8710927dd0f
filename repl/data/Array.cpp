#include "data/Array.h"

#include "data/Types.h"
#include "support/Interruption.h"
#include "support/Strings.h"

#include <cstring>

namespace repl {
namespace {

constexpr size_t kPieceElements = 1 << 14;

} // namespace

std::string typeText(const Shape &shape, std::string_view elementType) {
  return concat(join(shape, "x"), shape.empty() ? "" : "x", elementType);
}

std::string indexText(const Shape &index) { return "[" + join(index, ", ") + "]"; }

Shape rowMajorStrides(const Shape &shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Array::Array(heddle_session *session, const std::string &type, const Shape &shape)
    : session(session) {
  check(heddle_array_create(session, type.c_str(), shape.size(), shape.data(), handle.out()));
}

Array Array::copy() const {
  std::string_view contents = bytes();
  Array twin = sibling(type(), shape());
  contents.copy(twin.bytesToChange(), contents.size());
  twin.setComesFromFp8(comesFromFp8());
  return twin;
}

Shape Array::shape() const {
  const int64_t *extents = heddle_array_shape(handle);
  return {extents, extents + heddle_array_rank(handle)};
}

bool Array::isInteger() const { return isIntegerType(type()); }

Shape Array::indexOf(size_t number) const {
  Shape index = shape();
  for (size_t axis = index.size(); axis-- > 0;)
    number /= std::exchange(index[axis], number % index[axis]);
  return index;
}

std::string_view Array::bytes() const {
  const void *data = nullptr;
  check(heddle_array_read(handle, &data));
  return {static_cast<const char *>(data), count() * elementSize()};
}

char *Array::bytesToChange() const {
  void *data = nullptr;
  check(heddle_array_write(handle, &data));
  return static_cast<char *>(data);
}

double Array::get(size_t number) const { return piece(number, 1)[0]; }

std::string Array::integerText(size_t number) const {
  Integer value = integers(number, 1)[0];
  return value < 0 ? concat(int64_t(value)) : concat(uint64_t(value));
}

std::vector<double> Array::piece(size_t first, size_t count) const {
  std::vector<double> values(count);
  check(heddle_array_get(handle, first, count, values.data()));
  return values;
}

void Array::scan(const std::function<void(size_t, std::span<const double>)> &visit) const {
  for (size_t first = 0; first < count(); first += kPieceElements) {
    stopIfInterrupted();
    visit(first, piece(first, std::min(kPieceElements, count() - first)));
  }
}

void Array::generate(const std::function<void(size_t, std::span<double>)> &produce) const {
  std::vector<double> values;
  for (size_t first = 0; first < count(); first += kPieceElements) {
    stopIfInterrupted();
    values.resize(std::min(kPieceElements, count() - first));
    produce(first, values);
    check(heddle_array_set(handle, first, values.size(), values.data()));
  }
}

std::vector<Integer> Array::integers(size_t first, size_t count) const {
  int unused = 64 - widthOf(type());
  bool isSigned = isSignedType(type());
  size_t size = elementSize();
  const char *next = bytes().data() + first * size;
  std::vector<Integer> values(count);
  for (Integer &value : values) {
    uint64_t bits = 0;
    std::memcpy(&bits, std::exchange(next, next + size), size);
    bits <<= unused;
    value = isSigned ? Integer(int64_t(bits) >> unused) : Integer(bits >> unused);
  }
  return values;
}

void Array::generateBits(const std::function<void(size_t, std::span<uint64_t>)> &produce) const {
  uint64_t mask = ~uint64_t(0) >> (64 - widthOf(type()));
  size_t size = elementSize();
  std::vector<uint64_t> values;
  for (size_t first = 0; first < count(); first += kPieceElements) {
    stopIfInterrupted();
    values.resize(std::min(kPieceElements, count() - first));
    produce(first, values);
    char *next = bytesToChange() + first * size;
    for (uint64_t bits : values) {
      bits &= mask;
      std::memcpy(std::exchange(next, next + size), &bits, size);
    }
  }
}

Integer nearest(Integer value, const std::string &type) {
  bool isSigned = isSignedType(type);
  Integer limit = Integer(1) << (widthOf(type) - isSigned);
  return std::clamp(value, isSigned ? -limit : 0, limit - 1);
}

Array convert(const Array &array, const std::string &type) {
  if (type == array.type())
    return array.copy();
  Array converted = array.sibling(type, array.shape());
  converted.setComesFromFp8(array.comesFromFp8());
  if (array.isInteger() && converted.isInteger()) {
    Integer low = nearest(INT64_MIN, converted.type()),
            high = nearest(UINT64_MAX, converted.type());
    converted.generateBits([&](size_t first, std::span<uint64_t> values) {
      std::ranges::transform(array.integers(first, values.size()), values.begin(),
                             [&](Integer value) { return std::clamp(value, low, high); });
    });
  } else {
    converted.generate([&](size_t first, std::span<double> values) {
      std::ranges::copy(array.piece(first, values.size()), values.begin());
    });
  }
  return converted;
}

void View::forEach(const std::function<void(int64_t)> &visit) const {
  if (std::ranges::count(shape, 0))
    return;
  Shape index(shape.size());
  for (int64_t number = offset, visited = 1;; ++visited) {
    visit(number);
    if (visited % kPieceElements == 0)
      stopIfInterrupted();
    size_t axis = shape.size();
    for (; axis > 0 && ++index[axis - 1] == shape[axis - 1]; --axis)
      number -= (std::exchange(index[axis - 1], 0) - 1) * strides[axis - 1];
    if (axis == 0)
      return;
    number += strides[axis - 1];
  }
}

void gather(std::string_view elements, const View &view, const Array &into) {
  char *next = into.bytesToChange();
  size_t size = into.elementSize();
  view.forEach([&](int64_t number) {
    elements.copy(next, size, number * size);
    next += size;
  });
}

} // namespace repl
