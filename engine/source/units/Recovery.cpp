#include "source/units/Recovery.h"

#include "source/units/Advice.h"
#include "source/units/LexicalErrors.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"
#include "workarounds/Messages.h"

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
    reportLexicalErrors(unit);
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

private:
  Attempt parse() { return attemptParse(unit, Draft(unit, repairs, context), context); }

  void dropUnknownOps() {
    for (auto [index, statement] : llvm::enumerate(syntax.statements)) {
      StringRef name = syntax.opName(statement);
      if (!name.contains('.') || !syntax.tokens[statement.name].is(TokenKind::Word))
        continue;
      Dialect *dialect = context.getOrLoadDialect(dialectOf(name));
      // IREE adds ops of its own to the transform dialect.
      bool isPartial =
          dialect && (isPartialDialect(dialect) || name.starts_with("transform.iree."));
      if (dialect && (!isPartial || dialect->getParseOperationHook(name) ||
                      RegisteredOperationName::lookup(name, &context)))
        continue;
      const Token &token = syntax.tokens[statement.name];
      unit.unknownDialects.push_back({std::string(dialectOf(name)), {token.begin, token.end}});
      repairs.dropped[index] = true;
    }
  }

  /// A crash leaves no place behind, so this looks for the shortest start of the text that has it.
  SourceRange placeOfCrash() const {
    auto isHarmless = [&](const Statement &last) {
      Repairs trial = repairs;
      std::fill(trial.dropped.begin() + (&last - syntax.statements.data()) + 1, trial.dropped.end(),
                true);
      return llvm::none_of(attemptParse(unit, Draft(unit, trial, context), context).diagnostics,
                           [](auto &found) { return found.message == kParserCrashed; });
    };
    const Statement &culprit =
        *std::partition_point(syntax.statements.begin(), syntax.statements.end() - 1, isHarmless);
    return unit.rangeOf(culprit.name == kNone ? culprit.first : culprit.name);
  }

  /// Turns one more statement into a hole. False if none is left to blame.
  bool repair(const Diagnostics &reported) {
    auto first = llvm::find_if(reported, [](auto &d) { return d.severity == Severity::Error; });
    auto placed = llvm::find_if(reported, [&](auto &d) { return d.range.file == unit.label; });
    Diagnostic error = first == reported.end()
                           ? Diagnostic{Severity::Error, Code::Syntax, "this does not parse"}
                           : *first;
    if (error.message == kParserCrashed && !syntax.statements.empty())
      error.range = placeOfCrash();
    else if (error.range.file != unit.label)
      error.range = placed == reported.end() ? unit.rangeOf(0) : placed->range;
    uint32_t offset = unit.offsetOf(error.range.begin);
    int token = std::max(0, syntax.tokenBefore(offset)), blamed = syntax.owners[token];
    if (blamed == kNone)
      return false;
    if (repairs.dropped[blamed])
      return blameNeighbour(blamed, std::move(error));
    if (lastDropped != kNone && syntax.statements[lastDropped].previous == blamed)
      undoLastDrop();
    if (unit.isDump && setAsideAllLike(syntax.statements[blamed]))
      return true;
    advise(error, unit, token, context);
    drop(blamed, std::move(error));
    return true;
  }

  /// All at once, since a dump may have thousands, and each would take another parse.
  bool setAsideAllLike(const Statement &first) {
    std::string_view name = syntax.opName(first);
    if (!RegisteredOperationName::lookup(name, &context) ||
        llvm::is_contained(unit.excused, &first - syntax.statements.data()))
      return false;
    const Token &token = syntax.tokens[first.name];
    unit.newerOps.push_back({std::string(name), {token.begin, token.end}});
    for (auto [index, other] : llvm::enumerate(syntax.statements))
      if (syntax.opName(other) == name)
        repairs.dropped[index] = true;
    lastDropped = kNone;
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
    if (error.code == Code::Encoding || message.contains(messages::kOtherType) ||
        message.contains(messages::kRedefinition))
      return false;
    int parent = syntax.parentOf(index);
    // Short op names get their dialect from the op around them.
    if (parent != kNone && repairs.dropped[parent] && message.contains(messages::kIsUnknown) &&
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
    return keepOnlySymbols(unit, context);
  }

  Unit &unit;
  const Syntax &syntax;
  MLIRContext &context;
  Repairs repairs;
  int lastDropped = kNone;
  bool lastWasReported = false;
};

} // namespace

Attempt recover(Unit &unit, MLIRContext &context) { return Recovery(unit, context).run(); }

Attempt keepOnlySymbols(Unit &unit, MLIRContext &context) {
  unit.damaged = true;
  Repairs all{std::vector<bool>(unit.syntax().statements.size(), true), /*dropRegions=*/true};
  return {attemptParse(unit, Draft(unit, all, context), context).ops};
}

} // namespace heddle
