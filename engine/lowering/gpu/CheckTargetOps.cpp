#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "hardware/Target.h"
#include "lowering/gpu/Expansions.h"

using namespace mlir;

namespace heddle {
namespace {

struct Requirement {
  /// The start of an op's name. The first entry that matches counts.
  StringRef prefix;
  bool TargetFeatures::*feature;
  StringRef what;
};

constexpr Requirement requirements[] = {
    {"gpu.initialize_named_barrier", &TargetFeatures::namedBarriers, "named barriers"},
    {"nvgpu.device_async", &TargetFeatures::cpAsync, "cp.async"},
    {"nvgpu.mbarrier.arrive.expect_tx", &TargetFeatures::tma, "transaction counts"},
    {"nvgpu.mbarrier.try_wait", &TargetFeatures::tma, "mbarrier.try_wait"},
    {"nvgpu.mbarrier", &TargetFeatures::mbarrier, "mbarriers"},
    {"nvgpu.tma", &TargetFeatures::tma, "TMA"},
    {"nvgpu.warpgroup", &TargetFeatures::wgmma, "wgmma"},
    {"nvvm.cluster", &TargetFeatures::clusters, "clusters"},
    {"nvvm.cp.async.bulk", &TargetFeatures::tma, "TMA"},
    {"nvvm.cp.async", &TargetFeatures::cpAsync, "cp.async"},
    {"nvvm.elect", &TargetFeatures::clusters, "elect.sync"},
    {"nvvm.fence.mbarrier", &TargetFeatures::clusters, "clusters"},
    {"nvvm.mapa", &TargetFeatures::clusters, "clusters"},
    {"nvvm.mbarrier.arrive.expect_tx", &TargetFeatures::tma, "transaction counts"},
    {"nvvm.mbarrier.try_wait", &TargetFeatures::tma, "mbarrier.try_wait"},
    {"nvvm.mbarrier", &TargetFeatures::mbarrier, "mbarriers"},
    {"nvvm.read.ptx.sreg.cluster", &TargetFeatures::clusters, "clusters"},
    {"nvvm.setmaxregister", &TargetFeatures::setmaxnreg, "setmaxnreg"},
    {"nvvm.stmatrix", &TargetFeatures::stmatrix, "stmatrix"},
    {"nvvm.wgmma", &TargetFeatures::wgmma, "wgmma"},
};

/// Why the target cannot express an op. Empty if nothing is known against it.
std::string obstacle(Operation *op, const Target &target) {
  StringRef dialect = op->getName().getDialectNamespace();
  if ((dialect == "nvgpu" || dialect == "nvvm" || dialect == "ptx") && !target.isNvidia())
    return "the op is NVIDIA's";
  if ((dialect == "amdgpu" || dialect == "rocdl") && !target.isAmd())
    return "the op is AMD's";
  if ((dialect == "xegpu" || dialect == "xevm") && target.kind != TargetKind::Xe)
    return "the op is Intel's";
  if (isa<gpu::AsyncOpInterface, gpu::HostRegisterOp, vector::PrintOp>(op))
    return isa<vector::PrintOp>(op) ? "kernels print with gpu.printf" : "it is for host code";
  if (auto barrier = dyn_cast<ScopedBarrierOp>(op);
      barrier && barrier.getScope() == BarrierScope::Cluster && !target.features.clusters)
    return "it has no clusters";
  if (auto ballot = dyn_cast<BallotOp>(op);
      ballot && ballot.getType().getIntOrFloatBitWidth() < target.subgroupSize)
    return llvm::formatv("its {0} lanes need an i64", target.subgroupSize);
  for (const Requirement &requirement : requirements)
    if (op->getName().getStringRef().starts_with(requirement.prefix))
      return target.features.*requirement.feature ? "" : ("it has no " + requirement.what).str();
  if (auto versioned = dyn_cast<NVVM::RequiresSMInterface>(op))
    if (!versioned.getRequiredMinSMVersion().isCompatibleWith(
            NVVM::NVVMCheckSMVersion(target.name.ends_with('a'), target.generation)))
      return "the op is for another generation";
  return "";
}

} // namespace

LogicalResult checkTargetOps(gpu::GPUModuleOp kernels, const Target &target) {
  DenseSet<OperationName> reported;
  kernels.walk([&](Operation *op) {
    std::string reason = obstacle(op, target);
    if (!reason.empty() && reported.insert(op->getName()).second)
      emitError(op->getLoc(), Code::Unsupported)
          << "target " << target.name << " cannot express '"
          << (isa<ScopedBarrierOp>(op) ? "gpu.barrier" : op->getName().getStringRef())
          << "': " << reason;
  });
  return success(reported.empty());
}

} // namespace heddle
