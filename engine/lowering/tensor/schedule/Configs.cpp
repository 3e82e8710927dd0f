#include "lowering/tensor/schedule/Configs.h"

#include "dialects/Diagnostics.h"
#include "support/Text.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

using List = SmallVector<int64_t>;

/// Far above what a tile can be, and low enough that products of a few cannot overflow.
constexpr int64_t kLargestEntry = 1 << 20;
constexpr int64_t kMostStages = 16;

/// The loops that each entry of a config's lists stands for. As an implicit GEMM, a convolution has
/// its output's loops, and then one for each run of reductions among its filter's axes.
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

class ConfigReader {
public:
  ConfigReader(Plan &plan, const iree::LoweringConfig &config,
               const std::optional<iree::Translation> &translation, const Target &target)
      : plan(plan), nest(plan.nest), schedule(plan.schedule), config(config),
        translation(translation), target(target) {
    pipeline = translation                     ? translation->pipeline
               : config.subgroupCounts.empty() ? "LLVMGPUTileAndFuse"
                                               : "LLVMGPUVectorDistribute";
    isImplicitGemm =
        plan.contraction && plan.contraction->isConvolution && translation && translation->useIgemm;
    if (isImplicitGemm)
      mergeLoops(plan, [&](int loop) { return nest.loops[loop].isReduction; });
    entries = loopsOfEntries(plan, isImplicitGemm);
    workgroup = byLoop(config.workgroup);
    thread = byLoop(config.thread);
    // A positional config has its reductions' steps among the workgroup's tiles.
    steps = byLoop(!config.partialReduction.empty() ? config.partialReduction
                   : config.entries                 ? config.reduction
                                                    : config.workgroup);
  }

  LogicalResult read() {
    if (config.kind && !plan.contraction)
      return emitError(plan.group.root().getLoc(), Code::LoweringConfig)
             << "mma_kind needs an op that sums products of two operands, with loops for M, N and "
                "K";
    schedule = choosePlainSchedule(plan, target);
    bool isPromoted = promotes(0) || promotes(1);
    if (plan.contraction && (config.kind || (isPromoted && config.partialReduction.empty())))
      schedule = {.strategy = Strategy::Product, .block = {256, 1, 1}, .tile = schedule.tile};
    else if (wantsThreads())
      schedule.strategy = Strategy::Threads;
    for (int loop : llvm::seq(nest.size()))
      if (!nest.loops[loop].isReduction)
        schedule.tile[loop] = workgroup[loop] ? workgroup[loop] : wholeOf(loop);

    if (translation)
      applyTranslation(*translation, schedule);
    if (schedule.strategy == Strategy::Product)
      readProduct();
    else if (schedule.strategy == Strategy::Threads)
      readThreadTile();
    else
      readReductionStep();
    if (schedule.strategy == Strategy::Product)
      mergeLoops(plan, [&](int loop) {
        return schedule.tile[loop] == 1 &&
               !llvm::is_contained({schedule.row, schedule.column, schedule.depth}, loop);
      });
    return success();
  }

private:
  List byLoop(const List &written) const {
    List values(nest.size(), 0);
    for (auto [loops, value] : llvm::zip(entries, written))
      values[nest.longest(loops)] = std::clamp<int64_t>(value, 0, kLargestEntry);
    return values;
  }

  bool promotes(int64_t operand) const {
    return llvm::is_contained(config.promoteOperands, operand);
  }

  bool saysBlock() const { return translation && translation->threads(); }

  bool hasThreadTile() const {
    return llvm::any_of(nest.parallelLoops(), [&](int loop) { return thread[loop] > 0; });
  }

  bool wantsThreads() const {
    if (pipeline == "LLVMGPUVectorDistribute")
      return false;
    return pipeline != "LLVMGPUTileAndFuse" || hasThreadTile();
  }

  /// For a loop that is left untiled. A dynamic one needs a tile all the same.
  int64_t wholeOf(int loop) const {
    return ShapedType::isDynamic(nest.extent(loop)) ? schedule.tile[loop] : nest.extent(loop);
  }

  void readThreadTile() {
    schedule.threadTile.assign(nest.size(), 1);
    if (hasThreadTile())
      for (int loop : nest.parallelLoops())
        schedule.threadTile[loop] = std::gcd(thread[loop], schedule.tile[loop]);
  }

  void readReductionStep() {
    for (int loop : {schedule.row, schedule.column})
      if (loop != kNoLoop && nest.loops[loop].isReduction && steps[loop])
        schedule.tile[loop] = steps[loop];
  }

