#include "analysis/Document.h"

#include "analysis/Check.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "source/DeclaredTarget.h"
#include "source/Parse.h"
#include "source/text/Encoding.h"
#include "source/text/Expectations.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace heddle {
namespace {

template <typename Printable>
std::string shortened(Printable printable) {
  constexpr size_t kLongest = 400;
  std::string text = debugString(printable);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

} // namespace

void Document::update(std::string_view bytes) {
  std::string text;
  wasBytecode = heddle::isBytecode(bytes);
  if (wasBytecode)
    llvm::raw_string_ostream(text) << *parseProgram(source.context(), bytes, source.name());
  else
    text = decodeSource(bytes, source.name());
  searchedForLaunches.clear();
  launches.clear();
  source.update(std::move(text));
  // A fix in an alias holds only for as long as nothing else uses that.
  for (const std::unique_ptr<Unit> &unit : source.units())
    if (unit->findings && llvm::any_of(*unit->findings, [&](const Diagnostic &found) {
          return !found.fixes.empty() && found.fixes.front().range.file != unit->label;
        }))
      unit->findings.reset();
  auto oldReports = std::exchange(tileReports, {});
  for (const std::unique_ptr<Unit> &unit : source.units())
    if (unit->findings)
      tileReports.insert(oldReports.extract(unit.get()));
  const Target *named = lookUpTarget(targetNameInComments(source.text()));
  if (std::exchange(commentTarget, named) != named)
    forgetFindings();
}

void Document::configure(const DocumentOptions &options) {
  if (options.target != settings.target || options.overrideTarget != settings.overrideTarget)
    forgetFindings();
  settings = options;
}

void Document::forgetFindings() {
  tileReports.clear();
  for (const std::unique_ptr<Unit> &unit : source.units())
    unit->findings.reset();
}

Diagnostics Document::diagnostics() {
  for (const std::unique_ptr<Unit> &unit : source.units())
    if (!unit->findings)
      unit->findings = runChecks(*this, *unit);
  Diagnostics all = source.diagnostics();

  if (std::string_view name = targetNameInComments(source.text());
      !name.empty() && !commentTarget) {
    uint32_t begin = name.data() - source.text().data();
    all.insert(all.begin(), {Severity::Warning, Code::UnknownName,
                             concat("unknown target '", name, "'", didYouMean(name, targetNames())),
                             source.rangeOf({begin, uint32_t(begin + name.size())})});
  }
  applyExpectations(source.text(), source.lines(), source.name(), all);
  sortByPlace(all);
  // The lines of bytecode are those of a listing that the user has never seen.
  if (wasBytecode)
    for (Diagnostic &diagnostic : all)
      diagnostic = {diagnostic.severity, diagnostic.code, diagnostic.message, {source.name()}};
  return all;
}

const Target *Document::namedTarget(Operation *op) const {
  if (settings.target && settings.overrideTarget)
    return settings.target;
  if (const Target *declared = declaredTarget(op))
    return declared;
  return commentTarget ? commentTarget : settings.target;
}

const Target &Document::target(Operation *op) const {
  static const Target &fallback = findTarget("sm_90a");
  const Target *named = namedTarget(op);
  return named ? *named : fallback;
}

const Target *Document::namedTargetAt(Position position) const {
  std::optional<Cursor> cursor = cursorAt(position);
  if (!cursor)
    return namedTarget(nullptr);
  return namedTarget(
      enclosingOp(*cursor->unit, std::max(0, cursor->syntax().tokenBefore(cursor->offset))));
}

Operation *Document::enclosingOp(const Unit &start, int token) const {
  const Unit *unit = &start;
  for (const std::unique_ptr<Unit> &user : source.units()) {
    if (unit->kind != Unit::Kind::Alias)
      break;
    if (!llvm::is_contained(user->aliases, unit))
      continue;
    for (token = 0; user->syntax().spelling(token) != unit->aliasName();)
      ++token;
    unit = user.get();
  }
  for (int index = unit->syntax().owners[token]; index != kNone;
       index = unit->syntax().parentOf(index))
    if (Operation *op = opOf(*unit, index))
      return op;
  return unit->ops.empty() ? nullptr : unit->ops[0];
}

ArrayRef<Operation *> Document::launchesOf(Operation *kernel, const Unit &unit) {
  auto search = [&](const Unit *launcher) {
    if (!searchedForLaunches.insert(launcher).second)
      return;
    launcher->walk([&](Operation *op) {
      if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
        launches[source.symbolTables().lookupNearestSymbolFrom(op, launch.getKernel())].push_back(
            op);
    });
  };
  if (!isa<gpu::GPUFuncOp>(unit.ops.front()))
    search(&unit);
  llvm::for_each(unit.launchers, search);
  return launches[kernel];
}

std::optional<Cursor> Document::cursorAt(Position position) const {
  uint32_t offset = source.lines().offsetOf(position);
  Unit *unit = source.unitAt(offset);
  if (!unit || (unit->kind == Unit::Kind::Container && offset >= unit->span.begin + unit->cut &&
                offset < unit->afterCut))
    return std::nullopt;
  Cursor cursor{unit, unit->offsetFromFile(offset)};
  cursor.token = unit->syntax().tokenAt(cursor.offset);
  if (cursor.token != kNone)
    cursor.statement = unit->syntax().owners[cursor.token];
  return cursor;
}

ItemRange Document::rangeOf(Span inFile) const {
  return {source.lines().positionOf(inFile.begin), source.lines().positionOf(inFile.end)};
}

ItemRange Document::rangeOf(const Unit &unit, Span span) const {
  return rangeOf({unit.offsetInFile(span.begin), unit.offsetInFile(span.end)});
}

ItemRange Document::rangeOf(const Unit &unit, int token) const {
  return rangeOf(unit, Span{unit.syntax().tokens[token].begin, unit.syntax().tokens[token].end});
}

ItemRange Document::rangeOf(const Unit &unit, const Statement &statement) const {
  return {rangeOf(unit, statement.first).begin, rangeOf(unit, statement.end - 1).end};
}

Operation *opOf(const Unit &unit, int statement) {
  if (statement == kNone || unit.syntax().statements[statement].name == kNone)
    return nullptr;
  Position place = unit.rangeOf(unit.syntax().statements[statement].name).begin;
  Operation *found = nullptr;
  unit.walk([&](Operation *op) {
    auto location = dyn_cast<FileLineColRange>(op->getLoc());
    if (!found && location && location.getStartLine() == place.line &&
        location.getStartColumn() == place.column)
      found = op;
  });
  return isHole(found) ? nullptr : found;
}

DenseMap<int, Value> namedValues(const Unit &unit) {
  const Syntax &syntax = unit.syntax();
  DenseMap<int, Value> values;
  auto tokenOf = [&](Location location) {
    std::optional<uint32_t> offset = unit.offsetOf(location);
    return offset ? syntax.tokenBefore(*offset) : kNone;
  };
  unit.walk([&](Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments())
          if (int token = tokenOf(argument.getLoc()); token != kNone)
            values.try_emplace(token, argument);
    int name = op->getNumResults() ? tokenOf(op->getLoc()) : kNone;
    if (name == kNone)
      return;
    // A hole that stands for one value is placed at the name of that value.
    if (syntax.tokens[name].is(TokenKind::Value)) {
      values.try_emplace(name, op->getResult(0));
      return;
    }
    const Statement &statement = syntax.statements[syntax.owners[name]];
    uint64_t result = 0;
    for (int token = statement.first; name == statement.name && token < name; ++token) {
      if (!syntax.tokens[token].is(TokenKind::Value) || result >= op->getNumResults())
        continue;
      values.try_emplace(token, op->getResult(result));
      uint32_t count = 1;
      if (syntax.tokens[token + 1].is(':'))
        (void)StringRef(syntax.spelling(token + 2)).getAsInteger(10, count);
      result += count;
    }
  });
  return values;
}

