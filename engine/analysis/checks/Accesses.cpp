// [invalid-ir], for the memory ops that MLIR's verifier lets through.
#include "analysis/Check.h"
#include "lowering/CheckAccesses.h"

namespace heddle {
namespace {

CheckRegistration registration([](mlir::Operation *op, const CheckContext &) {
  (void)checkAccess(op);
});

} // namespace
} // namespace heddle