  int axisAmong(const Loops &loops) const {
    for (int loop : llvm::reverse(loops))
      if (workgroup[loop] > 1)
        return loop;
    return nest.innermost(loops);
  }

  void readProduct() {
    const Contraction &product = *plan.contraction;
    schedule.row = axisAmong(product.m);
    schedule.column = axisAmong(product.n);
    schedule.depth = isImplicitGemm ? nest.longest(product.k) : nest.innermost(product.k);
    schedule.promotesLhs = promotes(product.lhs.operand->getOperandNumber());
    schedule.promotesRhs = promotes(product.rhs.operand->getOperandNumber());
    schedule.promotesResult = promotes(plan.group.root().getNumDpsInputs());
    schedule.isBinding = true;
    for (int loop : product.k)
      schedule.tile[loop] = 1;
    int64_t &depth = schedule.tile[schedule.depth];
    depth = steps[schedule.depth];
    const Intrinsic *unit = config.intrinsic;
    if (unit && unit->isScaled())
      depth = scaleBlock;
    else if (unit && pipeline == "LLVMGPUTileAndFuse")
      depth *= unit->k;
    if (depth == 0)
      depth = llvm::alignTo(std::min<int64_t>(nest.likelyExtent(schedule.depth), 32),
                            unit ? unit->k : 1);

    if (config.kind)
      readIntrinsic();
    else if (hasThreadTile())
      schedule.threadTile = thread;
    readPadding();
  }

  /// Tile ops pad to whole tiles anyway, so only a multiple beyond that adds anything.
  void readPadding() {
    List padding = byLoop(config.padding);
    for (int loop : {schedule.row, schedule.column, schedule.depth})
      if (padding[loop] && schedule.tile[loop] % padding[loop] != 0) {
        schedule.padding.resize(nest.size(), 1);
        schedule.padding[loop] = padding[loop];
      }
  }

  void readIntrinsic() {
    const Intrinsic *unit = config.intrinsic;
    if (!unit || unit->isScaled() || !unit->c().layout || config.kind.isDataTiled()) {
      emitWarning(plan.group.root().getLoc(), Code::LoweringConfig)
          << "tile.mma cannot issue " << config.kind.name()
          << ", so these tiles are multiplied with an instruction that Heddle picks";
      schedule.isBinding = false;
      return;
    }
    schedule.intrinsic = unit;
    int64_t &rows = schedule.tile[schedule.row], &columns = schedule.tile[schedule.column];
    rows = llvm::alignTo(rows, unit->m);
    columns = llvm::alignTo(columns, unit->n);
    int64_t down = teamsAlong(schedule.row, unit->m), across = teamsAlong(schedule.column, unit->n);
    int64_t teamSize = unit->subgroupSize * unit->subgroups;
    if (!saysBlock())
      schedule.block = {down * across * teamSize, 1, 1};
    // Subgroups that the config spreads along outer loops are spread over the tile's axes instead.
    int64_t teams = std::max<int64_t>(schedule.threads() / teamSize, 1);
    down = std::gcd(down, teams);
    across = std::gcd(across, teams / down);
    across *= std::gcd(teams / (down * across), columns / unit->n / across);
    down *= std::gcd(teams / (down * across), rows / unit->m / down);
    schedule.warpRows = down * unit->subgroups;
    schedule.warpColumns = across;
  }

  int64_t teamsAlong(int loop, int64_t unitLength) const {
    int64_t units = schedule.tile[loop] / unitLength;
    if (int64_t count = byLoop(config.subgroupCounts)[loop])
      return std::gcd(count, units);
    int64_t each = byLoop(config.subgroup)[loop];
    return each ? units / std::gcd(each, units) : 1;
  }

  Plan &plan;
  const Nest &nest;
  Schedule &schedule;
  const iree::LoweringConfig &config;
  const std::optional<iree::Translation> &translation;
  const Target &target;
  std::string pipeline;
  bool isImplicitGemm = false;
  SmallVector<Loops> entries;
  /// For each loop, and 0 where the config says nothing.
  List workgroup, steps, thread;
};

