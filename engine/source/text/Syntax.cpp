#include "source/text/Syntax.h"

#include "source/text/Braces.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

/// Modules deeper than this are not entered by an outline.
constexpr int kOutlineDepth = 16;

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

class Builder {
public:
  Builder(Syntax &syntax, Syntax::Depth depth)
      : syntax(syntax), outline(depth == Syntax::Outline), braces(matchBraces(syntax.text)),
        lexer(syntax.text), token(lexer.next()) {}

  void build() {
    syntax.regions.emplace_back();
    readStatements(0, syntax.text.size(), 0);
    syntax.regions[0].close = syntax.tokens.size();
    take(kNone);
  }

private:
  /// What is known of the statement being read.
  struct Progress {
    int index = kNone;
    int openBrackets = 0;
    uint32_t dictionaryEnd = 0;
  };

  void take(int owner) {
    if (token.is('}') && std::ranges::binary_search(braces.strays, token.begin))
      syntax.strays.push_back(syntax.tokens.size());
    syntax.tokens.push_back(token);
    syntax.owners.push_back(owner);
    token = lexer.next();
  }

  bool isDotted(const Token &word) const {
    return word.is(TokenKind::Word) && lexer.spelling(word).find('.') != std::string_view::npos;
  }

  /// At `%a, %b:2 = name`. An `iter_args` entry has a value after its `=`, and a bound a number.
  bool startsResults() const {
    Lexer ahead = lexer;
    Token next = ahead.next();
    while (!next.startsLine &&
           (next.is(TokenKind::Value) || next.is(TokenKind::Number) || next.isAnyOf(",:")))
      next = ahead.next();
    if (!next.is('='))
      return false;
    next = ahead.next();
    return next.is(TokenKind::Word) || next.is(TokenKind::String) || next.startsLine;
  }

  /// At `^name:` or `^name(%argument: type):`, as opposed to a successor.
  bool startsLabel() const {
    Lexer ahead = lexer;
    Token next = ahead.next();
    if (!next.is('('))
      return next.is(':');
    return !syntax.tokens.back().isAnyOf(",[:") &&
           !lexer.spelling(syntax.tokens.back()).ends_with(".br");
  }

  bool startsStatement(const Progress &current, bool topLevel) const {
    if (!token.startsLine || token.begin < current.dictionaryEnd)
      return false;
    const Statement &statement = syntax.statements[current.index];
    const Token &last = syntax.tokens.back();
    bool unfinished = current.openBrackets > 0 || last.isAnyOf(",:=") || last.is(TokenKind::Arrow);
    auto isIndented = [&] {
      return indentAt(syntax.text, token.begin) >
             indentAt(syntax.text, syntax.tokens[statement.first].begin);
    };
    if (statement.kind == Statement::Label && current.openBrackets == 0 && last.is(':'))
      return true;

    Token next = Lexer(lexer).next();
    std::string_view word = lexer.spelling(token);
    switch (token.kind) {
    case TokenKind::Value:
      return startsResults() || (!outline && !unfinished && next.startsLine && !isIndented());
    case TokenKind::Block:
      return !outline && startsLabel();
    case TokenKind::Attribute:
    case TokenKind::Type:
      return topLevel && next.is('=');
    case TokenKind::String:
      return next.is('(') && !(unfinished && isIndented()) && !awaitsName(statement);
    case TokenKind::Word:
      if (next.isAnyOf("=,>") || (unfinished && isIndented()))
        return false;
      if (isDotted(token) || word == "module")
        return !awaitsName(statement) || (!outline && !isIndented());
      if (outline)
        return false;
      return isOneOf(word, {"return", "call"}) ||
             (!unfinished && !isIndented() && !next.isAnyOf("(<{") &&
              !isOneOf(word, {"case", "to", "into", "blocks", "threads", "clusters", "kernel"}));
    default:
      return topLevel && syntax.text.substr(token.begin).starts_with("{-#");
    }
  }

  bool awaitsName(const Statement &statement) const {
    return statement.kind == Statement::Op && statement.name == kNone &&
           syntax.tokens.back().is('=');
  }

  /// Tells a region from a dictionary, with `token` at the `{`.
  bool opensRegion(const Statement &statement) const {
    if (statement.kind != Statement::Op || statement.name == kNone)
      return false;
    const Token &last = syntax.tokens.back();
    if (last.isAnyOf("<=[") || lexer.spelling(last) == "attributes")
      return false;
    Lexer ahead = lexer;
    Token first = ahead.next(), second = ahead.next();
    if (first.is(TokenKind::Value))
      return first.startsLine || second.isAnyOf("=:");
    if (first.isAnyOf("[(") || first.is(TokenKind::Number))
      return false;
    if (!first.is(TokenKind::Word) && !first.is(TokenKind::String))
      return first.startsLine || first.is(TokenKind::Block) || first.is(TokenKind::End);
    if (second.isAnyOf("=,"))
      return false;
    std::string_view word = lexer.spelling(first);
    return !second.is('}') || first.startsLine || word.ends_with("return") ||
           word.ends_with("yield") || word.ends_with("terminator");
  }

