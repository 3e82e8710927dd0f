#include "dialects/iree/Config.h"

#include "hardware/IreeEnums.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace heddle::iree {
namespace {

using List = SmallVector<int64_t>;

List countsByLoop(Attribute attribute) {
  List counts;
  if (std::optional<Basis> basis = Basis::read(attribute))
    for (int64_t position : basis->mapping)
      counts.push_back(basis->counts[position]);
  return counts;
}

/// A scalable size counts as its base.
List levelOf(ArrayAttr levels, size_t index) {
  if (index >= levels.size())
    return {};
  auto parts = dyn_cast<DictionaryAttr>(levels[index]);
  List sizes;
  for (Attribute size : cast<ArrayAttr>(parts ? parts.get("sizes") : levels[index]))
    sizes.push_back(cast<IntegerAttr>(isa<ArrayAttr>(size) ? cast<ArrayAttr>(size)[0] : size)
                        .getValue()
                        .trySExtValue()
                        .value_or(0));
  return sizes;
}

std::string pipelineName(Record translation) {
  Record later = translation.record("pipeline");
  if (!later)
    return translation.text("pipeline").empty() ? "Custom" : translation.text("pipeline").str();
  std::string name = later.text("pipeline").str();
  return llvm::StringSwitch<std::string>(later.name())
      .Case("iree_gpu.pipeline", "LLVMGPU" + name)
      .Case("iree_gpu.spirv_pipeline", "SPIRV" + name)
      .Case("iree_cpu.pipeline", name == "Mmt4dTilingExpert" ? name : "CPU" + name)
      .Case("iree_codegen.vmvx_pipeline", "VMVXDefault")
      .Case("iree_codegen.transform_dialect_codegen", "TransformDialectCodegen")
      .Case("iree_codegen.no_pipeline", "None")
      .Default("Custom");
}

Attribute functionTranslation(Operation *op) {
  while (op && !isa<FunctionOpInterface>(op))
    op = op->getParentOp();
  return op ? op->getDiscardableAttr("translation_info") : nullptr;
}

Record compilationInfo(Operation *op) {
  return Record::from(op->getDiscardableAttr("compilation_info"), "iree_codegen.compilation_info");
}

} // namespace

bool tilesAny(ArrayRef<int64_t> list) { return llvm::count(list, 0) < list.size(); }

bool LoweringConfig::promotesPlainly(int64_t operand) const {
  size_t position = llvm::find(promoteOperands, operand) - promoteOperands.begin();
  auto types = dyn_cast_if_present<ArrayAttr>((*this)["promotion_types"]);
  return position < promoteOperands.size() &&
         (!types || position >= types.size() ||
          Record::from(types[position], "iree_gpu.derived_thread_config"));
}

std::optional<List> readIntegers(Attribute attribute) {
  auto array = dyn_cast_if_present<ArrayAttr>(attribute);
  if (!array)
    return std::nullopt;
  List numbers;
  for (Attribute element : array) {
    auto number = dyn_cast<IntegerAttr>(element);
    if (!number || isa<BoolAttr>(element) || !number.getValue().isSignedIntN(64))
      return std::nullopt;
    numbers.push_back(number.getValue().getSExtValue());
  }
  return numbers;
}

std::optional<Basis> Basis::read(Attribute attribute) {
  auto pair = dyn_cast_if_present<ArrayAttr>(attribute);
  if (!pair || pair.size() != 2)
    return std::nullopt;
  std::optional<List> counts = readIntegers(pair[0]), mapping = readIntegers(pair[1]);
  if (!counts || !mapping || llvm::any_of(*counts, [](int64_t count) { return count < 1; }))
    return std::nullopt;
  for (int64_t position : *mapping)
    if (position < 0 || position >= std::ssize(*counts) || llvm::count(*mapping, position) > 1)
      return std::nullopt;
  return Basis{*counts, *mapping};
}

int64_t Translation::threads() const {
  uint64_t count = !workgroupSize.empty();
  for (int64_t size : workgroupSize)
    count = llvm::SaturatingMultiply<uint64_t>(count, size);
  return std::min<uint64_t>(count, INT64_MAX);
}

