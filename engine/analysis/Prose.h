// Prose for a hover box or a terminal, written once and given out as Markdown or as plain text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle {

class Prose {
public:
  explicit Prose(bool markdown) : markdown(markdown) {}

  bool isMarkdown() const { return markdown; }
  bool empty() const { return text.empty(); }
  std::string take() { return std::move(text); }

  // Each of these starts a new block. Any text is safe in them, also the document's own.
  void heading(std::string_view words);
  void paragraph(std::string_view words);
  /// Consecutive ones form one list.
  void bullet(std::string_view words);
  /// Keeps its spacing, so it also suits grids, with "text" as the language.
  void code(std::string_view lines, std::string_view language = "mlir");

  /// Trusted text that is already in this page's markup.
  void verbatim(std::string_view markup);

  /// The caption and the text of each layout that has been drawn, for clients that draw their own.
  std::vector<std::pair<std::string, std::string>> figures;

private:
  void startBlock(bool isBullet = false);
  void appendEscaped(std::string_view words);

  bool markdown;
  bool inList = false;
  std::string text;
};

/// "512 bytes", "16 KiB", or "4224 bytes (4.1 KiB)" where the round figure is not exact.
std::string describeBytes(int64_t bytes);

} // namespace heddle
