// [broken-promise]: a launch whose constant sizes contradict those that its kernel declares.
#include "analysis/Check.h"
#include "analysis/kernels/Launches.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

void checkPromises(Operation *op, const CheckContext &context) {
  std::optional<KnownLaunch> launch = launchAt(op, context.document);
  if (!launch || !launch->kernel || launch->kernel == op)
    return;
  for (auto [name, given] :
       {std::pair("known_block_size", launch->block), std::pair("known_grid_size", launch->grid)}) {
    std::optional<Extent3> promised = promisedSize(launch->kernel, name);
    for (int axis = 0; promised && axis < 3; ++axis) {
      if (!given[axis] || *given[axis] == (*promised)[axis])
        continue;
      context.report({Severity::Error,
                      Code::BrokenPromise,
                      concat("the kernel has a ", name, " of ", heddle::join(*promised, "x"),
                             ", but is launched with ", *given[axis], " along ", "xyz"[axis]),
                      sourceRange(op->getLoc()),
                      {{"the kernel is defined here", sourceRange(launch->kernel->getLoc())}}});
      break;
    }
  }
}

CheckRegistration registration(checkPromises);

} // namespace
} // namespace heddle
