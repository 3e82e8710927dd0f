#include "analysis/Navigation.h"

#include "analysis/editing/Symbols.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace heddle {
namespace {

void add(Items &items, Document &document, const Unit &unit, int token, ItemKind kind,
         bool defines) {
  const Syntax &syntax = unit.syntax();
  Item item{kind, document.rangeOf(unit, token), std::string(syntax.spelling(token))};
  item.extent = document.rangeOf(unit, syntax.statements[syntax.owners[token]]);
  item.flags = defines ? Item::Definition : 0;
  items.push_back(std::move(item));
}

Items localReferences(Document &document, const Cursor &cursor) {
  const Syntax &syntax = cursor.syntax();
  Items items;
  int definition = syntax.definitions[cursor.token];
  ItemKind kind =
      syntax.tokens[cursor.token].is(TokenKind::Block) ? ItemKind::Block : ItemKind::Value;
  for (int token = 0; definition != kNone && token < int(syntax.tokens.size()); ++token)
    if (syntax.definitions[token] == definition)
      add(items, document, *cursor.unit, token, kind, token == definition);
  return items;
}

const Unit *aliasAt(const Unit &unit, int token) {
  return unit.kind == Unit::Kind::Alias && token == 0
             ? &unit
             : unit.findAlias(unit.syntax().spelling(token));
}

Items aliasReferences(Document &document, const Unit *alias) {
  Items items;
  for (const std::unique_ptr<Unit> &unit : document.file().units()) {
    if (!alias || (unit.get() != alias && !llvm::is_contained(unit->aliases, alias)))
      continue;
    const Syntax &syntax = unit->syntax();
    for (int token = 0; token < int(syntax.tokens.size()); ++token)
      if (syntax.spelling(token) == alias->aliasName() &&
          !syntax.tokens[token].is(TokenKind::Result))
        add(items, document, *unit, token,
            syntax.tokens[token].is(TokenKind::Type) ? ItemKind::Type : ItemKind::Attribute,
            unit.get() == alias && token == 0);
  }
  return items;
}

Items symbolReferences(Document &document, SymbolSite site) {
  Items items;
  if (!site)
    return items;
  int definition = symbolToken(site.unit->syntax(), *site);
  std::string_view name = unquoted(site.unit->syntax().spelling(definition));
  for (const std::unique_ptr<Unit> &unit : document.file().units()) {
    if (unit.get() != site.unit && llvm::none_of(unit->mentions->symbols, [&](auto &path) {
          return llvm::is_contained(path, name);
        }))
      continue;
    const Syntax &syntax = unit->syntax();
    for (int token = 0; token + 1 < int(syntax.tokens.size()); ++token)
      if (unquoted(syntax.spelling(token)) == name &&
          resolveSymbol(document.file(), *unit, token) == site)
        add(items, document, *unit, token, kindOfSymbol(site),
            unit.get() == site.unit && token == definition);
  }
  return items;
}

/// The tokens [first, second] among which a definition is visible.
std::pair<int, int> scopeOf(const Syntax &syntax, int definition) {
  const Statement &statement = syntax.statements[syntax.owners[definition]];
  if (statement.kind == Statement::Op && statement.name != kNone && definition > statement.name)
    return {definition, statement.end - 1};
  return {statement.end, syntax.regions[statement.parent].close};
}

bool isLocalTaken(const Syntax &syntax, int definition, std::string_view name) {
  auto [begin, end] = scopeOf(syntax, definition);
  for (int token = 0; token < int(syntax.tokens.size()); ++token) {
    if (token == definition || syntax.definitions[token] != token || syntax.spelling(token) != name)
      continue;
    auto [otherBegin, otherEnd] = scopeOf(syntax, token);
    if (name.starts_with('^') ? end == otherEnd : begin <= otherEnd && otherBegin <= end)
      return true;
  }
  return false;
}

bool isTaken(Document &document, const Cursor &cursor, std::string_view name) {
  const SourceFile &file = document.file();
  if (name.starts_with('%') || name.starts_with('^'))
    return isLocalTaken(cursor.syntax(), cursor.syntax().definitions[cursor.token], name);
  if (!name.starts_with('@'))
    return llvm::any_of(file.units(), [&](auto &unit) {
      return unit->kind == Unit::Kind::Alias && unit->chunk == cursor.unit->chunk &&
             unit->aliasName() == name && unit.get() != aliasAt(*cursor.unit, cursor.token);
    });
  SymbolSite site = resolveSymbol(file, *cursor.unit, cursor.token);
  return llvm::any_of(symbolsAround(file, *site.unit, site.statement), [&](SymbolSite other) {
    const Syntax &syntax = other.unit->syntax();
    return other != site &&
           unquoted(syntax.spelling(symbolToken(syntax, *other))) == unquoted(name);
  });
}

bool isValidName(const std::string &name) {
  Token token = Lexer(name).next();
  if (name.size() < 2 || token.end != name.size())
    return false;
  if (name[0] == '@')
    return name[1] == '"' ? name.size() > 3 && name.back() == '"'
                          : llvm::isAlpha(name[1]) || name[1] == '_';
  // A dot is what tells a dialect's attribute from an alias.
  return name[0] == '%' || name[0] == '^' || !StringRef(name).contains('.');
}

} // namespace

Items references(Document &document, Position position) {
  std::optional<Cursor> cursor = document.cursorAt(position);
  if (!cursor || cursor->token == kNone)
    return {};
  switch (cursor->syntax().tokens[cursor->token].kind) {
  case TokenKind::Result:
    --cursor->token;
    [[fallthrough]];
  case TokenKind::Value:
  case TokenKind::Block:
    return localReferences(document, *cursor);
  case TokenKind::Attribute:
  case TokenKind::Type:
    return aliasReferences(document, aliasAt(*cursor->unit, cursor->token));
  case TokenKind::Symbol:
  case TokenKind::String:
    return symbolReferences(document, resolveSymbol(document.file(), *cursor->unit, cursor->token));
  default:
    return {};
  }
}

Items rename(Document &document, Position position, std::string_view wanted) {
  Items items = references(document, position);
  if (items.empty())
    throw Error(Code::Argument, "there is no value, block, symbol or alias here to rename");
  char sigil = items[0].label[0] == '"' ? '@' : items[0].label[0];
  std::string name = wanted.starts_with(sigil) ? std::string(wanted) : concat(sigil, wanted);
  if (!isValidName(name))
    throw Error(Code::Argument, concat("'", name, "' is not a valid name"));
  Cursor cursor = *document.cursorAt(items[0].range.begin);
  if (isTaken(document, cursor, name))
    throw Error(Code::Argument, concat("'", name, "' is already defined"));
  for (Item &item : items)
    item.label = item.label[0] == '"' ? concat('"', unquoted(name), '"') : name;
  return items;
}

} // namespace heddle
