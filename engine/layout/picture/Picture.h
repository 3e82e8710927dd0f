// Layouts drawn as grids.
#pragma once

#include "layout/Layout.h"

namespace heddle {

enum class Format : uint8_t { Text, Markdown, Json, Svg };

struct PictureOptions {
  Format format = Format::Text;
  /// For text: ANSI colours, and the columns that a line may take.
  bool colour = false;
  int width = 100;
  /// For text in a small box: the legend first, and only the layout's top left corner.
  bool isBrief = false;
  /// Picks out what one thread holds, counting on through the warps.
  std::optional<int64_t> thread;
  /// Picks out one element.
  std::optional<Coordinates> element;
  /// Lets a shared layout be coloured by bank.
  int elementBits = 32;
};

/// A grid of the last two dimensions, with any others stacked along the rows. A cell of a fragment
/// names the lane and the registers that hold it; a cell of a shared layout gives its offset. A
/// large layout is cut short, and the picture says so. Throws if the thread or the element is not
/// in the layout.
std::string drawLayout(const Layout &layout, const PictureOptions &options = {});

struct Figure {
  std::string caption;
  Layout layout;
};

/// Several layouts as one SVG document: the first on the left, and the others in a column beside
/// it.
std::string drawSvg(std::string_view title, std::span<const Figure> figures,
                    const PictureOptions &options);

/// A sentence for each thing that the options pick out, such as "lane 37 holds ...".
std::vector<std::string> describeSelection(const Layout &layout, const PictureOptions &options);

} // namespace heddle
