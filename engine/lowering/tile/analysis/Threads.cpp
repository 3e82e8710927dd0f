#include "lowering/tile/analysis/Threads.h"

#include "dialects/tile/Hopper.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

#include <set>

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kWarpsPerWarpgroup = 4;

unsigned widthOf(Value value) {
  return value.getType().isIndex() ? 64 : value.getType().getIntOrFloatBitWidth();
}

/// The integer ops that conditions on thread ids are written with.
std::optional<APInt> fold(Operation *op, ArrayRef<APInt> in) {
  using namespace arith;
  unsigned width = widthOf(op->getResult(0));
  if (isa<DivUIOp, DivSIOp, RemUIOp, RemSIOp>(op) && in[1].isZero())
    return std::nullopt;
  return TypeSwitch<Operation *, std::optional<APInt>>(op)
      .Case([&](AddIOp) { return in[0] + in[1]; })
      .Case([&](SubIOp) { return in[0] - in[1]; })
      .Case([&](MulIOp) { return in[0] * in[1]; })
      .Case([&](DivUIOp) { return in[0].udiv(in[1]); })
      .Case([&](DivSIOp) { return in[0].sdiv(in[1]); })
      .Case([&](RemUIOp) { return in[0].urem(in[1]); })
      .Case([&](RemSIOp) { return in[0].srem(in[1]); })
      .Case([&](AndIOp) { return in[0] & in[1]; })
      .Case([&](OrIOp) { return in[0] | in[1]; })
      .Case([&](XOrIOp) { return in[0] ^ in[1]; })
      .Case([&](ShRUIOp) { return in[0].lshr(in[1]); })
      .Case([&](ShLIOp) { return in[0].shl(in[1]); })
      .Case<IndexCastOp, ExtSIOp, TruncIOp>([&](auto) { return in[0].sextOrTrunc(width); })
      .Case<IndexCastUIOp, ExtUIOp>([&](auto) { return in[0].zextOrTrunc(width); })
      .Case([&](CmpIOp op) { return APInt(1, applyCmpPredicate(op.getPredicate(), in[0], in[1])); })
      .Default(std::nullopt);
}

/// How far threads agree on an op's results if they agree on its operands.
Scope ownAgreement(Operation *op) {
  if (isa<ToRegistersOp>(op))
    return Scope::Thread;
  if (auto tileOp = dyn_cast<TileOp>(op))
    return tileOp.getScope();
  if (isa<gpu::GlobalIdOp, gpu::ShuffleOp, gpu::RotateOp, memref::AllocaOp>(op))
    return Scope::Thread;
  bool isHardware = llvm::is_contained({"nvvm", "nvgpu", "rocdl", "amdgpu", "ptx"},
                                       op->getName().getDialectNamespace());
  bool onlyReads = isMemoryEffectFree(op) || hasSingleEffect<MemoryEffects::Read>(op);
  return !isHardware && (onlyReads || isa<AllocOp>(op)) ? Scope::Cta : Scope::Thread;
}

/// The range that some ids make, if they are evenly spaced.
std::optional<AxisRange> rangeOf(const char *axis, const std::set<int64_t> &ids) {
  AxisRange range{axis, int64_t(ids.size()), *ids.begin()};
  if (ids.size() > 1)
    range.stride = *std::next(ids.begin()) - range.offset;
  for (auto [step, id] : llvm::enumerate(ids))
    if (id != range.offset + step * range.stride)
      return std::nullopt;
  return range;
}

} // namespace

ThreadAnalysis::ThreadAnalysis(gpu::GPUFuncOp kernel, const Target &target)
    : lanes(target.subgroupSize) {
  llvm::copy(*kernel.getKnownBlockSize(), block.begin());
  auto team = kernel->getAttrOfType<IntegerAttr>(kTeamThreads);
  threads = block[0] * block[1] * block[2];
  if (team)
    threads = std::clamp<int64_t>(team.getInt(), 1, threads);
  kernel.walk([&](Operation *op) {
    if (std::optional<Table> table = evaluate(op)) {
      grades[op->getResult(0)] = agreementOfTable(*table);
      tables[op->getResult(0)] = std::move(*table);
    }
  });
  for (Value memory : kernel.getPrivateAttributions())
    grades[memory] = Scope::Thread;
  // Grades only fall, so this ends; a loop's back edge can need a second round.
  for (bool changed = true; std::exchange(changed, false);)
    kernel.getBody().walk([&](Operation *op) { changed |= grade(op); });
}

