#include "data/Scale.h"

#include "support/Interruption.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace repl {
namespace {

constexpr size_t kVectorRow = 64, kSample = 512;
/// Times the elements below it.
constexpr float kOutlier = 32;
/// A mask that was added to scores, or rounded, is only nearly one value.
constexpr float kFillWidth = 0.03;
/// Fewer elements may be alike, or large, by chance.
constexpr size_t kFewestFills = 4, kFewestSamples = 8;

/// A row, a column or the whole array.
struct Line {
  size_t first, step, end;

  void forEach(const auto &visit) const {
    for (size_t number = first; number < end; number += step)
      visit(number);
  }
};

/// In order. The golden ratio's multiples fall evenly, and in step with no pattern.
std::vector<float> sampleOf(const std::vector<float> &sizes) {
  std::vector<float> sample(std::min(sizes.size(), kSample));
  for (size_t index = 0; index < sample.size(); ++index) {
    double turns = index * std::numbers::phi;
    sample[index] =
        sizes[sizes.size() > kSample ? size_t((turns - size_t(turns)) * sizes.size()) : index];
  }
  std::ranges::sort(sample);
  return sample;
}

float median(const std::vector<float> &sample) { return sample[(sample.size() - 1) / 2]; }

double meanWithoutOutliers(const std::vector<float> &sizes) {
  std::vector<float> sample = sampleOf(sizes);
  double limit = double(kOutlier) * median(sample), sum = 0, count = 0;
  // Many elements that rise without a gap are no outliers: after a SiLU, the median is near zero.
  for (float size : std::span(sample).first(sample.size() * 7 / 8))
    if (size <= limit)
      limit = std::max(limit, double(kOutlier) * size);
  for (float size : sizes)
    if (size <= limit) {
      sum += size;
      ++count;
    }
  return sum / count;
}

/// The magnitudes of an array, with 0 for each that has no say.
class Sizes {
public:
  explicit Sizes(const Array &array) : all(array.count()) {
    array.scan([&](size_t number, std::span<const double> values) {
      for (double value : values)
        all[number++] = std::isfinite(float(value)) ? std::abs(value) : 0;
    });
  }

  std::vector<float> in(Line line, const auto &unitOf) const {
    stopIfInterrupted();
    std::vector<float> sizes;
    sizes.reserve(line.end / line.step - line.first / line.step + 1);
    line.forEach([&](size_t number) {
      if (all[number])
        sizes.push_back(std::clamp<double>(all[number] / unitOf(number), FLT_TRUE_MIN, FLT_MAX));
    });
    return sizes;
  }
  std::vector<float> in(Line line) const {
    return in(line, [](size_t) { return 1.0F; });
  }

  /// Such a line is one result, broadcast, which may itself have cancelled.
  bool isConstant(Line line) const {
    size_t number = line.first;
    while (number < line.end && all[number] == all[line.first])
      number += line.step;
    return number >= line.end;
  }

  /// While a quarter of the line shares the median, takes out all within a factor of 2 of it. One
  /// that the other elements lead up to stays: that is where an activation saturates.
  void removeFills(Line line, std::vector<bool> &isFill) {
    for (std::vector<float> sample; !(sample = sampleOf(in(line))).empty();) {
      double fill = median(sample);
      auto between = [&](double low, double high) -> size_t {
        return std::ranges::upper_bound(sample, high * fill) -
               std::ranges::lower_bound(sample, low * fill);
      };
      if (between(1 - kFillWidth, 1 + kFillWidth) < std::max(kFewestFills, sample.size() / 4) ||
          2 * between(1 / kOutlier, 0.25) > between(0, 0.25))
        return;
      line.forEach([&](size_t number) {
        if (all[number] > fill / 2 && all[number] < fill * 2) {
          all[number] = 0;
          isFill[number] = true;
        }
      });
    }
  }

private:
  std::vector<float> all;
};

/// A line is smaller than the rest only if its large elements are too, and by more than chance.
double factorOf(const std::vector<float> &sizes) {
  if (sizes.size() < kFewestSamples)
    return 1;
  double factor = meanWithoutOutliers(sizes), atMost = factor * std::pow(10, 16.0 / sizes.size());
  for (float size : sizes)
    atMost = std::max(atMost, size <= kOutlier ? size / 4.0 : 0);
  return std::clamp(1.0, factor, atMost);
}

} // namespace

Grid::Grid(const Array &array) {
  Shape shape = array.shape();
  std::erase_if(shape, [](int64_t extent) { return extent <= 1; });
  isVector = shape.size() < 2;
  columns = isVector ? kVectorRow : shape.back();
  rows = array.count() ? (array.count() - 1) / columns + 1 : 0;
}

Scale::Scale(const Array &array) : grid(array), isFill(array.count()) {
  size_t count = array.count();
  if (count == 0)
    return;
  Sizes sizes(array);
  Line whole{0, 1, count};
  auto row = [&](size_t index) {
    return Line{index * grid.columns, 1, std::min(count, (index + 1) * grid.columns)};
  };
  auto column = [&](size_t index) { return Line{index, grid.columns, count}; };
  auto varying = [&](size_t lines, const auto &line) {
    std::vector<size_t> indices;
    for (size_t index = 0; index < lines; ++index)
      if (!sizes.isConstant(line(index)))
        indices.push_back(index);
    return indices;
  };
  std::vector<size_t> rows = varying(grid.rows, row), columns = varying(grid.columns, column);

  if (std::vector<float> all = sizes.in(whole); !all.empty())
    overall = std::min(1.0F, std::ranges::min(all));
  for (size_t index : rows)
    sizes.removeFills(row(index), isFill);
  for (size_t index : columns)
    sizes.removeFills(column(index), isFill);
  sizes.removeFills(whole, isFill);
  // A few elements among zeros and fills are outliers too, and `overall` then stays at most 1.
  if (std::vector<float> rest = sizes.in(whole);
      rest.size() >= kFewestSamples || rest.size() * kFewestSamples >= count)
    overall = meanWithoutOutliers(rest);

  rowFactors.assign(grid.rows, 1);
  columnFactors.assign(grid.columns, 1);
  auto fitRows = [&] {
    for (size_t index : rows)
      rowFactors[index] = factorOf(sizes.in(row(index), [&](size_t number) {
        return overall * columnFactors[number - index * grid.columns];
      }));
  };
  fitRows();
  for (size_t index : columns)
    columnFactors[index] = factorOf(sizes.in(
        column(index), [&](size_t number) { return overall * rowFactors[number / grid.columns]; }));
  // The first fit was a rough one if the columns differ.
  fitRows();
}

double Scale::at(size_t number, double value) const {
  if (isFill[number])
    return std::abs(value) / 2;
  return overall * rowFactors[number / grid.columns] * columnFactors[number % grid.columns];
}

} // namespace repl
