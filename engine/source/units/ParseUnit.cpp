// From a unit's text to its ops: as it is, if that works, and else by recovery.
#include "source/units/Advice.h"
#include "source/units/Limits.h"
#include "source/units/Recovery.h"

using namespace mlir;

namespace heddle {
namespace {

/// Whether the token names a broken alias or something of an unknown dialect.
bool isOpaque(const Unit &unit, int token, MLIRContext &context) {
  const Syntax &syntax = unit.syntax();
  if (!syntax.tokens[token].is(TokenKind::Attribute) && !syntax.tokens[token].is(TokenKind::Type))
    return false;
  StringRef name = syntax.spelling(token);
  if (const Unit *alias = unit.findAlias(name))
    return alias->opaque;
  return (name.contains('.') || syntax.tokens[token + 1].is('<')) &&
         !isKnownDialect(context, dialectOf(name));
}

void noteOpaqueParts(Unit &unit, MLIRContext &context) {
  for (const Mentions::Name &dialect : unit.mentions->dialects)
    if (!isKnownDialect(context, dialect.name))
      unit.unknownDialects.push_back(dialect);
  unit.opaque = !unit.unknownDialects.empty() ||
                llvm::any_of(unit.aliases, [](Unit *alias) { return alias && alias->opaque; });
  if (!unit.opaque)
    return;
  const Syntax &syntax = unit.syntax();
  for (size_t token = 0; token + 1 < syntax.tokens.size(); ++token)
    if (isOpaque(unit, token, context))
      unit.excused.push_back(syntax.owners[token]);
}

void parseAlias(Unit &unit, MLIRContext &context) {
  Attempt attempt = attemptParse(unit, Draft(unit), context);
  unit.damaged = !attempt.ops;
  for (Diagnostic &error : attempt.diagnostics) {
    if (error.range.file != unit.label)
      error.range = unit.rangeOf(0);
    advise(error, unit, std::max(0, unit.syntax().tokenBefore(unit.offsetOf(error.range.begin))),
           context);
    if (!unit.opaque || error.code == Code::Encoding || !unit.damaged)
      unit.syntaxErrors.push_back(std::move(error));
    if (unit.damaged)
      break;
  }
  unit.opaque |= unit.damaged;
}

} // namespace

void parseUnit(Unit &unit, MLIRContext &context) {
  unit.eraseOps();
  unit.syntaxErrors.clear();
  unit.unknownDialects.clear();
  unit.newerOps.clear();
  unit.excused.clear();
  unit.damaged = unit.rewritten = false;
  std::optional<Diagnostic> refusal = exceededLimit(unit);
  if (unit.fatal)
    refusal = {Severity::Error, Code::Crash, *unit.fatal, unit.rangeOf(0)};
  Attempt attempt;
  if (refusal) {
    unit.syntaxErrors.push_back(std::move(*refusal));
    unit.damaged = unit.opaque = true;
    if (unit.kind != Unit::Kind::Alias)
      attempt = keepOnlySymbols(unit, context);
  } else {
    noteOpaqueParts(unit, context);
    if (unit.kind == Unit::Kind::Alias)
      return parseAlias(unit, context);
    if (!unit.mentions->hasLocations)
      attempt = attemptParse(unit, Draft(unit), context);
    if (!attempt.ops)
      attempt = recover(unit, context);
  }
  llvm::append_range(unit.syntaxErrors, attempt.diagnostics);
  while (attempt.ops && !attempt.ops->empty()) {
    unit.ops.push_back(&attempt.ops->front());
    unit.ops.back()->remove();
  }
}

} // namespace heddle
