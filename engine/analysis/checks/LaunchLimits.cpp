// [launch-limit] and [shared-memory-limit], for the sizes that are constants.
#include "analysis/Check.h"
#include "analysis/kernels/Launches.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/KernelFacts.h"

using namespace mlir;

namespace heddle {
namespace {

LaunchShape shapeOf(const KnownLaunch &launch) {
  LaunchShape shape;
  for (int axis = 0; axis < 3; ++axis) {
    shape.cluster[axis] = launch.cluster[axis].value_or(1);
    shape.grid[axis] = launch.grid[axis].value_or(shape.cluster[axis]);
    shape.block[axis] = launch.block[axis].value_or(1);
  }
  return shape;
}

void report(const std::optional<LimitViolation> &violation, Operation *op) {
  if (violation)
    heddle::emitError(op->getLoc(), violation->code) << violation->message;
}

void checkLimits(Operation *op, const CheckContext &context) {
  std::optional<KnownLaunch> launch = launchAt(op, context.document);
  if (!launch && !isKernelOp(op))
    return;
  Operation *kernel = launch ? launch->kernel : op;
  const Target &target = context.document.target(kernel ? kernel : op);
  int64_t ownBytes = kernel ? staticSharedBytes(kernel) : 0;
  if (op == kernel)
    report(checkLaunch(target, {.sharedBytes = ownBytes}), op);
  if (!launch) {
    if (std::optional<Extent3> block = promisedSize(op, "known_block_size"))
      report(checkLaunch(target, {.block = *block}), op);
    return;
  }
  report(checkLaunch(target, shapeOf(*launch)), op);
  // A kernel that is too large by itself has its own error.
  if (ownBytes <= target.maxSharedBytes && launch->dynamicSharedBytes > 0)
    report(checkLaunch(target, {.sharedBytes = ownBytes + *launch->dynamicSharedBytes}), op);
}

CheckRegistration registration(checkLimits);

} // namespace
} // namespace heddle
