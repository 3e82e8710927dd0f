#include "data/Bias.h"

#include <cmath>

namespace repl {
namespace {

constexpr size_t kTile = 16, kFewestSamples = 16, kEnoughValues = 64;
constexpr double kStandardErrors = 5;

/// The relative errors in a part of the array.
struct Sums {
  void add(double error, double value) {
    ++count;
    upward += error;
    outward += value < 0 ? -error : error;
    squares += error * error;
  }

  std::optional<Bias> beyond(double allowed) const {
    if (count < kFewestSamples)
      return std::nullopt;
    bool isOutward = std::abs(outward) > std::abs(upward);
    double mean = (isOutward ? outward : upward) / count;
    double variance = std::max(squares / count - mean * mean, 0.0);
    if (std::abs(mean) <= allowed + kStandardErrors * std::sqrt(variance / count))
      return std::nullopt;
    return Bias{mean, isOutward};
  }

  size_t count = 0;
  double upward = 0, outward = 0, squares = 0;
};

} // namespace

std::optional<Bias> findBias(const Array &got, const Array &wanted, const Scale &scale,
                             double roundoff) {
  Grid grid(wanted);
  size_t tilesInRow = (grid.columns - 1) / kTile + 1;
  auto tileOf = [&](size_t number) {
    return number / grid.columns / kTile * tilesInRow + number % grid.columns / kTile;
  };
  auto forEachError = [&](const auto &visit) {
    wanted.scan([&](size_t first, std::span<const double> values) {
      std::vector<double> others = got.piece(first, values.size());
      for (size_t i = 0; i < values.size(); ++i) {
        double size = std::abs(values[i]), unit = scale.at(first + i, values[i]);
        double error = (others[i] - values[i]) / std::max(size, unit);
        // Zeros that agree would only dilute the mean.
        if (std::isfinite(error) && (error || size))
          visit(first + i, error, values[i]);
      }
    });
  };
  Sums whole;
  std::vector<Sums> tiles((grid.rows / kTile + 1) * tilesInRow);
  std::set<double> distinct;
  forEachError([&](size_t number, double error, double value) {
    whole.add(error, value);
    tiles[tileOf(number)].add(error, value);
    if (distinct.size() < kEnoughValues)
      distinct.insert(value);
  });
  // Equal elements round alike, and a row may share one rounding, as of a softmax's sum.
  auto allowed = [&](size_t rows) {
    return kAllowedBias + roundoff / std::sqrt(std::min(grid.isVector ? 1 : rows, distinct.size()));
  };
  auto biasOf = [&](size_t tile) {
    return tiles[tile].beyond(allowed(std::min(kTile, grid.rows - tile / tilesInRow * kTile)));
  };
  std::optional<Bias> found = whole.beyond(allowed(grid.rows));
  std::vector<bool> leans(tiles.size(), found.has_value());
  for (size_t tile = 0; tile < tiles.size(); ++tile)
    if (std::optional<Bias> own = biasOf(tile)) {
      leans[tile] = true;
      found = found.value_or(*own);
    }
  if (found)
    forEachError([&](size_t number, double error, double value) {
      if (leans[tileOf(number)] &&
          (found->isOutward && value < 0 ? -error : error) * found->mean > 0)
        found->elements.push_back(number);
    });
  return found;
}

} // namespace repl
