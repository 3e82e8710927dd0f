// What every form of picture shows: a layout cut into cells.
#pragma once

#include "layout/picture/Picture.h"

namespace heddle {

struct Cell {
  /// The thread, or the offset of the first element.
  int64_t holder = 0;
  /// The first of the cell's registers.
  int64_t reg = 0;
  /// In degrees: by lane, or by bank.
  int hue = 0;
  /// Whether the options picked something else.
  bool isMuted = false;
};

/// Neighbours that are consecutive in one lane's registers, or in memory, share a cell.
class Grid {
public:
  /// Keeps at most that many cells each way, around any element that the options pick. Throws if
  /// the options pick what is not there.
  Grid(const Layout &layout, const PictureOptions &options, int64_t maxRows, int64_t maxColumns);

  int64_t rows() const { return shown[0]; }
  int64_t columns() const { return shown[1]; }
  const Cell &at(int64_t row, int64_t column) const { return cells[row * columns() + column]; }
  /// The rows of elements in one cell.
  int64_t cellHeight() const { return span[0]; }
  bool hasRegisters() const { return !isShared; }

  /// A cell's first register is the sum of these two.
  int64_t rowShare(int64_t row) const { return shares[0][row]; }
  int64_t columnShare(int64_t column) const { return shares[1][column]; }
  int64_t firstColumnOf(int64_t column) const { return (origin[1] + column) * span[1]; }

  /// Such as "4-7".
  std::string rowLabel(int64_t row) const;
  std::string columnLabel(int64_t column) const;
  std::string registerLabel(int64_t first) const;
  /// Such as "37:4-7".
  std::string cellLabel(const Cell &cell) const;

  /// "lane", "thread" or "offset".
  const char *holderName() const;
  /// What a lane's places are called.
  const char *placesName;
  /// What the cells cannot show: copies, and what was cut off.
  std::vector<std::string> footnotes() const;

private:
  std::array<int64_t, 2> extent, span, shown, origin{};
  std::array<std::vector<int64_t>, 2> shares;
  bool isShared, hasWarps, isPair;
  int64_t copies;
  std::vector<Cell> cells;
};

/// Throws unless the layout has the thread and the element that the options pick.
void checkSelection(const Layout &layout, const PictureOptions &options);

} // namespace heddle
