// The tcgen05 ops, but for commit, which is among the mbarrier's.
#include "devices/cpu/runtime/Tcgen05.h"

#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Cluster.h"
#include "lowering/matrix/RecognizeIntrinsic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// Notes that the kernel has tensor memory.
int blocksOf(NVVM::CTAGroupKind group, Emitter &emit) {
  int blocks = group == NVVM::CTAGroupKind::CTA_2 ? 2 : 1;
  if (int earlier = std::exchange(emit.compilation.program.ctaGroup, blocks); earlier == 3 - blocks)
    emit.unsupported("with another cta_group than the kernel's other ops; nor can a GPU");
  return blocks;
}

/// The sanitizer checks that the arguments of each call into the runtime are defined.
void requireDefined(Thread &, uint32_t) {}

/// An address or a descriptor.
Value word(Emitter &emit, Value value) {
  if (!value)
    return emit.constant(0);
  value = emit.cast(value, emit.builder.getI32Type());
  emit.call(requireDefined, value);
  return value;
}

TensorMemory &memoryOf(CollectiveLanes &lanes) { return lanes.subgroup.block->tensorMemory; }

void byWarp(Emitter &emit, std::function<void(CollectiveLanes &)> run, ValueRange operands = {},
            TypeRange results = {}) {
  emit.replace(emit.collective({.kind = Collective::Kind::Effect, .run = std::move(run)}, operands,
                               results));
}

void emulate(NVVM::Tcgen05AllocOp op, Emitter &emit) {
  blocksOf(op.getGroup(), emit);
  auto run = [](CollectiveLanes &lanes) {
    const std::byte *operands = lanes.first().exchange.values;
    memoryOf(lanes).allocate(lanes.first(), loadAs<void *>(operands),
                             loadAs<int32_t>(operands + sizeof(void *)));
  };
  byWarp(emit, run, op->getOperands());
  // The whole warp has done it, so each lane may read the address.
  emit.collective({.kind = Collective::Kind::Effect, .fences = sharedFence}, {}, {});
}

void emulate(NVVM::Tcgen05DeallocOp op, Emitter &emit) {
  blocksOf(op.getGroup(), emit);
  auto run = [](CollectiveLanes &lanes) {
    auto [address, columns] = loadAs<std::array<uint32_t, 2>>(lanes.first().exchange.values);
    memoryOf(lanes).free(lanes.first(), address, columns);
  };
  byWarp(emit, run, {word(emit, op.getTaddr()), op.getNCols()});
}

void emulate(NVVM::Tcgen05RelinquishAllocPermitOp op, Emitter &emit) {
  blocksOf(op.getGroup(), emit);
  byWarp(emit, [](CollectiveLanes &lanes) { memoryOf(lanes).relinquish(); });
}

template <typename Op>
void emitMove(Op op, Emitter &emit, Value stored, bool isPacked) {
  const Intrinsic *move = recognizeIntrinsic(op);
  if (!move)
    emit.unsupported("with this shape and this many registers");
  std::optional<int> secondHalf;
  if (op.getShape() == NVVM::Tcgen05LdStShape::SHAPE_16X32BX2) {
    if (APInt offset; matchPattern(op.getOffset(), m_ConstantInt(&offset)))
      secondHalf = offset.getSExtValue();
    else
      emit.unsupported("with an offset that is no constant");
  }
  CellShape shape(*move->operands[0].layout, bool(stored), isPacked, secondHalf);
  SmallVector<Value> operands{word(emit, op.getTmemAddr())};
  if (stored)
    operands.push_back(stored);
  byWarp(
      emit, [shape](CollectiveLanes &lanes) { memoryOf(lanes).move(lanes, shape); }, operands,
      op->getResultTypes());
}

void emulate(NVVM::Tcgen05LdOp op, Emitter &emit) { emitMove(op, emit, nullptr, op.getPack()); }
void emulate(NVVM::Tcgen05StOp op, Emitter &emit) {
  emitMove(op, emit, op.getVal(), op.getUnpack());
}

void emulate(NVVM::Tcgen05WaitOp op, Emitter &emit) {
  bool forStores = op.getKind() == NVVM::Tcgen05WaitKind::STORE;
  byWarp(emit, [forStores](CollectiveLanes &lanes) { memoryOf(lanes).wait(lanes, forStores); });
}

