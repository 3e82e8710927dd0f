#include "layout/picture/Grid.h"
#include "layout/picture/LayoutJson.h"
#include "strings/Text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace heddle {
namespace {

constexpr int64_t kMaxTextRows = 64, kMaxTextColumns = 32, kBriefRows = 16;

std::string alignedRight(const std::string &text, size_t width) {
  return std::string(width - std::min(width, text.size()), ' ') + text;
}

/// Pale colours of the 256-colour cube, once around the circle of hues.
int paleColour(int hue) {
  constexpr int kWheel[] = {217, 216, 223, 222, 229, 193, 157, 121, 158,
                            159, 153, 117, 147, 183, 189, 219, 218, 224};
  return kWheel[hue * std::size(kWheel) / 360];
}

/// Cells say `lane:elements` if the rows then fit the width. Otherwise they say only the lane, and
/// since an element's number is a row's share plus a column's share, the margins give those. What
/// is still too wide goes in bands, one below the other.
class TextPicture {
public:
  TextPicture(const Grid &grid, const PictureOptions &options) : grid(grid), options(options) {
    measure();
    if (grid.hasRegisters() && perBand() < grid.columns()) {
      usesMargins = true;
      measure();
    }
  }

  std::string draw() const {
    int64_t bands = (grid.columns() + perBand() - 1) / perBand();
    int64_t step = (grid.columns() + bands - 1) / bands;
    std::string text;
    for (int64_t first = 0; first < grid.columns(); first += step)
      text += (first ? "\n" : "") + band(first, std::min(first + step, grid.columns()));
    std::string notes = dim(legend()) + "\n";
    for (const std::string &note : grid.footnotes())
      notes += dim(note) + "\n";
    return options.isBrief ? notes + text : text + notes;
  }

  bool isOneBand() const { return perBand() >= grid.columns(); }

private:
  std::string label(const Cell &cell) const {
    return usesMargins ? std::to_string(cell.holder) : grid.cellLabel(cell);
  }
  std::string heading(int64_t column) const {
    return usesMargins ? std::to_string(grid.firstColumnOf(column)) : grid.columnLabel(column);
  }
  std::string rowShare(int64_t row) const { return "  :" + grid.registerLabel(grid.rowShare(row)); }
  std::string columnShare(int64_t column) const {
    return "+" + std::to_string(grid.columnShare(column));
  }
  bool hasColumnShares() const { return usesMargins && grid.columnShare(grid.columns() - 1); }

  void measure() {
    cellWidth = rightMargin = 0;
    leftMargin = grid.rowLabel(grid.rows() - 1).size() + 1;
    for (int64_t column = 0; column < grid.columns(); ++column) {
      cellWidth = std::max(cellWidth, heading(column).size());
      if (hasColumnShares())
        cellWidth = std::max(cellWidth, columnShare(column).size());
      for (int64_t row = 0; row < grid.rows(); ++row) {
        cellWidth = std::max(cellWidth, label(grid.at(row, column)).size());
        rightMargin = std::max(rightMargin, usesMargins ? rowShare(row).size() : 0);
      }
    }
    ++cellWidth;
  }

  int64_t perBand() const {
    return std::max<int64_t>(
        (options.width - int64_t(leftMargin + rightMargin)) / int64_t(cellWidth), 1);
  }

  std::string dim(const std::string &text) const {
    return options.colour ? "\033[2m" + text + "\033[0m" : text;
  }

  std::string paint(const Cell &cell) const {
    if (cell.isMuted)
      return dim(alignedRight(options.colour ? label(cell) : ".", cellWidth));
    std::string text = alignedRight(label(cell), cellWidth);
    return options.colour ? concat("\033[38;5;16;48;5;", paleColour(cell.hue), "m", text, "\033[0m")
                          : text;
  }

  std::string band(int64_t first, int64_t end) const {
    std::string headings(leftMargin, ' '), shares = headings;
    for (int64_t column = first; column < end; ++column) {
      headings += alignedRight(heading(column), cellWidth);
      shares += alignedRight(columnShare(column), cellWidth);
    }
    std::string text = dim(headings) + "\n";
    if (!options.colour)
      text += std::string(leftMargin - 1, ' ') + "+" + std::string((end - first) * cellWidth, '-') +
              "\n";
    for (int64_t row = 0; row < grid.rows(); ++row) {
      text += dim(alignedRight(grid.rowLabel(row) + (options.colour ? " " : "|"), leftMargin));
      for (int64_t column = first; column < end; ++column)
        text += paint(grid.at(row, column));
      text += (usesMargins ? dim(rowShare(row)) : "") + "\n";
    }
    return hasColumnShares() ? text + dim(shares) + "\n" : text;
  }

  std::string legend() const {
    if (!grid.hasRegisters())
      return "Cells give the offset of their first element.";
    if (!usesMargins)
      return concat("Cells are ", grid.holderName(), ":", grid.placesName, ".");
    return concat("Cells are ", grid.holderName(), "s. Elements: on the right",
                  hasColumnShares() ? ", plus below." : ".");
  }

  const Grid &grid;
  const PictureOptions &options;
  bool usesMargins = false;
  size_t cellWidth = 0, leftMargin = 0, rightMargin = 0;
};

std::string drawMarkdown(const Grid &grid) {
  std::string text = concat("| ", grid.holderName(),
                            grid.hasRegisters() ? concat(":", grid.placesName) : "", " |");
  std::string rule = "|--:|";
  for (int64_t column = 0; column < grid.columns(); ++column) {
    text += " " + grid.columnLabel(column) + " |";
    rule += "--:|";
  }
  text += "\n" + rule + "\n";
  for (int64_t row = 0; row < grid.rows(); ++row) {
    text += "| **" + grid.rowLabel(row) + "** |";
    for (int64_t column = 0; column < grid.columns(); ++column) {
      const Cell &cell = grid.at(row, column);
      text += " " + (cell.isMuted ? "." : grid.cellLabel(cell)) + " |";
    }
    text += "\n";
  }
  std::vector<std::string> notes = grid.footnotes();
  return notes.empty() ? text : text + "\n" + join(notes, " ") + "\n";
}

} // namespace

std::string drawLayout(const Layout &layout, const PictureOptions &options) {
  if (options.format == Format::Json)
    return layoutToJson(layout, options).dump() + "\n";
  if (options.format == Format::Svg)
    return drawSvg(layout.toString(), std::array{Figure{"", layout}}, options);
  for (int64_t columns = kMaxTextColumns; options.isBrief && columns > 0; columns /= 2) {
    Grid corner(layout, options, kBriefRows, columns);
    if (TextPicture picture(corner, options); picture.isOneBand())
      return picture.draw();
  }
  Grid grid(layout, options, kMaxTextRows, kMaxTextColumns);
  return options.format == Format::Markdown ? drawMarkdown(grid)
                                            : TextPicture(grid, options).draw();
}

} // namespace heddle
