// The tile compiler's choices.

#include "dialects/Diagnostics.h"
#include "lowering/tile/Report.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"

namespace heddle {
namespace {

const Handler tileReport([](const request::ReportTiles &request) {
  LoadedProgram program = loadProgram(request.program);
  Activity activity("the tile compiler");
  tile::Report report = tile::reportTiles(*program.module, program.target());
  if (hasErrors(report.diagnostics))
    throw Error(report.diagnostics);
  request::ReportTiles::Reply ops;
  for (const tile::OpReport &op : report.ops) {
    ops.push_back({op.name, sourceRange(op.location), {}, op.variants});
    for (const std::optional<Layout> &layout : op.layouts)
      ops.back().layouts.push_back(layout ? std::optional(layout->toString()) : std::nullopt);
  }
  return ops;
});

const Handler variants([](request::ListVariants) { return tile::listVariants(); });

} // namespace
} // namespace heddle
