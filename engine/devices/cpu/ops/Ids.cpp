// Thread and block ids and sizes, in the gpu, nvvm and rocdl spellings.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Cluster.h"
#include "hardware/Target.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// Three registers, one for each axis.
struct Triple {
  const char *gpu, *nvvm, *rocdl;
  size_t offset;
  bool isOfThread = false;
};

constexpr Triple kTriples[] = {
    {"thread_id", "tid", "workitem.id", offsetof(ThreadRegisters, id), true},
    {"block_id", "ctaid", "workgroup.id", offsetof(BlockRegisters, id)},
    {"block_dim", "ntid", "workgroup.dim", offsetof(BlockRegisters, size)},
    {"grid_dim", "nctaid", "grid.dim", offsetof(BlockRegisters, gridSize)},
    {"cluster_id", "clusterid", "cluster.id", offsetof(BlockRegisters, clusterId)},
    {"cluster_dim", "nclusterid", nullptr, offsetof(BlockRegisters, clusterCount)},
    {"cluster_block_id", "cluster.ctaid", nullptr, offsetof(BlockRegisters, idInCluster)},
    {"cluster_dim_blocks", "cluster.nctaid", nullptr, offsetof(BlockRegisters, clusterSize)},
};

Value read(const Triple &triple, unsigned axis, Emitter &emit) {
  size_t offset = triple.offset + axis * sizeof(int32_t);
  return triple.isOfThread ? emit.threadRegister(offset) : emit.blockRegister(offset);
}

void addTriple(Emulations &table, const Triple &triple) {
  table.add(concat("gpu.", triple.gpu), [&](Operation *op, Emitter &emit) {
    auto axis = op->getAttrOfType<gpu::DimensionAttr>("dimension").getValue();
    emit.replace(read(triple, unsigned(axis), emit));
  });
  for (unsigned axis = 0; axis < 3; ++axis) {
    auto emulate = [&triple, axis](Operation *, Emitter &emit) {
      emit.replace(read(triple, axis, emit));
    };
    table.add(concat("nvvm.read.ptx.sreg.", triple.nvvm, ".", "xyz"[axis]), emulate);
    if (triple.rocdl)
      table.add(concat("rocdl.", triple.rocdl, ".", "xyz"[axis]), emulate);
  }
}

void addComputed(Emulations &table, StringRef name, int32_t (*compute)(Thread &)) {
  table.add(("nvvm.read.ptx.sreg." + name).str(),
            [compute](Operation *, Emitter &emit) { emit.replace(emit.call(compute)); });
}

const EmulationRegistration registration([](Emulations &table) {
  for (const Triple &triple : kTriples)
    addTriple(table, triple);
  for (const char *name : {"gpu.lane_id", "nvvm.read.ptx.sreg.laneid"})
    table.add(name, [](Operation *op, Emitter &emit) {
      emit.replace(emit.threadRegister(offsetof(ThreadRegisters, lane)));
    });
  for (const char *name : {"nvvm.read.ptx.sreg.warpsize", "rocdl.wavefrontsize"})
    table.add(name, [](Operation *, Emitter &emit) {
      emit.replace(emit.constant(emit.target.subgroupSize));
    });

  addComputed(table, "warpid", [](Thread &thread) { return thread.subgroup->index; });
  addComputed(table, "cluster.ctarank",
              [](Thread &thread) { return thread.block().registers.rank; });
  addComputed(table, "cluster.nctarank",
              [](Thread &thread) -> int32_t { return thread.cluster().blocks.size(); });
  addComputed(table, "lanemask.eq",
              [](Thread &thread) -> int32_t { return laneBit(thread.lane()); });
  addComputed(table, "lanemask.lt",
              [](Thread &thread) -> int32_t { return firstLanes(thread.lane()); });
  addComputed(table, "lanemask.le",
              [](Thread &thread) -> int32_t { return firstLanes(thread.lane() + 1); });
  addComputed(table, "lanemask.ge",
              [](Thread &thread) -> int32_t { return ~firstLanes(thread.lane()); });
  addComputed(table, "lanemask.gt",
              [](Thread &thread) -> int32_t { return ~firstLanes(thread.lane() + 1); });

  table.add<gpu::DynamicSharedMemoryOp>([](gpu::DynamicSharedMemoryOp op, Emitter &emit) {
    // A variable of no size, which placeSharedMemory puts after all the others.
    auto module = op->getParentOfType<ModuleOp>();
    MemRefType empty = MemRefType::Builder(op.getType()).setShape({0});
    OpBuilder detached(op.getContext());
    auto global = memref::GlobalOp::create(detached, op.getLoc(), "dynamic",
                                           detached.getStringAttr("private"), empty, Attribute(),
                                           /*constant=*/false, IntegerAttr());
    Value start =
        memref::GetGlobalOp::create(emit.builder, empty, SymbolTable(module).insert(global));
    Value bytes = emit.cast(emit.blockRegister(offsetof(BlockRegisters, dynamicSharedBytes)),
                            emit.builder.getIndexType());
    emit.replace({memref::ReinterpretCastOp::create(
        emit.builder, op.getType(), start, OpFoldResult(emit.builder.getIndexAttr(0)),
        OpFoldResult(bytes), OpFoldResult(emit.builder.getIndexAttr(1)))});
  });
});

} // namespace
} // namespace heddle::cpu
