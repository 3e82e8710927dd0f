#include "hardware/LayoutExpression.h"

#include "hardware/IntrinsicSearch.h"
#include "hardware/explain/Explain.h"
#include "layout/Checked.h"
#include "strings/Text.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace heddle {
namespace {

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t begin = 0, end; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(separators, begin), text.size());
    if (end > begin)
      words.emplace_back(text.substr(begin, end - begin));
  }
  return words;
}

int64_t toNumber(std::string_view word) {
  int64_t value = 0;
  auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size())
    throw Error(Code::Syntax, concat("expected a number, but found '", word, "'"));
  return value;
}

int64_t toDim(std::string_view word) { return toNumber(word.substr(word.starts_with('d'))); }

Axis toAxis(std::string_view word) {
  for (Axis axis : kAllAxes)
    if (word == axisName(axis))
      return axis;
  throw Error(Code::Syntax,
              concat("expected register, lane, warp or offset, but found '", word, "'"));
}

Layout applyStep(const Layout &layout, std::string_view step) {
  std::vector<std::string> words = split(step, " \t,");
  auto is = [&](std::string_view name, size_t operands) {
    return words.size() == operands + 1 && words[0] == name;
  };
  if (is("repeat", 3))
    return checked::repeat(layout, toAxis(words[1]), toDim(words[2]), toNumber(words[3]));
  if (is("replicate", 2))
    return checked::replicate(layout, toAxis(words[1]), toNumber(words[2]));
  if (is("slice", 1))
    return checked::slice(layout, toDim(words[1]));
  if (is("transpose", 0))
    return layout.transposed();
  if (is("invert", 0))
    return checked::inverse(layout);
  std::vector<int64_t> numbers;
  if (is("reshape", 1)) {
    for (const std::string &extent : split(words[1], "x"))
      numbers.push_back(toNumber(extent));
    return checked::reshape(layout, numbers);
  }
  if (words.size() > 1 && words[0] == "permute") {
    for (size_t i = 1; i < words.size(); ++i)
      numbers.push_back(toDim(words[i]));
    return checked::permute(layout, numbers);
  }
  throw Error(Code::Syntax,
              concat("'", join(words, " "),
                     "' is no step; the steps are repeat AXIS DIM COUNT, replicate "
                     "AXIS COUNT, slice DIM, transpose, permute DIM..., reshape SHAPE "
                     "and invert"));
}

/// Nulls if the expression starts with a layout's own text.
std::pair<const Intrinsic *, const IntrinsicOperand *> startOf(std::string_view expression,
                                                               const Target *target) {
  std::string start = join(split(expression.substr(0, expression.find('|')), " \t"), " ");
  if (start.empty() || (start[0] >= '0' && start[0] <= '9') || start.starts_with("scalar"))
    return {};
  size_t dot = start.find_last_of(". ");
  if (dot == start.npos || !matchIntrinsics(start).empty()) {
    const Intrinsic &intrinsic = findIntrinsic(start, target);
    throw Error(Code::Argument, concat("say which operand, as in ", intrinsic.name, ".",
                                       intrinsic.operands.front().name));
  }
  const Intrinsic &intrinsic = findIntrinsic(start.substr(0, dot), target);
  return {&intrinsic, &findOperand(intrinsic, start.substr(dot + 1))};
}

} // namespace

const IntrinsicOperand *startingOperand(std::string_view expression, const Target *target) {
  return startOf(expression, target).second;
}

Layout evaluateLayout(std::string_view expression, const Target *target) {
  size_t bar = std::min(expression.find('|'), expression.size());
  auto [intrinsic, operand] = startOf(expression, target);
  Layout layout =
      intrinsic ? layoutOf(*intrinsic, *operand) : Layout::parse(expression.substr(0, bar));
  for (const std::string &step : split(expression.substr(bar), "|"))
    layout = applyStep(layout, step);
  return layout;
}

} // namespace heddle
