#include "layout/picture/Grid.h"
#include "support/Text.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace heddle {
namespace {

constexpr int64_t maxCells = 128;
/// In pixels. A character of the 11-pixel monospace font is at most 7 wide.
constexpr int64_t characterWidth = 7, lineHeight = 18, margin = 20;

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

class Canvas {
public:
  void text(int64_t x, int64_t y, std::string_view style, std::string_view words) {
    body += concat("<text x=\"", x, "\" y=\"", y, "\" ", style, ">", escaped(words), "</text>\n");
    height = std::max(height, y + margin);
  }

  /// Returns where it ends on the right.
  int64_t line(int64_t x, int64_t y, std::string_view style, std::string_view words) {
    text(x, y, concat("text-anchor=\"start\" ", style), words);
    return widen(x + words.size() * characterWidth);
  }

  /// Returns where it ends on the right.
  int64_t figure(int64_t left, int64_t top, const Figure &figure, const PictureOptions &options) {
    Grid grid(figure.layout, options, maxCells, maxCells);
    size_t longest = grid.columnLabel(grid.columns() - 1).size();
    for (int64_t row = 0; row < grid.rows(); ++row)
      for (int64_t column = 0; column < grid.columns(); ++column)
        longest = std::max(longest, grid.cellLabel(grid.at(row, column)).size());
    int64_t cellWidth = longest * characterWidth + 6;
    int64_t cellHeight = lineHeight * std::min<int64_t>(grid.cellHeight(), 2);
    int64_t x0 = left + grid.rowLabel(grid.rows() - 1).size() * characterWidth + 6;
    int64_t y0 = top + lineHeight + 6;

    int64_t right = line(left, top, "font-weight=\"bold\"", figure.caption);
    for (int64_t column = 0; column < grid.columns(); ++column)
      text(x0 + column * cellWidth + cellWidth / 2, y0 - 5, grey, grid.columnLabel(column));
    for (int64_t row = 0; row < grid.rows(); ++row) {
      int64_t y = y0 + row * cellHeight, baseline = y + cellHeight / 2 + 4;
      text(x0 - 5, baseline, concat("text-anchor=\"end\" ", grey), grid.rowLabel(row));
      for (int64_t column = 0; column < grid.columns(); ++column) {
        const Cell &cell = grid.at(row, column);
        int64_t x = x0 + column * cellWidth;
        body += concat("<rect x=\"", x, "\" y=\"", y, "\" width=\"", cellWidth - 1, "\" height=\"",
                       cellHeight - 1, "\" fill=\"",
                       cell.isMuted ? "#f4f4f4" : paleColour(cell.hue), "\"/>");
        text(x + cellWidth / 2, baseline, cell.isMuted ? "fill=\"#aaa\"" : "",
             grid.cellLabel(cell));
      }
    }

    std::vector<std::string> notes = grid.footnotes();
    notes.insert(notes.begin(), concat(grid.holderName(), grid.hasRegisters() ? ":elements" : ""));
    int64_t y = y0 + grid.rows() * cellHeight;
    for (const std::string &note : notes)
      right = std::max(right, line(x0, y += lineHeight, grey, note));
    return std::max(right, widen(x0 + grid.columns() * cellWidth));
  }

  std::string document() const {
    return concat("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"", width, "\" height=\"",
                  height, "\" viewBox=\"0 0 ", width, " ", height,
                  "\" font-family=\"monospace\" font-size=\"11\" text-anchor=\"middle\">\n",
                  "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n", body, "</svg>\n");
  }

private:
  int64_t widen(int64_t right) {
    width = std::max(width, right + margin);
    return right;
  }

  static constexpr std::string_view grey = "fill=\"#666\"";
  std::string body;
  int64_t width = 0, height = 0;
};

} // namespace

std::string drawSvg(std::string_view title, std::span<const Figure> figures,
                    const PictureOptions &options) {
  Canvas canvas;
  canvas.line(margin, margin + 6, "font-weight=\"bold\"", title);
  int64_t left = margin;
  for (const Figure &figure : figures)
    left = canvas.figure(left, margin + 2 * lineHeight, figure, options) + 2 * margin;
  return canvas.document();
}

} // namespace heddle
