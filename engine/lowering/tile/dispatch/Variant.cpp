#include "lowering/tile/dispatch/Variant.h"

#include "dialects/Diagnostics.h"
#include "support/Text.h"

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
    if (require("the team is at most a block", op.getScope() != Scope::Cluster))
      variant->check(op, context, require);
    if (!require.unmet.empty())
      verdict.objection = "needs that " + join(require.unmet, ", and that ");
    verdict.plan = require.plan;
  }
  return verdicts;
}

const Variant *chooseVariant(TileOp op, const DispatchContext &context,
                             ArrayRef<Verdict> verdicts) {
  std::vector<std::string> names;
  for (const Verdict &verdict : verdicts) {
    if (verdict.objection.empty())
      return verdict.variant;
    names.push_back(verdict.variant->name);
  }
  InFlightDiagnostic error = emitError(op.getLoc(), Code::NoVariant);
  if (StringAttr forced = forcedName(op); forced && !llvm::is_contained(names, forced.str())) {
    error << op->getName() << " has no variant '" << forced.str() << "'; it has "
          << join(names, ", ");
    return nullptr;
  }
  error << "no variant of " << op->getName() << " fits on " << context.target().name;
  for (const Verdict &verdict : verdicts)
    error.attachNote(UnknownLoc::get(op.getContext()))
        << verdict.variant->name << " (priority " << verdict.variant->priority
        << "): " << verdict.objection;
  return nullptr;
}

} // namespace heddle::tile
