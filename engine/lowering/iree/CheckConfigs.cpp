#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"
#include "lowering/iree/rules/Rules.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace heddle::iree {
namespace {

std::optional<Limits> limitsOf(Operation *op, const Target *target) {
  if (Record declared = gpuTargetOf(op)) {
    Record wgp = declared.record("wgp");
    SmallVector<StringRef> intrinsics;
    for (StringRef list : {"mma", "scaled_mma"})
      for (Record kind : wgp.records(list))
        intrinsics.push_back(kind.text("intrinsic"));
    return Limits{declared.text("arch").str(),
                  *wgp.integer("max_thread_count_per_workgroup"),
                  *wgp.integer("max_workgroup_memory_bytes"),
                  llvm::to_vector(wgp.integers("max_workgroup_sizes")),
                  llvm::to_vector(wgp.integers("subgroup_size_choices")),
                  intrinsics,
                  lookUpTarget(declared.text("arch"))};
  }
  if (!target)
    return std::nullopt;
  return Limits{target->name,
                target->maxThreadsPerBlock,
                target->maxSharedBytes,
                llvm::to_vector(target->maxBlock),
                llvm::to_vector_of<int64_t>(target->subgroupSizeChoices),
                std::nullopt,
                target};
}

} // namespace

Review::Review(Operation *op, const Target *target) : op(op), limits(limitsOf(op, target)) {
  Operation *function =
      isa<FunctionOpInterface>(op) ? op : op->getParentOfType<FunctionOpInterface>();
  bool isOwn = function && function->getDiscardableAttr("translation_info");
  Entry holder{op};
  if (!isOwn && op->getDiscardableAttr("compilation_info"))
    holder = holder / "compilation_info";
  config = holder / "lowering_config";
  translation = (isOwn ? Entry{function} : holder) / "translation_info";
}

bool Review::hasErrors() const {
  return std::ranges::count(findings, Severity::Error, &ConfigFinding::severity);
}

std::string listText(ArrayRef<int64_t> numbers) { return "[" + heddle::join(numbers, ", ") + "]"; }

std::vector<ConfigFinding> findConfigProblems(Operation *op, const Target *target) {
  if (op->getDiscardableAttrDictionary().empty() && !op->getNumRegions())
    return {};
  Review review(op, target);
  checkDispatch(review);
  checkMappedLoops(review);
  // IREE copies an op's config onto the fill that starts its accumulators, where it means nothing.
  std::optional<Schedule> schedule = isa<linalg::FillOp>(op) ? std::nullopt : scheduleOf(op);
  if (!schedule)
    return review.findings;

  // Each stage takes the one before it for granted, so one mistake gives one error.
  std::vector<ConfigFinding> earlier = std::exchange(review.findings, {});
  checkEntries(review, schedule->config, review.config);
  for (auto stage : {checkLists, checkMatmuls, checkPromotions})
    if (!review.hasErrors())
      stage(review, *schedule);
  llvm::append_range(earlier, review.findings);
  return earlier;
}

LogicalResult checkConfigs(Operation *root, const Target &target) {
  bool allFine = true;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (const ConfigFinding &finding : findConfigProblems(op, &target)) {
      bool isError = finding.severity == Severity::Error;
      allFine &= !isError;
      (isError ? heddle::emitError : heddle::emitWarning)(op->getLoc(), finding.code)
          << finding.message;
    }
  });
  return success(allFine);
}

const NamedPass kCheckConfigs("check-configs",
                              "Report the IREE configs that do not fit their op or the target",
                              checkConfigs, NamedPass::kOnlyChecks);

} // namespace heddle::iree
