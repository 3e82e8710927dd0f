// Shuffles, votes and reductions within a subgroup, of the gpu and nvvm dialects.
#include "devices/cpu/ops/Shuffles.h"

#include "devices/cpu/compile/Emitter.h"
#include "dialects/gpu/NewerOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

struct ShuffleOperands {
  uint32_t value;
  int32_t offset;
  /// The width, or PTX's packed segment mask and clamp.
  int32_t limit;
};

Value firstLanesMask(Value count, Emitter &emit) {
  ImplicitLocOpBuilder &builder = emit.builder;
  if (APInt known; matchPattern(count, m_ConstantInt(&known)))
    return emit.constant(firstLanes(known.getSExtValue()), 64);
  Value wide = emit.cast(count, builder.getI64Type()), all = emit.constant(kAllLanes, 64);
  Value some = arith::XOrIOp::create(builder, arith::ShLIOp::create(builder, all, wide), all);
  Value fits =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, wide, emit.constant(kMaxLanes, 64));
  return arith::SelectOp::create(builder, fits, some, all);
}

void emulate(gpu::ShuffleOp op, Emitter &emit) {
  if (Type type = op.getValue().getType(); !type.isInteger(32) && !type.isF32())
    emit.unsupported("on other types than i32 and f32");
  Collective shuffle = shuffleBy<ShuffleOperands>(
      [mode = op.getMode()](int64_t lane, ShuffleOperands operands) -> std::optional<int> {
        int64_t source = mode == gpu::ShuffleMode::XOR    ? lane ^ operands.offset
                         : mode == gpu::ShuffleMode::UP   ? lane - operands.offset
                         : mode == gpu::ShuffleMode::DOWN ? lane + operands.offset
                                                          : operands.offset;
        return source >= 0 && source < operands.limit ? std::optional(source) : std::nullopt;
      });
  Value required =
      op->hasAttr(kActiveLanesAttr) ? emit.constant(0) : firstLanesMask(op.getWidth(), emit);
  emit.replace(emit.collective(std::move(shuffle), op->getOperands(), op->getResultTypes(),
                               {.required = required}));
}

void emulateBallot(Operation *op, Emitter &emit) {
  Collective ballot{.run = [](CollectiveLanes &lanes) { giveToAll(lanes, ballotOf(lanes)); }};
  emit.replace(emit.collective(std::move(ballot), op->getOperands(), emit.builder.getI64Type(),
                               {.required = emit.constant(0)}));
}

void emulate(NVVM::ShflOp op, Emitter &emit) {
  Collective shuffle = shuffleBy<ShuffleOperands>(
      [kind = op.getKind()](int lane, ShuffleOperands operands) -> std::optional<int> {
        int offset = operands.offset & 31, segment = operands.limit >> 8 & 31;
        int start = lane & segment, bound = start | (operands.limit & 31 & ~segment);
        if (kind == NVVM::ShflKind::up)
          return lane - offset >= bound ? std::optional(lane - offset) : std::nullopt;
        int source = kind == NVVM::ShflKind::bfly   ? lane ^ offset
                     : kind == NVVM::ShflKind::down ? lane + offset
                                                    : start | (offset & ~segment);
        return source <= bound ? std::optional(source) : std::nullopt;
      });
  emit.replace(emit.collective(std::move(shuffle),
                               {op.getVal(), op.getOffset(), op.getMaskAndClamp()}, op.getType(),
                               {op.getThreadMask(), op.getThreadMask()}));
}

void emulate(NVVM::VoteSyncOp op, Emitter &emit) {
  auto run = [kind = op.getKind()](CollectiveLanes &lanes) {
    LaneMask set = ballotOf(lanes);
    if (kind == NVVM::VoteSyncKind::ballot)
      return giveToAll(lanes, uint32_t(set));
    bool any = set != 0, all = set == lanes.mask;
    giveToAll(lanes, kind == NVVM::VoteSyncKind::any   ? any
                     : kind == NVVM::VoteSyncKind::all ? all
                                                       : all || !any);
  };
  emit.replace(emit.collective({.run = run, .excusesExited = true}, op.getPred(), op.getType(),
                               {op.getMask(), op.getMask()}));
}

void emulate(NVVM::ElectSyncOp op, Emitter &emit) {
  auto run = [](CollectiveLanes &lanes) {
    for (int lane : lanes)
      storeAs(lanes.output(lane), lane == lanes.first().lane());
  };
  emit.replace(emit.collective({.run = run, .excusesExited = true}, {}, op.getType(),
                               {op.getMembermask(), op.getMembermask()}));
}

void emulate(NVVM::MatchSyncOp op, Emitter &emit) {
  auto run = [wantsAll = op.getKind() == NVVM::MatchSyncKind::all](CollectiveLanes &lanes) {
    for (int lane : lanes) {
      uint32_t equal = 0;
      for (int other : lanes)
        if (loadAs<uint64_t>(lanes.input(other)) == loadAs<uint64_t>(lanes.input(lane)))
          equal |= laneBit(other);
      storeAs(lanes.output(lane), wantsAll && equal != lanes.mask ? 0 : equal);
      storeAs(lanes.output(lane) + sizeof equal, equal == lanes.mask);
    }
  };
  emit.replace(emit.collective({.run = run, .excusesExited = true},
                               emit.cast(op.getVal(), emit.builder.getI64Type()), op.getType(),
                               {op.getThreadMask(), op.getThreadMask()}));
}

uint32_t reduce(NVVM::ReduxKind kind, uint32_t a, uint32_t b) {
  switch (kind) {
  case NVVM::ReduxKind::AND:
    return a & b;
  case NVVM::ReduxKind::OR:
    return a | b;
  case NVVM::ReduxKind::XOR:
    return a ^ b;
  case NVVM::ReduxKind::MAX:
    return std::max<int32_t>(a, b);
  case NVVM::ReduxKind::MIN:
    return std::min<int32_t>(a, b);
  case NVVM::ReduxKind::UMAX:
    return std::max(a, b);
  case NVVM::ReduxKind::UMIN:
    return std::min(a, b);
  default:
    return a + b;
  }
}

void emulate(NVVM::ReduxOp op, Emitter &emit) {
  if (!op.getType().isInteger())
    emit.unsupported("on floats");
  auto run = [kind = op.getKind()](CollectiveLanes &lanes) {
    std::optional<uint32_t> result;
    for (int lane : lanes) {
      auto value = loadAs<uint32_t>(lanes.input(lane));
      result = result ? reduce(kind, *result, value) : value;
    }
    giveToAll(lanes, *result);
  };
  emit.replace(emit.collective({.run = run, .excusesExited = true}, op.getVal(), op.getType(),
                               {op.getMaskAndClamp(), op.getMaskAndClamp()}));
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<gpu::ShuffleOp>(emulate);
  table.add(BallotOp::getOperationName(), emulateBallot);
  table.add("rocdl.ballot", emulateBallot);
  table.add<NVVM::ShflOp>(emulate);
  table.add<NVVM::VoteSyncOp>(emulate);
  table.add<NVVM::ElectSyncOp>(emulate);
  table.add<NVVM::MatchSyncOp>(emulate);
  table.add<NVVM::ReduxOp>(emulate);
});

} // namespace
} // namespace heddle::cpu
