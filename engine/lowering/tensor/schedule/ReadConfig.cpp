// From a config to the schedule that it asks for.
#include "lowering/tensor/schedule/Configs.h"

#include "dialects/Diagnostics.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

using List = SmallVector<int64_t>;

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
    findLoopsOfEntries();
    workgroup = tilesByLoop(config.workgroup);
    thread = byLoop(iree::tilesAny(config.lane) ? config.lane : config.thread);
    // A positional config has its reductions' steps among the workgroup's tiles.
    steps = tilesByLoop(!config.partialReduction.empty() ? config.partialReduction
                        : config.entries                 ? config.reduction
                                                         : config.workgroup);
  }

  LogicalResult read() {
    if (config.kind && !plan.contraction)
      return emitError(plan.group.root().getLoc(), Code::LoweringConfig)
             << "mma_kind needs an op that sums products of two operands, with loops for M, N and "
                "K";
    schedule = choosePlainSchedule(plan, target);
    if (wantsProduct())
      schedule = {.strategy = Strategy::Product, .block = {256, 1, 1}, .tile = schedule.tile};
    else if (wantsThreads())
      schedule.strategy = Strategy::Threads;
    for (int loop : llvm::seq(nest.size()))
      if (!nest.loops[loop].isReduction)
        schedule.tile[loop] = workgroup[loop] ? workgroup[loop] : wholeOf(loop);
    if (translation)
      applyTranslation(*translation, schedule);

    if (schedule.strategy == Strategy::Threads) {
      readThreadTile();
    } else {
      schedule.promoted = config.promoteOperands;
      readSerial();
      schedule.strategy == Strategy::Product ? readProduct() : readTiles();
    }
    remarkOnWhatIsLeft();
    return success();
  }

