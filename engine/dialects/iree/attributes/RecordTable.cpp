// The syntax and the rules of IREE's attributes. Attributes.td says what they mean.
#include "dialects/iree/Config.h"
#include "hardware/Intrinsic.h"
#include "hardware/IreeEnums.h"
#include "strings/Text.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace heddle::iree {
namespace {

using enum Field::Style;
using F = Field;

Field keyword(const char *name, std::string_view enumName, int style = Positional) {
  return {name, F::Keyword, style, ireeEnum(enumName).spellings()};
}

Field flags(const char *name, std::string_view enumName, int style = Required) {
  return {name, F::Flags, style, ireeEnum(enumName).spellings()};
}

Field nested(const char *name, const char *kind, int style = Required) {
  return {name, F::Nested, style, {}, kind};
}

/// Besides IREE's own, Heddle takes the catalogue's other MMAs. Later versions of IREE have
/// multi-block and sparse ones that the catalogue does not; those are read, and not checked.
Field realIntrinsic(int style) {
  Field field = keyword("intrinsic", "MMAIntrinsic", style);
  field.alsoAccepts = [](StringRef word) {
    if (const Intrinsic *entry = intrinsicNamed(word))
      return entry->isProduct() && entry->subgroups && !entry->base && !entry->hasScales();
    return word.starts_with("MFMA_") && word.count('x') == 3 && word.contains("B_");
  };
  return field;
}

Field virtualIntrinsic() {
  Field field = keyword("intrinsic", "VirtualMMAIntrinsic");
  field.alsoAccepts = [](StringRef word) { return word.starts_with("VDMFMA_"); };
  return field;
}

std::vector<Field> scaledFields() {
  return {keyword("intrinsic", "ScaledMMAIntrinsic", Required),
          {"lhs_elem_type", F::Type},
          {"rhs_elem_type", F::Type},
          {"acc_elem_type", F::Type}};
}

std::vector<Field> operator+(std::vector<Field> fields, const std::vector<Field> &more) {
  llvm::append_range(fields, more);
  return fields;
}

const char *const dataTilingCounts[] = {"intrinsics_m", "subgroups_m",  "intrinsics_n",
                                        "subgroups_n",  "intrinsics_k", "subgroups_k"};

std::vector<Field> dataTilingFields() {
  std::vector<Field> fields;
  for (const char *count : dataTilingCounts)
    fields.push_back({count, F::Integer, Defaulted});
  for (const char *list :
       {"operands_interleaving_intrinsics_m", "operands_interleaving_intrinsics_n",
        "operands_interleaving_intrinsics_k", "unswizzled_operands"})
    fields.push_back({list, F::Integers, Defaulted});
  return fields;
}

std::string verifyDataTiling(Record record) {
  for (const char *count : dataTilingCounts)
    if (int64_t value = record.integer(count).value_or(1); value < 1 || value > 1024)
      return concat("'", count, "' has to be from 1 to 1024, but is ", value);
  return "";
}

/// A later name of a pipeline: the enum case without its prefix.
Field pipelineWithout(StringRef prefix, int firstValue) {
  Field field{"pipeline", F::Keyword, Positional};
  for (const IreeEnumCase &pipeline : ireeEnum("DispatchLoweringPassPipeline").cases) {
    StringRef name = pipeline.name;
    name.consume_front(prefix);
    if (pipeline.value / 100 == firstValue / 100)
      field.words.push_back(name.str());
  }
  return field;
}

/// `pipeline = P [codegen_spec = @s] [workgroup_size = [...]] [subgroup_size = N] [, {...}]`
ParseResult parseTranslation(AsmParser &parser, const RecordSpec &spec, NamedAttrList &fields) {
  // Until 2024 the pipeline had no key.
  if (succeeded(parser.parseOptionalKeyword("pipeline")) && parser.parseEqual())
    return failure();
  for (const Field &field : spec.fields) {
    Attribute value;
    if (&field == &spec.fields.front()) {
      OptionalParseResult asAttribute = parser.parseOptionalAttribute(value);
      if (asAttribute.has_value() ? *asAttribute : parseField(parser, field, value))
        return failure();
    } else if (field.kind == F::Dictionary) {
      if (succeeded(parser.parseOptionalComma()) && parseField(parser, field, value))
        return failure();
    } else if (succeeded(parser.parseOptionalKeyword(field.name))) {
      if (parser.parseEqual() || parseField(parser, field, value))
        return failure();
    }
    if (value)
      fields.append(field.name, value);
  }
  return success();
}

void printTranslation(AsmPrinter &printer, const RecordSpec &spec, Record record) {
  printer << "pipeline = ";
  if (StringRef name = record.text("pipeline"); !name.empty())
    printer << name;
  else
    printer << record["pipeline"];
  for (const Field &field : llvm::drop_begin(spec.fields)) {
    if (Attribute value = record[field.name]) {
      printer << (field.kind == F::Dictionary ? ", " : concat(" ", field.name, " = "));
      printField(printer, field, value);
    }
  }
}

std::string verifyWorkgroupSize(Record record) {
  ArrayRef<int64_t> sizes = record.integers("workgroup_size");
  if (sizes.size() > 3)
    return concat("a workgroup has at most 3 dimensions, but workgroup_size gives ", sizes.size());
  if (llvm::any_of(sizes, [](int64_t size) { return size < 1; }))
    return "every entry of workgroup_size has to be at least 1";
  return "";
}

std::string verifyTranslation(Record record) {
  if (Attribute script = record["codegen_spec"]) {
    if (!isa<SymbolRefAttr>(script))
      return "codegen_spec has to be a symbol";
    if (record.text("pipeline") != "TransformDialectCodegen" &&
        record.record("pipeline").name() != "iree_codegen.transform_dialect_codegen")
      return "only the pipeline TransformDialectCodegen takes a codegen_spec";
  }
  if (record.integer("subgroup_size").value_or(0) < 0)
    return "subgroup_size cannot be negative";
  return verifyWorkgroupSize(record);
}

/// A level is a list of sizes, in which `[4]` is scalable, or `{sizes = ..., interchange = ...}`.
std::string verifyTileLevels(Record record) {
  auto levels = dyn_cast<ArrayAttr>(record["tile_sizes"]);
  if (!levels)
    return "tile_sizes has to be a list of levels";
  auto isSize = [](Attribute size) {
    auto scalable = dyn_cast<ArrayAttr>(size);
    return isa<IntegerAttr>(scalable && scalable.size() == 1 ? scalable[0] : size);
  };
  for (auto [index, level] : llvm::enumerate(levels)) {
    auto parts = dyn_cast<DictionaryAttr>(level);
    auto sizes = dyn_cast_if_present<ArrayAttr>(parts ? parts.get("sizes") : level);
    if (!sizes || !llvm::all_of(sizes, isSize))
      return concat("level ", index, " of tile_sizes has to be a list of integers");
    if (parts && (parts.size() != 2 || !parts.getAs<ArrayAttr>("interchange")))
      return concat("level ", index, " of tile_sizes has to hold just 'sizes' and 'interchange'");
  }
  return "";
}

/// IREE wants `sizes` first, which a dictionary would sort last.
void printTileLevels(AsmPrinter &printer, const RecordSpec &, Record record) {
  printer << "tile_sizes = [";
  llvm::interleaveComma(cast<ArrayAttr>(record["tile_sizes"]), printer, [&](Attribute level) {
    if (auto parts = dyn_cast<DictionaryAttr>(level))
      printer << "{sizes = " << parts.get("sizes") << ", interchange = " << parts.get("interchange")
              << "}";
    else
      printer << level;
  });
  printer << "]";
  if (ArrayRef<int64_t> native = record.integers("native_vector_size"); !native.empty())
    printer << ", native_vector_size = [" << heddle::join(native, ", ") << "]";
}

/// `[[0], [1, 2]], output_shape = [?, ?, 4]`
ParseResult parseExpansion(AsmParser &parser, const RecordSpec &spec, NamedAttrList &fields) {
  Attribute groups;
  SmallVector<int64_t> shape;
  auto parseExtent = [&]() -> ParseResult {
    int64_t &extent = shape.emplace_back(ShapedType::kDynamic);
    return failure(failed(parser.parseOptionalQuestion()) && parser.parseInteger(extent));
  };
  if (parser.parseAttribute(groups) || parser.parseComma() || parser.parseKeyword("output_shape") ||
      parser.parseEqual() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseExtent))
    return failure();
  fields.append("groups", groups);
  fields.append("output_shape", parser.getBuilder().getDenseI64ArrayAttr(shape));
  return success();
}