Value valueOf(const Unit &unit, int token) {
  const Syntax &syntax = unit.syntax();
  int definition = syntax.definitions[token];
  Value value = namedValues(unit).lookup(definition == kNone ? token : definition);
  auto first = dyn_cast_or_null<OpResult>(value);
  uint32_t number = 0;
  if (!first || !syntax.tokens[token + 1].is(TokenKind::Result) ||
      StringRef(syntax.spelling(token + 1)).drop_front().getAsInteger(10, number))
    return value;
  uint64_t index = uint64_t(first.getResultNumber()) + number;
  return index < first.getOwner()->getNumResults() ? first.getOwner()->getResult(index) : Value();
}

Attribute parseFragment(const Unit &unit, std::string_view text, MLIRContext &context) {
  if (unit.mentions->tooDeep)
    return {};
  std::string program =
      concat(unit.aliasPrelude(), "\n\"", kHoleName.data(), "\"() {it = ", text, "\n} : () -> ()");
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(program, "fragment"), {});
  DiagnosticCollector ignored(&context, Code::Syntax);
  Block block;
  runGuarded(
      [&] { return parseAsmSourceFile(sources, &block, {&context, /*verifyAfterParse=*/false}); });
  return block.empty() ? nullptr : block.front().getAttr("it");
}

std::string printed(Type type) { return shortened(type); }

std::string printed(Attribute attribute) { return shortened(attribute); }

} // namespace heddle
