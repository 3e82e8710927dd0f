#include "data/Print.h"

#include "support/Strings.h"
#include "support/Terminal.h"

#include <charconv>
#include <cmath>

namespace repl {
namespace {

/// Above this many elements, only kEdge at each end of each axis are shown.
constexpr size_t kMostElements = 1000;
constexpr int64_t kEdge = 3;
constexpr int64_t kGap = -1;
constexpr size_t kMostShown = 100'000;

/// One notation for all, so that the points line up.
std::vector<std::string> formatReals(const std::vector<double> &values, int digits) {
  double largest = 0, smallest = INFINITY;
  for (double value : values) {
    if (std::isfinite(value) && value != 0) {
      largest = std::max(largest, std::abs(value));
      smallest = std::min(smallest, std::abs(value));
    }
  }
  bool isScientific = largest >= 1e8 || (largest > 0 && largest < 1e-3) || largest / smallest > 1e6;
  int decimals = digits - 1;
  if (!isScientific && largest > 0) {
    int most = std::clamp(digits - 1 - int(std::floor(std::log10(smallest))), 0, digits + 1);
    auto isExact = [&](double value) {
      double scaled = value * std::pow(10.0, decimals);
      return !std::isfinite(value) || std::abs(scaled - std::round(scaled)) <=
                                          std::abs(scaled) * std::pow(10.0, -digits - 1);
    };
    for (decimals = 0; decimals < most && !std::ranges::all_of(values, isExact);)
      ++decimals;
  }
  std::vector<std::string> texts;
  for (double value : values)
    texts.push_back(!std::isfinite(value) ? formatReal(value)
                    : isScientific        ? formatted("%.*e", decimals, value)
                                          : formatted("%#.*f", largest > 0 ? decimals : 0, value));
  return texts;
}

class Printer {
public:
  explicit Printer(const Array &array) : strides(rowMajorStrides(array.shape())) {
    for (int64_t extent : array.shape()) {
      Shape &indices = shown.emplace_back();
      for (int64_t index = 0; index < extent; ++index) {
        if (array.count() > kMostElements && extent > 2 * kEdge && index == kEdge) {
          indices.push_back(kGap);
          index = extent - kEdge;
        }
        indices.push_back(index);
      }
    }
    std::vector<size_t> numbers;
    collect(0, 0, numbers);
    std::vector<double> values;
    for (size_t number : numbers) {
      if (array.isInteger())
        cells.push_back(array.integerText(number));
      else
        values.push_back(array.get(number));
    }
    if (!array.isInteger())
      cells = formatReals(values, array.elementSize() <= 2 ? 3 : array.elementSize() == 4 ? 6 : 8);
    for (const std::string &cell : cells)
      width = std::max(width, cell.size());
    write(0);
  }

  std::string text;

private:
  void collect(size_t axis, size_t number, std::vector<size_t> &numbers) const {
    if (numbers.size() > kMostShown)
      throw Failure("input-limit", "the array has too many axes to print; take a slice");
    if (axis == shown.size())
      return numbers.push_back(number);
    for (int64_t index : shown[axis])
      if (index != kGap)
        collect(axis + 1, number + index * strides[axis], numbers);
  }

  void write(size_t axis) {
    if (axis == shown.size()) {
      text += alignedRight(cells[next++], width);
      return;
    }
    size_t inner = shown.size() - axis - 1;
    text += '[';
    for (int64_t index : shown[axis]) {
      size_t column = text.size() - (text.rfind('\n') + 1);
      if (index != 0 && !inner && column + width + 3 + axis <= columns)
        text += ", ";
      else if (index != 0)
        text.append(",").append(std::max<size_t>(inner, 1), '\n').append(axis + 1, ' ');
      if (index == kGap)
        text += "...";
      else
        write(axis + 1);
    }
    text += ']';
  }

  Shape strides;
  std::vector<Shape> shown;
  std::vector<std::string> cells;
  size_t width = 0, next = 0, columns = terminalSize().columns;
};

} // namespace

std::string formatReal(double value) {
  if (std::isnan(value))
    return "nan";
  char digits[32];
  char *end = float(value) == value ? std::to_chars(digits, std::end(digits), float(value)).ptr
                                    : std::to_chars(digits, std::end(digits), value).ptr;
  std::string text(digits, end);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string formatArray(const Array &array) {
  return (array.count() ? Printer(array).text : "[]") +
         styled(Style::Dim, " : " + array.typeText());
}

} // namespace repl