void printExpansion(AsmPrinter &printer, const RecordSpec &, Record record) {
  printer << record["groups"] << ", output_shape = [";
  llvm::interleaveComma(record.integers("output_shape"), printer, [&](int64_t extent) {
    printer << (ShapedType::isDynamic(extent) ? "?" : std::to_string(extent));
  });
  printer << "]";
}

std::string verifyExpansion(Record record) {
  const char *const malformed = "the groups have to list the dimensions of output_shape in order";
  auto groups = dyn_cast<ArrayAttr>(record["groups"]);
  if (!groups)
    return malformed;
  ArrayRef<int64_t> shape = record.integers("output_shape");
  size_t next = 0;
  for (Attribute group : groups) {
    size_t first = next;
    for (int64_t dim : readIntegers(group).value_or(SmallVector<int64_t>()))
      if (dim != next || next++ == shape.size())
        return malformed;
    if (next == first)
      return malformed;
    if (llvm::count(shape.slice(first, next - first), ShapedType::kDynamic) > 1)
      return "a loop can be split into at most one part of unknown size";
  }
  return next == shape.size() ? "" : malformed;
}

std::string verifyNotZero(Record record) {
  return *record.integer("xcds") > 0 && *record.integer("cus") > 0
             ? ""
             : "the counts of XCDs and of compute units have to be at least 1";
}

