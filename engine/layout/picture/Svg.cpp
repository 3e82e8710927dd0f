#include "layout/picture/Grid.h"
#include "strings/Text.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>

namespace heddle {
namespace {

constexpr int64_t kMaxCells = 128;
/// In pixels. A character of the 11-pixel monospace font is at most 7 wide.
constexpr int64_t kCharacterWidth = 7, kLineHeight = 18, kMargin = 20;

std::string escaped(std::string_view text) {
  std::string result;
  for (char c : text)
    result += c == '<' ? "&lt;" : c == '&' ? "&amp;" : std::string(1, c);
  return result;
}

/// Spelled out, since not every viewer knows hsl().
std::string paleColour(int hue) {
  auto channel = [&](int peak) {
    return int(213 + 42 * std::cos((hue - peak) * std::numbers::pi / 180));
  };
  return concat("rgb(", channel(0), ",", channel(120), ",", channel(240), ")");
}

struct Point {
  int64_t x = 0, y = 0;
};

class Canvas {
public:
  /// Some viewers do not inherit the anchor or the font, so each text has its own.
  void text(Point at, std::string_view anchor, std::string_view style, std::string_view words) {
    body +=
        concat("<text x=\"", at.x, "\" y=\"", at.y, "\" font-family=\"monospace\" text-anchor=\"",
               anchor, "\" ", style, ">", escaped(words), "</text>\n");
    height = std::max(height, at.y + kMargin);
  }

  /// Returns where it ends on the right.
  int64_t line(Point at, std::string_view style, std::string_view words) {
    text(at, "start", style, words);
    return widen(at.x + words.size() * kCharacterWidth);
  }

  /// Returns its bottom right corner.
  Point figure(Point corner, const Figure &figure, const PictureOptions &options) {
    Grid grid(figure.layout, options, kMaxCells, kMaxCells);
    size_t longest = grid.columnLabel(grid.columns() - 1).size();
    for (int64_t row = 0; row < grid.rows(); ++row)
      for (int64_t column = 0; column < grid.columns(); ++column)
        for (const std::string &label : labelsOf(grid, grid.at(row, column)))
          longest = std::max(longest, label.size());
    Point size{int64_t(longest) * kCharacterWidth + 6,
               kLineHeight * std::min<int64_t>(grid.cellHeight(), 2)};
    Point origin{corner.x + std::ssize(grid.rowLabel(grid.rows() - 1)) * kCharacterWidth + 6,
                 corner.y + kLineHeight + 6};

    int64_t right = line(corner, "font-weight=\"bold\"", figure.caption);
    for (int64_t column = 0; column < grid.columns(); ++column)
      text({origin.x + column * size.x + size.x / 2, origin.y - 5}, "middle", kGrey,
           grid.columnLabel(column));
    for (int64_t row = 0; row < grid.rows(); ++row) {
      int64_t y = origin.y + row * size.y;
      text({origin.x - 5, y + size.y / 2 + 4}, "end", kGrey, grid.rowLabel(row));
      for (int64_t column = 0; column < grid.columns(); ++column)
        cell({origin.x + column * size.x, y}, size, grid, grid.at(row, column));
    }

    std::vector<std::string> notes = grid.footnotes();
    notes.insert(notes.begin(), concat(grid.holderName(), grid.hasRegisters() ? ":elements" : ""));
    int64_t y = origin.y + grid.rows() * size.y;
    for (const std::string &note : notes)
      right = std::max(right, line({origin.x, y += kLineHeight}, kGrey, note));
    return {std::max(right, widen(origin.x + grid.columns() * size.x)), y};
  }

  std::string document() const {
    return concat("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"", width, "\" height=\"",
                  height, "\" viewBox=\"0 0 ", width, " ", height, "\" font-size=\"11\">\n",
                  "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n", body, "</svg>\n");
  }

private:
  /// A tall cell has room for its registers on a second line.
  static std::vector<std::string> labelsOf(const Grid &grid, const Cell &cell) {
    if (grid.cellHeight() > 1 && grid.hasRegisters())
      return {std::to_string(cell.holder), ":" + grid.registerLabel(cell.reg)};
    return {grid.cellLabel(cell)};
  }

  void cell(Point at, Point size, const Grid &grid, const Cell &cell) {
    body +=
        concat("<rect x=\"", at.x, "\" y=\"", at.y, "\" width=\"", size.x - 1, "\" height=\"",
               size.y - 1, "\" fill=\"", cell.isMuted ? "#f4f4f4" : paleColour(cell.hue), "\"/>");
    std::vector<std::string> labels = labelsOf(grid, cell);
    int64_t baseline = at.y + size.y / 2 + (labels.size() == 1 ? 4 : -3);
    for (const std::string &label : labels) {
      text({at.x + size.x / 2, baseline}, "middle", cell.isMuted ? "fill=\"#aaa\"" : "", label);
      baseline += 13;
    }
  }

  int64_t widen(int64_t right) {
    width = std::max(width, right + kMargin);
    return right;
  }

  static constexpr std::string_view kGrey = "fill=\"#666\"";
  std::string body;
  int64_t width = 0, height = 0;
};

} // namespace

std::string drawSvg(std::string_view title, std::span<const Figure> figures,
                    const PictureOptions &options) {
  Canvas canvas;
  canvas.line({kMargin, kMargin + 6}, "font-weight=\"bold\"", title);
  // A goes on the left, and B above C, whose columns it shares.
  Point corner{kMargin, kMargin + 2 * kLineHeight};
  for (const Figure &figure : figures) {
    Point end = canvas.figure(corner, figure, options);
    if (&figure == &figures.front())
      corner.x = end.x + 2 * kMargin;
    else
      corner.y = end.y + 2 * kMargin;
  }
  return canvas.document();
}

} // namespace heddle
