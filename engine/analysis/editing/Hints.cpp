#include "analysis/Hints.h"

#include "analysis/Prose.h"
#include "lowering/gpu/KernelFacts.h"

using namespace mlir;

namespace heddle {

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
      auto type = dyn_cast<MemRefType>(value.getType());
      if (range.begin.line >= firstLine && range.begin.line <= lastLine && type &&
          type.hasStaticShape() && isWorkgroupMemory(type))
        items.push_back(
            {ItemKind::Value, range,
             describeBytes(type.getNumElements() * elementBytes(type.getElementType()))});
    }
  }
  std::ranges::sort(items, {}, [](const Item &item) { return item.range.begin; });
  return items;
}

} // namespace heddle
