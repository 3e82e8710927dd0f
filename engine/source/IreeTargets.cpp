// A dumped dispatch names its own target.
#include "dialects/iree/Config.h"
#include "source/DeclaredTarget.h"

namespace heddle {
namespace {

/// Heddle's table has one member of each family. IREE's own limits still apply to a config.
const Target *nearestTarget(llvm::StringRef arch) {
  if (const Target *exact = lookUpTarget(arch))
    return exact;
  if (int capability = 0; arch.consume_front("sm_") && !arch.consumeInteger(10, capability))
    return targetOfComputeCapability(capability / 10, capability % 10);
  for (auto [prefix, name] :
       {std::pair{"gfx11", "gfx1100"}, {"gfx120", "gfx1201"}, {"gfx94", "gfx942"}})
    if (arch.starts_with(prefix))
      return lookUpTarget(name);
  return nullptr;
}

const TargetAttributeRegistration registration([](mlir::Attribute attribute) {
  iree::Record target = iree::gpuTargetIn(attribute);
  return target ? nearestTarget(target.text("arch")) : nullptr;
});

} // namespace
} // namespace heddle
