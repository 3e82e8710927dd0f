// MLIR's parser stops at its first error. To find the others, the statement at fault is replaced by
// a hole and the unit is parsed again, until it goes through or the budget is spent.
#include "source/units/Advice.h"
#include "source/units/Attempt.h"
#include "source/units/Limits.h"
#include "support/Text.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kAttemptLimit = 200;
constexpr size_t kReparsedBytesLimit = 16 << 20;

/// Heddle has only parts of IREE's dialects. LLVM's are complete, though they too allow other ops.
bool isPartialDialect(Dialect *dialect) {
  StringRef name = dialect->getNamespace();
  return dialect->allowsUnknownOperations() && !llvm::is_contained({"llvm", "nvvm", "rocdl"}, name);
}

class Recovery {
public:
  Recovery(Unit &unit, MLIRContext &context)
      : unit(unit), syntax(unit.syntax()), context(context),
        repairs{std::vector<bool>(syntax.statements.size())} {}

  Attempt run() {
    reportBraces();
    reportNoBreakSpaces();
    dropUnknownOps();
    int budget = std::clamp<size_t>(kReparsedBytesLimit / (unit.text.size() + 1), 4, kAttemptLimit);
    Attempt attempt = parse();
    for (; !attempt.ops && budget > 0 && repair(attempt.diagnostics); --budget)
      attempt = parse();
    if (!attempt.ops)
      return giveUp(budget == 0);
    if (unit.mentions->hasLocations) {
      repairs.dropLocations = true;
      if (Attempt located = parse(); located.ops)
        attempt = std::move(located);
    }
    for (int use : attempt.undefined)
      if (unit.syntaxErrors.size() < kAttemptLimit && !mayComeFromHole(use))
        unit.syntaxErrors.push_back(undefinedValueError(unit, use));
    for (size_t index = 0; index < syntax.statements.size(); ++index)
      if (repairs.dropped[index] && syntax.statements[index].kind == Statement::Label)
        excuseRegion(syntax.regions[syntax.statements[index].parent]);
    unit.damaged = !attempt.undefined.empty() || llvm::is_contained(repairs.dropped, true);
    return attempt;
  }

  /// Only the names of its symbols are left, so that their uses are no errors.
  Attempt dropEverything() {
    unit.damaged = true;
    repairs = {std::vector<bool>(syntax.statements.size(), true), /*dropRegions=*/true};
    return {parse().ops};
  }

private:
  Attempt parse() { return attemptParse(unit, Draft(unit, repairs, context), context); }

  void reportBraces() {
    for (int token : syntax.strays)
      unit.syntaxErrors.push_back({Severity::Error,
                                   Code::Syntax,
                                   "this '}' closes nothing",
                                   unit.rangeOf(token),
                                   {},
                                   {{"Remove it", unit.rangeOf(token), ""}}});
    for (const TextRegion &region : syntax.regions) {
      if (region.closed)
        continue;
      int indent = indentAt(unit.text, syntax.tokens[syntax.statements[region.owner].first].begin);
      uint32_t end = std::min(unit.text.find_first_of("\r\n", syntax.tokens[region.close - 1].end),
                              unit.text.size());
      Diagnostic error{Severity::Error, Code::Syntax, "expected '}' to close this region",
                       unit.rangeOf(region.open)};
      if (unit.kind != Unit::Kind::Container)
        error.fixes.push_back(
            {"Insert '}'", unit.rangeOf(Span{end, end}), "\n" + std::string(indent, ' ') + "}"});
      unit.syntaxErrors.push_back(std::move(error));
      unit.excused.push_back(region.owner);
    }
  }

  /// Pasted text has them everywhere, so one error and one fix cover the unit.
  void reportNoBreakSpaces() {
    if (unit.text.find(kNoBreakSpace) == std::string::npos)
      return;
    std::string cleaned;
    std::vector<uint32_t> places;
    uint32_t copied = 0, gap = 0;
    for (const Token &token : syntax.tokens) {
      for (; gap < token.begin; ++gap) {
        if (unit.text[gap] == '/')
          gap = std::min<size_t>(unit.text.find('\n', gap), token.begin);
        else if (unit.text[gap] == kNoBreakSpace[0])
          places.push_back(gap);
      }
      gap = token.end;
    }
    if (places.empty())
      return;
    copied = places.front();
    for (uint32_t place : places) {
      cleaned.append(unit.text, copied, place - copied).append(" ");
      copied = place + kNoBreakSpace.size();
    }
    Diagnostic error = foreignCharacterError(unit, {places.front(), places.front() + 2});
    if (places.size() > 1 && unit.kind != Unit::Kind::Container)
      error.fixes = {{concat("Change all ", places.size(), " to spaces"),
                      unit.rangeOf(Span{places.front(), copied}), cleaned}};
    unit.syntaxErrors.push_back(std::move(error));
  }

  void dropUnknownOps() {
    for (auto [index, statement] : llvm::enumerate(syntax.statements)) {
      StringRef name = syntax.opName(statement);
      if (!name.contains('.') || !syntax.tokens[statement.name].is(TokenKind::Word))
        continue;
      Dialect *dialect = context.getOrLoadDialect(dialectOf(name));
      if (dialect && (!isPartialDialect(dialect) || dialect->getParseOperationHook(name) ||
                      RegisteredOperationName::lookup(name, &context)))
        continue;
      const Token &token = syntax.tokens[statement.name];
      unit.unknownDialects.push_back({std::string(dialectOf(name)), {token.begin, token.end}});
      repairs.dropped[index] = true;
    }
  }

