#include "lowering/tensor/schedule/Configs.h"

#include "dialects/Diagnostics.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

constexpr int64_t kMostStages = 16;

/// Not if it asks for what happens anyway.
bool asksForSomething(Operation *op, const iree::LoweringConfig &config, StringRef key) {
  if (key == kStagesKey) {
    std::optional<iree::Translation> translation = iree::translationOf(op);
    return translation && translation->prefetchStages > 1;
  }
  if (key == "promotion_types")
    return !llvm::all_of(config.promoteOperands,
                         [&](int64_t operand) { return config.promotesPlainly(operand); });
  if (std::optional<iree::Basis> basis = iree::Basis::read(config[key]))
    return llvm::count(basis->counts, 1) < basis->counts.size();
  if (std::optional<SmallVector<int64_t>> list = iree::readIntegers(config[key]))
    return key == "promote_operands" ? !list->empty() : iree::tilesAny(*list);
  return bool(config[key]);
}

} // namespace

bool followsPipeline(Operation *op, const std::optional<iree::Translation> &translation) {
  if (!translation ||
      llvm::is_contained({"LLVMGPUTileAndFuse", "LLVMGPUVectorDistribute", "LLVMGPUVectorize",
                          "LLVMGPUDistribute", "LLVMGPUBaseLowering", "LLVMGPUDefault"},
                         translation->pipeline))
    return true;
  emitWarning(op->getLoc(), Code::LoweringConfig)
      << "Heddle does not have the pipeline " << translation->pipeline
      << ", so the default schedule is used";
  return false;
}

void applyTranslation(const iree::Translation &translation, Schedule &schedule) {
  if (!translation.workgroupSize.empty()) {
    schedule.block = {1, 1, 1};
    for (auto [size, written] : llvm::zip(schedule.block, translation.workgroupSize))
      size = std::min(written, kLargestEntry);
  }
  schedule.stages = std::clamp<int64_t>(translation.prefetchStages.value_or(1), 1, kMostStages);
  schedule.rowsFirst = translation.transposeWorkgroups;
  schedule.swizzles = !translation.noBankPadding;
  schedule.denormals = Denormals(translation.denormals);
}

void applyWorkgroupTiles(const iree::LoweringConfig &config, const Nest &nest, Schedule &schedule) {
  for (auto [loop, size, tile] : llvm::zip(nest.loops, config.workgroup, schedule.tile))
    if (size > 0 && !loop.isReduction)
      tile = std::min(size, kLargestEntry);
}

void remarkOnUnused(Operation *op, const iree::LoweringConfig &config, ArrayRef<StringRef> keys,
                    StringRef kernel) {
  constexpr std::array<StringRef, 5> kNever{"promotion_types", "padding_conv", "lowering_strategy",
                                            "workgroup_reordering_strategy", "ukernel"};
  std::vector<std::string> unused;
  for (StringRef key : llvm::concat<const StringRef>(keys, kNever))
    if (asksForSomething(op, config, key))
      unused.push_back(concat("'", key.str(), "'"));
  if (!unused.empty())
    emitRemark(op->getLoc(), Code::LoweringConfig)
        << join(unused, ", ") << (unused.size() > 1 ? " have" : " has")
        << " no effect on Heddle's code for " << kernel;
}

SmallVector<Loops> loopsOfEntries(const Plan &plan, bool isImplicitGemm) {
  SmallVector<Loops> entries;
  if (!isImplicitGemm) {
    for (int loop : llvm::seq(plan.nest.size()))
      entries.push_back({loop});
    return entries;
  }
  const Member &root = plan.group.members.front();
  for (AffineExpr position : root.written(0).map.getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(position))
      entries.push_back({int(loop.getPosition())});
  bool isInRun = false;
  for (AffineExpr position : root.read(*plan.contraction->rhs.operand).map.getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(position);
    bool isReduction = loop && plan.nest.loops[loop.getPosition()].isReduction;
    if (isReduction)
      (isInRun ? entries.back() : entries.emplace_back()).push_back(loop.getPosition());
    isInRun = isReduction;
  }
  return entries;
}

int64_t depthOf(const Intrinsic &instruction, const Plan &plan, const Schedule &schedule,
                int loop) {
  if (!instruction.isScaledMfma())
    return loop == schedule.depth ? instruction.k : 1;
  return loop == schedule.depth                  ? instruction.k / kScaleBlock
         : loop == plan.contraction->withinBlock ? kScaleBlock
                                                 : 1;
}

} // namespace heddle::tensors
