// [address-space]: memory used from where it cannot be reached.
#include "analysis/Check.h"
#include "analysis/kernels/ThreadValues.h"
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "support/Text.h"

using namespace mlir;

namespace heddle {
namespace {

/// Empty for the default space and for numbers, whose meaning is the target's.
StringRef spaceOf(Value value) {
  auto type = dyn_cast<BaseMemRefType>(value.getType());
  Attribute space = type ? type.getMemorySpace() : Attribute();
  if (auto named = dyn_cast_or_null<gpu::AddressSpaceAttr>(space))
    return gpu::stringifyAddressSpace(named.getValue());
  return isa_and_present<ConstantSpaceAttr>(space) ? "constant" : "";
}

bool livesInKernel(Value value) {
  return spaceOf(value) == "workgroup" || spaceOf(value) == "private";
}

/// Another func.func could be the body of a kernel that something else launches, as IREE's are.
bool isOnHost(Operation *op) {
  auto function = op->getParentOfType<func::FuncOp>();
  if (!function || kernelAround(op) || function->getParentOfType<gpu::GPUModuleOp>())
    return false;
  return function
      .walk([](Operation *inner) {
        return isa<gpu::LaunchOp, gpu::LaunchFuncOp, gpu::AllocOp>(inner) ? WalkResult::interrupt()
                                                                          : WalkResult::advance();
      })
      .wasInterrupted();
}

void checkSpaces(Operation *op, const CheckContext &context) {
  auto report = [&](Value culprit, std::string message, Severity severity = Severity::Error) {
    context.report(
        {severity, Code::AddressSpace, std::move(message), context.rangeOfOperand(op, culprit)});
  };
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op)) {
    for (Value argument : llvm::make_filter_range(launch.getKernelOperands(), livesInKernel))
      report(argument, concat(spaceOf(argument).str(),
                              " memory exists only inside a kernel, so the host "
                              "cannot pass it in; declare it in the kernel, as an attribution"));
  } else if (auto cast = dyn_cast<memref::MemorySpaceCastOp>(op)) {
    StringRef from = spaceOf(cast.getSource()), to = spaceOf(cast.getDest());
    if (!from.empty() && !to.empty() && from != to &&
        (livesInKernel(cast.getSource()) || livesInKernel(cast.getDest())))
      report(cast.getSource(),
             concat("no ", from.str(), " memory is also ", to.str(), " memory; copy it instead"));
  } else if (std::optional<IndexedAccess> access = indexedAccessOf(op)) {
    auto allocation = access->source.getDefiningOp<gpu::AllocOp>();
    if (spaceOf(access->source) == "constant" &&
        (op->getNumResults() == 0 || isa<memref::AtomicRMWOp>(op)) && kernelAround(op))
      report(access->source, "a kernel cannot write to constant memory");
    else if (livesInKernel(access->source) && isOnHost(op))
      report(access->source, concat("the host cannot reach ", spaceOf(access->source).str(),
                                    " memory, which exists only inside a kernel"));
    else if (allocation && !allocation.getHostShared() && isOnHost(op))
      report(access->source,
             "on a GPU, the host cannot reach what gpu.alloc returns; use gpu.memcpy, or "
             "allocate it host_shared",
             Severity::Warning);
  }
}

CheckRegistration registration(checkSpaces);

} // namespace
} // namespace heddle
