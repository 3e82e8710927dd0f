#include "source/units/Unit.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace heddle {
namespace {

void gatherAliases(const Unit &unit, llvm::SetVector<const Unit *> &inOrder) {
  for (const Unit *alias : unit.aliases) {
    if (!alias || inOrder.contains(alias))
      continue;
    if (!alias->damaged)
      gatherAliases(*alias, inOrder);
    inOrder.insert(alias);
  }
}

} // namespace

const Syntax &Unit::syntax() const {
  if (!lazySyntax)
    lazySyntax = std::make_unique<Syntax>(text);
  return *lazySyntax;
}

const Lines &Unit::lines() const {
  if (!lazyLines)
    lazyLines = std::make_unique<Lines>(text);
  return *lazyLines;
}

Unit *Unit::findAlias(std::string_view name) const {
  for (Unit *alias : aliases)
    if (alias && alias->aliasName() == name)
      return alias;
  return nullptr;
}

std::string Unit::aliasPrelude() const {
  llvm::SetVector<const Unit *> needed;
  gatherAliases(*this, needed);
  std::string prelude;
  for (const Unit *alias : needed) {
    if (alias->damaged) {
      std::string_view name = alias->aliasName();
      prelude.append(name).append(" = ").append(name, 0, 1).append("_.hole ");
      continue;
    }
    Lexer lexer(alias->text);
    uint32_t end = 0;
    for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next()) {
      prelude.append(token.begin > end, ' ').append(lexer.spelling(token));
      end = token.end;
    }
    prelude += ' ';
  }
  return prelude;
}

void Unit::eraseOps() {
  if (kind == Kind::Container && !ops.empty())
    while (!body().empty())
      body().front().remove();
  for (Operation *op : ops)
    op->dropAllReferences();
  for (Operation *op : ops)
    op->erase();
  ops.clear();
}

SourceRange Unit::rangeOf(Span within) const {
  SourceRange range{label, lines().positionOf(within.begin), lines().positionOf(within.end)};
  ++range.begin.line;
  ++range.end.line;
  return range;
}

uint32_t Unit::offsetOf(Position position) const {
  return lines().offsetOf({position.line - 1, position.column});
}

std::optional<uint32_t> Unit::offsetOf(Location location) const {
  auto place = location->findInstanceOf<FileLineColRange>();
  if (!place || place.getFilename() != label)
    return std::nullopt;
  return offsetOf(Position{int(place.getStartLine()), int(place.getStartColumn())});
}

int Unit::statementOf(Operation *op) const {
  std::optional<uint32_t> offset = offsetOf(op->getLoc());
  int token = offset ? syntax().tokenBefore(*offset) : kNone;
  return token == kNone ? kNone : syntax().owners[token];
}

void Unit::walk(function_ref<void(Operation *)> visit) const {
  for (Operation *op : ops) {
    if (kind == Kind::Container)
      visit(op);
    else
      op->walk<WalkOrder::PreOrder>(visit);
  }
}

bool isHole(Operation *op) { return op && op->getName().getStringRef() == kHoleName; }

StringAttr symbolNameOf(Operation *op) {
  return op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
}

bool isKnownDialect(MLIRContext &context, std::string_view name) {
  return context.getLoadedDialect(name) || context.getDialectRegistry().getDialectAllocator(name);
}

bool namesBrokenSymbol(const Unit &unit, const SourceRange &range) {
  const Syntax &syntax = unit.syntax();
  int at = range.file == unit.label ? syntax.tokenBefore(unit.offsetOf(range.begin)) : kNone;
  if (at == kNone)
    return false;
  llvm::SmallDenseSet<StringRef> named;
  syntax.forOwnTokens(syntax.statements[syntax.owners[at]], [&](int token) {
    if (syntax.tokens[token].is(TokenKind::Symbol))
      named.insert(unquoted(syntax.spelling(token)));
  });
  bool found = false;
  auto search = [&](const Unit &other) {
    if (!named.empty() && other.damaged)
      other.walk([&](Operation *op) {
        if (isHole(op) || other.kind == Unit::Kind::Container)
          found |= symbolNameOf(op) && named.contains(symbolNameOf(op));
      });
  };
  search(unit);
  for (const Unit *other : unit.references)
    search(*other);
  return found;
}

} // namespace heddle
