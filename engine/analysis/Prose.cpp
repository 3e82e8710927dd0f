#include "analysis/Prose.h"

#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace heddle {

void Prose::startBlock(bool isBullet) {
  if (!text.empty())
    text += isBullet && inList ? "\n" : "\n\n";
  inList = isBullet;
}

void Prose::appendEscaped(std::string_view words) {
  for (size_t i = 0; i < words.size(); ++i) {
    char c = words[i];
    // An underscore inside a word is no emphasis, and names are full of them.
    bool inWord =
        i > 0 && i + 1 < words.size() && llvm::isAlnum(words[i - 1]) && llvm::isAlnum(words[i + 1]);
    if (markdown && (llvm::StringRef("\\`*[]<>&|~").contains(c) || (c == '_' && !inWord) ||
                     (i == 0 && llvm::StringRef("#+-").contains(c))))
      text += '\\';
    text += c == '\n' || c == '\r' ? ' ' : c;
  }
}

void Prose::heading(std::string_view words) {
  startBlock();
  text += markdown ? "**" : "";
  appendEscaped(words);
  text += markdown ? "**" : "";
}

void Prose::paragraph(std::string_view words) {
  if (words.empty())
    return;
  startBlock();
  appendEscaped(words);
}

void Prose::bullet(std::string_view words) {
  startBlock(/*isBullet=*/true);
  text += "- ";
  appendEscaped(words);
}

void Prose::code(std::string_view lines, std::string_view language) {
  lines = llvm::StringRef(lines).rtrim();
  startBlock();
  if (!markdown) {
    text += lines;
    return;
  }
  size_t longest = 2, run = 0;
  for (char c : lines)
    longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  std::string fence(longest + 1, '`');
  text += concat(fence, language, "\n", lines, "\n", fence);
}

void Prose::verbatim(std::string_view markup) {
  if (markup.empty())
    return;
  startBlock();
  text += llvm::StringRef(markup).rtrim();
}

std::string describeBytes(int64_t bytes) {
  if (bytes < 1024)
    return counted(bytes, "byte");
  int power = bytes < (1 << 20) ? 1 : bytes < (1 << 30) ? 2 : 3;
  int64_t unit = int64_t(1) << (10 * power);
  std::string name = concat(" ", "KMG"[power - 1], "iB");
  if (bytes % unit == 0)
    return concat(bytes / unit, name);
  return concat(bytes, " bytes (", bytes / unit, ".", bytes % unit * 10 / unit, name, ")");
}

} // namespace heddle
