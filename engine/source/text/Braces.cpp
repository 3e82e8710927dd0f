#include "source/text/Braces.h"

#include "source/text/Syntax.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

namespace heddle {
namespace {

/// How many `}` have to be supplied, and how many discarded.
struct Imbalance {
  int missing = 0, extra = 0;
};

bool endsLikeFunction(std::string_view head) {
  return head.ends_with(".func ") || head.ends_with(".func private ") ||
         head.ends_with(".func public ");
}

/// Whether two functions are written one after the other, with nothing between their bodies.
bool areNeighbours(std::string_view text, uint32_t first, uint32_t second) {
  if (text.substr(first, second - first).find('\n') == std::string_view::npos)
    return false;
  int indent = indentAt(text, first);
  if (indentAt(text, second) != indent)
    return false;
  Lexer lexer(text.substr(0, text.rfind('\n', second) + 1), first);
  for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next())
    if (isContainerName(unquoted(lexer.spelling(token))) ||
        (token.startsLine && !token.is('}') && !token.is(TokenKind::Block) &&
         indentAt(text, token.begin) <= indent))
      return false;
  return true;
}

/// Pairs the braces as a parser would. One too few in one function and one too many in another
/// would go unnoticed, so it also looks for functions that have ended up inside their neighbours.
Imbalance matchStrictly(std::string_view text, Braces &braces) {
  static constexpr auto kMatters = [] {
    std::array<bool, 256> matters{};
    matters['{'] = matters['}'] = matters['"'] = matters['/'] = matters['@'] = true;
    return matters;
  }();
  std::vector<size_t> open;
  size_t lastFunction = 0, lastDepth = 0;
  int swallowed = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (!kMatters[uint8_t(c)])
      continue;
    if (c == '{') {
      open.push_back(braces.pairs.size());
      braces.pairs.push_back({uint32_t(i), uint32_t(text.size()), false});
    } else if (c == '}' && open.empty()) {
      braces.strays.push_back(i);
    } else if (c == '}') {
      braces.pairs[open.back()].close = i;
      braces.pairs[open.back()].closed = true;
      open.pop_back();
    } else if (c == '"') {
      i = endOfString(text, i) - 1;
    } else if (c == '@' && endsLikeFunction(text.substr(0, i))) {
      if (lastFunction && open.size() > lastDepth && areNeighbours(text, lastFunction, i))
        swallowed += open.size() - lastDepth;
      lastFunction = i;
      lastDepth = open.size();
    } else if (text.substr(i).starts_with("//")) {
      i = std::min(text.find('\n', i), text.size());
    }
  }
  // Such a text is refused as a whole, not mended brace by brace.
  if (open.size() > kNestingLimit)
    return {};
  int surplus = int(open.size()) - int(braces.strays.size());
  int missing = std::max<int>(open.size(), swallowed);
  return {missing, missing - surplus};
}

/// Uses indentation to place as many repairs as the count of braces calls for.
class IndentMatcher {
public:
  IndentMatcher(std::string_view text, Imbalance imbalance) : text(text), left(imbalance) {}

  Braces match() {
    Lexer lexer(text);
    for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next()) {
      if (token.startsLine)
        startLine(token, lexer.spelling(token));
      if (token.is('{')) {
        open.push_back({braces.pairs.size(), currentIndent(), kUnknown, lineOpensContainer});
        braces.pairs.push_back({token.begin, uint32_t(text.size()), false});
      } else if (token.is('}')) {
        close(token, lexer);
      }
    }
    return std::move(braces);
  }

private:
  static constexpr int kUnknown = -1;

  struct Open {
    size_t pair;
    /// The indent of the statement that it belongs to, whose head may span lines.
    int ownerIndent;
    /// The indent of the first line inside.
    int bodyIndent;
    /// People often leave the functions of a module unindented.
    bool mayBeFlat;
  };

  /// The indent that statements have here.
  int currentIndent() const {
    if (open.empty())
      return firstIndent;
    return open.back().bodyIndent == kUnknown ? open.back().ownerIndent : open.back().bodyIndent;
  }

  int ownerIndent() const { return open.back().ownerIndent; }

  bool isOutside(const Token &token, int indent) const {
    const Open &innermost = open.back();
    if (token.is('}'))
      return indent < ownerIndent();
    if (token.is(TokenKind::Block))
      return false;
    if (innermost.bodyIndent == kUnknown)
      return !innermost.mayBeFlat && indent <= ownerIndent();
    return indent < innermost.bodyIndent && indent <= ownerIndent();
  }

  void startLine(const Token &token, std::string_view spelling) {
    int indent = indentAt(text, token.begin);
    if (firstIndent == kUnknown)
      firstIndent = indent;
    for (; left.missing > 0 && !open.empty() && isOutside(token, indent); --left.missing) {
      braces.pairs[open.back().pair].close = token.begin;
      open.pop_back();
    }
    if (!open.empty() && open.back().bodyIndent == kUnknown && !token.is(TokenKind::Block))
      open.back().bodyIndent = indent;
    lineOpensContainer = isContainerName(unquoted(spelling));
  }

  /// Whether the region goes on after this brace, or the brace is deeper than its owner.
  bool looksStray(const Token &token, Lexer ahead) const {
    int indent = indentAt(text, token.begin), owner = ownerIndent();
    if (token.startsLine && indent > owner)
      return true;
    if (open.back().bodyIndent == kUnknown)
      return false;
    Token next = ahead.next();
    return !token.startsLine && (!next.startsLine || indentAt(text, next.begin) > owner ||
                                 (next.is('}') && indentAt(text, next.begin) == owner));
  }

  void close(const Token &token, const Lexer &ahead) {
    if (open.empty() || (left.extra > 0 && looksStray(token, ahead))) {
      braces.strays.push_back(token.begin);
      --left.extra;
      return;
    }
    braces.pairs[open.back().pair].close = token.begin;
    braces.pairs[open.back().pair].closed = true;
    open.pop_back();
  }

  std::string_view text;
  Imbalance left;
  int firstIndent = kUnknown;
  bool lineOpensContainer = false;
  std::vector<Open> open;
  Braces braces;
};

} // namespace

Braces matchBraces(std::string_view text) {
  Braces braces;
  Imbalance imbalance = matchStrictly(text, braces);
  if (imbalance.missing == 0 && imbalance.extra == 0)
    return braces;
  return IndentMatcher(text, imbalance).match();
}

bool isContainerName(std::string_view name) {
  return name == "module" || name == "builtin.module" || name == "gpu.module";
}

} // namespace heddle