int64_t ThreadAnalysis::teamSize(Scope scope) const {
  switch (scope) {
  case Scope::Thread:
    return 1;
  case Scope::Warp:
    return lanes;
  case Scope::Warpgroup:
    return kWarpsPerWarpgroup * lanes;
  default:
    return threads;
  }
}

std::optional<ThreadAnalysis::Table> ThreadAnalysis::evaluate(Operation *op) const {
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isIntOrIndex() ||
      widthOf(op->getResult(0)) > 64)
    return std::nullopt;
  auto tabulate = [&](auto valueFor) {
    Table table(threads);
    for (int64_t thread = 0; thread < threads; ++thread)
      table[thread] = valueFor(thread);
    return table;
  };
  if (APInt constant; matchPattern(op, m_ConstantInt(&constant)))
    return Table(threads, constant.getSExtValue());
  if (auto size = dyn_cast<gpu::BlockDimOp>(op))
    return Table(threads, block[int(size.getDimension())]);
  if (isa<gpu::SubgroupSizeOp>(op))
    return Table(threads, lanes);
  if (isa<gpu::LaneIdOp>(op))
    return tabulate([&](int64_t thread) { return thread % lanes; });
  if (isa<gpu::SubgroupIdOp>(op))
    return tabulate([&](int64_t thread) { return thread / lanes; });
  if (auto id = dyn_cast<gpu::ThreadIdOp>(op)) {
    int axis = int(id.getDimension());
    int64_t stride = std::array{int64_t(1), block[0], block[0] * block[1]}[axis];
    return tabulate([&](int64_t thread) { return thread / stride % block[axis]; });
  }

  SmallVector<const Table *> inputs;
  for (Value operand : op->getOperands()) {
    auto found = tables.find(operand);
    if (found == tables.end())
      return std::nullopt;
    inputs.push_back(&found->second);
  }
  Table table(threads);
  for (int64_t thread = 0; thread < threads; ++thread) {
    SmallVector<APInt, 2> in;
    for (auto [operand, input] : llvm::zip(op->getOperands(), inputs))
      in.push_back(APInt(64, (*input)[thread], /*isSigned=*/true).trunc(widthOf(operand)));
    std::optional<APInt> result = fold(op, in);
    if (!result)
      return std::nullopt;
    table[thread] = result->getSExtValue();
  }
  return table;
}

Scope ThreadAnalysis::agreementOfTable(const Table &table) const {
  for (Scope scope : {Scope::Cta, Scope::Warpgroup, Scope::Warp}) {
    int64_t size = teamSize(scope);
    auto agrees = [&](int64_t thread) { return table[thread] == table[thread - thread % size]; };
    if (llvm::all_of(llvm::seq(threads), agrees))
      return scope;
  }
  return Scope::Thread;
}

Scope ThreadAnalysis::agreement(Value value) const { return grades.lookup_or(value, Scope::Cta); }

Scope ThreadAnalysis::agreement(ValueRange values) const {
  Scope scope = Scope::Cta;
  for (Value value : values)
    scope = std::min(scope, agreement(value));
  return scope;
}

