// [intrinsic-target], where the file or the settings name a target.
#include "analysis/Check.h"
#include "lowering/matrix/CheckIntrinsics.h"

namespace heddle {
namespace {

CheckRegistration registration([](mlir::Operation *op, const CheckContext &context) {
  if (!llvm::is_contained({"amdgpu", "rocdl", "nvgpu", "nvvm", "ptx"},
                          op->getName().getDialectNamespace()))
    return;
  if (const Target *target = context.document.namedTarget(op))
    (void)checkIntrinsic(op, *target);
});

} // namespace
} // namespace heddle
