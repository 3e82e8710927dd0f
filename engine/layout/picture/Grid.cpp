#include "layout/picture/Grid.h"

#include "layout/Checked.h"
#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace heddle {
namespace {

std::string range(int64_t first, int64_t count) {
  return std::to_string(first) + (count == 1 ? "" : "-" + std::to_string(first + count - 1));
}

/// Nearby lanes get distant hues, so that neighbouring cells stand apart.
int hueOf(int64_t lane) { return lane * 137 % 360; }

/// The element at a row and column of the picture.
Coordinates elementAt(const Layout &layout, int64_t row, int64_t column) {
  Coordinates element(layout.rank());
  for (int dim = layout.rank() - 1; dim >= 0; --dim) {
    int64_t &rest = dim == layout.rank() - 1 ? column : row;
    element[dim] = rest % layout.shape()[dim];
    rest /= layout.shape()[dim];
  }
  return element;
}

std::string tuple(std::span<const int64_t> element) { return "(" + join(element, ", ") + ")"; }

const char *threadWord(const Layout &layout) {
  return layout.size(Axis::Warp) > 1 && !layout.isInTensorMemory() ? "thread" : "lane";
}

/// Lists that would fill the screen end after this many items.
constexpr int64_t kLongestList = 256;

std::string describeThread(const Layout &layout, int64_t thread) {
  int64_t lanes = layout.laneSpan(), count = layout.size(Axis::Register);
  if (!layout.usesLane(thread % lanes))
    return concat("lane ", thread, " holds nothing");
  std::vector<std::string> held;
  for (int64_t reg = 0; reg < std::min(count, kLongestList); ++reg)
    held.push_back(tuple(layout.apply({reg, thread % lanes, thread / lanes})));
  return concat(threadWord(layout), " ", thread, " holds, in order: ", join(held, " "),
                count > kLongestList ? " ..." : "");
}

std::string describeElement(const Layout &layout, const Coordinates &element) {
  if (layout.isShared())
    return concat(tuple(element), " is at offset ", layout.offsetOf(element));
  bool listsAll = layout.copies() <= kLongestList;
  std::vector<std::string> owners;
  for (Place place : listsAll ? layout.owners(element) : std::vector{layout.owner(element)})
    owners.push_back(concat(
        "element ", place.reg, " of lane ", place.lane,
        layout.size(Axis::Warp) > 1
            ? concat(" in ", axisName(Axis::Warp, layout.isInTensorMemory()), " ", place.warp)
            : ""));
  return concat(tuple(element), " is ", join(owners, ", and "),
                listsAll ? "" : concat(", and in ", layout.copies() - 1, " more places"));
}

} // namespace

void checkSelection(const Layout &layout, const PictureOptions &options) {
  if (options.thread) {
    if (layout.isShared())
      throw Error(Code::Argument, "a shared layout has offsets, and no lanes");
    int64_t threads = layout.laneSpan() * layout.size(Axis::Warp);
    if (*options.thread < 0 || *options.thread >= threads)
      throw Error(Code::Argument, concat("there is no ", threadWord(layout), " ", *options.thread,
                                         "; they run from 0 to ", threads - 1));
  }
  if (options.element)
    checked::requireElement(layout, *options.element);
}

std::vector<std::string> describeSelection(const Layout &layout, const PictureOptions &options) {
  checkSelection(layout, options);
  std::vector<std::string> sentences;
  if (options.thread)
    sentences.push_back(describeThread(layout, *options.thread));
  if (options.element)
    sentences.push_back(describeElement(layout, *options.element));
  return sentences;
}

Grid::Grid(const Layout &layout, const PictureOptions &options, int64_t maxRows, int64_t maxColumns)
    : placesName(layout.isInTensorMemory() ? "columns" : "elements"), isShared(layout.isShared()),
      hasWarps(layout.size(Axis::Warp) > 1), isPair(hasWarps && layout.isInTensorMemory()),
      copies(layout.copies()) {
  checkSelection(layout, options);
  int last = layout.rank() - 1;
  int64_t width = last < 0 ? 1 : layout.shape().back();
  extent = {layout.elementCount() / width, width};
  span = {last < 1 ? 1 : layout.contiguousRun(last - 1), last < 0 ? 1 : layout.contiguousRun(last)};
  if (isShared)
    for (int64_t &run : span) // No wider than one access.
      run = std::gcd(run, int64_t(std::bit_floor(unsigned(128 / options.elementBits))));
  shown = {std::min(extent[0] / span[0], maxRows), std::min(extent[1] / span[1], maxColumns)};

  if (options.element) {
    int64_t number = Layout::rowMajor(layout.shape()).offsetOf(*options.element);
    for (int side : {0, 1}) {
      int64_t picked = (side ? number % width : number / width) / span[side];
      origin[side] =
          std::min(picked - picked % shown[side], extent[side] / span[side] - shown[side]);
    }
  }
  for (int side : {0, 1})
    for (int64_t cell = origin[side]; cell < origin[side] + shown[side]; ++cell)
      shares[side].push_back(
          layout.owner(elementAt(layout, side ? 0 : cell * span[0], side ? cell * span[1] : 0))
              .reg);

  int64_t lanes = layout.laneSpan();
  for (int64_t row = 0; row < rows(); ++row) {
    for (int64_t column = 0; column < columns(); ++column) {
      Coordinates first = elementAt(layout, (origin[0] + row) * span[0], firstColumnOf(column));
      Cell cell;
      if (isShared) {
        cell.holder = layout.offsetOf(first);
        cell.hue = cell.holder * options.elementBits / 32 % 32 * 360 / 32;
      } else {
        Place place = layout.owner(first);
        cell = {place.warp * lanes + place.lane, place.reg, hueOf(place.lane)};
        if (auto thread = options.thread;
            thread && layout.usesLane(*thread % lanes) &&
            layout.apply({place.reg, *thread % lanes, *thread / lanes}) == first)
          cell.holder = *thread;
      }
      bool hasElement = options.element.has_value();
      for (int dim = 0; hasElement && dim <= last; ++dim) {
        int64_t past = (*options.element)[dim] - first[dim];
        hasElement = past >= 0 && past < (dim < last - 1 ? 1 : span[dim == last]);
      }
      cell.isMuted =
          (options.thread || options.element) && !hasElement && cell.holder != options.thread;
      cells.push_back(cell);
    }
  }
}

std::string Grid::rowLabel(int64_t row) const {
  return range((origin[0] + row) * span[0], span[0]);
}

std::string Grid::columnLabel(int64_t column) const {
  return range(firstColumnOf(column), span[1]);
}

std::string Grid::registerLabel(int64_t first) const { return range(first, span[0] * span[1]); }

std::string Grid::cellLabel(const Cell &cell) const {
  return std::to_string(cell.holder) + (isShared ? "" : ":" + registerLabel(cell.reg));
}

const char *Grid::holderName() const {
  return isShared ? "offset" : hasWarps && !isPair ? "thread" : "lane";
}

std::vector<std::string> Grid::footnotes() const {
  std::vector<std::string> notes;
  if (isPair)
    notes.emplace_back("The lanes of the pair's second block count on from 128.");
  if (copies > 1)
    notes.push_back(concat("Each element is held ", copies, " times; one holder is shown."));
  for (int side : {0, 1})
    if (int64_t count = shown[side] * span[side]; count < extent[side])
      notes.push_back(concat("Of ", extent[side], side ? " columns, " : " rows, ",
                             range(origin[side] * span[side], count), " are shown."));
  return notes;
}

} // namespace heddle
