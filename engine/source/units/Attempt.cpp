#include "source/units/Attempt.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "workarounds/Guarded.h"
#include "workarounds/Messages.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/Builders.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace heddle {
namespace {

/// The region in which a hole for an operand of `user` is seen by all the uses that it may have.
Region &scopeOf(Operation *user, Operation *root) {
  Region *region = user->getParentRegion();
  for (Operation *owner = region->getParentOp(); owner != root && owner->getParentOp() != root &&
                                                 !owner->hasTrait<OpTrait::IsIsolatedFromAbove>();
       owner = region->getParentOp())
    region = owner->getParentRegion();
  return *region;
}

Operation *rootOf(const AsmParserState &state) {
  Operation *root = std::prev(state.getOpDefs().end())->op;
  while (root->getParentOp())
    root = root->getParentOp();
  return root;
}

/// The parser gives a value that is used before its definition a stand-in of the type that the use
/// asks for, and complains only at the very end, with the IR complete and still alive. Taking the
/// IR at that moment types every missing value in one parse.
std::vector<Operation *> salvage(Operation *root, Block &destination) {
  std::vector<Operation *> holes;
  DenseMap<std::pair<Value, Region *>, Value> made;
  root->walk([&](Operation *user) {
    for (OpOperand &operand : user->getOpOperands()) {
      Value standIn = operand.get();
      if (standIn.getParentBlock())
        continue;
      Region &scope = scopeOf(user, root);
      Value &value = made[{standIn, &scope}];
      if (!value) {
        OperationState hole(standIn.getLoc(), kHoleName);
        hole.addTypes(standIn.getType());
        holes.push_back(OpBuilder::atBlockBegin(&scope.front()).create(hole));
        value = holes.back()->getResult(0);
      }
      operand.set(value);
    }
  });
  destination.getOperations().splice(destination.end(), root->getRegion(0).front().getOperations());
  return holes;
}

/// At the top level the parser complains of these only later, and then deletes their stand-ins.
bool jumpsToMissingBlock(Operation *root) {
  return holds(root, [](Operation *op) {
    return !llvm::all_of(op->getSuccessors(), std::mem_fn(&Block::getParent));
  });
}

Location locationAt(const Unit &unit, uint32_t offset, MLIRContext &context) {
  Position position = unit.rangeOf(Span{offset, offset}).begin;
  return FileLineColLoc::get(&context, unit.label, position.line, position.column);
}

void restoreLocations(const Unit &unit, const Draft &draft, Block &ops, MLIRContext &context) {
  auto restored = [&](Location location) {
    auto place = dyn_cast<FileLineColRange>(location);
    if (!place || place.getFilename() != unit.label)
      return location;
    return locationAt(unit, draft.origin({int(place.getStartLine()), int(place.getStartColumn())}),
                      context);
  };
  ops.walk([&](Operation *op) {
    op->setLoc(restored(op->getLoc()));
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments())
          argument.setLoc(restored(argument.getLoc()));
  });
}

} // namespace

Attempt attemptParse(const Unit &unit, const Draft &draft, MLIRContext &context) {
  Attempt attempt{std::make_unique<Block>()};
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(draft.text, unit.label), {});

  std::optional<AsmParserState> state;
  if (!draft.isVerbatim())
    state.emplace();
  std::optional<std::vector<Operation *>> holes;
  DiagnosticCollector collector(&context, Code::Syntax);
  ScopedDiagnosticHandler salvager(&context, [&](mlir::Diagnostic &diagnostic) {
    if (!state || diagnostic.str() != messages::kUndeclaredValue)
      return failure();
    if (!holes && !jumpsToMissingBlock(rootOf(*state)))
      holes = salvage(rootOf(*state), *attempt.ops);
    return success(holes.has_value());
  });
  ParserConfig unverified(&context, /*verifyAfterParse=*/false);
  std::optional<LogicalResult> parsed = runGuarded([&] {
    return parseAsmSourceFile(sources, attempt.ops.get(), unverified, state ? &*state : nullptr);
  });
  if (failed(parsed.value_or(failure())) && !holes)
    attempt.ops.reset();

  attempt.diagnostics = collector.take();
  // Often it has said what is wrong, and only then crashed.
  if (!parsed && !hasErrors(attempt.diagnostics))
    attempt.diagnostics = {{Severity::Error, Code::Syntax, std::string(kParserCrashed)}};
  auto restore = [&](SourceRange &range) {
    if (range.file != unit.label)
      return;
    uint32_t offset = draft.origin(range.begin);
    range = unit.rangeOf(Span{offset, offset});
  };
  for (Diagnostic &diagnostic : attempt.diagnostics) {
    restore(diagnostic.range);
    for (Note &note : diagnostic.notes)
      restore(note.range);
  }
  if (!attempt.ops || draft.isVerbatim())
    return attempt;

  restoreLocations(unit, draft, *attempt.ops, context);
  const Syntax &syntax = unit.syntax();
  for (Operation *hole : holes.value_or(std::vector<Operation *>())) {
    int use = syntax.tokenBefore(unit.offsetOf(hole->getLoc()).value_or(0));
    if (use == kNone)
      continue;
    attempt.undefined.push_back(use);
    if (int definition = syntax.definitions[use]; definition != kNone)
      hole->setLoc(locationAt(unit, syntax.tokens[definition].begin, context));
  }
  return attempt;
}

} // namespace heddle