std::string verifyConstantCount(Record record) {
  return uint64_t(record.integer("constants").value_or(0)) <= 4096
             ? ""
             : "a layout has at most 4096 constants";
}

std::vector<RecordSpec> makeSpecs() {
  const Field columnMajor{"col_major", F::Boolean, Defaulted};
  const Field extra{"extra", F::Dictionary, Optional};
  const Field descriptorType{"type", F::Keyword, Positional, {"uniform_buffer", "storage_buffer"}};
  // clang-format off
  return {
      {.name = "iree_codegen.translation_info",
       .fields = {keyword("pipeline", "DispatchLoweringPassPipeline"), {"codegen_spec", F::Attribute, Optional},
                  {"workgroup_size", F::Integers, Defaulted}, {"subgroup_size", F::Integer, Optional},
                  {"configuration", F::Dictionary, Optional}},
       .verify = verifyTranslation, .parse = parseTranslation, .print = printTranslation, .alias = "translation"},
      {.name = "iree_codegen.compilation_info",
       .fields = {{"lowering_config", F::Attribute}, nested("translation_info", "iree_codegen.translation_info")},
       .alias = "compilation"},
      {.name = "iree_codegen.lowering_config",
       .fields = {{"tile_sizes", F::Attribute}, {"native_vector_size", F::Integers, Defaulted}},
       .verify = verifyTileLevels, .print = printTileLevels, .alias = "config"},
      {"iree_codegen.export_config", {{"workgroup_size", F::Integers}}, verifyWorkgroupSize},
      {"iree_codegen.denormal_fp_math", {keyword("mode", "DenormalFpMath")}},
      {"iree_codegen.ukernel_descriptor", {{"name", F::String, Positional}, keyword("kind", "UKernelArgumentKind")}},
      {"iree_codegen.symbolic_ukernel_provider"},
      {"iree_codegen.workgroup_local"},
      {"iree_codegen.vmvx_pipeline"},
      {"iree_codegen.transform_dialect_codegen"},
      {"iree_codegen.no_pipeline"},
      {"iree_codegen.pass_pipeline", {{"passes", F::String, Positional}}},
      {"iree_gpu.pipeline", {pipelineWithout("LLVMGPU", 100)}},
      {"iree_gpu.spirv_pipeline", {pipelineWithout("SPIRV", 200)}},
      {"iree_cpu.pipeline", {pipelineWithout("CPU", 0)}},

      {"iree_gpu.lowering_config", {{"attributes", F::Dictionary, Positional}}},
      {"iree_gpu.expand_dims", {{"groups", F::Attribute}, {"output_shape", F::Integers}}, verifyExpansion, parseExpansion, printExpansion},
      {"iree_gpu.derived_thread_config"},
      {"iree_gpu.use_global_load_dma"},
      {"iree_gpu.promote_with_cache_swizzle", {{"copy_config", F::Attribute, Positional}}},
      {"iree_gpu.swizzle_operand", {{"copy_config", F::Attribute}, {"swizzle", F::Attribute}}},
      {"iree_gpu.conditional_transpose", {{"xcds", F::Integer, Positional}, {"cus", F::Integer, Positional}}, verifyNotZero},
      {"iree_gpu.reorder_workgroups_strategy", {keyword("strategy", "ReorderWorkgroupsStrategy")}},
      {"iree_gpu.pipeline_options",
       {{"prefetch_num_stages", F::Integer, Optional}, {"prefetch_shared_memory", F::Boolean, Optional},
        {"no_reduce_shared_memory_bank_conflicts", F::Boolean, Optional}, {"use_igemm_convolution", F::Boolean, Optional},
        nested("reorder_workgroups_strategy", "iree_gpu.reorder_workgroups_strategy", Optional)}},
      {"iree_gpu.lane_constant", {{"group_size", F::Integer, Positional}}},
      {"iree_gpu.lane_increment", {{"group_size", F::Integer, Positional}, {"step", F::Integer, Defaulted}, {"aligned", F::Presence, Optional}}},

      {"iree_gpu.mma_layout", {realIntrinsic(Positional), columnMajor}},
      {"iree_gpu.virtual_mma_layout", {virtualIntrinsic(), columnMajor}},
      {"iree_gpu.scaled_mma_layout", scaledFields() + std::vector{columnMajor}},
      {"iree_gpu.data_tiled_mma_layout", std::vector{realIntrinsic(Required)} + dataTilingFields(), verifyDataTiling},
      {"iree_gpu.data_tiled_scaled_mma_layout", scaledFields() + dataTilingFields(), verifyDataTiling},
      {"iree_gpu.mma_semantics", {{"distributed", F::Boolean}, {"opaque", F::Boolean}}},
      {.name = "iree_gpu.mma_intrinsic", .fields = {realIntrinsic(Positional)}, .isBare = true},
      {.name = "iree_gpu.virtual_mma_intrinsic", .fields = {virtualIntrinsic()}, .isBare = true},

      {"iree_gpu.target", {{"arch", F::String}, {"features", F::String}, nested("wgp", "iree_gpu.target_wgp"), nested("chip", "iree_gpu.target_chip", Optional)}},
      {"iree_gpu.target_wgp",
       {flags("compute", "ComputeBitwidths"), flags("storage", "StorageBitwidths"), flags("subgroup", "SubgroupOps"),
        flags("dot", "DotProductOps", Defaulted), {"mma", F::NestedList, Defaulted, {}, "iree_gpu.mma_layout"},
        {"scaled_mma", F::NestedList, Defaulted, {}, "iree_gpu.scaled_mma_layout"},
        {"subgroup_size_choices", F::Integers}, {"max_workgroup_sizes", F::Integers},
        {"max_thread_count_per_workgroup", F::Integer}, {"max_workgroup_memory_bytes", F::Integer},
        {"max_workgroup_counts", F::Integers, Optional}, {"max_load_instruction_bits", F::Integer, Optional},
        {"simds_per_wgp", F::Integer, Optional}, {"vgpr_space_bits", F::Integer, Optional}, {"dma_sizes", F::Integers, Optional},
        {"workgroup_memory_bank_count", F::Integer, Optional}, extra}},
      {"iree_gpu.target_chip",
       {{"wgp_count", F::Integer}, {"sku", F::String, Optional}, {"memory_bandwidth_tbps", F::Attribute, Optional},
        {"perf_tflops", F::Dictionary, Optional}, extra}},

      {"hal.executable.target", {{"backend", F::String, Positional}, {"format", F::String, Positional}, {"configuration", F::Dictionary, Positional | Optional}}},
      {"hal.descriptor_type", {descriptorType}},
      {"hal.pipeline.binding", {descriptorType, {"flags", F::QuotedFlags, Positional | Defaulted, {"ReadOnly", "Indirect"}}}},
      {"hal.pipeline.layout",
       {{"constants", F::Unsigned, Defaulted}, {"bindings", F::NestedList, Required, {}, "hal.pipeline.binding"},
        {"flags", F::QuotedFlags, Defaulted, {"Indirect"}}},
       verifyConstantCount},
      {"util.int.assumption", {{"umin", F::Unsigned, Optional}, {"umax", F::Unsigned, Optional}, {"udiv", F::Unsigned, Optional}}},
  };
  // clang-format on
}

} // namespace

std::span<const RecordSpec> allRecordSpecs() {
  static const auto &specs = *new std::vector<RecordSpec>(makeSpecs());
  return specs;
}

} // namespace heddle::iree
