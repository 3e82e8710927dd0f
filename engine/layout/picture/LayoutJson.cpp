#include "layout/picture/LayoutJson.h"

#include "layout/Bases.h"

#include "layout/picture/Grid.h"

#include <nlohmann/json.hpp>

namespace heddle {
namespace {

using nlohmann::json;

json heldBy(const Layout &layout, int64_t thread) {
  int64_t lanes = layout.laneSpan();
  json held = json::array();
  for (int64_t reg = 0; layout.usesLane(thread % lanes) && reg < layout.size(Axis::Register); ++reg)
    held.push_back(layout.apply({reg, thread % lanes, thread / lanes}));
  return held;
}

} // namespace

json lanesToJson(const Layout &layout) {
  requireListable(layout);
  json threads = json::array();
  for (int64_t thread = 0; thread < layout.laneSpan() * layout.size(Axis::Warp); ++thread)
    threads.push_back(heldBy(layout, thread));
  return threads;
}

json selectionToJson(const Layout &layout, const PictureOptions &options) {
  checkSelection(layout, options);
  requireListable(layout);
  json result = json::object();
  if (options.thread)
    result["holds"] = heldBy(layout, *options.thread);
  if (options.element && layout.isShared())
    result["offset"] = layout.offsetOf(*options.element);
  else if (options.element)
    for (Place place : layout.owners(*options.element))
      result["owners"].push_back(
          {{"warp", place.warp}, {"lane", place.lane}, {"element", place.reg}});
  return result;
}

json layoutToJson(const Layout &layout, const PictureOptions &options) {
  json result = selectionToJson(layout, options);
  result["kind"] = "layout";
  result["layout"] = layout.toString();
  result["shape"] = layout.shape();
  if (layout.isInTensorMemory())
    result["tensor_memory"] = true;
  else if (std::optional<Bases> bases = basesOf(layout))
    for (Axis axis : kAllAxes)
      if (layout.isShared() == (axis == Axis::Offset))
        result["bases"][axisName(axis)] = (*bases)[size_t(axis)];
  if (!layout.isShared()) {
    result["lanes"] = lanesToJson(layout);
    return result;
  }
  Layout numbering = Layout::rowMajor(layout.shape());
  for (int64_t number = 0; number < layout.elementCount(); ++number)
    result["offsets"].push_back(layout.offsetOf(*numbering.elementAt(number)));
  return result;
}

} // namespace heddle
