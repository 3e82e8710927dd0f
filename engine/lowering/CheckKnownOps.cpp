// Ops of an unknown dialect can be loaded, printed and transformed, but nothing says what they do.
#include "dialects/Context.h"
#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"

using namespace mlir;

namespace heddle {
namespace {

LogicalResult checkOp(Operation *op) {
  if (op->getDialect())
    return success();
  StringRef dialect = op->getName().getDialectNamespace();
  return emitError(op->getLoc(), Code::UnknownDialect)
         << "dialect '" << dialect << "' is unknown, so '" << op->getName() << "' cannot run"
         << adviceOnDialect(dialect);
}

} // namespace

const NamedPass kCheckKnownOps("check-known-ops", "Refuse the ops of unknown dialects",
                               onEachOp<checkOp>, NamedPass::kOnlyChecks);

} // namespace heddle
