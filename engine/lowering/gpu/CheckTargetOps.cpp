#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "hardware/Target.h"
#include "lowering/gpu/Expansions.h"
#include "lowering/gpu/VendorOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace mlir;

namespace heddle {
namespace {

/// Why the target cannot express an op. Empty if nothing is known against it.
std::string obstacle(Operation *op, const Target &target) {
  if (isa<gpu::AsyncOpInterface, gpu::HostRegisterOp, vector::PrintOp>(op))
    return isa<vector::PrintOp>(op) ? "kernels print with gpu.printf" : "it is for host code";
  if (auto barrier = dyn_cast<ScopedBarrierOp>(op);
      barrier && barrier.getScope() == BarrierScope::Cluster && !target.features.clusters)
    return "it has no clusters";
  if (auto ballot = dyn_cast<BallotOp>(op);
      ballot && ballot.getType().getIntOrFloatBitWidth() < target.subgroupSize)
    return llvm::formatv("its {0} lanes need an i64", target.subgroupSize);
  auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
  if (kernel ? kernel.isKernel() && llvm::any_of(kernel.getArgumentTypes(), isFatBuffer)
             : isa<memref::MemorySpaceCastOp>(op) &&
                   isFatBuffer(op->getOperandTypes()[0]) != isFatBuffer(op->getResultTypes()[0]))
    return "only amdgpu.fat_raw_buffer_cast, in the kernel, makes a buffer, and nothing undoes it";
  return vendorObstacle(op, target);
}

} // namespace

LogicalResult checkTargetOps(gpu::GPUModuleOp kernels, const Target &target) {
  std::set<std::pair<StringRef, std::string>> reported;
  kernels.walk([&](Operation *op) {
    std::string reason = obstacle(op, target);
    if (!reason.empty() && reported.emplace(op->getName().getStringRef(), reason).second)
      emitError(op->getLoc(), Code::Unsupported)
          << "target " << target.name << " cannot express '"
          << (isa<ScopedBarrierOp>(op) ? "gpu.barrier" : op->getName().getStringRef())
          << "': " << reason;
  });
  return success(reported.empty());
}

} // namespace heddle
