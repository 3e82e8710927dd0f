// The REPL's view of a heddle_array. Copies of an Array are the same array.
#pragma once

#include "support/Library.h"

#include <functional>
#include <span>

namespace repl {

using Shape = std::vector<int64_t>;
/// Holds every i64 and every ui64.
using Integer = __int128;

/// "4x8xf32".
std::string typeText(const Shape &shape, std::string_view elementType);
/// "[1, 2]".
std::string indexText(const Shape &index);
Shape rowMajorStrides(const Shape &shape);

class Array {
public:
  /// Filled with zero bits.
  Array(heddle_session *session, const std::string &type, const Shape &shape);
  /// Takes the handle over.
  Array(heddle_session *session, heddle_array *handle) : session(session), handle(handle) {}

  /// Another array in the same session.
  Array sibling(const std::string &type, const Shape &shape) const {
    return {session, type, shape};
  }
  Array copy() const;

  operator heddle_array *() const { return handle; }
  std::string type() const { return heddle_array_type(handle); }
  Shape shape() const;
  std::string typeText() const { return repl::typeText(shape(), type()); }
  size_t count() const { return heddle_array_count(handle); }
  size_t elementSize() const { return heddle_array_element_size(handle); }
  bool isInteger() const;
  /// The coordinates of an element, from its row-major number.
  Shape indexOf(size_t number) const;

  std::string_view bytes() const;
  char *bytesToChange() const;

  double get(size_t number) const;
  /// Exact even for 64 bits, which a double is not.
  std::string integerText(size_t number) const;

  /// Visits all elements as doubles, a piece at a time. Ctrl-C stops these.
  void scan(const std::function<void(size_t first, std::span<const double>)> &visit) const;
  void generate(const std::function<void(size_t first, std::span<double>)> &produce) const;
  /// The piece of this array that matches a piece of another.
  std::vector<double> piece(size_t first, size_t count) const;
  /// The same for integers, which doubles would round. Of each result, the low bits are kept.
  std::vector<Integer> integers(size_t first, size_t count) const;
  void generateBits(const std::function<void(size_t first, std::span<uint64_t>)> &produce) const;

  /// Whether the last call that took or returned this array was given 8-bit floats.
  bool comesFromFp8() const { return *isFromFp8; }
  void setComesFromFp8(bool value) const { *isFromFp8 = value; }

private:
  heddle_session *session;
  Owned<heddle_array, heddle_array_destroy> handle;
  std::shared_ptr<bool> isFromFp8 = std::make_shared<bool>();
};

/// The value of an integer type that is nearest to `value`.
Integer nearest(Integer value, const std::string &type);
/// A new array with the nearest values of another type.
Array convert(const Array &array, const std::string &type);

/// Some elements of an array, by strides that count elements.
struct View {
  int64_t offset = 0;
  Shape shape;
  Shape strides;

  /// Calls `visit` with the number in the array of each element, in row-major order.
  void forEach(const std::function<void(int64_t)> &visit) const;
};

/// Copies the elements of a view of `elements` into `into`, which has as many.
void gather(std::string_view elements, const View &view, const Array &into);

} // namespace repl