  /// Turns one more statement into a hole. False if none is left to blame.
  bool repair(const Diagnostics &reported) {
    auto first = llvm::find_if(reported, [](auto &d) { return d.severity == Severity::Error; });
    auto placed = llvm::find_if(reported, [&](auto &d) { return d.range.file == unit.label; });
    Diagnostic error = first == reported.end()
                           ? Diagnostic{Severity::Error, Code::Syntax, "this does not parse"}
                           : *first;
    if (error.range.file != unit.label)
      error.range = placed == reported.end() ? unit.rangeOf(0) : placed->range;
    uint32_t offset = unit.offsetOf(error.range.begin);
    int token = std::max(0, syntax.tokenBefore(offset)), blamed = syntax.owners[token];
    if (blamed == kNone)
      return false;
    if (repairs.dropped[blamed])
      return blameNeighbour(blamed, std::move(error));
    if (lastDropped != kNone && syntax.statements[lastDropped].previous == blamed)
      undoLastDrop();
    advise(error, unit, token, context);
    drop(blamed, std::move(error));
    return true;
  }

  /// A hole is valid, so an error in one comes from an unfinished statement that ran on into it,
  /// or from a region that cannot hold ops at all.
  bool blameNeighbour(int hole, Diagnostic error) {
    int blamed = syntax.statements[hole].previous;
    bool ranOn = blamed != kNone && !repairs.dropped[blamed];
    if (!ranOn)
      blamed = syntax.parentOf(hole);
    if (blamed == kNone || repairs.dropped[blamed])
      return false;
    if (hole == lastDropped) {
      if (lastWasReported && !ranOn)
        error = unit.syntaxErrors.back();
      undoLastDrop();
    }
    if (ranOn) {
      int last = syntax.statements[blamed].end - 1;
      error = {Severity::Error, Code::Syntax,
               concat("expected more after '", syntax.spelling(last), "'"), unit.rangeOf(last)};
    }
    drop(blamed, std::move(error));
    return true;
  }

  /// The statement was only in the way of another one.
  void undoLastDrop() {
    repairs.dropped[lastDropped] = false;
    unit.syntaxErrors.resize(unit.syntaxErrors.size() - lastWasReported);
  }

  void drop(int statement, Diagnostic error) {
    repairs.dropped[statement] = true;
    lastDropped = statement;
    lastWasReported = !isConsequence(statement, error);
    if (lastWasReported)
      unit.syntaxErrors.push_back(std::move(error));
  }

  /// Whether the error only follows from another one, or from what Heddle cannot know.
  bool isConsequence(int index, const Diagnostic &error) const {
    StringRef message = error.message;
    if (message.contains("!_.hole") || message.contains("#_.hole"))
      return true;
    if (error.code == Code::Encoding || message.contains("than prior uses") ||
        message.contains("redefinition"))
      return false;
    int parent = syntax.parentOf(index);
    // Short op names get their dialect from the op around them.
    if (parent != kNone && repairs.dropped[parent] && message.contains("' is unknown") &&
        !StringRef(syntax.opName(syntax.statements[index])).contains('.'))
      return !llvm::is_contained({"func.func", "gpu.func"},
                                 syntax.opName(syntax.statements[parent]));
    return llvm::is_contained(unit.excused, index);
  }

  /// Where a statement is too broken to show its regions, any name in it may be a definition.
  bool mayComeFromHole(int use) const {
    if (int definition = syntax.definitions[use]; definition != kNone)
      return repairs.dropped[syntax.owners[definition]];
    for (int token = 0; token < use; ++token)
      if (repairs.dropped[syntax.owners[token]] && syntax.definitions[token] == kNone &&
          syntax.spelling(token) == syntax.spelling(use))
        return true;
    return false;
  }

  void excuseRegion(const TextRegion &region) {
    unit.excused.push_back(region.owner);
    for (int index : region.statements)
      if (syntax.spelling(syntax.statements[index]).find('^') != std::string_view::npos)
        unit.excused.push_back(index);
  }

  Attempt giveUp(bool tooMany) {
    if (tooMany || unit.syntaxErrors.empty())
      unit.syntaxErrors.push_back(
          {Severity::Error, tooMany ? Code::InputLimit : Code::Syntax,
           tooMany ? "there are too many errors here; the rest of this op is not checked"
                   : "this does not parse",
           unit.rangeOf(0)});
    return dropEverything();
  }

  Unit &unit;
  const Syntax &syntax;
  MLIRContext &context;
  Repairs repairs;
  int lastDropped = kNone;
  bool lastWasReported = false;
};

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
      attempt = Recovery(unit, context).dropEverything();
  } else {
    noteOpaqueParts(unit, context);
    if (unit.kind == Unit::Kind::Alias)
      return parseAlias(unit, context);
    if (!unit.mentions->hasLocations)
      attempt = attemptParse(unit, Draft(unit), context);
    if (!attempt.ops)
      attempt = Recovery(unit, context).run();
  }
  llvm::append_range(unit.syntaxErrors, attempt.diagnostics);
  while (attempt.ops && !attempt.ops->empty()) {
    unit.ops.push_back(&attempt.ops->front());
    unit.ops.back()->remove();
  }
}

} // namespace heddle
