#include "values/KnownLaunch.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {

KnownLaunch KnownLaunch::of(Operation *function) {
  KnownLaunch launch{function};
  if (auto kernel = dyn_cast<gpu::GPUFuncOp>(function); kernel && kernel.getKnownBlockSize())
    llvm::copy(*kernel.getKnownBlockSize(), launch.block.begin());
  return launch;
}

std::optional<int64_t> KnownLaunch::threads() const {
  constexpr int64_t kFarTooMany = 1 << 20;
  if (llvm::any_of(block, [](auto size) { return !size || *size < 1 || *size > kFarTooMany; }))
    return std::nullopt;
  return *block[0] * *block[1] * *block[2];
}

bool isKernelOp(Operation *op) {
  auto function = dyn_cast<gpu::GPUFuncOp>(op);
  return function ? function.isKernel() : isa<gpu::LaunchOp>(op);
}

} // namespace heddle