std::string printTranslation(const Schedule &schedule, bool isImplicitGemm, const Target &target) {
  std::vector<std::string> options, entries;
  if (schedule.strategy == Strategy::Product)
    options.push_back(concat("prefetch_num_stages = ", schedule.stages));
  if (isImplicitGemm)
    options.emplace_back("use_igemm_convolution = true");
  if (schedule.rowsFirst)
    options.emplace_back("reorder_workgroups_strategy = <Transpose>");
  if (!options.empty())
    entries.push_back(
        concat("gpu_pipeline_options = #iree_gpu.pipeline_options<", join(options, ", "), ">"));
  if (schedule.denormals != Denormals::Keep)
    entries.push_back(concat(
        "iree_codegen.denormal_fp_math_f32 = #iree_codegen.denormal_fp_math<\"",
        schedule.denormals == Denormals::PreserveSign ? "preserve-sign" : "positive-zero", "\">"));
  return concat("#iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [",
                heddle::join(schedule.block, ", "), "] subgroup_size = ", target.subgroupSize,
                entries.empty() ? "" : concat(", {", join(entries, ", "), "}"), ">");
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

FailureOr<Plan> schedulePlan(Group group, const Target &target) {
  Plan plan = planFor(std::move(group));
  Operation *root = plan.group.root();
  std::optional<iree::LoweringConfig> config = iree::configOf(root);
  std::optional<iree::Translation> translation = iree::translationOf(root);
  if (followsPipeline(root, translation) && config) {
    if (failed(ConfigReader(plan, *config, translation, target).read()))
      return failure();
    return plan;
  }
  mergeLoops(plan);
  plan.schedule = chooseSchedule(plan, target);
  if (translation)
    plan.schedule.denormals = Denormals(translation->denormals);
  return plan;
}

std::string ConfigText::compilationInfo() const {
  return concat("#iree_codegen.compilation_info<lowering_config = ", lowering,
                ", translation_info = ", translation, ">");
}

ConfigText printConfig(const Plan &plan, const Schedule &schedule, const Target &target) {
  bool isProduct = schedule.strategy == Strategy::Product;
  bool isImplicitGemm = isProduct && plan.contraction->isConvolution;
  const Intrinsic *unit = schedule.intrinsic;
  std::vector<std::string> keys;
  auto addList = [&](const char *key, bool ofReductions, function_ref<int64_t(int)> valueOf) {
    List values;
    for (const Loops &loops : loopsOfEntries(plan, isImplicitGemm)) {
      int loop = plan.nest.longest(loops);
      values.push_back(plan.nest.loops[loop].isReduction == ofReductions ? valueOf(loop) : 0);
    }
    keys.push_back(concat(key, " = [", heddle::join(values, ", "), "]"));
  };

  if (unit)
    keys.push_back(concat("mma_kind = #iree_gpu.mma_layout<", unit->name, ">"));
  if (isProduct)
    keys.push_back(concat("promote_operands = [", plan.contraction->lhs.operand->getOperandNumber(),
                          ", ", plan.contraction->rhs.operand->getOperandNumber(), "]"));
  addList("workgroup", false, [&](int loop) { return schedule.tile[loop]; });
  if (plan.group.root().getNumReductionLoops() > 0)
    addList(schedule.strategy == Strategy::Tiles ? "partial_reduction" : "reduction", true,
            [&](int loop) {
              return schedule.tile[loop] / (unit && loop == schedule.depth ? unit->k : 1);
            });
  if (unit)
    addList("subgroup", false, [&](int loop) -> int64_t {
      if (loop == schedule.row)
        return schedule.tile[loop] * unit->subgroups / schedule.warpRows / unit->m;
      return loop == schedule.column ? schedule.tile[loop] / schedule.warpColumns / unit->n : 1;
    });
  else if (!schedule.threadTile.empty())
    addList("thread", false, [&](int loop) { return schedule.threadTile[loop]; });
  // Tiles that do not divide their loops are padded.
  auto isRagged = [&](int loop) {
    return ShapedType::isDynamic(plan.nest.extent(loop)) ||
           plan.nest.extent(loop) % schedule.tile[loop] != 0;
  };
  if (unit && llvm::any_of(std::array{schedule.row, schedule.column, schedule.depth}, isRagged)) {
    List padding;
    for (const Loops &loops : loopsOfEntries(plan, isImplicitGemm))
      padding.push_back(schedule.tile[plan.nest.longest(loops)]);
    keys.push_back(concat("padding = [", heddle::join(padding, ", "), "]"));
  }
  return {concat("#iree_gpu.lowering_config<{", join(keys, ", "), "}>"),
          printTranslation(schedule, isImplicitGemm, target)};
}

} // namespace heddle::tensors
