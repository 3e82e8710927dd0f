// An explanation under way, which comes out as plain text or as Markdown.
#pragma once

#include "layout/picture/Picture.h"

namespace heddle {

class Page {
public:
  explicit Page(PictureOptions options) : options(std::move(options)) {}

  void title(std::string_view name, std::string_view summary);
  /// Consecutive facts line up. One with no value is left out.
  void fact(std::string_view label, std::string_view value);
  void paragraph(std::string_view words);
  /// A layout's text, what the options pick out of it, and its grid.
  void layout(const Layout &layout);

  const std::string &text() const { return written; }

private:
  bool isMarkdown() const { return options.format == Format::Markdown; }
  void startBlock();
  void wrap(std::string_view lead, std::string_view words);

  PictureOptions options;
  std::string written;
  bool inFacts = false;
};

} // namespace heddle
