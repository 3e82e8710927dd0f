#include "lowering/tile/Report.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "lowering/Pipeline.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/Variant.h"
#include "lowering/tile/dispatch/Window.h"
#include "lowering/tile/external/ExternalVariants.h"
#include "lowering/tile/passes/Prepare.h"
#include "lowering/tile/passes/TilePass.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle::tile {
namespace {

std::vector<VariantReport> reportVariants(TileOp op, KernelState &state) {
  std::vector<VariantReport> reports = externalObjections(op);
  bool isTaken = false;
  for (const Verdict &verdict : judgeVariants(op, DispatchContext(state, op))) {
    bool fits = verdict.objection.empty(),
         chosen = fits && !std::exchange(isTaken, isTaken || fits);
    std::string reason = chosen ? verdict.plan : fits ? "fits, but comes later" : verdict.objection;
    reports.push_back({verdict.variant->name, verdict.variant->priority, chosen, reason});
  }
  return reports;
}

void reportKernel(KernelState &state, Report &report) {
  auto lacksLayout = [](Type type) { return isa<TensorType>(type) && !layoutOf(type); };
  int64_t bytes = 0;
  state.kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    OpReport entry{op->getLoc(), op->getName().getStringRef().str()};
    for (Value result : op->getResults())
      entry.layouts.push_back(isa<AllocOp>(op) ? sharedLayoutOf(result)
                                               : layoutOf(result.getType()));
    bool isInferred = llvm::none_of(op->getOperandTypes(), lacksLayout) &&
                      llvm::none_of(op->getResultTypes(), lacksLayout);
    if (auto tileOp = dyn_cast<TileOp>(op); tileOp && isInferred)
      entry.variants = reportVariants(tileOp, state);
    if (auto offset = op->getAttrOfType<IntegerAttr>(TileDialect::kOffset))
      bytes = std::max(bytes, offset.getInt() + sharedBytesOf(op));
    if (!entry.variants.empty() ||
        llvm::any_of(entry.layouts, [](auto &each) { return bool(each); }))
      report.ops.push_back(std::move(entry));
  });
  report.sharedBytes.emplace_back(state.kernel.getLoc(), bytes);
}

} // namespace

Report reportTiles(ModuleOp program, const Target &target) {
  Report report;
  if (!holdsDialect(program, "tile"))
    return report;

  OwningOpRef<ModuleOp> copy = program.clone();
  DiagnosticCollector diagnostics(program.getContext(), Code::Unsupported);
  MLIRContext *context = program.getContext();
  PassManager outlining(context), inference(context), scheduling(context);
  buildKernelOutlining(outlining);
  buildBetween(Checkpoint::Outlined, Checkpoint::Tiles, inference, target);
  buildBetween(Checkpoint::Tiles, Checkpoint::Scheduled, scheduling, target);
  // Preparing once more changes nothing, but only this way tells what was replaced.
  if (succeeded(outlining.run(*copy)) && succeeded(prepareTiles(*copy, target, &report.ops)) &&
      succeeded(inference.run(*copy))) {
    (void)scheduling.run(*copy);
    for (gpu::GPUFuncOp kernel : kernelsOf(*copy))
      (void)withTiles(kernel, target, [&](KernelState &state) {
        reportKernel(state, report);
        return success();
      });
  }
  report.diagnostics = diagnostics.take();
  return report;
}

std::string describe(const std::vector<VariantReport> &variants) {
  std::string text;
  for (const VariantReport &variant : variants)
    text += concat(variant.chosen ? "chosen:   " : "rejected: ", variant.name, " (priority ",
                   variant.priority, ")", variant.reason.empty() ? "" : ": ", variant.reason, "\n");
  return text;
}

LogicalResult reportNoVariant(Operation *op, StringRef target,
                              const std::vector<VariantReport> &rejected) {
  InFlightDiagnostic error = emitError(op->getLoc(), Code::NoVariant)
                             << "no variant of " << op->getName() << " fits on " << target;
  for (const VariantReport &variant : rejected)
    error.attachNote(UnknownLoc::get(op->getContext()))
        << variant.name << " (priority " << variant.priority << "): " << variant.reason;
  return error;
}

std::vector<VariantListing> listVariants() {
  std::vector<VariantListing> listings;
  for (const ExternalVariant &variant : externalVariants())
    listings.push_back({variant.op, variant.name, variant.priority});
  for (const auto &variant : allVariants())
    listings.push_back({variant->opName, variant->name, variant->priority});
  return listings;
}

} // namespace heddle::tile
