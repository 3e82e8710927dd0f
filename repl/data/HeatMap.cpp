#include "data/HeatMap.h"

#include "support/Strings.h"
#include "support/Terminal.h"

#include <cmath>
#include <zlib.h>

namespace repl {
namespace {

using Colour = std::array<uint8_t, 3>;

constexpr Colour kNotFinite{255, 0, 255};
/// Both grow steadily in lightness towards their far or middle stop.
constexpr Colour kRising[] = {{10, 10, 40}, {40, 70, 150}, {30, 160, 140}, {250, 230, 50}};
constexpr Colour kAroundZero[] = {{30, 70, 180}, {245, 245, 245}, {190, 30, 30}};
constexpr std::string_view kShades = ".:-=+*#%@";
constexpr int64_t kLargestPngSide = 4096, kSmallestPngSide = 512;

int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

struct Grid {
  Grid(const Array &array, int64_t mostRows, int64_t mostColumns) {
    if (array.count() == 0)
      throw Failure("argument", "an empty array has no picture");
    int64_t width = array.shape().empty() ? 1 : array.shape().back();
    int64_t height = array.count() / width;
    down = divideUp(height, mostRows);
    across = divideUp(width, mostColumns);
    rows = divideUp(height, down);
    columns = divideUp(width, across);
    cells.resize(rows * columns);
    array.scan([&](size_t number, std::span<const double> values) {
      for (double value : values) {
        double &cell = cells[number / width / down * columns + number % width / across];
        if (std::isnan(value) || std::abs(value) > std::abs(cell))
          cell = value;
        low = std::isfinite(value) ? std::min(low, value) : low;
        high = std::isfinite(value) ? std::max(high, value) : high;
        ++number;
      }
    });
    if (low > high)
      low = high = 0;
    if (isAroundZero())
      low = -(high = std::max(high, -low));
  }

  bool isAroundZero() const { return low < 0 && high > 0; }
  double at(int64_t row, int64_t column) const { return cells[row * columns + column]; }
  double fraction(double value) const {
    return high > low ? std::clamp((value / 2 - low / 2) / (high / 2 - low / 2), 0.0, 1.0)
                      : value != 0;
  }

  Colour colour(double value) const {
    if (!std::isfinite(value))
      return kNotFinite;
    auto stops = isAroundZero() ? std::span<const Colour>(kAroundZero) : kRising;
    double position = fraction(value) * (stops.size() - 1);
    size_t below = std::min<size_t>(position, stops.size() - 2);
    Colour mixed;
    for (size_t i = 0; i < mixed.size(); ++i)
      mixed[i] = std::lround(std::lerp(stops[below][i], stops[below + 1][i], position - below));
    return mixed;
  }

  char shade(double value) const {
    return std::isfinite(value) ? kShades[std::lround(fraction(value) * (kShades.size() - 1))]
                                : '!';
  }

  int64_t rows, columns;
  /// The elements that one cell covers.
  int64_t down, across;
  std::vector<double> cells;
  double low = INFINITY, high = -INFINITY;
};

/// The nearest of the 6x6x6 colours that every terminal has.
std::string setColour(int layer, Colour colour) {
  auto level = [](int part) { return part < 48 ? 0 : part < 115 ? 1 : (part - 35) / 40; };
  return concat("\033[", layer, ";5;",
                16 + 36 * level(colour[0]) + 6 * level(colour[1]) + level(colour[2]), "m");
}

std::string bigEndian(uint32_t value) {
  return {char(value >> 24), char(value >> 16), char(value >> 8), char(value)};
}

std::string pngChunk(const char *kind, const std::string &contents) {
  std::string body = kind + contents;
  return bigEndian(contents.size()) + body +
         bigEndian(crc32(0, reinterpret_cast<const Bytef *>(body.data()), body.size()));
}

} // namespace

std::string drawInTerminal(const Array &array, int mostRows, int mostColumns) {
  constexpr int kForeground = 38, kBackground = 48, kLabelWidth = 7;
  // In colour, half blocks give two cells a line.
  int perLine = hasColour() ? 2 : 1, room = std::max(8, mostColumns - kLabelWidth - 1);
  Grid grid(array, std::bit_floor<unsigned>(std::max(4, mostRows * perLine)),
            std::bit_floor<unsigned>(room));
  // Small arrays get whole characters, twice as wide, so that cells look square.
  bool isSmall = grid.rows <= mostRows && 2 * grid.columns <= room;
  perLine = isSmall ? 1 : perLine;
  auto cell = [&](double upper, std::optional<double> lower) {
    if (!hasColour())
      return std::string(1 + isSmall, grid.shade(upper));
    if (isSmall)
      return setColour(kBackground, grid.colour(upper)) + "  \033[0m";
    return setColour(kForeground, grid.colour(upper)) +
           (lower ? setColour(kBackground, grid.colour(*lower)) : "") + "▀\033[0m";
  };
  std::string text;
  for (int64_t row = 0; row < grid.rows; row += perLine) {
    text += styled(Style::Dim, alignedRight(concat(row * grid.down, " "), kLabelWidth));
    for (int64_t column = 0; column < grid.columns; ++column)
      text += cell(grid.at(row, column),
                   row + 1 < grid.rows ? std::optional(grid.at(row + 1, column)) : std::nullopt);
    text += '\n';
  }
  text += concat(std::string(kLabelWidth, ' '), formatted("%.4g ", grid.low));
  for (size_t step = 0; step < kShades.size(); ++step) {
    double value = std::lerp(grid.low, grid.high, double(step) / (kShades.size() - 1));
    text += cell(value, value);
  }
  text += formatted(" %.4g", grid.high);
  if (!std::ranges::all_of(grid.cells, [](double value) { return std::isfinite(value); }))
    text += "   " + cell(NAN, NAN) + " not finite";
  if (grid.down * grid.across > 1)
    text += concat("   a cell is the largest of ", grid.down, "x", grid.across);
  return text + "\n";
}

std::string drawAsPng(const Array &array) {
  Grid grid(array, kLargestPngSide, kLargestPngSide);
  int64_t zoom = std::max<int64_t>(1, kSmallestPngSide / std::max(grid.rows, grid.columns));
  std::vector<Bytef> pixels;
  for (int64_t y = 0; y < grid.rows * zoom; ++y) {
    pixels.push_back(0); // No filter.
    for (int64_t x = 0; x < grid.columns * zoom; ++x)
      for (uint8_t part : grid.colour(grid.at(y / zoom, x / zoom)))
        pixels.push_back(part);
  }
  uLongf size = compressBound(pixels.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef *>(packed.data()), &size, pixels.data(), pixels.size(),
                Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  std::string eightBitRgb{8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1A\n" +
         pngChunk("IHDR",
                  bigEndian(grid.columns * zoom) + bigEndian(grid.rows * zoom) + eightBitRgb) +
         pngChunk("IDAT", packed) + pngChunk("IEND", "");
}

} // namespace repl
