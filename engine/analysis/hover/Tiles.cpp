// The layout of a tile or a fragment, and the variant of a tile op.
#include "analysis/kernels/Tiles.h"
#include "analysis/Hover.h"
#include "analysis/hover/Pictures.h"
#include "dialects/tile/Tile.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

void describeLayout(const HoverSubject &subject, Prose &page) {
  std::optional<ValueLayout> found;
  if (subject.value)
    found = layoutOfValue(subject.document, subject.unit, subject.value);
  else if (subject.op && subject.op->getNumResults() == 1 &&
           isa<TensorType>(subject.op->getResultTypes()[0]))
    found = layoutOfValue(subject.document, subject.unit, subject.op->getResult(0));
  else if (auto written = dyn_cast_or_null<tile::LayoutAttr>(subject.attribute))
    found = {written.getValue()};
  else if (std::optional<Layout> layout = subject.type ? layoutInType(subject.type) : std::nullopt)
    found = {*layout};
  if (!found)
    return;
  std::string caption =
      found->role.empty() ? "Layout on " + subject.target.name : "Layout as " + found->role;
  PictureOptions options = hoverOptions();
  options.isBrief = true;
  if (auto memory = dyn_cast_or_null<MemRefType>(subject.type))
    options.elementBits = 8 * elementBytes(memory.getElementType());
  page.heading(caption);
  page.code(explainLayout(found->layout, options), "text");
  page.figures.push_back({caption, found->layout.toString()});
}

void describeVariants(const HoverSubject &subject, Prose &page) {
  const tile::OpReport *report =
      subject.op ? tileReportOf(subject.document, subject.unit, subject.op) : nullptr;
  if (!report || report->variants.empty())
    return;
  auto explained = [](const tile::VariantReport &variant) {
    return concat(variant.name, variant.reason.empty() ? "" : ": ", variant.reason);
  };
  auto chosen = llvm::find_if(report->variants, std::mem_fn(&tile::VariantReport::chosen));
  page.paragraph(chosen == report->variants.end()
                     ? concat("No variant fits on ", subject.target.name, ".")
                     : concat("Variant chosen on ", subject.target.name, ": ", explained(*chosen)));
  for (const tile::VariantReport &variant : report->variants)
    if (!variant.chosen)
      page.bullet("rejected " + explained(variant));
}

HoverRegistration variants(20, describeVariants);
HoverRegistration layouts(40, describeLayout);

} // namespace
} // namespace heddle
