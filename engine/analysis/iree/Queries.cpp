#include "analysis/iree/Describe.h"

#include "dialects/iree/Analyses.h"
#include "dialects/iree/Config.h"
#include "hardware/IreeEnums.h"

#include "mlir/Support/DebugStringHelper.h"

#include <nlohmann/json.hpp>

using namespace mlir;

namespace heddle::iree {
namespace {

using nlohmann::json;

json listOf(ArrayRef<int64_t> numbers) { return numbers.vec(); }

json entriesOf(Attribute dictionary) {
  if (!dictionary)
    return nullptr;
  json entries = json::object();
  for (NamedAttribute entry : cast<DictionaryAttr>(dictionary))
    entries[entry.getName().str()] = queryAttribute(entry.getValue());
  return entries;
}

json enumCase(std::string_view enumName, std::string_view word) {
  const IreeEnumCase *found = ireeEnum(enumName).find(word);
  return {{"value", found ? found->name : word},
          {"raw_value", found ? json(found->value) : json()}};
}

json queryConfig(const LoweringConfig &config) {
  json result = {{"attributes", entriesOf(config.entries)},
                 {"workgroup_tile_sizes", listOf(config.workgroup)},
                 {"reduction_tile_sizes", listOf(config.reduction)},
                 {"mma_kind", queryAttribute(config["mma_kind"])},
                 {"subgroup_basis", nullptr}};
  if (std::optional<Basis> basis = Basis::read(config["subgroup_basis"]))
    result["subgroup_basis"] = json::array({listOf(basis->counts), listOf(basis->mapping)});
  return result;
}

json queryKind(const MmaKind &kind) {
  const Intrinsic &intrinsic = *kind.named;
  json result = {{"intrinsic", intrinsic.name},
                 {"col_major", kind.isColumnMajor()},
                 {"mnk_shape", {intrinsic.m, intrinsic.n, intrinsic.k}},
                 {"virtual_intrinsics", json::array()}};
  for (size_t index : {size_t(0), size_t(1), kind.operandCount() - 1}) {
    std::string element = debugString(kind.elementType(index));
    result["abc_element_types"].push_back(element);
    if (int64_t length = kind.operand(index).length())
      result["abc_vector_types"].push_back("vector<" + std::to_string(length) + "x" + element +
                                           ">");
  }
  for (const Intrinsic *form : virtualFormsOf(intrinsic))
    result["virtual_intrinsics"].push_back(form->name);
  return result;
}

json queryTarget(Record target) {
  Record unit = target.record("wgp");
  json result = {{"arch", target.text("arch")},
                 {"workgroup_count", target.record("chip").integer("wgp_count").value_or(0)},
                 {"simds_per_workgroup", unit.integer("simds_per_wgp").value_or(0)},
                 {"mma_intrinsics", json::array()}};
  for (const char *list : {"subgroup_size_choices", "max_workgroup_sizes"})
    result[list] = listOf(unit.integers(list));
  for (const char *number : {"max_thread_count_per_workgroup", "max_workgroup_memory_bytes",
                             "compute", "storage", "subgroup", "dot"})
    result[number] = unit.integer(number).value_or(0);
  for (Record kind : unit.records("mma")) {
    result["mma_intrinsics"].push_back(kind.text("intrinsic"));
    if (const Intrinsic *intrinsic = intrinsicNamed(kind.text("intrinsic")))
      for (const Intrinsic *form : virtualFormsOf(*intrinsic))
        result["mma_intrinsics"].push_back(form->name);
  }
  return result;
}

/// For the records whose properties are just their fields.
json queryFields(Record record) {
  json result = json::object();
  for (const Field &field : findRecordSpec(record.name())->fields) {
    json &answer = result[field.name];
    if (!record[field.name])
      continue;
    if (field.kind == Field::Boolean)
      answer = record.isTrue(field.name);
    else if (field.kind == Field::Integers)
      answer = listOf(record.integers(field.name));
    else if (field.kind == Field::Integer || field.kind == Field::Flags)
      answer = *record.integer(field.name);
    else if (field.kind == Field::Keyword || field.kind == Field::String)
      answer = record.text(field.name);
    else
      answer = queryAttribute(record[field.name]);
  }
  return result;
}

json queryRecord(Record record) {
  Attribute attribute = record.attribute();
  if (std::optional<LoweringConfig> config = readConfig(attribute))
    return queryConfig(*config);
  if (std::optional<Translation> translation = readTranslation(attribute))
    return {{"pass_pipeline", enumCase("DispatchLoweringPassPipeline", translation->pipeline)},
            {"codegen_spec", queryAttribute(translation->codegenSpec)},
            {"workgroup_size", listOf(translation->workgroupSize)},
            {"subgroup_size", translation->subgroupSize},
            {"configuration", entriesOf(record["configuration"])}};
  if (MmaKind kind = MmaKind::from(attribute); kind.named && !kind.isDataTiled())
    return queryKind(kind);
  if (Record target = gpuTargetIn(attribute))
    return queryTarget(target);

  json result = queryFields(record);
  for (auto [name, enumName, field] :
       {std::tuple{"iree_gpu.mma_intrinsic", "MMAIntrinsic", "intrinsic"},
        {"iree_gpu.virtual_mma_intrinsic", "VirtualMMAIntrinsic", "intrinsic"},
        {"iree_gpu.reorder_workgroups_strategy", "ReorderWorkgroupsStrategy", "strategy"},
        {"iree_codegen.denormal_fp_math", "DenormalFpMath", "mode"},
        {"iree_codegen.ukernel_descriptor", "UKernelArgumentKind", "kind"}})
    if (record.name() == name)
      result.update(enumCase(enumName, record.text(field)));
  if (StringRef name = record.name(); name.consume_back("intrinsic"))
    result["mma"] = queryAttribute(Record::get(attribute.getContext(), name.str() + "layout",
                                               NamedAttribute("intrinsic", record["intrinsic"]))
                                       .attribute());
  return result;
}

json queryGemm(const ImplicitGemm &gemm) {
  json result = {{"conv_to_igemm_dim_map", listOf(gemm.loopOf)},
                 {"im2col_output_perm", listOf(gemm.imagePermutation)},
                 {"is_output_channel_first", gemm.isOutputChannelFirst}};
  for (auto [loop, bound] : llvm::enumerate(gemm.bounds)) {
    result["igemm_loop_bounds"].push_back(ShapedType::isDynamic(bound) ? json() : json(bound));
    result["igemm_loop_iterators"].push_back(loop < gemm.parallelLoops ? "parallel" : "reduction");
  }
  for (const Dims &group : gemm.filterGroups)
    result["filter_reassoc_indices"].push_back(listOf(group));
  for (AffineMap map : gemm.maps)
    result["igemm_contraction_maps"].push_back(debugString(map));
  return result;
}

} // namespace

json queryAttribute(Attribute attribute) {
  if (!attribute)
    return nullptr;
  Record record = Record::from(attribute);
  json result = record ? queryRecord(record) : json::object();
  result["text"] = debugString(attribute);
  return result;
}

json queryOp(Operation *op) {
  json result = json::object();
  for (const char *name :
       {"lowering_config", "translation_info", "compilation_info", "iree_codegen.ukernel"})
    if (Record record = Record::from(op->getDiscardableAttr(name)))
      result[name] = queryAttribute(record.attribute());
  if (Record target = gpuTargetIn(op->getInherentAttr("target").value_or(nullptr)))
    result["target_info"] = queryTarget(target);
  if (std::optional<AttentionDims> dims = inferAttentionDims(op))
    result["attention"] = {{"batch_dims", listOf(dims->batch)}, {"m_dims", listOf(dims->m)},
                           {"k1_dims", listOf(dims->k1)},       {"k2_dims", listOf(dims->k2)},
                           {"n_dims", listOf(dims->n)},         {"domain_rank", dims->domainRank}};
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    if (std::optional<ImplicitGemm> gemm = inferImplicitGemm(structured))
      result["igemm"] = queryGemm(*gemm);
    if (std::optional<ScaledContractionDims> dims = inferScaledContraction(structured))
      result["scaled_contraction"] = {{"batch", listOf(dims->batch)},
                                      {"m", listOf(dims->m)},
                                      {"n", listOf(dims->n)},
                                      {"k", listOf(dims->k)},
                                      {"kB", listOf(dims->kB)}};
  }
  return result;
}

} // namespace heddle::iree
