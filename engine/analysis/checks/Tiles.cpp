// What the tile compiler would say: missing variants, costly conversions, too much shared memory.
#include "analysis/kernels/Tiles.h"
#include "analysis/Check.h"

namespace heddle {
namespace {

CheckRegistration registration([](mlir::Operation *op, const CheckContext &context) {
  if (op == context.unit.ops.front() && context.document.options().compilesTiles)
    llvm::append_range(context.findings, tileReportOf(context.document, context.unit).diagnostics);
});

} // namespace
} // namespace heddle
