// [intrinsic-target], and [unsupported] for any other op that its vendor's chip lacks, where the
// file or the settings name a target.
#include "lowering/gpu/VendorOps.h"
#include "analysis/Check.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/matrix/CheckIntrinsics.h"

namespace heddle {
namespace {

CheckRegistration registration([](mlir::Operation *op, const CheckContext &context) {
  if (!llvm::is_contained({"amdgpu", "rocdl", "nvgpu", "nvvm", "ptx"},
                          op->getName().getDialectNamespace()) &&
      !llvm::isa<InitializeNamedBarrierOp>(op))
    return;
  const Target *target = context.document.namedTarget(op);
  if (target && succeeded(checkIntrinsic(op, *target)))
    (void)checkVendorOp(op, *target);
});

} // namespace
} // namespace heddle
