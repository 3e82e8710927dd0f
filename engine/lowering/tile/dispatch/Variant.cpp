#include "lowering/tile/dispatch/Variant.h"

#include "dialects/Diagnostics.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/external/ExternalVariants.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle::tile {
namespace {

auto &registry() {
  static std::vector<std::unique_ptr<Variant>> variants;
  return variants;
}

StringAttr forcedName(TileOp op) { return op->getAttrOfType<StringAttr>(TileDialect::kVariant); }

} // namespace

void registerVariant(std::unique_ptr<Variant> variant) {
  auto order = [](const std::unique_ptr<Variant> &each) {
    return std::tuple(each->opName, -each->priority, each->name);
  };
  auto place = std::ranges::upper_bound(registry(), order(variant), {}, order);
  registry().insert(place, std::move(variant));
}

ArrayRef<std::unique_ptr<Variant>> allVariants() { return registry(); }

std::vector<Verdict> judgeVariants(TileOp op, const DispatchContext &context) {
  std::vector<Verdict> verdicts;
  for (const auto &variant : allVariants()) {
    if (variant->opName != op->getName().getStringRef())
      continue;
    Verdict &verdict = verdicts.emplace_back(variant.get());
    if (StringAttr forced = forcedName(op); forced && forced != variant->name) {
      verdict.objection = concat("'", forced.str(), "' is forced");
      continue;
    }
    Predicates require;
    if (require("the team is at most a block",
                context.blocks() == 1 || variant->reach == Reach::Cluster))
      variant->check(op, context, require);
    require("it writes to no workgroup memory, of which each block has its own",
            context.blocks() == 1 || !writesWorkgroupMemory(op));
    if (!require.unmet.empty())
      verdict.objection = "needs that " + join(require.unmet, ", and that ");
    verdict.plan = require.plan;
  }
  return verdicts;
}

const Variant *variantFor(TileOp op, KernelState &state) {
  for (const Verdict &verdict : judgeVariants(op, DispatchContext(state, op)))
    if (verdict.objection.empty())
      return verdict.variant;
  return nullptr;
}

const Variant *chooseVariant(TileOp op, const DispatchContext &context,
                             ArrayRef<Verdict> verdicts) {
  std::vector<VariantReport> rejected = externalObjections(op);
  for (const Verdict &verdict : verdicts) {
    if (verdict.objection.empty())
      return verdict.variant;
    rejected.push_back(
        {verdict.variant->name, verdict.variant->priority, false, verdict.objection});
  }
  auto names = llvm::map_to_vector(rejected, std::mem_fn(&VariantReport::name));
  if (StringAttr forced = forcedName(op); forced && !llvm::is_contained(names, forced.str()))
    emitError(op.getLoc(), Code::NoVariant) << op->getName() << " has no variant '" << forced.str()
                                            << "'; it has " << join(names, ", ");
  else
    (void)reportNoVariant(op, context.target().name, rejected);
  return nullptr;
}

} // namespace heddle::tile
