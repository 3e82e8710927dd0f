// AMD's buffer accesses, which hardware checks against the buffer's size, and its copies to LDS.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Thread.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

using Perform = function_ref<Value(Value address)>;

Value advance(Emitter &emit, Value pointer, Value bytes) {
  return LLVM::GEPOp::create(emit.builder, pointer.getType(), emit.builder.getI8Type(), pointer,
                             bytes);
}

/// The byte offset of an access, and the size that hardware compares it with, as i64.
template <typename Op>
std::pair<Value, Value> locate(Op op, Emitter &emit) {
  ImplicitLocOpBuilder &builder = emit.builder;
  auto wide = [&](Value value) { return emit.cast(value, builder.getI64Type()); };
  auto metadata = memref::ExtractStridedMetadataOp::create(builder, op.getMemref());
  Value offset = emit.constant(op.getIndexOffset().value_or(0), 64), size = emit.constant(1, 64);
  for (auto [index, extent, stride] :
       llvm::zip_equal(op.getIndices(), metadata.getSizes(), metadata.getStrides())) {
    offset = arith::AddIOp::create(builder, offset,
                                   arith::MulIOp::create(builder, wide(index), wide(stride)));
    Value reach = arith::MulIOp::create(builder, wide(extent), wide(stride));
    size = extent == metadata.getSizes().front() ? reach
                                                 : arith::MaxUIOp::create(builder, size, reach);
  }
  Value bytes = emit.constant(elementBytes(getElementTypeOrSelf(op.getMemref())), 64);
  // The instruction computes in 32 bits.
  offset = wide(emit.cast(arith::MulIOp::create(builder, offset, bytes), builder.getI32Type()));
  return {offset, arith::MulIOp::create(builder, size, bytes)};
}

/// Does the part of an access that starts `skipped` bytes in. Outside the buffer it has no effect,
/// and a result is zero.
template <typename Op>
Value accessBuffer(Op op, Emitter &emit, int64_t skipped, Type type, bool hasResult,
                   Perform perform) {
  ImplicitLocOpBuilder &builder = emit.builder;
  auto [offset, size] = locate(op, emit);
  offset = arith::AddIOp::create(builder, offset, emit.constant(skipped, 64));
  Value start =
      emit.address(op.getMemref(), SmallVector<Value>(op.getIndices().size(), emit.constant(0)));
  Value address = advance(emit, start, offset);
  if (Value scalar = op.getSgprOffset())
    address = advance(
        emit, address,
        arith::MulIOp::create(builder, scalar,
                              emit.constant(elementBytes(getElementTypeOrSelf(op.getMemref())))));
  Value end = arith::AddIOp::create(builder, offset, emit.constant(elementBytes(type), 64));
  auto branch =
      scf::IfOp::create(builder, hasResult ? TypeRange(type) : TypeRange(),
                        arith::CmpIOp::create(builder, arith::CmpIPredicate::ule, end, size),
                        /*withElseRegion=*/hasResult);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  Value result = perform(address);
  if (!hasResult)
    return {};
  scf::YieldOp::create(builder, result);
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, LLVM::ZeroOp::create(builder, type).getResult());
  return branch.getResult(0);
}

/// A wide access is checked word by word.
VectorType wordsOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  int64_t bits = vector ? vector.getNumElements() * vector.getElementTypeBitWidth()
                        : type.getIntOrFloatBitWidth();
  int64_t word = std::gcd<int64_t>(bits, 32);
  return VectorType::get(bits / word, IntegerType::get(type.getContext(), word));
}

void emulate(amdgpu::RawBufferLoadOp op, Emitter &emit) {
  VectorType words = wordsOf(op.getType());
  Type word = words.getElementType();
  Value all = LLVM::PoisonOp::create(emit.builder, words);
  for (int64_t position = 0; position < words.getNumElements(); ++position) {
    Value part =
        accessBuffer(op, emit, position * elementBytes(word), word, true, [&](Value address) {
          return LLVM::LoadOp::create(emit.builder, word, address, /*alignment=*/1);
        });
    all = LLVM::InsertElementOp::create(emit.builder, all, part, emit.constant(position));
  }
  emit.replace(all);
}

