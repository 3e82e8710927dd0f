#include "lowering/tile/passes/TilePass.h"

#include "dialects/Diagnostics.h"
#include "lowering/tile/analysis/Buffers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// One after the other, for targets where each buffer is a variable of its own.
Packing placeApart(gpu::GPUFuncOp kernel) {
  Packing packing;
  kernel.walk([&](Operation *op) {
    if (int64_t bytes = sharedBytesOf(op))
      packing.offsets[op] = std::exchange(packing.bytes, packing.bytes + bytes);
  });
  return packing;
}

LogicalResult run(KernelState &state) {
  Packing packing = hasUntypedMemory(state.target) ? packBuffers(state.kernel, state.values)
                                                   : placeApart(state.kernel);
  if (int64_t room = sharedBytesAvailable(state.kernel, state.target); packing.bytes > room) {
    auto error = emitError(state.kernel.getLoc(), Code::SharedMemoryLimit)
                 << "the tiles need " << packing.bytes << " bytes of workgroup memory at once, but "
                 << state.target.name << " has " << room;
    for (auto [op, offset] : packing.offsets)
      error.attachNote(op->getLoc()) << sharedBytesOf(op) << " bytes for this " << op->getName();
    return error;
  }
  for (auto [op, offset] : packing.offsets)
    op->setAttr(TileDialect::kOffset, Builder(op).getI64IntegerAttr(offset));
  return success();
}

} // namespace

const NamedPass
    kPackBuffers("tile-pack-buffers",
                 "Place tile buffers in workgroup memory, sharing it where lifetimes allow",
                 onEachKernel<run>);

} // namespace heddle::tile
