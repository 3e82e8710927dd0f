// The layout that a type holds.
#include "analysis/kernels/Tiles.h"
#include "dialects/Diagnostics.h"
#include "dialects/triton/TritonGpu.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;

namespace heddle {
namespace {

const Handler layoutOfType([](const request::LayoutOfType &request) {
  std::shared_ptr<MLIRContext> context = sharedContext();
  Activity activity("the parser");
  DiagnosticCollector diagnostics(context.get(), Code::Syntax);
  Type type = parseType(request.type, context.get());
  if (Diagnostics found = diagnostics.take(); !type)
    throw Error(Code::Syntax, found.empty() ? "this is no type" : found.front().message);
  if (RankedTensorType tensor = ttg::encodedTensorOf(type))
    return ttg::layoutOf(tensor).toString();
  if (std::optional<Layout> layout = layoutInType(type))
    return layout->toString();
  throw Error(Code::Argument, "this type has no layout");
});

} // namespace
} // namespace heddle
