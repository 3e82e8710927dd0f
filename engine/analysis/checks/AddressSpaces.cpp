// [address-space]: memory used from where it cannot be reached.
#include "analysis/Check.h"
#include "analysis/kernels/IndexedAccess.h"
#include "analysis/kernels/Launches.h"
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "strings/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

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

void report(const CheckContext &context, Operation *op, Value culprit, std::string message,
            Severity severity = Severity::Error) {
  context.report(
      {severity, Code::AddressSpace, std::move(message), context.rangeOfOperand(op, culprit)});
}

/// A func.func that launches nothing could be the body of a kernel, as IREE's are.
void checkHostFunction(func::FuncOp function, const CheckContext &context) {
  bool isHost = false;
  walkOwnOps(function, [&](Operation *op) {
    isHost |= isa<gpu::LaunchOp, gpu::LaunchFuncOp, gpu::AllocOp>(op);
  });
  if (!isHost || function->getParentOfType<gpu::GPUModuleOp>())
    return;
  walkOwnOps(function, [&](Operation *op) {
    std::optional<IndexedAccess> access = indexedAccessOf(op);
    // Loops that are mapped to a grid become kernels later.
    if (!access || op->getParentOfType<scf::ForallOp>() || op->getParentOfType<scf::ParallelOp>())
      return;
    auto allocation = access->source.getDefiningOp<gpu::AllocOp>();
    if (livesInKernel(access->source))
      report(context, op, access->source,
             concat("the host cannot reach ", spaceOf(access->source).str(),
                    " memory, which exists only inside a kernel"));
    else if (allocation && !allocation.getHostShared())
      report(context, op, access->source,
             "on a GPU, the host cannot reach what gpu.alloc returns; use gpu.memcpy, or "
             "allocate it host_shared",
             Severity::Warning);
  });
}

void checkSpaces(Operation *op, const CheckContext &context) {
  if (auto function = dyn_cast<func::FuncOp>(op)) {
    checkHostFunction(function, context);
  } else if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op)) {
    for (Value argument : llvm::make_filter_range(launch.getKernelOperands(), livesInKernel))
      report(context, op, argument,
             concat(spaceOf(argument).str(),
                    " memory exists only inside a kernel, so the host "
                    "cannot pass it in; declare it in the kernel, as an attribution"));
  } else if (auto cast = dyn_cast<memref::MemorySpaceCastOp>(op)) {
    StringRef from = spaceOf(cast.getSource()), to = spaceOf(cast.getDest());
    if (!from.empty() && !to.empty() && from != to &&
        (livesInKernel(cast.getSource()) || livesInKernel(cast.getDest())))
      report(context, op, cast.getSource(),
             concat("no ", from.str(), " memory is also ", to.str(), " memory; copy it instead"));
  } else if (op->getNumResults() == 0 || isa<memref::AtomicRMWOp>(op)) {
    std::optional<IndexedAccess> write = indexedAccessOf(op);
    if (write && spaceOf(write->source) == "constant" && kernelAround(op))
      report(context, op, write->source, "a kernel cannot write to constant memory");
  }
}

CheckRegistration registration(checkSpaces);

} // namespace
} // namespace heddle
