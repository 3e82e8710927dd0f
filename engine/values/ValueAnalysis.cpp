// The solver, and the questions about threads. Inference.cpp has the rules for each kind of value.
#include "values/ValueAnalysis.h"

#include "values/Arithmetic.h"
#include "values/ControlFlow.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <bit>

using namespace mlir;
using heddle::tile::Scope;

namespace heddle {
namespace {

constexpr int64_t kWarpsPerWarpgroup = 4;
constexpr int kMostZeros = 10;
/// A range that keeps growing is a loop's counter, and could grow for 2^64 rounds.
constexpr int kChangesBeforeWidening = 2;
/// Unreachable blocks can be each other's only predecessors.
constexpr int kLongestChainOfBlocks = 200;

Scope convergenceAt(Operation *op, const Target &target, DenseMap<Operation *, Scope> &functions) {
  Operation *function = op->getParentOfType<FunctionOpInterface>();
  Scope inside = ValueAnalysis(KnownLaunch::of(function), target).reach(op->getBlock()).convergence;
  if (gpu::GPUDialect::isKernel(function))
    return inside;
  // A recursive call finds this first entry.
  if (functions.try_emplace(function, Scope::Thread).second)
    if (auto calls = SymbolTable::getSymbolUses(function, function->getParentOp())) {
      Scope all = Scope::Cta;
      for (const SymbolTable::SymbolUse &call : *calls)
        all = std::min(all, convergenceAt(call.getUser(), target, functions));
      functions[function] = all;
    }
  return std::min(inside, functions[function]);
}

} // namespace

ValueAnalysis::ValueAnalysis(const KnownLaunch &launch, const Target &target, Moment moment,
                             int64_t most)
    : launch(launch), lanes(target.subgroupSize), moment(moment),
      knowsThreads(launch.threads().value_or(INT64_MAX) <= target.maxThreadsPerBlock),
      threadCount(knowsThreads ? std::min(*launch.threads(), most) : 1) {}

const Facts &ValueAnalysis::of(Value value) {
  Node &node = nodes[value.getAsOpaquePointer()];
  if (!node.facts)
    solve(value);
  // Only a cycle with no way in, as a graph region may have, leaves none.
  if (!node.facts)
    settle(value, node.facts.emplace());
  return *node.facts;
}

void ValueAnalysis::enqueue(Value value) {
  if (!std::exchange(nodes[value.getAsOpaquePointer()].isQueued, true))
    queue.push_back(value);
}

bool ValueAnalysis::await(ValueRange values) {
  bool areKnown = true;
  for (Value value : values) {
    Node &node = nodes[value.getAsOpaquePointer()];
    if (!node.facts && node.readers.empty())
      enqueue(value);
    node.readers.insert(inHand);
    areKnown &= node.facts.has_value();
  }
  return areKnown;
}

void ValueAnalysis::solve(Value root) {
  for (enqueue(root); !queue.empty(); queue.pop_front()) {
    inHand = queue.front();
    Node &node = nodes[inHand.getAsOpaquePointer()];
    node.isQueued = false;
    std::optional<Facts> facts = infer(inHand);
    if (!facts)
      continue;
    settle(inHand, *facts);
    // Every cycle passes through a block argument. Their facts only get weaker, so this ends.
    if (node.facts && isa<BlockArgument>(inHand)) {
      facts = join(*node.facts, *facts);
      if (facts->range != node.facts->range && ++node.changes > kChangesBeforeWidening)
        facts->range = IntegerValueRange();
      settle(inHand, *facts);
    }
    if (std::exchange(node.facts, facts) != facts)
      for (Value reader : node.readers)
        enqueue(reader);
  }
}

/// Lets each kind of fact profit from the others.
void ValueAnalysis::settle(Value value, Facts &facts) const {
  if (isOutside(value))
    facts.agreement = Scope::Cta;
  if (facts.samples.isExact()) {
    facts.agreement = agreementOf(facts.samples);
    facts.zeros = 64;
    for (uint64_t sample : facts.samples.values)
      facts.zeros = std::min(facts.zeros, std::countr_zero(sample));
  } else if (facts.agreement == Scope::Cta) {
    facts.samples = Samples::uniform();
  } else if (facts.samples.isKnown()) {
    facts.agreement = std::max(facts.agreement, agreementOf(facts.samples));
  }
  if (facts.range.isUninitialized())
    facts.range = IntegerValueRange::getMaxRange(value);
}

Range ValueAnalysis::rangeOf(Value integer) {
  const ConstantIntRanges &known = of(integer).range.getValue();
  // A loop to 256 in steps of 64 ends at 192, not at 255.
  return {known.smin().getSExtValue(), known.smax().getSExtValue() & -multipleOf(integer)};
}

int64_t ValueAnalysis::multipleOf(Value integer) {
  return int64_t(1) << std::min(of(integer).zeros, kMostZeros);
}

int64_t ValueAnalysis::teamSize(Scope scope) const {
  return scope == Scope::Thread      ? 1
         : scope == Scope::Warp      ? lanes
         : scope == Scope::Warpgroup ? kWarpsPerWarpgroup * lanes
                                     : threadCount;
}

Scope ValueAnalysis::agreementOf(const Samples &known) const {
  for (Scope scope : {Scope::Cta, Scope::Warpgroup, Scope::Warp}) {
    auto agrees = [&](size_t thread) { return known[thread] == known[thread - 1]; };
    auto startsTeam = [&](size_t thread) { return thread % teamSize(scope) == 0; };
    if (llvm::all_of(llvm::seq(known.values.size()),
                     [&](size_t thread) { return startsTeam(thread) || agrees(thread); }))
      return scope;
  }
  return Scope::Thread;
}

Scope ValueAnalysis::agreementOf(ValueRange values) {
  Scope scope = Scope::Cta;
  for (Value value : values)
    scope = std::min(scope, of(value).agreement);
  return scope;
}

Scope ValueAnalysis::grain(const llvm::BitVector &threads) const {
  Samples members;
  for (size_t thread : llvm::seq(threads.size()))
    members.values.push_back(threads[thread]);
  return agreementOf(members);
}

void ValueAnalysis::narrow(Reach &reach, const Facts &condition, bool wanted, Operation *by) const {
  const Samples &samples = condition.samples;
  reach.convergence =
      std::min(reach.convergence, samples.isExact() ? agreementOf(samples) : condition.agreement);
  if (!samples.isExact()) {
    reach.isCertain = false;
    reach.isTogether &= samples.isUniform() || condition.agreement == Scope::Cta;
    if (samples.splitsThreads)
      reach.mayBePartedBy = by;
    return;
  }
  for (size_t thread : llvm::seq(reach.threads.size()))
    if ((samples[thread] != 0) != wanted)
      reach.threads.reset(thread);
  if (!samples.isUniform())
    reach.partedBy = by;
}

Reach ValueAnalysis::reach(Block *place) {
  Reach reach{llvm::BitVector(threadCount, true)};
  auto branchOn = [&](Value condition, bool wanted, Operation *by) {
    narrow(reach, of(condition), wanted, by);
    // One known half of an AND is enough to rule a thread out.
    for (SmallVector<Value> terms{condition}; wanted && !terms.empty();) {
      Value term = terms.pop_back_val();
      if (auto both = term.getDefiningOp<arith::AndIOp>(); both && !of(term).samples.isExact()) {
        terms.append({both.getLhs(), both.getRhs()});
      } else {
        Reach part{reach.threads};
        narrow(part, of(term), true, by);
        reach.threads = part.threads;
      }
    }
  };
  for (;; place = place->getParentOp()->getBlock()) {
    Operation *parent = place->getParentOp();
    for (int step = 0; !place->isEntryBlock(); ++step) {
      Block *before = step < kLongestChainOfBlocks ? place->getSinglePredecessor() : nullptr;
      if (!before || !isa<cf::BranchOp, cf::CondBranchOp>(before->back())) {
        narrow(reach, {.agreement = agreementOf(controlsOf(*place->getParent()))}, true, parent);
        break;
      }
      if (auto branch = dyn_cast<cf::CondBranchOp>(before->back()))
        branchOn(branch.getCondition(), branch.getTrueDest() == place, branch);
      place = before;
    }
    if (parent == launch.kernel)
      return reach;
    if (auto branch = dyn_cast<scf::IfOp>(parent))
      branchOn(branch.getCondition(), place == branch.thenBlock(), parent);
    else if (isCountedLoop(parent))
      narrow(reach, tripCount(parent), true, parent);
    else if (isSequentialControlFlow(parent))
      narrow(reach, {.agreement = agreementOf(controlsOf(parent))}, true, parent);
    else
      narrow(reach, {}, true, parent);
  }
}

Scope convergenceAt(Operation *op, const Target &target) {
  DenseMap<Operation *, Scope> functions;
  return convergenceAt(op, target, functions);
}

} // namespace heddle