void emulate(amdgpu::RawBufferStoreOp op, Emitter &emit) {
  VectorType words = wordsOf(op.getValue().getType());
  Type word = words.getElementType();
  Value all = emit.cast(op.getValue(), words);
  for (int64_t position = 0; position < words.getNumElements(); ++position)
    accessBuffer(op, emit, position * elementBytes(word), word, false, [&](Value address) {
      Value part = LLVM::ExtractElementOp::create(emit.builder, all, emit.constant(position));
      LLVM::StoreOp::create(emit.builder, part, address, /*alignment=*/1);
      return Value();
    });
}

template <typename Op, LLVM::AtomicBinOp kind>
void emulateAtomic(Op op, Emitter &emit) {
  accessBuffer(op, emit, 0, op.getValue().getType(), false, [&](Value address) {
    return LLVM::AtomicRMWOp::create(emit.builder, kind, address, op.getValue(),
                                     LLVM::AtomicOrdering::monotonic);
  });
}

void emulate(amdgpu::RawBufferAtomicCmpswapOp op, Emitter &emit) {
  Type bits = emit.builder.getIntegerType(8 * elementBytes(op.getType()));
  emit.replace(accessBuffer(op, emit, 0, bits, true, [&](Value address) -> Value {
    Value outcome = LLVM::AtomicCmpXchgOp::create(
        emit.builder, address, emit.cast(op.getCmp(), bits), emit.cast(op.getSrc(), bits),
        LLVM::AtomicOrdering::monotonic, LLVM::AtomicOrdering::monotonic);
    return LLVM::ExtractValueOp::create(emit.builder, outcome, 0);
  }));
}

/// Each lane's bytes go to its own place after the first lane's destination.
void emulate(amdgpu::GatherToLDSOp op, Emitter &emit) {
  ImplicitLocOpBuilder &builder = emit.builder;
  VectorType words = wordsOf(op.getTransferType());
  Value destination = emit.address(op.getDst(), op.getDstIndices());
  auto fromFirst = [](CollectiveLanes &lanes) {
    for (int lane : lanes)
      std::memcpy(lanes.output(lane), lanes.first().exchange.values, sizeof(void *));
  };
  destination = emit.collective({.run = fromFirst}, destination, destination.getType(),
                                {.required = emit.constant(0)})
                    .front();
  int64_t bytes = words.getNumElements() * words.getElementTypeBitWidth() / 8;
  Value offset =
      arith::MulIOp::create(builder, emit.threadRegister(offsetof(ThreadRegisters, lane)),
                            emit.constant(std::max<int64_t>(llvm::PowerOf2Ceil(bytes), 4)));
  Value data =
      LLVM::LoadOp::create(builder, words, emit.address(op.getSrc(), op.getSrcIndices()), 1);
  if (bytes < 4)
    data = emit.cast(data, builder.getI32Type());
  LLVM::StoreOp::create(builder, data, advance(emit, destination, offset), /*alignment=*/1);
}

const EmulationRegistration registration([](Emulations &table) {
  using LLVM::AtomicBinOp;
  table.add<amdgpu::RawBufferLoadOp>(emulate);
  table.add<amdgpu::RawBufferStoreOp>(emulate);
  table.add(emulateAtomic<amdgpu::RawBufferAtomicFaddOp, AtomicBinOp::fadd>);
  table.add(emulateAtomic<amdgpu::RawBufferAtomicFmaxOp, AtomicBinOp::fmax>);
  table.add(emulateAtomic<amdgpu::RawBufferAtomicSmaxOp, AtomicBinOp::max>);
  table.add(emulateAtomic<amdgpu::RawBufferAtomicUminOp, AtomicBinOp::umin>);
  table.add<amdgpu::RawBufferAtomicCmpswapOp>(emulate);
  table.add<amdgpu::GatherToLDSOp>(emulate);

  // A wave runs in lockstep, so after a wait each lane sees what the others wrote.
  for (const char *name : {"amdgpu.memory_counter_wait", "rocdl.s.waitcnt", "rocdl.s.wait.dscnt",
                           "rocdl.s.wait.loadcnt", "rocdl.s.wait.storecnt", "rocdl.s.wait.expcnt"})
    table.add(name, [](Operation *, Emitter &emit) {
      emit.collective({.kind = Collective::Kind::Effect}, {}, {}, {.required = emit.constant(0)});
    });
});

} // namespace
} // namespace heddle::cpu
