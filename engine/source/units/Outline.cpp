#include "source/units/Outline.h"

#include "source/text/Braces.h"

using llvm::StringRef;

namespace heddle {
namespace {

class Cutter {
public:
  Cutter(std::string_view text, Span chunk)
      : syntax(text.substr(chunk.begin, chunk.end - chunk.begin), Syntax::Outline),
        base(chunk.begin) {}

  std::vector<Piece> cut() {
    cutRegion(syntax.regions[0], kNone);
    return std::move(pieces);
  }

private:
  /// Takes in the indentation, from which a broken unit's braces are matched.
  uint32_t beginOf(const Statement &statement) const {
    const Token &first = syntax.tokens[statement.first];
    return base + (first.startsLine && first.begin ? syntax.text.rfind('\n', first.begin - 1) + 1
                                                   : first.begin);
  }

  uint32_t endOf(const Statement &statement) const {
    // The tokens of a region are left out, so an unclosed one has no last token to go by.
    if (!statement.regions.empty() && !syntax.regions[statement.regions.back()].closed) {
      const Token &next = syntax.tokens[statement.end];
      return base + (next.is(TokenKind::End) ? next.begin : syntax.text.rfind('\n', next.begin));
    }
    return base + syntax.tokens[statement.end - 1].end;
  }

  bool isContainer(const Statement &statement) const {
    if (statement.name != statement.first || !isContainerName(syntax.opName(statement)) ||
        statement.regions.size() != 1)
      return false;
    const TextRegion &body = syntax.regions[statement.regions.front()];
    for (int token = statement.name + 1; token < statement.end; ++token) {
      if (token == body.open)
        token = body.close;
      else if (syntax.tokens[token].is(TokenKind::Word) && isContainerName(syntax.spelling(token)))
        return false;
    }
    return !body.statements.empty() &&
           syntax.statements[body.statements.front()].kind != Statement::Label;
  }

  /// Whether it defines or uses a value of the module itself.
  bool sharesValues(const Statement &statement) const {
    if (syntax.tokens[statement.first].is(TokenKind::Value))
      return true;
    return statement.kind == Statement::Op && !isContainer(statement) &&
           !StringRef(syntax.opName(statement)).ends_with(".func") &&
           StringRef(syntax.text)
               .slice(beginOf(statement) - base, endOf(statement) - base)
               .contains('%');
  }

  bool isWholeAlias(const Statement &statement) const {
    return statement.kind == Statement::Alias && syntax.tokens[statement.first + 1].is('=') &&
           !StringRef(syntax.spelling(statement.first)).contains('.');
  }

  void cutRegion(const TextRegion &region, int parent) {
    const std::vector<int> &all = region.statements;
    auto statementAt = [&](size_t i) -> const Statement & { return syntax.statements[all[i]]; };
    // Ops that pass values to each other have to be parsed together.
    size_t sharedBegin = all.size(), sharedEnd = 0;
    if (llvm::any_of(all, [&](int index) {
          return syntax.tokens[syntax.statements[index].first].is(TokenKind::Value);
        }))
      for (size_t i = 0; i < all.size(); ++i)
        if (sharesValues(statementAt(i))) {
          sharedBegin = std::min(sharedBegin, i);
          sharedEnd = i + 1;
        }
    // MLIR lets no later function reuse those names. But where a brace is missing, they have
    // probably fallen out of a function, and the others are better left apart.
    if (sharedEnd > 0 && syntax.strays.empty())
      for (size_t i = sharedEnd; i < all.size(); ++i)
        sharedEnd = statementAt(i).kind == Statement::Op ? i + 1 : sharedEnd;

    for (size_t i = 0; i < all.size(); ++i) {
      const Statement &statement = statementAt(i);
      Piece piece{Unit::Kind::Ops, {beginOf(statement), endOf(statement)}, {}, parent};
      if (i == sharedBegin) {
        i = sharedEnd - 1;
        piece.span.end = endOf(statementAt(i));
      } else if (isWholeAlias(statement)) {
        piece.kind = Unit::Kind::Alias;
      } else if (isContainer(statement)) {
        const TextRegion &body = syntax.regions[statement.regions.front()];
        piece.kind = Unit::Kind::Container;
        piece.body = {base + syntax.tokens[body.open].end,
                      body.closed ? base + syntax.tokens[body.close].begin : piece.span.end};
      }
      pieces.push_back(piece);
      if (piece.kind == Unit::Kind::Container)
        cutRegion(syntax.regions[statement.regions.front()], pieces.size() - 1);
    }
  }

  Syntax syntax;
  uint32_t base;
  std::vector<Piece> pieces;
};

} // namespace

std::vector<TextChunk> splitChunks(std::string_view text) {
  std::vector<TextChunk> chunks{{}};
  for (size_t at = text.find("// "); at != std::string_view::npos; at = text.find("// ", at)) {
    size_t end = std::min(text.find('\n', at), text.size());
    StringRef comment = StringRef(text).slice(at, end).rtrim();
    bool isDump =
        comment.starts_with("// -----// IR Dump") || comment.starts_with("// *** IR Dump");
    // No string spans lines, so these slashes start a comment if they start their line.
    if ((isDump || comment == "// -----") &&
        StringRef(text).take_front(at).rtrim(" \t").take_back().trim('\n').empty()) {
      chunks.back().span.end = at;
      chunks.push_back({{uint32_t(at), 0}, isDump});
    }
    at = end;
  }
  chunks.back().span.end = text.size();
  return chunks;
}

std::vector<Piece> outline(std::string_view text, Span chunk) { return Cutter(text, chunk).cut(); }

} // namespace heddle
