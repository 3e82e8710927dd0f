#include "language/Value.h"

#include "data/Print.h"
#include "support/Interruption.h"
#include "support/Strings.h"

#include <cmath>
#include <cstring>

namespace repl {
namespace {

template <typename Wanted>
const Wanted &as(const Value &value, const char *noun, const Range &range) {
  if (const auto *wanted = std::get_if<Wanted>(&value))
    return *wanted;
  throw Failure("argument", concat("expected ", noun, ", not ", describe(value)), range);
}

} // namespace

std::string formatValue(const Value &value) {
  if (const auto *integer = std::get_if<int64_t>(&value))
    return concat(*integer);
  if (const auto *real = std::get_if<double>(&value))
    return formatReal(*real);
  if (const auto *text = std::get_if<std::string>(&value))
    return text->find('"') == std::string::npos ? '"' + *text + '"' : '\'' + *text + '\'';
  if (const auto *type = std::get_if<ArrayType>(&value))
    return type->element.empty() ? join(type->shape, "x") : typeText(type->shape, type->element);
  return formatArray(std::get<Array>(value));
}

std::string describe(const Value &value) {
  if (const auto *array = std::get_if<Array>(&value))
    return "an array of " + array->typeText();
  constexpr const char *kNouns[] = {"the number ", "the number ", "the string ", "the type "};
  return kNouns[value.index()] + formatValue(value);
}

int64_t asInteger(const Value &value, const Range &range) {
  return as<int64_t>(value, "an integer", range);
}

double asNumber(const Value &value, const Range &range) {
  const auto *integer = std::get_if<int64_t>(&value);
  return integer ? *integer : as<double>(value, "a number", range);
}

const std::string &asString(const Value &value, const Range &range) {
  return as<std::string>(value, "a string in quotes", range);
}

const Array &asArray(const Value &value, const Range &range) {
  return as<Array>(value, "an array", range);
}

void setElement(const Array &array, size_t number, const Value &value, const Range &range) {
  double real = asNumber(value, range);
  if (!array.isInteger())
    return check(heddle_array_set(array, number, 1, &real));
  // MLIR's integers have no sign, so either reading of the bits will do.
  std::string type = array.type();
  int width = *toInteger(type.substr(type.find('i') + 1));
  if (real != std::floor(real) || real >= std::ldexp(1, width) ||
      real < (type[0] == 'u' ? 0 : -std::ldexp(1, width - 1)))
    throw Failure("argument", concat(formatValue(value), " does not fit ", type), range);
  const auto *integer = std::get_if<int64_t>(&value);
  uint64_t bits = integer ? *integer : real < 0 ? uint64_t(int64_t(real)) : uint64_t(real);
  bits &= ~uint64_t(0) >> (64 - width);
  std::memcpy(array.bytesToChange() + number * array.elementSize(), &bits, array.elementSize());
}

void fill(const Array &array, const Value &value, const Range &range) {
  if (array.count() == 0)
    return;
  setElement(array, 0, value, range);
  char *bytes = array.bytesToChange();
  size_t size = array.bytes().size();
  for (size_t done = array.elementSize(); done < size; done *= 2) {
    stopIfInterrupted();
    std::memcpy(bytes + done, bytes, std::min(done, size - done));
  }
}

} // namespace repl
