#include "hardware/explain/Page.h"

#include "strings/Text.h"

#include <utility>

namespace heddle {
namespace {

constexpr size_t kLabelWidth = 18;

/// The next space that is not inside a pair of parentheses with only numbers in it.
size_t nextBreak(std::string_view words, size_t from) {
  for (size_t at = from; (at = words.find(' ', at)) != words.npos; ++at) {
    size_t before = words.find_last_not_of("0123456789, ", at);
    if (before == words.npos || words[before] != '(')
      return at;
  }
  return words.size();
}

} // namespace

void Page::startBlock() {
  if (!written.empty())
    written += "\n";
  inFacts = false;
}

void Page::wrap(std::string_view lead, std::string_view words) {
  written += lead;
  size_t column = lead.size();
  for (size_t begin = 0, end; begin < words.size(); begin = end + 1) {
    end = nextBreak(words, begin);
    if (begin && !isMarkdown() && column + 1 + end - begin > size_t(options.width)) {
      written += "\n" + std::string(lead.size(), ' ');
      column = lead.size();
    } else if (begin) {
      written += ' ';
      ++column;
    }
    written += words.substr(begin, end - begin);
    column += end - begin;
  }
  written += "\n";
}

void Page::title(std::string_view name, std::string_view summary) {
  startBlock();
  if (isMarkdown()) {
    written += concat("**", name, "**: ", summary, "\n");
    return;
  }
  size_t start = written.size();
  wrap("", concat(name, ": ", summary));
  if (options.colour)
    written.insert(start + name.size(), "\033[0m").insert(start, "\033[1m");
}

void Page::fact(std::string_view label, std::string_view value) {
  if (value.empty())
    return;
  if (!std::exchange(inFacts, true) && isMarkdown())
    written += "\n";
  std::string lead = isMarkdown() ? concat("- ", label, ": ") : concat("  ", label, " ");
  if (!isMarkdown() && lead.size() < kLabelWidth)
    lead.resize(kLabelWidth, ' ');
  wrap(lead, value);
}

void Page::paragraph(std::string_view words) {
  if (words.empty())
    return;
  startBlock();
  wrap("", words);
}

void Page::layout(const Layout &layout) {
  fact("layout", isMarkdown() ? "`" + layout.toString() + "`" : layout.toString());
  startBlock();
  written += drawLayout(layout, options);
  for (const std::string &sentence : describeSelection(layout, options))
    paragraph(sentence);
}

} // namespace heddle
