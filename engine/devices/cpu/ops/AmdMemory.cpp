#include "devices/cpu/ops/AmdMemory.h"

#include "devices/cpu/ops/AmdBuffers.h"
#include "devices/cpu/runtime/Cluster.h"
#include "dialects/Search.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// Each lane's bytes go to its own place after the first lane's destination. A wait counts the
/// wave's instructions, so each is a group of copies, also for the lanes that skip it.
void emulate(amdgpu::GatherToLDSOp op, Emitter &emit) {
  auto vector = dyn_cast<VectorType>(op.getTransferType());
  int64_t bytes = (vector ? vector.getNumElements() : 1) *
                  getElementTypeOrSelf(op.getTransferType()).getIntOrFloatBitWidth() / 8;
  size_t words = llvm::divideCeil(bytes, 4);
  auto start = [words](CollectiveLanes &lanes) {
    AsyncWork &work = lanes.subgroup.cluster->asyncWork;
    auto *destination = loadAs<std::byte *>(lanes.first().exchange.values);
    for (int lane : lanes)
      work.deliver(lanes.thread(lane), destination + 4 * lane * std::bit_ceil(words),
                   {lanes.input(lane) + sizeof destination, 4 * words});
    for (int lane : EachLane{lanes.subgroup.present})
      work.commitCopies(lanes.thread(lane));
  };
  Value destination = emit.address(op.getDst(), op.getDstIndices());
  Value data = emit.cast(loadBytes(emit, op.getSrc(), op.getSrcIndices(), op.getTransferType()),
                         VectorType::get(words, emit.builder.getI32Type()));
  emit.collective({.kind = Collective::Kind::Effect, .run = start}, {destination, data}, {},
                  {.required = emit.constant(0)});
}

/// gfx950's ds_read_tr. What each 16 lanes read, in their order, is a matrix with rows of 16, and
/// each of them gets a column. With 4 elements a lane, lane 6 gets element 2 of lanes 1, 5, 9, 13.
void emitTransposingLoad(Emitter &emit, Value address, int width) {
  int count = width < 8 ? 16 : 64 / width, words = count * width / 32;
  auto transpose = [=](CollectiveLanes &lanes) {
    for (int lane : lanes) {
      unsigned __int128 column = 0;
      for (int row = 0; row < count; ++row) {
        int position = 16 * row + lane % 16, source = (lane & ~15) + position / count;
        unsigned __int128 read = 0;
        if (lanes.has(source))
          std::memcpy(&read, lanes.input(source), 4 * words);
        column |= (read >> position % count * width & ((1 << width) - 1)) << row * width;
      }
      std::memcpy(lanes.output(lane), &column, 4 * words);
    }
  };
  Type type = VectorType::get(words, emit.builder.getI32Type());
  Value read = LLVM::LoadOp::create(emit.builder, type, address, /*alignment=*/words == 2 ? 8 : 4);
  emit.replace(emit.collective({.run = transpose}, read, type));
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<amdgpu::GatherToLDSOp>(emulate);
  table.add<amdgpu::TransposeLoadOp>([](amdgpu::TransposeLoadOp op, Emitter &emit) {
    emitTransposingLoad(emit, emit.address(op.getSrc(), op.getSrcIndices()),
                        cast<VectorType>(op.getType()).getElementTypeBitWidth());
  });
  for (int width : {4, 6, 8, 16})
    table.add(llvm::formatv("rocdl.ds.read.tr{0}.b{1}", width, width == 6 ? 96 : 64).str(),
              [width](Operation *op, Emitter &emit) {
                emitTransposingLoad(emit, op->getOperand(0), width);
              });
});

bool touchesLds(Operation *op) {
  return !isMemoryEffectFree(op) && llvm::any_of(op->getOperandTypes(), [](Type type) {
    auto memory = dyn_cast<BaseMemRefType>(type);
    auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
    return memory ? isWorkgroupMemory(memory) : pointer && pointer.getAddressSpace() == 3;
  });
}

} // namespace

void landCopiesToLds(Emitter &emit, uint32_t leaving) {
  emit.call([](Thread &thread,
               uint32_t leaving) { thread.cluster().asyncWork.waitForCopies(thread, leaving); },
            int64_t{leaving});
}

void addWaitsAsLlvmDoes(ModuleOp module, Compilation &compilation,
                        const LLVMTypeConverter &converter) {
  if (!holds(module, llvm::IsaPred<amdgpu::GatherToLDSOp>))
    return;
  bool guardsAccesses = holds(module, [](Operation *op) {
    return isa<amdgpu::GatherToLDSOp>(op) && !op->hasAttr(kCountedAttr);
  });
  module.walk([&](Operation *op) {
    bool isFence =
        isa<LLVM::FenceOp, gpu::BarrierOp, ScopedBarrierOp, amdgpu::LDSBarrierOp, ROCDL::BarrierOp>(
            op);
    if (isFence || (guardsAccesses && !isa<amdgpu::GatherToLDSOp>(op) && !op->getNumRegions() &&
                    touchesLds(op))) {
      Emitter emit(compilation, converter, op);
      landCopiesToLds(emit, 0);
    }
  });
}

} // namespace heddle::cpu
