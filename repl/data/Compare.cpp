#include "data/Compare.h"

#include "support/Strings.h"

#include <cmath>

namespace repl {
namespace {

/// Two units in the last place for the 16-bit types, and one for the narrower ones. The wide types
/// are what sums are kept in, so they get room for the order of thousands of additions.
double relativeTolerance(const Array &array) {
  static const std::map<std::string, double> named{
      {"f64", 1e-12}, {"f32", 1e-4}, {"tf32", 0x1p-9}, {"f16", 0x1p-9}, {"bf16", 0x1p-6}};
  std::string type = array.type();
  if (array.isInteger() || type == "f8E8M0FNU")
    return 0;
  return named.contains(type) ? named.at(type) : std::ldexp(1, '0' - type[type.find('M') + 1]);
}

} // namespace

Tolerance defaultTolerance(const Array &got, const Array &wanted) {
  double relative = std::max(relativeTolerance(got), relativeTolerance(wanted));
  double typical = 0;
  wanted.scan([&](size_t, std::span<const double> values) {
    for (double value : values)
      typical += std::isfinite(value) ? std::abs(value) / wanted.count() : 0;
  });
  return {relative * typical / 2, relative};
}

Comparison::Comparison(const Array &got, const Array &wanted, Tolerance tolerance) {
  if (got.shape() != wanted.shape())
    throw Failure("mismatch",
                  concat("the shapes differ: ", got.typeText(), " and ", wanted.typeText()));
  // Doubles cannot tell all 64-bit integers apart.
  bool areWide = got.isInteger() && got.elementSize() == 8 && got.type() == wanted.type();
  std::string_view gotBytes = got.bytes(), wantedBytes = wanted.bytes();
  double errorSquares = 0, wantedSquares = 0;
  got.scan([&](size_t first, std::span<const double> values) {
    std::vector<double> others = wanted.piece(first, values.size());
    for (size_t i = 0, number = first; i < values.size(); ++i, ++number) {
      double value = values[i], other = others[i];
      bool areNans = std::isnan(value) && std::isnan(other);
      double error = value == other || areNans ? 0 : std::abs(value - other);
      if (areWide && error == 0)
        error = gotBytes.substr(8 * number, 8) != wantedBytes.substr(8 * number, 8);
      error = std::isnan(error) ? INFINITY : error;
      sharedNans += areNans;
      if (std::isinf(error) || error > tolerance.absolute + tolerance.relative * std::abs(other))
        wrong.push_back(number);
      if (error > largestError) {
        largestError = error;
        largestAt = number;
      }
      errorSquares += error * error;
      wantedSquares += std::isfinite(other) ? other * other : 0;
    }
  });
  relativeError = errorSquares ? std::sqrt(errorSquares / wantedSquares) : 0;
}

std::string describeNumbers(const std::set<int64_t> &numbers) {
  constexpr size_t kMostRuns = 8;
  std::vector<int64_t> sorted(numbers.begin(), numbers.end());
  int64_t step = sorted.size() > 3 ? sorted[1] - sorted[0] : 1;
  if (step > 1 && std::ranges::adjacent_find(
                      sorted, [&](auto a, auto b) { return b - a != step; }) == sorted.end())
    return concat(sorted.front(), "-", sorted.back(), " in steps of ", step);
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1)
      ++last;
    runs.push_back(last > first ? concat(sorted[first], "-", sorted[last]) : concat(sorted[first]));
  }
  if (runs.size() > kMostRuns) {
    runs[kMostRuns - 2] = "...";
    runs.erase(runs.begin() + kMostRuns - 1, runs.end() - 1);
  }
  return join(runs, ", ");
}

} // namespace repl