std::optional<LoweringConfig> readConfig(Attribute attribute) {
  LoweringConfig config;
  if (Record positional = Record::from(attribute, "iree_codegen.lowering_config")) {
    config.workgroup = levelOf(cast<ArrayAttr>(positional["tile_sizes"]), 0);
    return config;
  }
  Record record = Record::from(attribute, "iree_gpu.lowering_config");
  if (!record)
    return std::nullopt;
  config.entries = cast<DictionaryAttr>(record["attributes"]);
  for (auto [list, key] : {std::pair{&config.workgroup, "workgroup"},
                           {&config.reduction, "reduction"},
                           {&config.partialReduction, "partial_reduction"},
                           {&config.serial, "serial"},
                           {&config.thread, "thread"},
                           {&config.subgroup, "subgroup"},
                           {&config.lane, "lane"},
                           {&config.padding, "padding"},
                           {&config.promoteOperands, "promote_operands"}})
    *list = readIntegers(config[key]).value_or(List());
  config.subgroupCounts = countsByLoop(config["subgroup_basis"]);
  config.laneCounts = countsByLoop(config[config["lane_basis"] ? "lane_basis" : "thread_basis"]);
  config.kind = MmaKind::from(config["mma_kind"]);
  config.intrinsic = config.kind.instruction();
  return config;
}

std::optional<Translation> readTranslation(Attribute attribute) {
  Record record = Record::from(attribute, "iree_codegen.translation_info");
  if (!record)
    return std::nullopt;
  Record options = Record::from(record.entry("configuration", "gpu_pipeline_options"));
  Translation translation{.pipeline = pipelineName(record),
                          .workgroupSize = List(record.integers("workgroup_size")),
                          .subgroupSize = record.integer("subgroup_size").value_or(0),
                          .prefetchStages = options.integer("prefetch_num_stages"),
                          .noBankPadding = options.isTrue("no_reduce_shared_memory_bank_conflicts"),
                          .useIgemm = options.isTrue("use_igemm_convolution"),
                          .transposeWorkgroups =
                              options.record("reorder_workgroups_strategy").text("strategy") ==
                              "Transpose",
                          .codegenSpec = cast_if_present<SymbolRefAttr>(record["codegen_spec"]),
                          .hasLaterSpelling = record.text("pipeline").empty()};
  if (!translation.prefetchStages && options["prefetch_shared_memory"])
    translation.prefetchStages = options.isTrue("prefetch_shared_memory") ? 2 : 0;
  Record denormals =
      Record::from(record.entry("configuration", "iree_codegen.denormal_fp_math_f32"),
                   "iree_codegen.denormal_fp_math");
  if (denormals)
    translation.denormals =
        Denormals(ireeEnum("DenormalFpMath").find(denormals.text("mode"))->value);
  return translation;
}

std::optional<LoweringConfig> configOf(Operation *op) {
  if (Record both = compilationInfo(op); both && !functionTranslation(op))
    return readConfig(both["lowering_config"]);
  return readConfig(op->getDiscardableAttr("lowering_config"));
}

std::optional<Translation> translationOf(Operation *op) {
  Attribute own = functionTranslation(op);
  return readTranslation(own ? own : compilationInfo(op)["translation_info"]);
}

std::optional<LoweringConfig> matmulConfig(Operation *attention, StringRef key) {
  auto both = dyn_cast_if_present<DictionaryAttr>(
      attention->getInherentAttr("decomposition_config").value_or(nullptr));
  auto attributes = both ? both.getAs<DictionaryAttr>(key) : nullptr;
  return attributes ? readConfig(attributes.get("lowering_config")) : std::nullopt;
}

std::optional<Ukernel> ukernelOf(Operation *op) {
  Record record = Record::from(op->getDiscardableAttr("iree_codegen.ukernel"),
                               "iree_codegen.ukernel_descriptor");
  return record ? std::optional(Ukernel{record.text("name"), record.text("kind")}) : std::nullopt;
}

Record gpuTargetIn(Attribute attribute) {
  Record executable = Record::from(attribute, "hal.executable.target");
  // The second is the key's name until August 2025.
  for (StringRef key : {"iree_codegen.target_info", "iree.gpu.target"})
    if (Attribute inside = executable.entry("configuration", key))
      attribute = inside;
  return Record::from(attribute, "iree_gpu.target");
}

Record gpuTargetOf(Operation *op) {
  for (; op; op = op->getParentOp()) {
    if (Record target = gpuTargetIn(op->getInherentAttr("target").value_or(nullptr)))
      return target;
    for (NamedAttribute attribute : op->getDiscardableAttrs())
      if (Record target = gpuTargetIn(attribute.getValue()))
        return target;
  }
  return {};
}

} // namespace heddle::iree
