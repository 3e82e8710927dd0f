// From a schedule to the attributes that ask for it.
#include "lowering/tensor/schedule/Configs.h"

#include "strings/Text.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

using List = SmallVector<int64_t>;

std::string printKind(const Intrinsic &instruction) {
  if (!instruction.isScaledMfma())
    return concat("#iree_gpu.mma_layout<", instruction.name, ">");
  return concat("#iree_gpu.scaled_mma_layout<intrinsic = ",
                (instruction.variantOf ? *instruction.variantOf : instruction).name,
                ", lhs_elem_type = ", typeName(instruction.a().type),
                ", rhs_elem_type = ", typeName(instruction.b().type), ", acc_elem_type = f32>");
}

std::string printTranslation(const Schedule &schedule, bool isImplicitGemm, const Target &target) {
  std::vector<std::string> options, entries;
  if (schedule.depth != kNoLoop)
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

std::string ConfigText::compilationInfo() const {
  return concat("#iree_codegen.compilation_info<lowering_config = ", lowering,
                ", translation_info = ", translation, ">");
}

ConfigText printConfig(const Plan &plan, const Schedule &schedule, const Target &target) {
  bool isProduct = schedule.strategy == Strategy::Product;
  bool isImplicitGemm = isProduct && plan.contraction->isConvolution;
  const Intrinsic *instruction = schedule.intrinsic;
  std::vector<std::string> keys;
  auto addList = [&](const char *key, bool ofReductions, function_ref<int64_t(int)> valueOf) {
    List values;
    for (const Loops &loops : loopsOfEntries(plan, isImplicitGemm)) {
      int loop = plan.nest.longest(loops);
      values.push_back(plan.nest.loops[loop].isReduction == ofReductions ? valueOf(loop) : 0);
    }
    keys.push_back(concat(key, " = [", heddle::join(values, ", "), "]"));
  };

  if (instruction)
    keys.push_back(concat("mma_kind = ", printKind(*instruction)));
  if (!schedule.promoted.empty())
    keys.push_back(concat("promote_operands = [", heddle::join(schedule.promoted, ", "), "]"));
  addList("workgroup", false, [&](int loop) { return schedule.tile[loop]; });
  if (plan.group.root().getNumReductionLoops() > 0)
    addList(schedule.strategy == Strategy::Tiles ? "partial_reduction" : "reduction", true,
            [&](int loop) {
              return schedule.tile[loop] /
                     (instruction ? depthOf(*instruction, plan, schedule, loop) : 1);
            });
  if (instruction)
    addList("subgroup", false, [&](int loop) -> int64_t {
      if (loop == schedule.row)
        return schedule.tile[loop] * instruction->subgroups / schedule.warpRows / instruction->m;
      return loop == schedule.column ? schedule.tile[loop] / schedule.warpColumns / instruction->n
                                     : 1;
    });
  else if (!schedule.threadTile.empty())
    addList("thread", false, [&](int loop) { return schedule.threadTile[loop]; });
  // Tiles that do not divide their loops are padded.
  auto isRagged = [&](int loop) {
    return plan.gathersPixels || ShapedType::isDynamic(plan.nest.extent(loop)) ||
           plan.nest.extent(loop) % schedule.tile[loop] != 0;
  };
  if (instruction &&
      llvm::any_of(std::array{schedule.row, schedule.column, schedule.depth}, isRagged)) {
    List padding;
    for (const Loops &loops : loopsOfEntries(plan, isImplicitGemm))
      padding.push_back(schedule.tile[plan.nest.longest(loops)]);
    keys.push_back(concat("padding = [", heddle::join(padding, ", "), "]"));
  }
  return {concat("#iree_gpu.lowering_config<{", join(keys, ", "), "}>"),
          printTranslation(schedule, isImplicitGemm, target)};
}

ConfigText printAttentionConfig(const Nest &nest, const Schedule &schedule, const Target &target) {
  List workgroup(nest.size(), 0), reduction = workgroup;
  for (int loop : llvm::seq(nest.size()))
    if (!nest.loops[loop].isReduction)
      workgroup[loop] = schedule.tile[loop];
  reduction[schedule.depth] = schedule.tile[schedule.depth];
  return {concat("#iree_gpu.lowering_config<{workgroup = [", heddle::join(workgroup, ", "),
                 "], reduction = [", heddle::join(reduction, ", "), "]}>"),
          printTranslation(schedule, /*isImplicitGemm=*/false, target)};
}

} // namespace heddle::tensors
