#include "analysis/Hints.h"

#include "analysis/Prose.h"
#include "analysis/kernels/SharedAccess.h"
#include "analysis/kernels/Tiles.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

/// A layout's full text is too long to sit inside a line, so it is the hint's detail.
std::string summaryOf(const ValueLayout &found) {
  const Layout &layout = found.layout;
  if (layout.isShared())
    return layout.swizzle() ? "swizzled" : layout.padding() ? "padded" : "";
  if (!found.role.empty())
    return found.role.substr(found.role.find(' ') + 1);
  return concat(layout.size(Axis::Register), " a lane, ", counted(layout.size(Axis::Warp), "warp"));
}

std::optional<Item> hintFor(Document &document, const Unit &unit, Value value) {
  std::vector<std::string> parts;
  auto memory = dyn_cast<MemRefType>(value.getType());
  Operation *maker = value.getDefiningOp();
  if (memory &&
      (isWorkgroupMemory(memory) || (maker && hasEffect<MemoryEffects::Allocate>(maker, value))))
    if (std::optional<int64_t> bytes = bytesOfElements(memory))
      parts.push_back(describeBytes(*bytes));
  std::optional<ValueLayout> found = layoutOfValue(document, unit, value);
  if (found && !summaryOf(*found).empty())
    parts.push_back(summaryOf(*found));
  if (parts.empty())
    return std::nullopt;
  return Item{ItemKind::Value, {}, join(parts, ", "), found ? found->layout.toString() : ""};
}

} // namespace

Items inlayHints(Document &document, int firstLine, int lastLine) {
  const Lines &lines = document.file().lines();
  uint32_t begin = lines.offsetOf({firstLine, 1});
  uint32_t end = lines.offsetOf({std::min(lastLine, lines.count()) + 1, 1});
  Items items;
  for (const std::unique_ptr<Unit> &unit : document.file().units()) {
    if (unit->kind != Unit::Kind::Ops || unit->span.end < begin || unit->span.begin >= end)
      continue;
    for (auto [token, value] : namedValues(*unit)) {
      ItemRange range = document.rangeOf(*unit, token);
      if (range.begin.line < firstLine || range.begin.line > lastLine)
        continue;
      if (std::optional<Item> hint = hintFor(document, *unit, value)) {
        hint->extent = hint->range = range;
        items.push_back(std::move(*hint));
      }
    }
  }
  std::ranges::sort(items, {}, [](const Item &item) { return item.range.begin; });
  return items;
}

} // namespace heddle
