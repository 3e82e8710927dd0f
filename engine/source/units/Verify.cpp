// MLIR's verifier stops at the first error of a function, and later rules rely on earlier ones
// having held. So, as in parsing, the op at fault becomes a hole and the verifier runs again.
#include "dialects/Diagnostics.h"
#include "source/units/Unit.h"
#include "workarounds/Guarded.h"
#include "workarounds/Messages.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kRoundLimit = 200;
constexpr size_t kReverifiedBytesLimit = 64 << 20;

/// An implicit terminator has the location of its parent, so the name in the message decides.
Operation *culpritOf(const Unit &unit, const Diagnostic &error) {
  Operation *culprit = nullptr;
  unit.walk([&](Operation *op) {
    auto place = dyn_cast<FileLineColRange>(op->getLoc());
    if (!place || place.getStartLine() != error.range.begin.line ||
        place.getStartColumn() != error.range.begin.column)
      return;
    // A hole is valid, so it is the op around it that objects.
    if (isHole(op) && !llvm::is_contained(unit.ops, op))
      op = op->getParentOp();
    if (isHole(op))
      return;
    if (!culprit ||
        StringRef(error.message).drop_front().split('\'').first == op->getName().getStringRef())
      culprit = op;
  });
  return error.range.file == unit.label ? culprit : nullptr;
}

/// Whether a hole is where the terminator was written, perhaps before one that the parser added.
bool endsInHole(Block &block) {
  if (block.empty())
    return false;
  Operation *last = &block.back();
  if (last->getLoc() == block.getParentOp()->getLoc() && last->getPrevNode())
    last = last->getPrevNode();
  return isHole(last);
}

bool isConsequence(const Unit &unit, Operation *op, const Diagnostic &error, bool fragment) {
  StringRef message = error.message;
  if (message.contains("_.hole") || llvm::is_contained(unit.excused, unit.statementOf(op)))
    return true;
  auto mentions = [&](ArrayRef<StringLiteral> words) {
    return llvm::any_of(words, [&](StringRef word) { return message.contains(word); });
  };
  Operation *parent = op->getParentOp();
  if (message.starts_with(messages::kNoTerminator))
    return llvm::is_contained(unit.excused, unit.statementOf(parent));
  bool insideHole = false;
  for (Operation *outer = parent; outer; outer = outer->getParentOp())
    insideHole |= isHole(outer);
  if ((insideHole || fragment) && mentions(messages::kAboutSurroundings))
    return true;
  if (op->hasTrait<OpTrait::IsTerminator>() &&
      (isHole(parent) || (op->getLoc() == parent->getLoc() && endsInHole(*op->getBlock()))))
    return true;
  for (Region &region : op->getRegions())
    if (llvm::any_of(region, endsInHole))
      return true;
  if (mentions(messages::kAboutProducer) &&
      llvm::any_of(op->getOperands(), [](Value value) { return isHole(value.getDefiningOp()); }))
    return true;
  return namesBrokenSymbol(unit, error.range);
}

void replaceByHole(Unit &unit, Operation *op) {
  OperationState state(op->getLoc(), kHoleName);
  state.addTypes(op->getResultTypes());
  if (StringAttr name = symbolNameOf(op))
    state.addAttribute(SymbolTable::getSymbolAttrName(), name);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *hole = OpBuilder(op).create(state);
  op->replaceAllUsesWith(hole);
  llvm::replace(unit.ops, op, hole);
  op->erase();
  unit.damaged = unit.rewritten = true;
}

/// Leaves nothing that later steps could trip over.
void abandon(Unit &unit) {
  for (Operation *op : std::vector(unit.ops))
    replaceByHole(unit, op);
  for (Operation *hole : unit.ops)
    for (Region &region : hole->getRegions()) {
      region.dropAllReferences();
      region.getBlocks().clear();
    }
}

} // namespace

void verifyUnit(Unit &unit, bool fragment) {
  unit.verifierErrors.clear();
  unit.findings.reset();
  if (unit.ops.empty())
    return;
  DiagnosticCollector collector(unit.ops.front()->getContext(), Code::InvalidIr);
  int budget = std::clamp<size_t>(kReverifiedBytesLimit / (unit.text.size() + 1), 4, kRoundLimit);
  for (size_t next = 0; next < unit.ops.size();) {
    bool valid = succeeded(verifyGuarded(unit.ops[next]));
    Diagnostics reported = collector.take();
    if (valid) {
      llvm::append_range(unit.verifierErrors, reported);
      ++next;
      continue;
    }
    auto first = llvm::find_if(reported, [](auto &d) { return d.severity == Severity::Error; });
    Diagnostic error = first == reported.end()
                           ? Diagnostic{Severity::Error, Code::InvalidIr, "this op is not valid"}
                           : *first;
    Operation *culprit = culpritOf(unit, error);
    if (error.range.file != unit.label)
      error.range = unit.rangeOf(0);
    if (!culprit || !isConsequence(unit, culprit, error, fragment)) {
      // The verifier quotes the whole op, which the reader can see anyway.
      if (StringRef(error.message).starts_with(messages::kNoTerminator))
        error.message = messages::kNoTerminator.str();
      unit.verifierErrors.push_back(std::move(error));
    }
    if (!culprit || --budget == 0)
      return abandon(unit);
    replaceByHole(unit, culprit);
  }
}

} // namespace heddle
