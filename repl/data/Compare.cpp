#include "data/Compare.h"

#include "support/Strings.h"

#include <cmath>

namespace repl {
namespace {

/// What the tensor cores' sums of 8-bit floats need, whatever type they are stored in.
constexpr double kFp8SumTolerance = 0x1p-8;
/// Sums are kept in wider types than the narrowest, and so cancel with less error.
constexpr double kCoarsestSum = 0x1p-4;

/// Two units in the last place for the 16-bit types, and one for the narrower ones. The wide types
/// are what sums are kept in, so they get room for the order of thousands of additions.
double relativeTolerance(const Array &array) {
  static const std::map<std::string, double> named{
      {"f64", 1e-12}, {"f32", 1e-4}, {"tf32", 0x1p-9}, {"f16", 0x1p-9}, {"bf16", 0x1p-6}};
  std::string type = array.type();
  if (array.isInteger() || type == "f8E8M0FNU")
    return 0;
  return std::max(named.contains(type) ? named.at(type)
                                       : std::ldexp(1, '0' - type[type.find('M') + 1]),
                  array.comesFromFp8() ? kFp8SumTolerance : 0);
}

/// What underflow may cost: one subnormal step, or all of them where GPUs flush those to zero.
double underflowOf(const Array &array) {
  std::string type = array.type();
  if (relativeTolerance(array) == 0)
    return 0;
  if (type == "f32" || type == "tf32" || type == "bf16")
    return 0x1p-126;
  Array smallest = array.sibling(type, {});
  *smallest.bytesToChange() = 1;
  return smallest.get(0);
}

/// Rounds as the coarser type does first, which would otherwise count as an error.
std::optional<Bias> findBias(const Array &got, const Array &wanted, const Scale &scale) {
  const Array &coarser = relativeTolerance(got) > relativeTolerance(wanted) ? got : wanted;
  double relative = relativeTolerance(coarser);
  if (relative <= kAllowedBias)
    return std::nullopt;
  auto rounded = [&](const Array &array) {
    return array.type() == coarser.type() ? array : convert(array, coarser.type());
  };
  return findBias(rounded(got), rounded(wanted), scale,
                  relative / (coarser.elementSize() == 1 ? 2 : 4));
}

} // namespace

double distance(double got, double wanted) {
  if (got == wanted || (std::isnan(got) && std::isnan(wanted)))
    return 0;
  return std::isnan(got - wanted) ? INFINITY : std::abs(got - wanted);
}

bool Tolerance::covers(double error, double wanted) const {
  return error == 0 || (std::isfinite(error) && error <= absolute + relative * std::abs(wanted));
}

Comparison::Comparison(const Array &got, const Array &wanted, std::optional<Tolerance> given) {
  if (got.shape() != wanted.shape())
    throw Failure("mismatch",
                  concat("the shapes differ: ", got.typeText(), " and ", wanted.typeText()));
  double relative = std::max(relativeTolerance(got), relativeTolerance(wanted));
  double underflow = std::max(underflowOf(got), underflowOf(wanted));
  auto suiting = [&](double size) {
    return Tolerance{std::max(std::min(relative, kCoarsestSum) * size, underflow), relative};
  };
  std::optional<Scale> scale;
  if (!given && relative)
    scale.emplace(wanted);
  tolerance = scale ? suiting(scale->typical()) : given.value_or(Tolerance());

  // Doubles cannot tell all 64-bit integers apart.
  bool areWhole = got.isInteger() && wanted.isInteger();
  double errorSquares = 0, wantedSquares = 0;
  got.scan([&](size_t first, std::span<const double> values) {
    std::vector<double> others = wanted.piece(first, values.size());
    std::vector<Integer> exact, exactOthers;
    if (areWhole) {
      exact = got.integers(first, values.size());
      exactOthers = wanted.integers(first, values.size());
    }
    for (size_t i = 0, number = first; i < values.size(); ++i, ++number) {
      double value = values[i], other = others[i];
      double error =
          areWhole ? std::abs(double(exact[i] - exactOthers[i])) : distance(value, other);
      sharedNans += std::isnan(value) && std::isnan(other);
      if (error && !(scale ? suiting(scale->at(number, other)) : tolerance).covers(error, other))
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
  if (scale && largestError && wrong.empty())
    bias = findBias(got, wanted, *scale);
  if (bias)
    wrong = bias->elements;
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