  void readRegion(int owner, const BracePair &pair, int depth) {
    int index = syntax.regions.size();
    syntax.regions.push_back({owner, int(syntax.tokens.size()), 0, pair.closed});
    syntax.statements[owner].regions.push_back(index);
    bool enter =
        outline ? depth < kOutlineDepth && isContainerName(syntax.opName(syntax.statements[owner]))
                : depth < kNestingLimit;
    if (!enter)
      lexer = Lexer(syntax.text, pair.close);
    take(owner);
    readStatements(index, pair.close, depth + 1);
    syntax.regions[index].close = syntax.tokens.size();
    if (pair.closed)
      take(owner);
  }

  Progress startStatement(int region) {
    Statement statement;
    if (token.is(TokenKind::Block))
      statement.kind = Statement::Label;
    else if (region == 0 && (token.is(TokenKind::Attribute) || token.is(TokenKind::Type)))
      statement.kind = Statement::Alias;
    statement.first = syntax.tokens.size();
    statement.parent = region;
    std::vector<int> &siblings = syntax.regions[region].statements;
    statement.previous = siblings.empty() ? kNone : siblings.back();
    siblings.push_back(syntax.statements.size());
    syntax.statements.push_back(std::move(statement));
    return {siblings.back()};
  }

  void readStatements(int region, uint32_t end, int depth) {
    Progress current;
    while (token.begin < end) {
      if (current.index == kNone || startsStatement(current, region == 0))
        current = startStatement(region);
      Statement &statement = syntax.statements[current.index];
      if (token.is('{') && token.begin >= current.dictionaryEnd) {
        const BracePair &pair =
            *std::ranges::lower_bound(braces.pairs, token.begin, {}, &BracePair::open);
        if (opensRegion(statement)) {
          readRegion(current.index, pair, depth);
          syntax.statements[current.index].end = syntax.tokens.size();
          continue;
        }
        current.dictionaryEnd = pair.close + pair.closed;
      }
      if (token.isAnyOf("([<"))
        ++current.openBrackets;
      else if (token.isAnyOf(")]>") && current.openBrackets > 0)
        --current.openBrackets;
      if (statement.kind == Statement::Op && statement.name == kNone &&
          (token.is(TokenKind::Word) || token.is(TokenKind::String)) &&
          token.begin >= current.dictionaryEnd)
        statement.name = syntax.tokens.size();
      take(current.index);
      statement.end = syntax.tokens.size();
    }
  }

  Syntax &syntax;
  bool outline;
  Braces braces;
  /// Stands after `token`, the first one that has not been taken.
  Lexer lexer;
  Token token;
};

} // namespace

Syntax::Syntax(std::string_view text, Depth depth) : text(text) {
  Builder(*this, depth).build();
  if (depth == Full)
    resolveNames();
}

std::string_view Syntax::opName(const Statement &statement) const {
  return statement.name == kNone ? "" : unquoted(spelling(statement.name));
}

int Syntax::definedSymbol(const Statement &statement) const {
  if (statement.name != statement.first)
    return kNone;
  std::string_view name = opName(statement);
  if (statement.regions.empty() && statement.parent != 0 && !name.ends_with(".func") &&
      !name.ends_with(".global"))
    return kNone;
  int token = statement.name + 1;
  while (token < statement.end &&
         (tokens[token].is(TokenKind::Word) || tokens[token].is(TokenKind::String)))
    ++token;
  return token < statement.end && tokens[token].is(TokenKind::Symbol) ? token : kNone;
}

int Syntax::tokenBefore(uint32_t offset) const {
  return std::ranges::upper_bound(tokens.begin(), tokens.end() - 1, offset, {}, &Token::begin) -
         tokens.begin() - 1;
}

int Syntax::tokenAt(uint32_t offset) const {
  int token = tokenBefore(offset);
  if (token == kNone || offset > tokens[token].end)
    return kNone;
  bool followsName =
      token > 0 && tokens[token - 1].end == offset && !tokens[token - 1].is(TokenKind::Mark);
  return tokens[token].is(TokenKind::Mark) && followsName ? token - 1 : token;
}

int Syntax::closerOf(int open) const {
  constexpr std::string_view kOpeners = "([{<", kClosers = ")]}>";
  char opener = tokens[open].mark, closer = kClosers[kOpeners.find(opener)];
  for (int token = open, depth = 0; token < statements[owners[open]].end; ++token) {
    // The comparisons of an affine set are no brackets.
    if (tokens[token].isAnyOf("<>") && text.substr(tokens[token].end).starts_with('='))
      continue;
    depth += tokens[token].is(opener) - tokens[token].is(closer);
    if (depth == 0)
      return token;
  }
  return kNone;
}

int Syntax::regionAt(uint32_t offset) const {
  for (int index = regions.size() - 1; index > 0; --index)
    if (tokens[regions[index].open].begin < offset && offset <= tokens[regions[index].close].begin)
      return index;
  return 0;
}

} // namespace heddle
