// The keys of a config, and its lists against the op's loops.
#include "hardware/IreeEnums.h"
#include "lowering/iree/rules/Rules.h"

using namespace mlir;

namespace heddle::iree {
namespace {

bool isTilingLevel(StringRef key) {
  return llvm::is_contained(ireeEnum("TilingLevel").spellings(), key);
}

void checkKey(Review &review, StringRef key, const Entry &entry) {
  std::vector<std::string> known;
  llvm::append_range(known, llvm::make_first_range(configKeys()));
  if (llvm::is_contained(known, key))
    return;
  if (key == "subgroup_m_count" || key == "subgroup_n_count") {
    review
        .warning(entry, "IREE has ignored '", key.str(),
                 "' since September 2025; subgroup_basis gives the counts now")
        .blamesKey = true;
    return;
  }
  bool isStale = key == "thread_basis";
  std::string meant = isStale ? "lane_basis" : nearestName(key, known);
  ConfigFinding &finding =
      isStale
          ? review.warning(
                entry, "IREE has ignored 'thread_basis' since July 2025; it is now 'lane_basis'")
          : review.warning(entry, "IREE ignores the unknown key '", key.str(), "'",
                           didYouMean(key, known));
  finding.blamesKey = true;
  finding.replacement = meant;
}

void checkValue(Review &review, StringRef key, Attribute value, const Entry &entry) {
  if (isTilingLevel(key) || key.starts_with("padding") || key == "promote_operands") {
    std::optional<SmallVector<int64_t>> list = readIntegers(value);
    if (!list || llvm::any_of(*list, [](int64_t size) { return size < 0; }))
      review.error(entry, "'", key.str(), "' has to be a list of integers, none of them negative");
  } else if (key == "subgroup_basis" || key == "lane_basis") {
    if (!Basis::read(value))
      review.error(entry, "'", key.str(),
                   "' has to be [[counts], [mapping]]: counts of at least 1, and for each loop a "
                   "different position among them");
  } else if (key == "mma_kind" && !MmaKind::from(value)) {
    review.error(entry, "'mma_kind' has to be an #iree_gpu.mma_layout, or a virtual or scaled one");
  }
}

void checkLevelsAgree(Review &review, const LoweringConfig &config, const Entry &where) {
  if (tilesAny(config.thread) && (tilesAny(config.subgroup) || tilesAny(config.lane)))
    review.error(where / "thread",
                 "'thread' divides the workgroup's tile among all its threads, so it cannot be "
                 "combined with '",
                 tilesAny(config.subgroup) ? "subgroup" : "lane", "'");
  else if (tilesAny(config.lane) && !tilesAny(config.subgroup))
    review.error(where / "lane", "'lane' divides a subgroup's tile, so it needs 'subgroup' too");

  if (Attribute types = config["promotion_types"]) {
    size_t promoted = config.promoteOperands.size();
    if (!isa<ArrayAttr>(types) || cast<ArrayAttr>(types).size() != promoted)
      review.error(where / "promotion_types", "'promotion_types' needs one entry for each of the ",
                   promoted, " in 'promote_operands'");
  }
}

/// A list may tile only the reductions, or only the parallel loops.
void checkOnlyOn(Review &review, const Schedule &schedule, StringRef key, ArrayRef<int64_t> list,
                 bool onReductions) {
  SmallVector<int64_t> cured(list);
  std::optional<size_t> first;
  for (size_t loop = 0; loop < std::min(list.size(), schedule.loops.size()); ++loop)
    if (list[loop] && schedule.loops[loop].isReduction != onReductions) {
      first = first.value_or(loop);
      cured[loop] = 0;
    }
  if (!first)
    return;
  ConfigFinding &finding = review.error(
      review.config / key, "'", key.str(), "' tiles ", schedule.nameOf(*first), " by ",
      list[*first], onReductions ? ", but that loop is parallel" : ", but that loop is a reduction",
      "; it should be ", listText(cured));
  finding.replacement = listText(cured);
}

void checkLengths(Review &review, const Schedule &schedule) {
  size_t loops = schedule.loops.size();
  // Later versions of IREE keep more of a convolution's k loops apart. `expand_dims` adds loops.
  if ((schedule.isImplicitGemm && schedule.translation->hasLaterSpelling) ||
      schedule.config["expand_dims"])
    return;
  std::string ofOp = concat(schedule.isImplicitGemm ? "the convolution's matmul" : "the op",
                            " has ", counted(loops, "loop"));
  for (NamedAttribute entry : schedule.config.entries) {
    StringRef key = entry.getName();
    if (std::optional<Basis> basis = Basis::read(entry.getValue());
        basis && key.ends_with("_basis") && basis->mapping.size() != loops)
      review.error(review.config / key, "'", key.str(), "' maps ", basis->mapping.size(),
                   " loops, but ", ofOp);
    if (!isTilingLevel(key) && key != "padding")
      continue;
    SmallVector<int64_t> list = *readIntegers(entry.getValue());
    if (list.size() > loops)
      review
          .error(review.config / key, "'", key.str(), "' has ", list.size(), " entries, but ", ofOp)
          .replacement = listText(ArrayRef(list).take_front(loops));
  }
}

void checkLanes(Review &review, const Schedule &schedule) {
  int64_t size = schedule.translation ? schedule.translation->subgroupSize : 0;
  std::optional<Basis> basis = Basis::read(schedule.config["lane_basis"]);
  if (size && basis && size % productOf(basis->counts))
    review.error(review.config / "lane_basis", "'lane_basis' numbers ",
                 heddle::join(basis->counts, "×"), " = ", productOf(basis->counts),
                 " lanes, but a subgroup has ", size);
}

/// TileAndFuse gives a subgroup's tile to its lanes only as matrix instructions, and the other way
/// round.
void checkSubgroupLevel(Review &review, const Schedule &schedule) {
  const LoweringConfig &config = schedule.config;
  if (!schedule.translation || schedule.translation->pipeline != "LLVMGPUTileAndFuse" ||
      !schedule.isContraction || tilesAny(config.lane))
    return;
  if (!config.kind && tilesAny(config.subgroup))
    review.error(review.config / "subgroup",
                 "with no 'mma_kind' or 'lane', every lane would write the subgroup's whole tile; "
                 "use 'thread' instead");
  if (!config.kind.named || config.kind.isDataTiled() || tilesAny(config.subgroup))
    return;
  auto whole = llvm::map_to_vector(schedule.loops, [](const Loop &loop) -> int64_t {
    return loop.isReduction ? 0 : std::max<int64_t>(loop.tile / loop.instruction, 1);
  });
  review.error(review.config / "mma_kind",
               "the lanes of an instruction need a loop over subgroups around them; for a single "
               "subgroup, add subgroup = ",
               listText(whole));
}

/// For VectorDistribute without an instruction, as in a reduction.
void checkDistribution(Review &review, const Schedule &schedule) {
  const LoweringConfig &config = schedule.config;
  if (!schedule.isVectorDistribute || config.kind)
    return;
  if (schedule.isContraction && !config["subgroup_basis"] && !config["subgroup_m_count"])
    review.error(review.config, "VectorDistribute needs a 'subgroup_basis'");
  if (config.laneCounts.size() != schedule.loops.size())
    return;
  for (auto [index, loop] : llvm::enumerate(schedule.loops)) {
    int64_t holders = times(loop.subgroups, config.laneCounts[index]);
    if (!loop.tileKey.empty() && loop.tile % holders)
      review.error(review.config / loop.tileKey, "the tile of ", loop.tile, " along ",
                   schedule.nameOf(index), " does not divide among ", loop.subgroups,
                   " subgroups × ", config.laneCounts[index], " lanes = ", holders,
                   "; the next that does is ", llvm::alignTo(loop.tile, holders));
  }
}

} // namespace

std::string withTile(const Schedule &schedule, size_t index, int64_t elements) {
  const Loop &loop = schedule.loops[index];
  SmallVector<int64_t> list = *readIntegers(schedule.config[loop.tileKey]);
  list[index] = elements / (schedule.countsInstructions(loop.tileKey) ? loop.instruction : 1);
  return listText(list);
}

std::span<const std::pair<std::string, std::string>> configKeys() {
  static const auto keys = [] {
    std::vector<std::pair<std::string, std::string>> all{
        {"mma_kind", "the matrix instruction"},
        {"subgroup_basis", "[[counts], [mapping]]: how the subgroups spread over the loops"},
        {"lane_basis", "[[counts], [mapping]]: how a subgroup's lanes spread over the loops"},
        {"promote_operands",
         "the operands that pass through shared memory; results follow the inputs"},
        {"promotion_types", "how each promoted operand is copied"},
        {"padding", "the multiple that each loop is padded to"},
        {"padding_conv", "the same, before a convolution becomes a matmul"},
        {"lowering_strategy", "the name of a strategy that the user supplies"},
        {"workgroup_reordering_strategy", "the order in which workgroups take their tiles"},
        {"expand_dims", "splits loops before they are tiled"},
        {"convert_acc_gemm", "multiplies into zeros, and adds the accumulator afterwards"},
        {"ukernel", "a hand-written kernel to call instead"}};
    for (const IreeEnumCase &level : ireeEnum("TilingLevel").cases)
      all.emplace_back(level.spelling, level.meaning);
    return all;
  }();
  return keys;
}

void checkEntries(Review &review, const LoweringConfig &config, const Entry &where) {
  if (!config.entries)
    return;
  for (NamedAttribute entry : config.entries) {
    checkKey(review, entry.getName(), where / entry.getName());
    checkValue(review, entry.getName(), entry.getValue(), where / entry.getName());
  }
  checkLevelsAgree(review, config, where);
}

void checkLists(Review &review, const Schedule &schedule) {
  const LoweringConfig &config = schedule.config;
  checkLanes(review, schedule);
  if (schedule.operands.empty() || !config.entries)
    return;
  checkLengths(review, schedule);
  for (int64_t operand : config.promoteOperands)
    if (operand >= std::ssize(schedule.operands))
      review.error(review.config / "promote_operands", "'promote_operands' names operand ", operand,
                   ", but the op's are numbered 0 to ", schedule.operands.size() - 1);
  if (review.hasErrors() || config["expand_dims"])
    return;

  // Elsewhere IREE drops a workgroup tile of a reduction, and steps through a parallel loop.
  bool isStrict = config.kind || (schedule.isVectorDistribute &&
                                  isa<linalg::MatmulOp, linalg::BatchMatmulOp>(review.op));
  if (isStrict) {
    checkOnlyOn(review, schedule, "workgroup", config.workgroup, /*onReductions=*/false);
    checkOnlyOn(review, schedule, "reduction", config.reduction, /*onReductions=*/true);
    checkOnlyOn(review, schedule, "subgroup", config.subgroup, /*onReductions=*/false);
  }
  checkSubgroupLevel(review, schedule);
  checkDistribution(review, schedule);
}

} // namespace heddle::iree
