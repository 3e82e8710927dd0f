#include "analysis/iree/Describe.h"

#include "analysis/Hover.h"
#include "dialects/iree/ops/IreeOps.h"
#include "hardware/IreeEnums.h"
#include "lowering/iree/rules/Rules.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace heddle::iree {
namespace {

constexpr int64_t kDynamic = ShapedType::kDynamic;

std::string sizeText(int64_t size) { return size == kDynamic ? "?" : std::to_string(size); }

std::string shapeText(ArrayRef<int64_t> shape) {
  return shape.empty() ? "1" : llvm::join(llvm::map_range(shape, sizeText), "×");
}

std::string counted(int64_t count, std::string_view noun) {
  return count == kDynamic ? concat("? ", noun, "s") : heddle::counted(count, noun);
}

int64_t stepsOf(int64_t whole, int64_t step) {
  return whole == kDynamic || step == kDynamic
             ? kDynamic
             : llvm::divideCeil(whole, std::max<int64_t>(step, 1));
}

int64_t totalOf(ArrayRef<int64_t> factors) {
  return ShapedType::isDynamicShape(factors) ? kDynamic : productOf(factors);
}

void listRoles(Prose &page, std::string_view kind,
               std::initializer_list<std::pair<const char *, Dims>> roles) {
  std::vector<std::string> parts;
  for (const auto &[name, dims] : roles)
    if (!dims.empty())
      parts.push_back(concat(name, " is d", heddle::join(dims, " and d")));
  page.paragraph(concat(kind, ": ", join(parts, "; "), "."));
}

class ScheduleWriter {
public:
  ScheduleWriter(const Schedule &schedule, Prose &page) : schedule(schedule), page(page) {}

  void write() {
    workgroup();
    for (auto [index, loop] : llvm::enumerate(schedule.loops))
      if (!loop.tileKey.empty() && loop.tileKey != "workgroup")
        page.bullet(concat("It takes ", counted(stepsOf(shareOf(index), loop.tile), "step"), " of ",
                           loop.tile, " along ", schedule.nameOf(index),
                           loop.tileKey == "partial_reduction"
                               ? ", and combines the partial results afterwards."
                               : "."));
    promotions();
    if (schedule.config.kind.named && schedule.isContraction && !schedule.config.kind.isDataTiled())
      instructions();
    else if (!schedule.config.laneCounts.empty())
      lanes();
    else if (tilesAny(schedule.config.lane))
      page.bullet(concat("Each subgroup computes ", tileText(schedule.config.subgroup),
                         " of those, and each of its lanes ", tileText(schedule.config.lane), "."));
    else if (!schedule.config.thread.empty())
      page.bullet(concat("Each thread computes ", tileText(schedule.config.thread), " of those."));
  }

private:
  static int64_t entryOr(ArrayRef<int64_t> list, size_t index, int64_t fallback) {
    return index < list.size() && list[index] > 0 ? list[index] : fallback;
  }

  /// One figure for each parallel loop.
  SmallVector<int64_t> parallel(function_ref<int64_t(size_t)> figure) const {
    SmallVector<int64_t> figures;
    for (size_t index = 0; index < schedule.loops.size(); ++index)
      if (!schedule.loops[index].isReduction)
        figures.push_back(figure(index));
    return figures;
  }

  std::string tileText(ArrayRef<int64_t> list) const {
    return shapeText(
        parallel([&](size_t index) { return entryOr(list, index, schedule.loops[index].tile); }));
  }

  /// What one workgroup covers of a loop, in all its steps.
  int64_t shareOf(size_t index) const {
    const Loop &loop = schedule.loops[index];
    return loop.isReduction ? loop.bound : entryOr(schedule.config.workgroup, index, loop.bound);
  }

  void workgroup() {
    auto bound = [&](size_t index) { return schedule.loops[index].bound; };
    auto tile = [&](size_t index) { return shareOf(index); };
    auto grid = parallel([&](size_t index) {
      return entryOr(schedule.config.workgroup, index, 0) ? stepsOf(bound(index), tile(index)) : 1;
    });
    int64_t threads = schedule.translation ? schedule.translation->threads() : 0;
    page.bullet(concat(
        "Each workgroup", threads ? " of " + counted(threads, "thread") : "", " computes ",
        shapeText(parallel(tile)), " of the result's ", shapeText(parallel(bound)),
        " elements. The grid is ", shapeText(grid),
        totalOf(grid) == kDynamic || grid.size() < 2 ? "" : concat(" = ", totalOf(grid)), "."));
  }

  void promotions() {
    std::vector<std::string> parts;
    for (size_t operand = 0; operand < schedule.operands.size(); ++operand) {
      if (!llvm::is_contained(schedule.config.promoteOperands, operand))
        continue;
      std::string part = operand < schedule.inputCount ? concat("operand ", operand) : "the result";
      Type type = schedule.operands[operand].elementType;
      if (std::optional<Shape> tile = schedule.tileOf(operand);
          tile && (schedule.isContraction || schedule.isAttention))
        part += concat(" (", shapeText(*tile), " ", debugString(type), ", ",
                       describeBytes(bytesOf(*tile, type)), ")");
      parts.push_back(part);
    }
    if (!parts.empty())
      page.bullet("It stages in shared memory: " + join(parts, ", ") + ".");
  }

