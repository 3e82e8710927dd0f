// Warpgroups start their MMAs in turn, so that one computes while another multiplies.
#pragma once

#include "lowering/tile/hopper/Hardware.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace heddle::tile {

class Turns {
public:
  Turns(mlir::Value warpNumber, int64_t warpgroups)
      : warpNumber(warpNumber), warpgroups(warpgroups) {}

  void take(KernelBuilder &b, llvm::function_ref<void()> issue) {
    if (warpgroups == 1)
      return issue();
    areTaken = true;
    await(b);
    issue();
    pass(b);
  }

  /// Before and after all turns: the last warpgroup gives the first its opening one, and that takes
  /// the closing one.
  void open(KernelBuilder &b, Index warp) const {
    if (areTaken)
      b.when(b.equal(warp / 4, warpgroups - 1), [&] { pass(b); });
  }
  void close(KernelBuilder &b, Index warp) const {
    if (areTaken)
      b.when(b.equal(warp / 4, 0), [&] { await(b); });
  }

private:
  mlir::Value barrier(KernelBuilder &b, int64_t ahead) const {
    return b.i32((b.index(warpNumber) / 4 + ahead) % warpgroups + kFirstTurnBarrier);
  }
  void await(KernelBuilder &b) const {
    mlir::NVVM::BarrierOp::create(b, mlir::Type(), barrier(b, 0), b.i32(2 * kWarpgroup), nullptr,
                                  mlir::Value());
  }
  void pass(KernelBuilder &b) const {
    mlir::NVVM::BarrierArriveOp::create(b, barrier(b, 1), b.i32(2 * kWarpgroup));
  }

  mlir::Value warpNumber;
  int64_t warpgroups;
  bool areTaken = false;
};

} // namespace heddle::tile
