#include "language/Arithmetic.h"

#include "data/Types.h"
#include "support/Interruption.h"
#include "support/Strings.h"

#include <cmath>

namespace repl {
namespace {

template <typename Number>
Number apply(char operation, Number a, Number b) {
  return operation == '+' ? a + b : operation == '-' ? a - b : operation == '*' ? a * b : a / b;
}

Value calculateNumbers(char operation, const Value &left, const Value &right) {
  const auto *a = std::get_if<int64_t>(&left), *b = std::get_if<int64_t>(&right);
  if (a && b && (operation != '/' || (*b > 0 && *a % *b == 0)))
    if (auto exact = apply<Integer>(operation, *a, *b); exact == int64_t(exact))
      return int64_t(exact);
  return apply(operation, asNumber(left, {}), asNumber(right, {}));
}

/// `other` is an array or a number.
std::string resultType(char operation, const Array &array, const Value &other,
                       Promotion promotion) {
  const auto *second = std::get_if<Array>(&other);
  std::string type = array.type();
  bool needsReals = operation == '/' || std::holds_alternative<double>(other);
  if (promotion == Promotion::Release01) {
    type = second && array.isInteger() && !second->isInteger() ? second->type() : type;
    return isIntegerType(type) && needsReals ? "f32" : type;
  }
  type = second ? commonType(type, second->type()) : type == "i1" ? "i64" : type;
  return isIntegerType(type) && needsReals ? "f64" : type;
}

/// What integers are computed in, and reals.
template <typename Number>
std::vector<Number> pieceOf(const Value &value, size_t first, size_t count) {
  const auto *array = std::get_if<Array>(&value);
  if constexpr (std::is_same_v<Number, double>) {
    return array ? array->piece(first, count) : std::vector(count, asNumber(value, {}));
  } else {
    if (!array)
      return std::vector<Number>(count, std::get<int64_t>(value));
    std::vector<Integer> exact = array->integers(first, count);
    return {exact.begin(), exact.end()};
  }
}

/// Calls `produce` with pieces of uint64_t where integers wrap, and else of double.
void compute(const Array &result, Promotion promotion, const auto &produce) {
  if (result.isInteger() && promotion == Promotion::NumPy)
    result.generateBits(produce);
  else
    result.generate(produce);
}

} // namespace

Value calculate(char operation, const Value &left, const Value &right, Promotion promotion) {
  const auto *a = std::get_if<Array>(&left), *b = std::get_if<Array>(&right);
  if (!a && !b)
    return calculateNumbers(operation, left, right);
  if (a && b && a->shape() != b->shape())
    throw Failure("argument", concat("the shapes differ: ", a->typeText(), " and ", b->typeText()));
  const Array &model = a ? *a : *b;
  const Value &other = a ? right : left;
  if (!a || !b)
    asNumber(other, {});
  std::string type = resultType(operation, model, other, promotion);
  if (promotion == Promotion::NumPy && isIntegerType(type)) {
    if (const auto *number = std::get_if<int64_t>(&other);
        number && nearest(*number, type) != *number)
      throw Failure("argument", concat(*number, " does not fit ", type, "; cast the array first"));
    if (type == "i1" && operation == '-')
      throw Failure("argument", "i1 has no negative values; cast the array first");
  }
  Array result = model.sibling(type, model.shape());
  bool isOr = type == "i1" && operation == '+';
  compute(result, promotion, [&]<typename Number>(size_t first, std::span<Number> values) {
    auto xs = pieceOf<Number>(left, first, values.size());
    auto ys = pieceOf<Number>(right, first, values.size());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = isOr ? std::max(xs[i], ys[i]) : apply(operation, xs[i], ys[i]);
  });
  return result;
}

Value negate(const Value &value, Promotion promotion) {
  const auto *array = std::get_if<Array>(&value);
  if (array && array->isInteger())
    return calculate('-', array->sibling(array->type(), array->shape()), value, promotion);
  return calculate('*', int64_t(-1), value, promotion);
}

Array magnitudes(const Array &array, Promotion promotion) {
  if (!isSignedType(array.type()))
    return array.copy();
  Array result = array.sibling(array.type(), array.shape());
  compute(result, promotion, [&]<typename Number>(size_t first, std::span<Number> values) {
    std::ranges::transform(pieceOf<Number>(array, first, values.size()), values.begin(),
                           [](Number value) {
                             if constexpr (std::is_same_v<Number, double>)
                               return std::abs(value);
                             else
                               return int64_t(value) < 0 ? -value : value;
                           });
  });
  return result;
}

Array multiplyMatrices(const Array &left, const Array &right, Promotion promotion) {
  Shape a = left.shape(), b = right.shape();
  if (a.size() != 2 || b.size() != 2 || a[1] != b[0])
    throw Failure("argument", concat("'@' takes an M x K and a K x N matrix, not ", left.typeText(),
                                     " and ", right.typeText()));
  std::string type = commonType(left.type(), right.type());
  if (promotion == Promotion::Release01)
    type = left.isInteger() && right.isInteger()           ? "i64"
           : left.type() == "f64" || right.type() == "f64" ? "f64"
                                                           : "f32";
  if (widthOf(type) < 64)
    type = isIntegerType(type) ? "i64" : "f32";
  size_t depth = a[1], columns = b[1];
  Array product = left.sibling(type, {a[0], b[1]});
  std::tuple<std::vector<double>, std::vector<uint64_t>> converted;
  compute(product, promotion, [&]<typename Number>(size_t first, std::span<Number> sums) {
    auto &factors = std::get<std::vector<Number>>(converted);
    if (first == 0)
      factors = pieceOf<Number>(right, 0, right.count());
    std::ranges::fill(sums, 0);
    for (size_t done = 0, part; done < sums.size(); done += part) {
      stopIfInterrupted();
      size_t row = (first + done) / columns, column = (first + done) % columns;
      part = std::min(sums.size() - done, columns - column);
      auto weights = pieceOf<Number>(left, row * depth, depth);
      for (size_t k = 0; k < depth; ++k)
        for (size_t j = 0; j < part; ++j)
          sums[done + j] += weights[k] * factors[k * columns + column + j];
    }
  });
  return product;
}

} // namespace repl