private:
  /// `expand_dims` gives some loops several entries.
  void findLoopsOfEntries() {
    for (const Loops &loops : loopsOfEntries(plan, isImplicitGemm))
      loopOfEntry.push_back(nest.longest(loops));
    auto expansion = iree::Record::from(config["expand_dims"], "iree_gpu.expand_dims");
    if (!expansion)
      return;
    partSizes = List(expansion.integers("output_shape"));
    for (auto [loop, parts] :
         llvm::zip(std::exchange(loopOfEntry, {}),
                   cast<ArrayAttr>(expansion["groups"]).getAsRange<ArrayAttr>()))
      loopOfEntry.append(parts.size(), loop);
  }

  /// 0 where the list says nothing.
  List byLoop(const List &written) const {
    List values(nest.size(), 0);
    for (auto [loop, value] : llvm::zip(loopOfEntry, written))
      if (value > 0)
        values[loop] = std::min(std::max<int64_t>(values[loop], 1) * std::min(value, kLargestEntry),
                                kLargestEntry);
    return values;
  }

  /// A tile covers the whole of each part of its loop that it says nothing about.
  List tilesByLoop(List written) const {
    List tiles = byLoop(written);
    for (auto [loop, value, size] : llvm::zip(loopOfEntry, written, partSizes))
      if (value == 0 && tiles[loop])
        value = size;
    return byLoop(written);
  }

  bool saysBlock() const { return translation && translation->threads(); }

  bool hasThreadTile() const {
    return llvm::any_of(nest.parallelLoops(), [&](int loop) { return thread[loop] > 0; });
  }

  /// With lanes along the depth, a contraction is a reduction like any other.
  bool wantsProduct() const {
    if (!plan.contraction || config.kind)
      return bool(plan.contraction);
    return (llvm::is_contained(config.promoteOperands, 0) ||
            llvm::is_contained(config.promoteOperands, 1)) &&
           config.partialReduction.empty() && config.laneCounts.empty();
  }

  bool wantsThreads() const {
    if (pipeline == "LLVMGPUVectorDistribute")
      return false;
    return pipeline != "LLVMGPUTileAndFuse" || (hasThreadTile() && !iree::tilesAny(config.lane));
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

  void readSerial() {
    if (!iree::tilesAny(config.serial))
      return;
    schedule.turns.assign(nest.size(), 1);
    for (auto [loop, size] : llvm::enumerate(tilesByLoop(config.serial))) {
      if (size && nest.loops[loop].isReduction) {
        steps[loop] = size;
      } else if (size) {
        int64_t whole = std::exchange(schedule.tile[loop], std::gcd(size, schedule.tile[loop]));
        schedule.turns[loop] = whole / schedule.tile[loop];
      }
    }
  }

  /// A basis splits an id row-major, so its last count varies fastest.
  SmallVector<Spread> spreadsOf(Attribute written) const {
    SmallVector<Spread> spreads;
    if (std::optional<iree::Basis> basis = iree::Basis::read(written))
      for (int64_t position : llvm::reverse(llvm::seq<int64_t>(basis->counts.size())))
        for (auto [loop, mapped] : llvm::zip(loopOfEntry, basis->mapping))
          if (mapped == position && basis->counts[position] > 1)
            spreads.push_back({loop, basis->counts[position]});
    return spreads;
  }

  /// Which thread holds which element, where no instruction decides that.
  void readSpreads() {
    schedule.lanes = spreadsOf(config[config["lane_basis"] ? "lane_basis" : "thread_basis"]);
    schedule.warps = spreadsOf(config["subgroup_basis"]);
    if (iree::tilesAny(config.lane)) {
      List subgroup = byLoop(config.subgroup);
      Loops loops = nest.parallelLoops();
      for (int loop : llvm::reverse(loops)) {
        int64_t share = std::gcd(subgroup[loop], schedule.tile[loop]);
        thread[loop] = std::gcd(thread[loop], share);
        schedule.warps.push_back({loop, schedule.tile[loop] / share});
        schedule.lanes.push_back({loop, share / thread[loop]});
      }
    }
    if (!schedule.lanes.empty())
      llvm::replace(thread, 0, 1);
    if (!schedule.lanes.empty() || hasThreadTile())
      schedule.threadTile = thread;
  }

  void readTiles() {
    for (int *axis : {&schedule.column, &schedule.row}) {
      if (*axis == kNoLoop)
        continue;
      bool isReduction = nest.loops[*axis].isReduction;
      // An axis is better spent on a loop that the config tiles.
      const List &tiles = isReduction ? steps : schedule.tile;
      for (int loop : isReduction ? nest.reductionLoops() : nest.parallelLoops())
        if (tiles[*axis] == 1 && tiles[loop] > 1 && loop != schedule.row && loop != schedule.column)
          schedule.tile[std::exchange(*axis, loop)] = 1;
      if (isReduction && steps[*axis])
        schedule.tile[*axis] = steps[*axis];
    }
    readSpreads();
  }

  int axisAmong(const Loops &loops) const {
    for (int loop : llvm::reverse(loops))
      if (workgroup[loop] > 1)
        return loop;
    return nest.innermost(loops);
  }

  /// Null if there is none, or if the kernel cannot issue it.
  const Intrinsic *usableIntrinsic() const {
    const Intrinsic *instruction = config.intrinsic;
    if (!instruction || config.kind.isDataTiled() || !takesFactors(*instruction, *plan.contraction))
      return nullptr;
    return instruction;
  }

  void readProduct() {
    const Contraction &matmul = *plan.contraction;
    const Intrinsic *instruction = usableIntrinsic();
    schedule.row = axisAmong(matmul.m);
    schedule.column = axisAmong(matmul.n);
    schedule.depth = isImplicitGemm                               ? nest.longest(matmul.k)
                     : instruction && instruction->isScaledMfma() ? nest.innermost(matmul.blocks())
                                                                  : nest.innermost(matmul.k);
    schedule.isBinding = true;
    // A tile that is longer than an image's row runs on into the next.
    if (isImplicitGemm && schedule.row == nest.innermost(matmul.m) && schedule.turns.empty() &&
        schedule.tile[schedule.row] > nest.likelyExtent(schedule.row) &&
        llvm::count_if(matmul.m, [&](int loop) { return schedule.tile[loop] > 1; }) == 1)
      joinImageRows(plan);
    for (int loop : matmul.k)
      schedule.tile[loop] = instruction && instruction->isScaledMfma() && loop == matmul.withinBlock
                                ? kScaleBlock
                                : 1;
    int64_t each = instruction   ? depthOf(*instruction, plan, schedule, schedule.depth)
                   : config.kind ? 32
                                 : 1;
    int64_t &depth = schedule.tile[schedule.depth];
    depth = steps[schedule.depth] * (pipeline == "LLVMGPUTileAndFuse" ? each : 1);
    if (depth == 0)
      depth =
          llvm::alignTo(std::min<int64_t>(nest.likelyExtent(schedule.depth),
                                          instruction && instruction->isScaledMfma() ? each : 32),
                        each);

    if (instruction) {
      readIntrinsic(*instruction);
    } else if (config.kind) {
      emitWarning(plan.group.root().getLoc(), Code::LoweringConfig)
          << "this op's factors cannot be given to " << config.kind.name()
          << " as they are, so these tiles are multiplied with an instruction that Heddle picks";
      schedule.isBinding = false;
    } else {
      readSpreads();
    }
    readPadding();
    mergeLoops(plan, [&](int loop) {
      return schedule.tile[loop] == 1 && schedule.turnsAlong(loop) == 1 &&
             !llvm::is_contained({schedule.row, schedule.column, schedule.depth}, loop);
    });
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

  void readIntrinsic(const Intrinsic &instruction) {
    schedule.intrinsic = &instruction;
    schedule.isColumnMajor = config.kind.isColumnMajor() && canBeColumnMajor(instruction);
    int64_t &rows = schedule.tile[schedule.row], &columns = schedule.tile[schedule.column];
    rows = llvm::alignTo(rows, instruction.m);
    columns = llvm::alignTo(columns, instruction.n);
    int64_t down = teamsAlong(schedule.row, instruction.m),
            across = teamsAlong(schedule.column, instruction.n);
    int64_t teamSize = instruction.subgroupSize * instruction.subgroups;
    if (!saysBlock())
      schedule.block = {down * across * teamSize, 1, 1};
    // Subgroups that the config spreads along outer loops are spread over the tile's axes instead.
    int64_t teams = std::max<int64_t>(schedule.threads() / teamSize, 1);
    down = std::gcd(down, teams);
    across = std::gcd(across, teams / down);
    across *= std::gcd(teams / (down * across), columns / instruction.n / across);
    down *= std::gcd(teams / (down * across), rows / instruction.m / down);
    schedule.warpRows = down * instruction.subgroups;
    schedule.warpColumns = across;
  }

  int64_t teamsAlong(int loop, int64_t unitLength) const {
    int64_t units = schedule.tile[loop] / unitLength;
    if (int64_t count = byLoop(config.subgroupCounts)[loop])
      return std::gcd(count, units);
    int64_t each = byLoop(config.subgroup)[loop];
    return each ? units / std::gcd(each, units) : 1;
  }

  void remarkOnWhatIsLeft() const {
    Operation *root = plan.group.root();
    if (schedule.strategy == Strategy::Threads)
      remarkOnUnused(root, config,
                     {"reduction", "partial_reduction", "serial", "subgroup", "lane",
                      "subgroup_basis", "lane_basis", "promote_operands", "padding", kStagesKey},
                     "a kernel of scalar loops");
    else if (schedule.strategy == Strategy::Tiles)
      remarkOnUnused(root, config, {"padding", kStagesKey}, "a kernel with no matrix product");
    else if (schedule.intrinsic && schedule.intrinsic->isScaledMfma())
      remarkOnUnused(root, config, {"thread", "lane", "lane_basis", kStagesKey}, "a scaled matmul");
    else if (config.kind)
      remarkOnUnused(root, config, {"thread", "lane", "lane_basis"},
                     "a matmul with a matrix instruction");
    else
      remarkOnUnused(root, config, {}, "this matmul");
    if (config.kind.isColumnMajor() && !schedule.isColumnMajor)
      emitRemark(root->getLoc(), Code::LoweringConfig)
          << "'col_major' has no effect, since " << config.kind.name()
          << " has no form with its operands exchanged";
    for (const Member &member : llvm::drop_begin(plan.group.members))
      if (auto own = iree::configOf(member.op); own && own->entries != config.entries)
        emitRemark(member.op->getLoc(), Code::LoweringConfig)
            << "this op's config has no effect, since the op joins the kernel of the one before it";
  }

  Plan &plan;
  const Nest &nest;
  Schedule &schedule;
  const iree::LoweringConfig &config;
  const std::optional<iree::Translation> &translation;
  const Target &target;
  std::string pipeline;
  bool isImplicitGemm = false;
  Loops loopOfEntry;
  /// For each entry, if the config expands loops.
  List partSizes;
  /// For each loop, and 0 where the config says nothing.
  List workgroup, steps, thread;
};

} // namespace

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
  mergeForDefault(plan, target);
  plan.schedule = chooseSchedule(plan, target);
  if (translation)
    plan.schedule.denormals = Denormals(translation->denormals);
  return plan;
}

} // namespace heddle::tensors
