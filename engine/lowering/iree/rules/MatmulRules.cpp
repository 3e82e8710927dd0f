// The rules for configs that use a matrix instruction.
#include "dialects/ElementTypes.h"
#include "dialects/iree/ops/IreeOps.h"
#include "hardware/IntrinsicSearch.h"
#include "lowering/iree/rules/Rules.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace heddle::iree {
namespace {

constexpr int64_t kDynamic = ShapedType::kDynamic;

std::string kindText(const Intrinsic &intrinsic) {
  return intrinsic.isScaledMfma() ? "" : concat("#iree_gpu.mma_layout<", intrinsic.name, ">");
}

bool offers(const Limits &limits, const Intrinsic &intrinsic) {
  const Intrinsic &real = intrinsic.base ? *intrinsic.base : intrinsic;
  if (limits.intrinsics && real.ireeValue)
    return llvm::is_contained(*limits.intrinsics, real.name);
  return !limits.hardware || real.runsOn(*limits.hardware);
}

/// Ends a finding with the best of the target's instructions for `wanted`.
void suggestInstead(const Review &review, ConfigFinding &finding, const MmaSignature &wanted) {
  if (!review.limits || !review.limits->hardware)
    return;
  for (const Intrinsic *near : nearestMmas(*review.limits->hardware, wanted)) {
    if (!offers(*review.limits, *near))
      continue;
    finding.message += concat("; the nearest on ", review.limits->name, " is ", near->name);
    if (near->a().type == wanted.a && near->b().type == wanted.b)
      finding.replacement = kindText(*near);
    return;
  }
}

/// `types` are those of A, B and C. A null one is not compared.
void checkKind(Review &review, const MmaKind &kind, std::array<Type, 3> types, const Entry &entry) {
  const Intrinsic &named = *kind.named;
  MmaSignature wanted = signatureOf(named);
  std::array<Type, 3> taken{kind.elementType(0), kind.elementType(1),
                            kind.elementType(kind.operandCount() - 1)};
  for (auto [type, field] : llvm::zip(types, std::array{&wanted.a, &wanted.b, &wanted.c}))
    *field = (type ? toElementType(type) : std::nullopt).value_or(*field);
  // A narrow float result may be summed in f32.
  if (types[2] && isa<FloatType>(types[2]) && types[2].getIntOrFloatBitWidth() < 32 &&
      taken[2].isF32())
    types[2] = nullptr;

  if (review.limits && !offers(*review.limits, named)) {
    ConfigFinding &finding =
        review.error(entry, review.limits->name, " does not have ", named.name);
    finding.code = Code::IntrinsicTarget;
    return suggestInstead(review, finding, wanted);
  }
  if (!kind.instruction()) {
    review.error(entry, named.name, " cannot multiply ", debugString(taken[0]), " by ",
                 debugString(taken[1]), " into ", debugString(taken[2]), ". ", named.note);
    return;
  }
  for (auto [role, type, needed] : llvm::zip(std::array{"A", "B", "C"}, types, taken))
    if (type && type != needed)
      return suggestInstead(review,
                            review.error(entry, named.name, " takes ", role, " as ",
                                         debugString(needed), ", but here it is ",
                                         debugString(type)),
                            wanted);
}

void checkThreads(Review &review, const Schedule &schedule, const Intrinsic &intrinsic,
                  ArrayRef<int64_t> counts, const Entry &source) {
  const std::optional<Translation> &translation = schedule.translation;
  int64_t lanes = intrinsic.subgroupSize;
  int64_t needed = times(productOf(counts), lanes * intrinsic.subgroups);
  if (translation && translation->subgroupSize && translation->subgroupSize != lanes) {
    review
        .error(review.translation / "subgroup_size", intrinsic.name, " runs on ", lanes,
               " lanes, but subgroup_size is ", translation->subgroupSize)
        .replacement = std::to_string(lanes);
    return;
  }
  auto factors = llvm::filter_to_vector(counts, [](int64_t count) { return count > 1; });
  if (intrinsic.subgroups > 1)
    factors.push_back(intrinsic.subgroups);
  std::string sum = concat(factors.empty() ? "1" : heddle::join(factors, "×"),
                           factors.empty() ? " subgroup × " : " subgroups × ", lanes,
                           " lanes = ", needed, " threads");
  if (review.limits && needed > review.limits->threads)
    review
        .error(source, "the config needs ", sum, ", but ", review.limits->name, " allows ",
               review.limits->threads)
        .code = Code::LaunchLimit;
  if (review.hasErrors() || !translation || !translation->threads() ||
      translation->threads() == needed)
    return;
  ConfigFinding &finding = review.error(review.translation / "workgroup_size", "the config needs ",
                                        sum, ", but workgroup_size gives ", translation->threads());
  finding.replacement = listText({needed, 1, 1});
  if (schedule.isVectorDistribute && translation->threads() % needed == 0) {
    finding.severity = Severity::Warning;
    finding.message += "; in IREE the others repeat the work";
  }
}

/// The multiple of `step` nearest to `tile` that divides `bound`, unless that is dynamic; or 0.
int64_t nearestTile(int64_t tile, int64_t step, int64_t bound) {
  constexpr int64_t kSearched = 4096;
  int64_t best = 0;
  for (int64_t count = 1; count <= kSearched && step <= INT32_MAX; ++count)
    if ((bound == kDynamic || bound % (count * step) == 0) &&
        (!best || std::abs(count * step - tile) < std::abs(best - tile)))
      best = count * step;
  return best;
}

/// A tile has to be a multiple of `step`, which `reason` works out, and divide `bound`.
void checkTile(Review &review, const Schedule &schedule, size_t index, int64_t step,
               const std::string &reason, int64_t bound) {
  const Loop &loop = schedule.loops[index];
  if (loop.tile == kDynamic || loop.tile == 0)
    return;
  bool isMultiple = loop.tile % step == 0;
  if (isMultiple && (bound == kDynamic || bound % loop.tile == 0))
    return;
  std::string tile = std::to_string(loop.tile);
  if (schedule.countsInstructions(loop.tileKey) && loop.instruction > 1)
    tile = concat(loop.tile / loop.instruction, " instructions × ", loop.instruction, " = ", tile);
  ConfigFinding &finding =
      review.error(loop.tileKey.empty() ? review.config : review.config / loop.tileKey,
                   "the tile of ", tile, " along ", schedule.nameOf(index),
                   isMultiple ? concat(" does not divide the loop's ", loop.bound)
                              : " is no multiple of " + reason);
  int64_t nearest = nearestTile(loop.tile, step, bound);
  if (nearest && !loop.tileKey.empty()) {
    finding.replacement = withTile(schedule, index, nearest);
    finding.message += concat("; the nearest that fits is ", finding.replacement);
  } else if (isMultiple) {
    finding.message += "; it needs 'padding'";
  }
}

std::string stepText(int64_t count, std::string_view what, int64_t extent) {
  if (count == 1)
    return concat("the instruction's ", extent);
  return extent == 1 ? concat(count, " ", what)
                     : concat(count, " ", what, " × ", extent, " = ", times(count, extent));
}

void checkContraction(Review &review, const Schedule &schedule) {
  const LoweringConfig &config = schedule.config;
  checkKind(review, config.kind,
            {schedule.operands[0].elementType, schedule.operands[1].elementType,
             schedule.operands.back().elementType},
            review.config / "mma_kind");
  if (review.hasErrors() || config.kind.isDataTiled() ||
      config.workgroup.size() > schedule.loops.size())
    return;
  std::optional<Basis> basis = Basis::read(config["subgroup_basis"]);
  if (schedule.isVectorDistribute && !basis) {
    if (!config["subgroup_m_count"])
      review.error(review.config, "VectorDistribute needs a 'subgroup_basis' with its 'mma_kind'");
    return;
  }

  bool isPadded = config["padding"] || config["padding_conv"];
  for (auto [index, loop] : llvm::enumerate(schedule.loops)) {
    int64_t count = schedule.isVectorDistribute      ? loop.subgroups
                    : index < config.subgroup.size() ? std::max<int64_t>(config.subgroup[index], 1)
                                                     : 1;
    // TileAndFuse pads a loop to whole instructions by itself.
    int64_t bound = isPadded || loop.bound == kDynamic ? kDynamic
                    : schedule.isVectorDistribute ? loop.bound
                                                  : llvm::alignTo(loop.bound, loop.instruction);
    if (schedule.isVectorDistribute && loop.tile == kDynamic)
      review.error(review.config, "VectorDistribute needs a static tile, but ",
                   schedule.nameOf(index), " is dynamic and not tiled");
    checkTile(review, schedule, index, times(count, loop.instruction),
              stepText(count, schedule.isVectorDistribute ? "subgroups" : "to a subgroup",
                       loop.instruction),
              bound);
    if (index < config.padding.size() && config.padding[index] % loop.instruction)
      review.error(review.config / "padding", "padding ", schedule.nameOf(index),
                   " to a multiple of ", config.padding[index],
                   " does not give whole instructions of ", loop.instruction);
  }
  if (review.hasErrors() || schedule.subgroupCount() == kDynamic)
    return;
  auto counts =
      llvm::map_to_vector(schedule.loops, [](const Loop &loop) { return loop.subgroups; });
  checkThreads(review, schedule, *config.kind.named,
               schedule.isVectorDistribute ? basis->counts : counts,
               review.config / (schedule.isVectorDistribute ? "subgroup_basis" : "subgroup"));
}

/// `roles` name the loops that are the matmul's m, n and k.
void checkAttentionMatmul(Review &review, const Schedule &schedule, StringRef key,
                          std::array<StringRef, 3> roles, std::array<Type, 3> types) {
  std::optional<LoweringConfig> config = matmulConfig(review.op, key);
  Entry where = Entry{review.op} / "decomposition_config" / key / "lowering_config";
  if (config)
    checkEntries(review, *config, where);
  if (!config || !config->kind.named || review.hasErrors())
    return;
  const Intrinsic &intrinsic = *config->kind.named;
  checkKind(review, config->kind, types, where / "mma_kind");
  std::optional<Basis> basis = Basis::read((*config)["subgroup_basis"]);
  if (!basis || review.hasErrors())
    return;

  SmallVector<size_t> own;
  for (auto [index, loop] : llvm::enumerate(schedule.loops))
    if (loop.role == "batch" || llvm::is_contained(roles, loop.role))
      own.push_back(index);
  if (own.size() != basis->mapping.size()) {
    review.error(where / "subgroup_basis", "'subgroup_basis' maps ", basis->mapping.size(),
                 " loops, but this matmul has ", own.size());
    return;
  }
  for (auto [role, extent] : llvm::zip(roles, std::array{intrinsic.m, intrinsic.n, intrinsic.k})) {
    auto innermost = llvm::find_if(
        llvm::reverse(own), [&](size_t index) { return schedule.loops[index].role == role; });
    if (innermost == own.rend())
      continue;
    int64_t count = config->subgroupCounts[own.rend() - innermost - 1];
    if (count > 1 && role != "m")
      review.error(where / "subgroup_basis", "attention can spread only m over subgroups, but ",
                   count, " share ", schedule.nameOf(*innermost));
    // Later versions of IREE mask what is left over of a loop.
    else if (!schedule.loops[*innermost].tileKey.empty())
      checkTile(review, schedule, *innermost, times(count, extent),
                stepText(count, "subgroups", extent), kDynamic);
  }
  if (!review.hasErrors())
    checkThreads(review, schedule, intrinsic, basis->counts, where / "subgroup_basis");
}

void checkAttention(Review &review, const Schedule &schedule) {
  auto typeOf = [&](size_t operand) { return schedule.operands[operand].elementType; };
  checkAttentionMatmul(review, schedule, "qk_attrs", {"m", "k2", "k1"}, {typeOf(0), typeOf(1)});
  checkAttentionMatmul(review, schedule, "pv_attrs", {"m", "n", "k2"}, {typeOf(2), typeOf(2)});
  auto first = matmulConfig(review.op, "qk_attrs"), second = matmulConfig(review.op, "pv_attrs");
  if (!review.hasErrors() && first && second && first->intrinsic && second->intrinsic &&
      first->intrinsic->c().layout != second->intrinsic->c().layout)
    review.error(Entry{review.op} / "decomposition_config" / "pv_attrs" / "lowering_config" /
                     "mma_kind",
                 "both matmuls need one accumulator layout, but those of ", first->intrinsic->name,
                 " and ", second->intrinsic->name, " differ");
}

void checkInnerTiled(Review &review, const Schedule &schedule, const MmaKind &kind) {
  if (!kind.named || !kind.isDataTiled())
    return;
  Entry entry = Entry{review.op} / "kind";
  checkKind(review, kind, {}, entry);
  if (!review.hasErrors())
    checkThreads(review, schedule, *kind.named,
                 {kind.subgroups('m'), kind.subgroups('n'), kind.subgroups('k')}, entry);
  // The fix for a plain kind would drop the tiling.
  if (review.hasErrors() && review.findings.back().code == Code::IntrinsicTarget)
    review.findings.back().replacement.clear();
}

} // namespace

void checkMatmuls(Review &review, const Schedule &schedule) {
  const MmaKind &kind = schedule.config.kind;
  if (schedule.isAttention)
    checkAttention(review, schedule);
  else if (kind.named && schedule.isContraction && kind.operandCount() == schedule.operands.size())
    checkContraction(review, schedule);
  else if (kind.named && schedule.isContraction)
    review.error(review.config / "mma_kind", kind.name().str(), " takes ", kind.operandCount() - 1,
                 " inputs, but the op has ", schedule.inputCount);
  else if (kind.named)
    checkKind(review, kind, {}, review.config / "mma_kind");
  else if (auto tiled = dyn_cast<InnerTiledOp>(review.op))
    checkInnerTiled(review, schedule, MmaKind::from(tiled.getKind()));
}

} // namespace heddle::iree
