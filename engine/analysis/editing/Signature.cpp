#include "analysis/Completion.h"
#include "analysis/editing/Surroundings.h"
#include "analysis/editing/Symbols.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace heddle {
namespace {

/// How many values have been written out between the token `first` and the cursor.
size_t valuesBefore(const Cursor &cursor, int first) {
  const Syntax &syntax = cursor.syntax();
  size_t count = 0;
  for (int token = first; syntax.tokens[token].end < cursor.offset; ++token)
    count += syntax.tokens[token].is(TokenKind::Value);
  return count;
}

/// Inside the arguments of a call or a launch: the head of the function, and its parameters.
Items callSignature(Document &document, const Cursor &cursor, int last) {
  const Syntax &syntax = cursor.syntax();
  const Statement &statement = syntax.statements[syntax.owners[last]];
  std::vector<int> open = openBracketsAfter(syntax, last);
  if (open.empty() || open[0] == 0 || !syntax.tokens[open[0]].is('('))
    return {};
  int symbol = open[0] - 1;
  if (syntax.spelling(symbol) == "args")
    while (symbol > statement.first && !syntax.tokens[symbol].is(TokenKind::Symbol))
      --symbol;
  SymbolSite callee = resolveSymbol(document.file(), *cursor.unit, symbol);
  if (!callee || callee == SymbolSite{cursor.unit, syntax.owners[last]})
    return {};

  std::string head = headOf(callee);
  Items items{{ItemKind::Function, {}, head}};
  Lexer lexer(head);
  int depth = 0;
  uint32_t start = 0;
  for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next()) {
    depth -= token.isAnyOf(")]}>");
    if ((depth == 1 && token.is(',')) || (depth == 0 && token.is(')'))) {
      if (StringRef parameter = StringRef(head).slice(start, token.begin).trim();
          !parameter.empty())
        items.push_back({ItemKind::Argument, {}, parameter.str()});
      if (depth == 0)
        break;
      start = token.end;
    }
    if (token.isAnyOf("([{<") && ++depth == 1)
      start = token.end;
  }
  size_t active = 1;
  for (int token = open[0] + 1; token <= last; ++token)
    active += syntax.tokens[token].is(',') && openBracketsAfter(syntax, token).size() == 1;
  if (active < items.size())
    items[active].flags = Item::Active;
  return items;
}

Items opSignature(Document &document, const Cursor &cursor, const Statement &statement) {
  const ReferenceEntry *entry = referenceOfOp(cursor.syntax(), statement);
  if (!entry || cursor.offset <= cursor.syntax().tokens[statement.name].end)
    return {};
  Prose page(document.options().markdown);
  writeBrief(*entry, page);
  std::string form = synopsis(*entry);
  Items items{{ItemKind::Op, {}, form, std::string(entry->summary), page.take()}};

  std::vector<ReferenceField> fields = entry->fields();
  size_t written = valuesBefore(cursor, statement.name);
  bool found = false;
  for (StringRef rest = StringRef(form).split('$').second; !rest.empty();
       rest = rest.split('$').second) {
    std::string_view name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    auto field = std::ranges::find(fields, name, &ReferenceField::name);
    if (field == fields.end())
      continue;
    items.push_back({ItemKind::Argument, {}, "$" + std::string(name), std::string(field->summary)});
    if (found || field->role != ReferenceField::Operand)
      continue;
    found = written == 0 || field->summary.starts_with("variadic");
    written -= !found;
    items.back().flags = found ? Item::Active : 0;
  }
  return items;
}

} // namespace

Items signatureHelp(Document &document, Position position) {
  std::optional<Cursor> cursor = document.cursorAt(position);
  int last = cursor && cursor->offset ? cursor->syntax().tokenBefore(cursor->offset - 1) : kNone;
  if (last == kNone)
    return {};
  const Statement &statement = cursor->syntax().statements[cursor->syntax().owners[last]];
  if (cursor->syntax().regionAt(cursor->offset) != statement.parent)
    return {};
  Items call = callSignature(document, *cursor, last);
  return call.empty() ? opSignature(document, *cursor, statement) : call;
}

} // namespace heddle
