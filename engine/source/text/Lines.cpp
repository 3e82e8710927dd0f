#include "source/text/Lines.h"

#include "source/text/Lexer.h"

#include <algorithm>

namespace heddle {

Lines::Lines(std::string_view text) : text(text), starts{0} {
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1))
    starts.push_back(end + 1);
}

std::string_view Lines::line(int number) const {
  size_t begin = starts[number - 1], end = number < count() ? starts[number] - 1 : text.size();
  std::string_view contents = text.substr(begin, end - begin);
  return contents.substr(0, contents.size() - contents.ends_with('\r'));
}

Position Lines::positionOf(uint32_t offset) const {
  int number = std::ranges::upper_bound(starts, offset) - starts.begin();
  return {number, int(offset - starts[number - 1]) + 1};
}

uint32_t Lines::offsetOf(Position position) const {
  if (position.line < 1)
    return 0;
  if (position.line > count())
    return text.size();
  return starts[position.line - 1] +
         std::min<size_t>(std::max(position.column, 1) - 1, line(position.line).size());
}

void Lines::widen(SourceRange &range) const {
  if (range.begin != range.end || range.begin.line < 1 || range.begin.line > count())
    return;
  std::string_view contents = line(range.begin.line);
  uint32_t start = std::clamp<size_t>(range.begin.column, 1, contents.size() + 1) - 1;
  Lexer lexer(contents, start);
  Token first = lexer.next();
  if (first.begin != start)
    return;
  uint32_t end = first.end;
  if (Token token = lexer.next(); token.is('<') && token.begin == end && !first.mark)
    for (int depth = 0; !token.is(TokenKind::End); token = lexer.next()) {
      depth += token.is('<') - token.is('>');
      if (depth == 0) {
        end = token.end;
        break;
      }
    }
  range.end.column += end - start;
}

} // namespace heddle
