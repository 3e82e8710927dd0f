#include "analysis/Check.h"

#include "dialects/Diagnostics.h"

using namespace mlir;

namespace heddle {
namespace {

auto &checks() {
  static std::vector<void (*)(Operation *, const CheckContext &)> all;
  return all;
}

/// Tokens [first, end) of a unit.
struct Stretch {
  const Unit *unit;
  int first, end;
};

/// The token after the value that starts at `token`: one word, group, or word with its `<...>`.
int endOfValue(const Syntax &syntax, int token, int limit) {
  if (token < limit && syntax.tokens[token].is('-'))
    ++token;
  if (token + 1 < limit && !syntax.tokens[token].mark && syntax.tokens[token + 1].is('<'))
    ++token;
  if (token < limit && syntax.tokens[token].isAnyOf("([{<"))
    token = std::max(token, syntax.closerOf(token));
  return std::min(token + 1, limit);
}

/// The first key of this name, in the text itself or else in the aliases that it uses.
std::optional<Stretch> findKey(Stretch where, std::string_view name,
                               llvm::SmallPtrSetImpl<const Unit *> &searched) {
  const Syntax &syntax = where.unit->syntax();
  auto isOwn = [&](int token) { return syntax.owners[token] == syntax.owners[where.first]; };
  for (int token = where.first; token < where.end; ++token)
    if (isOwn(token) && !syntax.tokens[token].is(TokenKind::Symbol) &&
        unquoted(syntax.spelling(token)) == name)
      return Stretch{where.unit, token, where.end};
  for (int token = where.first; token < where.end; ++token) {
    if (!isOwn(token) || !syntax.tokens[token].is(TokenKind::Attribute))
      continue;
    const Unit *alias = where.unit->findAlias(syntax.spelling(token));
    if (!alias || !searched.insert(alias).second)
      continue;
    if (auto found = findKey({alias, 2, int(alias->syntax().tokens.size()) - 1}, name, searched))
      return found;
  }
  return std::nullopt;
}

} // namespace

CheckRegistration::CheckRegistration(void (*check)(Operation *, const CheckContext &)) {
  checks().push_back(check);
}

EntryText CheckContext::findEntry(Operation *op, ArrayRef<std::string_view> path) const {
  SourceRange place = sourceRange(op->getLoc());
  EntryText entry{place, place};
  const Unit *home = document.file().unitOf(place);
  int index = home ? home->statementOf(op) : kNone;
  if (index == kNone)
    return entry;
  Stretch where{home, home->syntax().statements[index].first, home->syntax().statements[index].end};
  for (std::string_view name : path) {
    llvm::SmallPtrSet<const Unit *, 8> searched;
    std::optional<Stretch> key = findKey(where, name, searched);
    if (!key)
      break;
    const Syntax &syntax = key->unit->syntax();
    int first = key->first + 1 + syntax.tokens[key->first + 1].is('=');
    bool hasValue = first > key->first + 1 || syntax.tokens[first].isAnyOf("(<");
    where = {key->unit, first, hasValue ? endOfValue(syntax, first, key->end) : first};
    uint32_t end = syntax.tokens[where.end - 1].end;
    entry = {key->unit->rangeOf(key->first),
             key->unit->rangeOf(Span{std::min(syntax.tokens[first].begin, end), end})};
  }
  return entry;
}

SourceRange CheckContext::rangeOfOperand(Operation *op, Value operand) const {
  SourceRange range = sourceRange(op->getLoc());
  int index = unit.statementOf(op);
  if (index == kNone)
    return range;
  const Syntax &syntax = unit.syntax();
  DenseMap<int, Value> values = namedValues(unit);
  bool found = false;
  syntax.forOwnTokens(syntax.statements[index], [&](int token) {
    int definition = syntax.definitions[token];
    if (found || definition == kNone || definition == token || values.lookup(definition) != operand)
      return;
    found = true;
    range = unit.rangeOf(token);
  });
  return range;
}

Diagnostics runChecks(Document &document, const Unit &unit) {
  Diagnostics findings;
  if (unit.ops.empty())
    return findings;
  document.file().announce(unit);
  CheckContext context{document, unit, findings};
  DiagnosticCollector emitted(&document.file().context(), Code::InvalidIr);
  unit.walk([&](Operation *op) {
    if (!isHole(op))
      for (auto check : checks())
        check(op, context);
  });
  llvm::append_range(findings, emitted.take());
  return findings;
}

} // namespace heddle
