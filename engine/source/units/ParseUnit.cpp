// From a unit's text to its ops: as it is, if that works, and else by recovery.
#include "dialects/Diagnostics.h"
#include "source/units/Advice.h"
#include "source/units/Limits.h"
#include "source/units/Recovery.h"
#include "workarounds/Guarded.h"
#include "workarounds/Messages.h"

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

void parseText(Unit &unit, MLIRContext &context) {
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

/// Whether the op that a fix changes would then be valid. Its uses may still need the same change.
bool mendsItsOp(const Unit &unit, const Fix &fix, MLIRContext &context) {
  uint32_t begin = unit.offsetOf(fix.range.begin), end = unit.offsetOf(fix.range.end);
  Unit trial(unit.kind, std::string(unit.text).replace(begin, end - begin, fix.replacement),
             unit.mentions);
  trial.label = unit.label;
  trial.aliases = unit.aliases;
  parseText(trial, context);
  int statement = trial.syntax().owners[trial.syntax().tokenAt(begin)];
  Operation *mended = nullptr;
  trial.walk([&](Operation *op) {
    if (!mended && trial.statementOf(op) == statement)
      mended = op;
  });
  DiagnosticCollector errors(&context, Code::InvalidIr);
  if (!mended || isHole(mended) || succeeded(verifyGuarded(mended)))
    return mended && !isHole(mended);
  return llvm::any_of(errors.take(), [](const Diagnostic &error) {
    return llvm::any_of(messages::kAboutSurroundings,
                        [&](StringRef word) { return StringRef(error.message).contains(word); });
  });
}

} // namespace

void parseUnit(Unit &unit, MLIRContext &context) {
  parseText(unit, context);
  // Each trial parses the whole unit.
  int trialsLeft = 8;
  for (Diagnostic &error : unit.syntaxErrors)
    if (StringRef(error.message).contains(messages::kOtherType))
      std::erase_if(error.fixes, [&](const Fix &fix) {
        return --trialsLeft < 0 || !mendsItsOp(unit, fix, context);
      });
}

} // namespace heddle