Scope ThreadAnalysis::agreementOnEntry(Operation *op) const {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return agreement({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return agreement(loop.getConditionOp().getCondition());
  if (isa<gpu::WarpExecuteOnLane0Op>(op) ||
      llvm::any_of(op->getRegions(), [](Region &region) { return region.getBlocks().size() > 1; }))
    return Scope::Thread;
  return agreement(op->getOperands());
}

bool ThreadAnalysis::grade(Operation *op) {
  bool changed = false;
  auto lower = [&](ValueRange values, Scope scope) {
    for (Value value : values)
      if (!tables.contains(value) && scope < agreement(value)) {
        grades[value] = scope;
        changed = true;
      }
  };
  if (isa<gpu::AllReduceOp>(op))
    return false;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    lower(loop.getInductionVar(), agreement({loop.getLowerBound(), loop.getStep()}));
    for (auto [initial, next, carried, result] :
         llvm::zip(loop.getInitArgs(), loop.getYieldedValues(), loop.getRegionIterArgs(),
                   loop.getResults()))
      lower({carried, result}, std::min(agreement({initial, next}), agreementOnEntry(op)));
  } else if (op->getNumRegions()) {
    Scope scope = std::min(agreementOnEntry(op), agreement(op->getOperands()));
    for (Region &region : op->getRegions())
      for (Block &body : region)
        scope = std::min(scope, agreement(body.back().getOperands()));
    for (Region &region : op->getRegions())
      for (Block &body : region)
        lower(body.getArguments(), scope);
    lower(op->getResults(), scope);
  } else if (isa<ReduceOp>(op)) {
    lower(op->getResults(), ownAgreement(op));
  } else {
    lower(op->getResults(), std::min(ownAgreement(op), agreement(op->getOperands())));
  }
  return changed;
}

Scope ThreadAnalysis::convergence(Block *place) const {
  Scope scope = Scope::Cta;
  for (Operation *op = place->getParentOp(); !isa<gpu::GPUFuncOp>(op); op = op->getParentOp())
    scope = std::min(scope, agreementOnEntry(op));
  // Where that cannot be proved, a tile op is the program's word that its team is all there.
  place->walk([&](TileOp op) { scope = std::max(scope, std::min(op.getScope(), Scope::Cta)); });
  return scope;
}

llvm::BitVector ThreadAnalysis::reaching(Block *place) const {
  llvm::BitVector active(threads, true);
  std::function<void(Value, bool)> narrow = [&](Value condition, bool taken) {
    if (auto table = tables.find(condition); table != tables.end()) {
      for (int64_t thread = 0; thread < threads; ++thread)
        if (bool(table->second[thread]) != taken)
          active.reset(thread);
    } else if (auto both = condition.getDefiningOp<arith::AndIOp>(); both && taken) {
      narrow(both.getLhs(), true);
      narrow(both.getRhs(), true);
    }
  };
  for (; !isa<gpu::GPUFuncOp>(place->getParentOp()); place = place->getParentOp()->getBlock())
    if (auto branch = dyn_cast<scf::IfOp>(place->getParentOp()))
      narrow(branch.getCondition(), place == branch.thenBlock());
  return active;
}

Scope ThreadAnalysis::grain(const llvm::BitVector &active) const {
  Table table(threads);
  for (unsigned thread : active.set_bits())
    table[thread] = 1;
  return agreementOfTable(table);
}

TeamViews ThreadAnalysis::views(Block *place, Scope scope) const {
  llvm::BitVector active = reaching(place);
  if (active.none())
    return {};
  int64_t warpsPerGroup = scope == Scope::Warpgroup ? kWarpsPerWarpgroup : threads;
  std::set<int64_t> laneIds, warpIds, groupIds;
  for (unsigned thread : active.set_bits()) {
    laneIds.insert(thread % lanes);
    warpIds.insert(thread / lanes % warpsPerGroup);
    groupIds.insert(thread / lanes / warpsPerGroup);
  }
  auto lane = rangeOf("lane", laneIds), warp = rangeOf("warp", warpIds);
  auto group = rangeOf("warpgroup", groupIds);
  if (!lane || !warp || !group || lane->extent * warp->extent * group->extent != active.count())
    return {};
  switch (scope) {
  case Scope::Thread:
    return {{}, {*lane, *warp}};
  case Scope::Warp:
    return {{*lane}, {*warp}};
  case Scope::Warpgroup:
    return {{*lane, *warp}, {*group}};
  default:
    return {{*lane, *warp}, {}};
  }
}

} // namespace heddle::tile
