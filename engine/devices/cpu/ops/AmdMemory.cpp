// AMD's copies to LDS, its transposing loads from there, and its waits for memory.
#include "devices/cpu/ops/AmdBuffers.h"
#include "devices/cpu/runtime/Thread.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// Each lane's bytes go to its own place after the first lane's destination.
void emulate(amdgpu::GatherToLDSOp op, Emitter &emit) {
  ImplicitLocOpBuilder &builder = emit.builder;
  Value destination = emit.address(op.getDst(), op.getDstIndices());
  auto fromFirst = [](CollectiveLanes &lanes) {
    for (int lane : lanes)
      std::memcpy(lanes.output(lane), lanes.first().exchange.values, sizeof(void *));
  };
  destination = emit.collective({.run = fromFirst}, destination, destination.getType(),
                                {.required = emit.constant(0)})
                    .front();
  auto vector = dyn_cast<VectorType>(op.getTransferType());
  int64_t bytes = (vector ? vector.getNumElements() : 1) *
                  getElementTypeOrSelf(op.getTransferType()).getIntOrFloatBitWidth() / 8;
  Value offset =
      arith::MulIOp::create(builder, emit.threadRegister(offsetof(ThreadRegisters, lane)),
                            emit.constant(std::max<int64_t>(llvm::PowerOf2Ceil(bytes), 4)));
  Value data = emit.cast(loadBytes(emit, op.getSrc(), op.getSrcIndices(), op.getTransferType()),
                         VectorType::get(llvm::divideCeil(bytes, 4), builder.getI32Type()));
  destination =
      LLVM::GEPOp::create(builder, destination.getType(), builder.getI8Type(), destination, offset);
  LLVM::StoreOp::create(builder, data, destination, /*alignment=*/1);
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

} // namespace
} // namespace heddle::cpu