  void instructions() {
    const Intrinsic &intrinsic = *schedule.config.kind.named;
    auto share = [&](size_t index) {
      return stepsOf(schedule.loops[index].tile, schedule.loops[index].subgroups);
    };
    auto issues = [&](size_t index) {
      return stepsOf(share(index), schedule.loops[index].instruction);
    };
    auto all = llvm::map_to_vector(llvm::seq(schedule.loops.size()), issues);
    page.bullet(concat(
        "Each of its ",
        shapeText(parallel([&](size_t index) { return schedule.loops[index].subgroups; })),
        " subgroups computes ", shapeText(parallel(share)), " of those, and at each step issues ",
        shapeText(all), " = ", sizeText(totalOf(all)), " ", intrinsic.name, "."));
    if (int64_t sums = totalOf(parallel(issues)); sums != kDynamic && intrinsic.b().layout)
      page.bullet(concat("Each lane holds ",
                         counted(times(sums, intrinsic.c().length()), "accumulator"),
                         ", and gives each instruction ", intrinsic.a().length(), " of A and ",
                         intrinsic.b().length(), " of B."));
  }

  void lanes() {
    for (auto [index, loop] : llvm::enumerate(schedule.loops)) {
      int64_t count = entryOr(schedule.config.laneCounts, index, 1);
      if (count > 1 || loop.subgroups > 1)
        page.bullet(
            concat("Along ", schedule.nameOf(index), " lie ", counted(loop.subgroups, "subgroup"),
                   " of ", counted(count, "lane"), ", and each lane takes ",
                   counted(entryOr(schedule.config.thread, index, 1), "element"), " at a time."));
    }
  }

  const Schedule &schedule;
  Prose &page;
};

void describeMma(Operation *attention, StringRef key, std::string_view product, Prose &page) {
  std::optional<LoweringConfig> config = matmulConfig(attention, key);
  if (config && config->kind)
    page.bullet(concat(product, " uses ", config->kind.name().str(), ", by ",
                       counted(productOf(config->subgroupCounts), "subgroup"), "."));
}

void describeWord(std::string_view word, Attribute around, Prose &page) {
  if (Record::from(around, "iree_gpu.lowering_config"))
    for (const auto &[key, meaning] : configKeys())
      if (key == word)
        page.paragraph(concat(key, ": ", meaning, "."));
}

const HoverRegistration hover(5, [](const HoverSubject &subject, Prose &page) {
  describeWord(subject.word, subject.attribute, page);
  describeTranslation(subject.attribute, page);
  if (subject.op)
    describeLoops(subject.op, page);
  if (Operation *op = subject.op                      ? subject.op
                      : readConfig(subject.attribute) ? subject.enclosingOp
                                                      : nullptr)
    describeSchedule(op, page);
});

} // namespace

void describeLoops(Operation *op, Prose &page) {
  if (std::optional<AttentionDims> dims = inferAttentionDims(op))
    listRoles(page, "Attention",
              {{"batch", dims->batch},
               {"m", dims->m},
               {"k1", dims->k1},
               {"k2", dims->k2},
               {"n", dims->n}});
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return;
  if (std::optional<ScaledContractionDims> dims = inferScaledContraction(structured))
    listRoles(
        page, "A scaled contraction",
        {{"batch", dims->batch}, {"m", dims->m}, {"n", dims->n}, {"k", dims->k}, {"kB", dims->kB}});
  if (std::optional<ImplicitGemm> gemm = inferImplicitGemm(structured)) {
    ArrayRef<int64_t> bounds = gemm->bounds;
    page.paragraph(concat("As an implicit matmul it has the parallel loops ",
                          shapeText(bounds.take_front(gemm->parallelLoops)), " and a reduction of ",
                          shapeText(bounds.drop_front(gemm->parallelLoops)), ", with the ",
                          gemm->isOutputChannelFirst ? "filter" : "unfolded image",
                          " on the left."));
  }
}

void describeSchedule(Operation *op, Prose &page) {
  std::optional<Schedule> schedule = scheduleOf(op);
  if (!schedule || schedule->loops.empty() || isa<linalg::FillOp>(op))
    return;
  ScheduleWriter(*schedule, page).write();
  auto tiled = dyn_cast<InnerTiledOp>(op);
  if (MmaKind kind = MmaKind::from(tiled ? tiled.getKind() : nullptr); kind.isDataTiled())
    page.bullet(
        concat("Those elements are whole tiles. For one step of one, each of ",
               shapeText({kind.subgroups('m'), kind.subgroups('n'), kind.subgroups('k')}),
               " subgroups issues ",
               shapeText({kind.instructions('m'), kind.instructions('n'), kind.instructions('k')}),
               " ", kind.name().str(), "."));
  if (schedule->isAttention) {
    describeMma(op, "qk_attrs", "Q times K", page);
    describeMma(op, "pv_attrs", "Scores times V", page);
  }
}

void describeTranslation(Attribute attribute, Prose &page) {
  std::optional<Translation> translation = readTranslation(attribute);
  if (!translation)
    return;
  if (const IreeEnumCase *pipeline =
          ireeEnum("DispatchLoweringPassPipeline").find(translation->pipeline))
    page.paragraph(concat(pipeline->name, " ", pipeline->meaning, "."));
  if (int64_t threads = translation->threads(), lanes = translation->subgroupSize; threads && lanes)
    page.bullet(concat("A workgroup has ", counted(threads, "thread"), ", in ",
                       counted(stepsOf(threads, lanes), "subgroup"), " of ", lanes, "."));
  if (translation->prefetchStages > 1)
    page.bullet(concat("Copies into shared memory are pipelined in ", *translation->prefetchStages,
                       " stages."));
  if (translation->noBankPadding)
    page.bullet("Rows of shared memory are not padded against bank conflicts.");
  if (translation->useIgemm)
    page.bullet("A convolution is tiled as a matmul.");
  if (translation->transposeWorkgroups)
    page.bullet("Workgroups take their tiles with x and y exchanged.");
  if (translation->denormals != Denormals::None)
    page.bullet(concat("For denormal f32 values, it ",
                       ireeEnum("DenormalFpMath").cases[size_t(translation->denormals)].meaning,
                       "."));
}

} // namespace heddle::iree
