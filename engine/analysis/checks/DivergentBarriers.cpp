// [divergent-barrier]: a workgroup's barrier that only some of its threads reach.
#include "analysis/Check.h"
#include "analysis/kernels/Launches.h"
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "strings/Text.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace heddle {
namespace {

bool waitsForWholeBlock(Operation *op) {
  if (auto scoped = dyn_cast<ScopedBarrierOp>(op))
    return !scoped.getNamedBarrier() && scoped.getScope() != BarrierScope::Subgroup;
  return isa<gpu::BarrierOp, NVVM::Barrier0Op, ROCDL::BarrierOp, amdgpu::LDSBarrierOp>(op);
}

Diagnostic finding(Severity severity, Operation *barrier, std::string message, Operation *cause) {
  return {severity,
          Code::DivergentBarrier,
          std::move(message),
          sourceRange(barrier->getLoc()),
          {{isa<LoopLikeOpInterface>(cause) ? "the number of iterations depends on the thread"
                                            : "this condition depends on the thread",
            sourceRange(cause->getLoc())}}};
}

std::optional<Diagnostic> judge(Operation *barrier, const KnownLaunch &launch,
                                const Target &target) {
  std::optional<Diagnostic> suspicion;
  for (Moment moment : {Moment::Any, Moment::First, Moment::Last}) {
    ValueAnalysis values(launch, target, moment);
    Reach reach = values.reach(barrier->getBlock());
    Operation *cause = reach.partedBy ? reach.partedBy : reach.mayBePartedBy;
    if (!cause || reach.threads.none())
      continue;
    if (reach.partedBy && (reach.isCertain || moment == Moment::Any)) {
      std::string message =
          reach.threads.all()
              ? "the threads of a block reach this barrier different numbers of times"
              : concat("only ", reach.threads.count(), " of the block's ", reach.threads.size(),
                       " threads reach this barrier; ",
                       describeThread(values, reach.threads.find_first_unset()), " does not");
      Diagnostic error = finding(Severity::Error, barrier, message, cause);
      if (launch.site && launch.site != launch.kernel)
        error.notes.push_back({"launched here", sourceRange(launch.site->getLoc())});
      return error;
    }
    // Divergence is certain only at a moment whose block and iteration are known.
    if (moment != Moment::Any)
      suspicion = finding(Severity::Warning, barrier,
                          "this barrier may be reached by only some of the block's threads", cause);
  }
  return suspicion;
}

void checkBarrier(Operation *op, const CheckContext &context) {
  Operation *kernel = waitsForWholeBlock(op) ? kernelAround(op) : nullptr;
  if (!kernel || op->getBlock() == &kernel->getRegion(0).front())
    return;
  const Target &target = context.document.target(op);
  std::optional<Diagnostic> worst;
  for (KnownLaunch launch : launchesOf(kernel, context.document, context.unit)) {
    std::optional<Diagnostic> found;
    if (launch.threads())
      found = judge(op, launch, target);
    else
      for (PartialExtent guess : {PartialExtent{target.maxThreadsPerBlock, 1, 1}, {1, 16, 16}}) {
        KnownLaunch guessed = launch;
        for (int axis = 0; axis < 3; ++axis)
          guessed.block[axis] = launch.block[axis].value_or(*guess[axis]);
        found = judge(op, guessed, target);
        if (!found)
          continue;
        found->severity = Severity::Warning;
        found->message = "in a large enough block, only some of the threads reach this barrier";
        break;
      }
    if (found && (!worst || found->severity < worst->severity))
      worst = found;
  }
  if (worst)
    context.report(*worst);
}

CheckRegistration registration(checkBarrier);

} // namespace
} // namespace heddle
