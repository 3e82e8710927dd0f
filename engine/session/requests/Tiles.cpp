// The tile compiler's choices.

#include "dialects/Diagnostics.h"
#include "lowering/tile/Report.h"
#include "session/requests/Programs.h"
#include "session/worker/Handler.h"

namespace heddle {
namespace {

Json encode(const tile::OpReport &op) {
  Json layouts = Json::array(), variants = Json::array();
  for (const std::optional<Layout> &layout : op.layouts)
    layouts.push_back(layout ? Json(layout->toString()) : Json());
  for (const tile::VariantReport &variant : op.variants)
    variants.push_back({{"name", variant.name},
                        {"priority", variant.priority},
                        {"chosen", variant.chosen},
                        {"reason", variant.reason}});
  return {{"op", op.name},
          {"range", sourceRange(op.location)},
          {"layouts", layouts},
          {"variants", variants}};
}

const RequestHandler tileReport("tileReport", [](const Json &request) {
  Program program = loadProgram(request.at("program"));
  Activity activity("the tile compiler");
  tile::Report report = tile::reportTiles(*program.module, chooseTarget(request, *program.module));
  if (hasErrors(report.diagnostics))
    throw Error(report.diagnostics);
  Json ops = Json::array();
  for (const tile::OpReport &op : report.ops)
    ops.push_back(encode(op));
  return ops;
});

const RequestHandler variants("variants", [](const Json &) {
  Json all = Json::array();
  for (const tile::VariantListing &variant : tile::listVariants())
    all.push_back({{"op", variant.op}, {"name", variant.name}, {"priority", variant.priority}});
  return all;
});

} // namespace
} // namespace heddle