/// It only cuts and shifts its operands, and divides none by 16.
void emulate(NVVM::Tcgen05MmaSmemDescOp op, Emitter &emit) {
  auto build = [](Thread &, uint32_t start, uint32_t leading, uint32_t stride, uint8_t base,
                  bool isAbsolute, uint8_t swizzle) {
    SharedDescriptor fields{.start = int64_t{start} * 16,
                            .leadingOffset = int64_t{leading} * 16,
                            .strideOffset = int64_t{stride} * 16,
                            .baseOffset = base,
                            .hasAbsoluteLeading = isAbsolute};
    return fields.encode(Family::Tcgen05Mma) | uint64_t{swizzle} << 61;
  };
  emit.replace(emit.call(build, op.getStartAddr(), op.getLeadingDimOffset(),
                         op.getStrideDimOffset(), op.getBaseOffset(), op.getLeadingDimMode(),
                         op.getSwizzleMode()));
}

/// What only some of the ops have.
struct Extras {
  Value shift, scalesA, scalesB, disabledLanes;
};

template <typename Op>
void emitMma(Op op, Emitter &emit, Tcgen05Form form, Extras extras) {
  form.kind = *ptxKindOf(op);
  form.aInTensorMemory = !op.getMatrixA().getType().isInteger();
  SmallVector<Value> operands{emit.cast(op.getMatrixA(), emit.builder.getI64Type()),
                              op.getMatrixB()};
  for (Value each :
       std::initializer_list<Value>{op.getMatrixD(), op.getIdesc(), op.getEnableInputD(),
                                    extras.shift, extras.scalesA, extras.scalesB})
    operands.push_back(word(emit, each));
  if (extras.disabledLanes)
    operands.push_back(extras.disabledLanes);
  operands.append(8, emit.constant(0));
  emit.stage(operands);
  emit.call(issueMma, emit.compilation.keep(form));
}

void emulate(NVVM::Tcgen05MMAOp op, Emitter &emit) {
  if (op.getAShift())
    emit.unsupported("with aShift");
  emitMma(op, emit, {.blocks = blocksOf(op.getCtaGroup(), emit)},
          {.shift = op.getScaleInputD(), .disabledLanes = op.getDisableOutputLane()});
}

void emulate(NVVM::Tcgen05MMABlockScaleOp op, Emitter &emit) {
  emitMma(op, emit, {.blocks = blocksOf(op.getCtaGroup(), emit), .scaleBlock = scaleBlockOf(op)},
          {.scalesA = op.getScaleA(), .scalesB = op.getScaleB()});
}

void emulate(NVVM::Tcgen05MMAWsOp op, Emitter &emit) {
  if (op.getZeroColMask())
    emit.unsupported("with a mask of zero columns");
  emitMma(op, emit,
          {.blocks = blocksOf(NVVM::CTAGroupKind::CTA_1, emit), .isWeightStationary = true}, {});
}

void emulate(NVVM::Tcgen05CpOp op, Emitter &emit) {
  if (op.getShape() == NVVM::Tcgen05CpShape::SHAPE_4x256b)
    emit.unsupported("in the shape 4x256b");
  constexpr std::array<std::array<int, 4>, 4> kByMulticast{
      {{0, 1, 2, 3}, {0, 1, 0, 1}, {0, 0, 1, 1}, {}}};
  CopyForm form{blocksOf(op.getGroup(), emit),
                op.getShape() == NVVM::Tcgen05CpShape::SHAPE_128x256b ? 32 : 16,
                kByMulticast.at(size_t(op.getMulticast()))};
  if (auto format = op.getSrcFormat())
    form.packed = format == NVVM::Tcgen05CpSrcFormat::B4x16_P64 ? ElementType::F4E2M1FN
                                                                : ElementType::F6E2M3FN;
  emit.call(issueCopy, emit.compilation.keep(form), word(emit, op.getTaddr()), op.getSmemDesc());
}

const EmulationRegistration registration([](Emulations &table) {
  using namespace NVVM;
  table.add<Tcgen05AllocOp>(emulate);
  table.add<Tcgen05DeallocOp>(emulate);
  table.add<Tcgen05RelinquishAllocPermitOp>(emulate);
  table.add<Tcgen05LdOp>(emulate);
  table.add<Tcgen05StOp>(emulate);
  table.add<Tcgen05WaitOp>(emulate);
  table.add<Tcgen05MmaSmemDescOp>(emulate);
  table.add<Tcgen05MMAOp>(emulate);
  table.add<Tcgen05MMABlockScaleOp>(emulate);
  table.add<Tcgen05MMAWsOp>(emulate);
  table.add<Tcgen05CpOp>(emulate);
  // Kernels that are known to work leave these out.
  table.ignore({"nvvm.tcgen05.fence"});
});

} // namespace
} // namespace heddle::cpu
