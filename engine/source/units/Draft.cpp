#include "source/units/Draft.h"

#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle {

class Draft::Writer {
public:
  Writer(Draft &draft, const Repairs &repairs, MLIRContext &context)
      : draft(draft), syntax(draft.unit.syntax()), repairs(repairs), context(context) {}

  void writeStatements(const TextRegion &region) {
    for (int index : region.statements) {
      if (repairs.dropped[index])
        writeHole(syntax.statements[index]);
      else
        writeIntact(syntax.statements[index]);
    }
  }

  void write(std::string_view text, Span origin) {
    draft.pieces.push_back({uint32_t(draft.text.size()), origin});
    draft.text += text;
  }

private:
  void writeAt(std::string_view text, uint32_t offset) { write(text, {offset, offset}); }

  /// Line ends are kept, because the parser reports a missing token at the end of its line.
  void writeSpaceBefore(int token) {
    uint32_t begin = token ? syntax.tokens[token - 1].end : 0;
    if (syntax.tokens[token].begin > begin)
      writeAt(syntax.tokens[token].startsLine ? "\n" : " ", begin);
  }

  void writeToken(int index) {
    const Token &token = syntax.tokens[index];
    writeSpaceBefore(index);
    int definition = syntax.definitions[index];
    if (token.is(TokenKind::Value) && definition != kNone &&
        repairs.dropped[syntax.owners[definition]])
      write(concat("%hole.", definition), {token.begin, token.begin});
    else if (!token.is('}') || !std::ranges::binary_search(syntax.strays, index))
      write(syntax.spelling(index), {token.begin, token.end});
  }

  void writeRegion(const TextRegion &region) {
    writeToken(region.open);
    writeStatements(region);
    if (region.closed)
      writeToken(region.close);
    else
      writeAt("\n}", syntax.tokens[region.close - 1].end);
  }

  /// The last token of the `loc(...)` that trails an op or an argument, if one starts here.
  int endOfLocation(int token) const {
    if (!repairs.dropLocations || token == 0 || syntax.spelling(token) != "loc" ||
        !syntax.tokens[token + 1].is('(') || syntax.tokens[token - 1].isAnyOf("=[(,<"))
      return kNone;
    return syntax.closerOf(token + 1);
  }

  /// `return` means func.return only directly inside a function, which a hole no longer is.
  void writeQualified(int name) {
    std::string qualified = concat("func.", syntax.spelling(name));
    context.getOrLoadDialect("func");
    if (!RegisteredOperationName::lookup(qualified, &context))
      return writeToken(name);
    writeSpaceBefore(name);
    writeAt(qualified, syntax.tokens[name].begin);
  }

  void writeIntact(const Statement &statement) {
    int owner = syntax.regions[statement.parent].owner;
    auto region = statement.regions.begin();
    for (int token = statement.first; token < statement.end; ++token) {
      if (region != statement.regions.end() && token == syntax.regions[*region].open) {
        const TextRegion &inner = syntax.regions[*region++];
        writeRegion(inner);
        token = inner.close + inner.closed - 1;
      } else if (int end = endOfLocation(token); end != kNone) {
        token = end;
      } else if (token == statement.name && owner != kNone && repairs.dropped[owner]) {
        writeQualified(token);
      } else {
        writeToken(token);
      }
    }
  }

  void writeHole(const Statement &statement) {
    uint32_t at = syntax.tokens[statement.name == kNone ? statement.first : statement.name].begin;
    writeSpaceBefore(statement.first);
    if (statement.kind == Statement::Label) {
      // A second definition of a block keeps its place in the region, but not its name.
      std::string name(syntax.spelling(statement.first));
      bool usable = name.size() > 1;
      for (int other = statement.previous; usable && other != kNone;
           other = syntax.statements[other].previous)
        usable = syntax.spelling(syntax.statements[other].first) != name;
      return writeAt((usable ? name : concat("^hole.", statement.first)) + ":", at);
    }
    writeAt(concat('"', kHoleName.data(), "\"()"), at);
    if (!repairs.dropRegions && !statement.regions.empty()) {
      for (int index : statement.regions) {
        writeAt(index == statement.regions.front() ? "(" : ",", at);
        writeRegion(syntax.regions[index]);
      }
      writeAt(")", at);
    }
    if (int symbol = syntax.definedSymbol(statement); symbol != kNone) {
      std::string name;
      llvm::raw_string_ostream out(name);
      llvm::printEscapedString(unquoted(syntax.spelling(symbol)), out);
      writeAt(concat(" {sym_name = \"", name, "\"}"), at);
    }
    writeAt(" : () -> ()", at);
  }

  Draft &draft;
  const Syntax &syntax;
  const Repairs &repairs;
  MLIRContext &context;
};

Draft::Draft(const Unit &unit) : text(unit.aliasPrelude() + "\n" + unit.text), unit(unit) {}

Draft::Draft(const Unit &unit, const Repairs &repairs, MLIRContext &context) : unit(unit) {
  Writer writer(*this, repairs, context);
  writer.write(unit.aliasPrelude() + "\n", {});
  writer.writeStatements(unit.syntax().regions[0]);
  lines.emplace(text);
}

uint32_t Draft::origin(Position position) const {
  if (isVerbatim())
    return unit.offsetOf(position);
  uint32_t offset = lines->offsetOf(position);
  const Piece &piece = *(std::ranges::upper_bound(pieces, offset, {}, &Piece::start) - 1);
  return std::min(piece.origin.begin + (offset - piece.start), piece.origin.end);
}

} // namespace heddle
