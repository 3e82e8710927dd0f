#include "source/text/Mentions.h"

#include "source/text/Syntax.h"

#include "llvm/ADT/StringMap.h"

namespace heddle {

std::string_view dialectOf(std::string_view spelling) {
  spelling = unquoted(spelling);
  spelling.remove_prefix(spelling.starts_with('#') || spelling.starts_with('!'));
  return spelling.substr(0, spelling.find('.'));
}

Mentions findMentions(std::string_view text) {
  Mentions found;
  llvm::StringMap<size_t> seen;
  auto add = [&](std::vector<Mentions::Name> &list, std::string_view name, const Token &token) {
    auto [entry, isNew] = seen.try_emplace(name, list.size());
    if (isNew)
      list.push_back({std::string(name), {token.begin, token.end}});
    else
      ++list[entry->second].count;
  };

  Lexer lexer(text);
  std::string open;
  Token previous, token = lexer.next();
  for (Token next; !token.is(TokenKind::End); previous = token, token = next) {
    next = lexer.next();
    std::string_view word = lexer.spelling(token);
    bool touchesNext = token.end == next.begin;
    auto isDotted = [&] { return word.find('.') != std::string_view::npos; };
    switch (token.kind) {
    case TokenKind::Attribute:
    case TokenKind::Type:
      if (isDotted() || (next.is('<') && touchesNext))
        add(found.dialects, dialectOf(word), token);
      else
        add(found.aliases, word, token);
      break;
    case TokenKind::String:
      if (next.is('(') && (token.startsLine || previous.isAnyOf("={")) && isDotted())
        add(found.dialects, dialectOf(word), token);
      break;
    case TokenKind::Symbol:
      if (found.symbols.empty() || !text.substr(0, token.begin).ends_with("::"))
        found.symbols.emplace_back();
      found.symbols.back().emplace_back(unquoted(word));
      break;
    case TokenKind::Word:
      found.hasLocations |= next.is('(') && word == "loc";
      break;
    case TokenKind::Mark:
      if (token.isAnyOf("([{") || (token.is('<') && !(next.is('=') && touchesNext))) {
        open += token.mark;
        if (open.size() > kNestingLimit) {
          found.tooDeep = Span{token.begin, token.end};
          return found;
        }
      } else if (size_t kind = std::string_view(")]}>").find(token.mark); kind < 4) {
        // A closer also ends the brackets that were left open inside its pair.
        size_t match = open.rfind("([{<"[kind]);
        if (match != std::string::npos && (!token.is('>') || match + 1 == open.size()))
          open.resize(match);
      }
      break;
    default:
      break;
    }
  }
  std::ranges::sort(found.symbols);
  found.symbols.erase(std::unique(found.symbols.begin(), found.symbols.end()), found.symbols.end());
  return found;
}

} // namespace heddle
