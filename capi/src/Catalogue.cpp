#include "Catalogue.h"

#include "hardware/IntrinsicSearch.h"
#include "strings/Text.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

static_assert(int(Format::Json) == HEDDLE_FORMAT_JSON && int(Format::Svg) == HEDDLE_FORMAT_SVG);

const heddle_target *handleOf(const Target *target) {
  return reinterpret_cast<const heddle_target *>(target);
}

const heddle_intrinsic *handleOf(const Intrinsic *intrinsic) {
  return reinterpret_cast<const heddle_intrinsic *>(intrinsic);
}

const Intrinsic *entryOf(const heddle_intrinsic *intrinsic) {
  return reinterpret_cast<const Intrinsic *>(intrinsic);
}

IntrinsicOperand operandOf(const Intrinsic &intrinsic, size_t index, bool columnMajor) {
  if (index >= intrinsic.operands.size())
    throw Error(Code::Argument, concat(intrinsic.name, " has ", intrinsic.operands.size(),
                                       " operands, so none has index ", index));
  return columnMajor ? withColumnMajorAccumulator(intrinsic).operands[index]
                     : intrinsic.operands[index];
}

} // namespace

ExplainOptions capi::unwrap(const heddle_explain_options *options) {
  heddle_explain_options given = withDefaults(options);
  ExplainOptions converted;
  converted.format = Format(checkedEnum(given.format, HEDDLE_FORMAT_SVG, "heddle_format"));
  converted.colour = given.color && converted.format == Format::Text;
  if (given.width > 0)
    converted.width = given.width;
  converted.columnMajor = given.col_major;
  converted.operand = orEmpty(given.operand);
  if (given.lane)
    converted.thread = *given.lane;
  if (given.element)
    converted.element.emplace(given.element, given.element + given.element_rank);
  return converted;
}

const heddle_target *heddle_target_get(size_t index) {
  return index < allTargets().size() ? handleOf(&allTargets()[index]) : nullptr;
}

heddle_error *heddle_target_find(const char *name, const heddle_target **target) {
  return guarded([&] {
    auto &found = result(target, "target");
    found = handleOf(&findTarget(&required(name, "name")));
  });
}

heddle_error *heddle_target_describe(const heddle_target *handle, heddle_target_info *info) {
  return guarded([&] {
    const Target &target = required(unwrap(handle), "target");
    heddle_target_info all{.name = target.name.c_str(),
                           .vendor = vendorName(target.kind),
                           .architecture = target.architecture.c_str(),
                           .max_workgroup_threads = target.maxThreadsPerBlock,
                           .max_cluster_size = target.maxClusterSize,
                           .max_workgroup_memory_bytes = target.maxSharedBytes,
                           .memory_banks = target.sharedBanks,
                           .simds_per_unit = target.simdsPerSm,
                           .threads_per_unit = target.maxThreadsPerSm,
                           .registers_per_unit = target.registersPerSm,
                           .memory_bytes_per_unit = target.sharedBytesPerSm,
                           .compute_flags = target.iree.compute,
                           .storage_flags = target.iree.storage,
                           .subgroup_flags = target.iree.subgroup,
                           .dot_product_flags = target.iree.dot};
    std::ranges::copy(target.subgroupSizeChoices, all.subgroup_sizes);
    std::ranges::copy(target.maxBlock, all.max_workgroup_sizes);
    std::ranges::copy(target.maxGrid, all.max_workgroup_counts);
    fill(info, "info", all);
  });
}

const char *heddle_target_product(const heddle_target *target, size_t index, int32_t *units) {
  if (!target || index >= unwrap(target)->products.size())
    return nullptr;
  const Product &product = unwrap(target)->products[index];
  if (units)
    *units = product.smCount;
  return product.name.c_str();
}

heddle_error *heddle_target_explain(const char *name, const heddle_explain_options *options,
                                    heddle_text **text) {
  return guarded([&] {
    auto &explanation = result(text, "text");
    explanation = new heddle_text{explainTarget(&required(name, "name"), unwrap(options))};
  });
}

const heddle_intrinsic *heddle_intrinsic_get(size_t index) {
  static const auto listed = [] {
    std::vector<const Intrinsic *> entries;
    for (const Intrinsic &entry : allIntrinsics())
      if (!entry.variantOf)
        entries.push_back(&entry);
    return entries;
  }();
  return index < listed.size() ? handleOf(listed[index]) : nullptr;
}

heddle_error *heddle_intrinsic_find(const char *name, const heddle_target *target,
                                    const heddle_intrinsic **intrinsic) {
  return guarded([&] {
    auto &found = result(intrinsic, "intrinsic");
    found = handleOf(&findIntrinsic(&required(name, "name"), unwrap(target)));
  });
}

heddle_error *heddle_intrinsic_describe(const heddle_intrinsic *intrinsic,
                                        heddle_intrinsic_info *info) {
  return guarded([&] {
    const Intrinsic &entry = required(entryOf(intrinsic), "intrinsic");
    fill(info, "info",
         {.name = entry.name.c_str(),
          .family = familyName(entry.family),
          .mnemonic = entry.mnemonic.c_str(),
          .m = entry.m,
          .n = entry.n,
          .k = entry.k,
          .subgroup_size = entry.subgroupSize,
          .subgroups = entry.subgroups,
          .iree_value = entry.ireeValue.value_or(-1),
          .operand_count = entry.operands.size(),
          .base = handleOf(entry.base)});
  });
}

int heddle_intrinsic_runs_on(const heddle_intrinsic *intrinsic, const heddle_target *target) {
  return intrinsic && target && entryOf(intrinsic)->runsOn(*unwrap(target));
}

const heddle_intrinsic *heddle_intrinsic_virtual_form(const heddle_intrinsic *intrinsic,
                                                      size_t index) {
  for (const Intrinsic &entry : allIntrinsics())
    if (intrinsic && entry.base == entryOf(intrinsic) && index-- == 0)
      return handleOf(&entry);
  return nullptr;
}

heddle_error *heddle_intrinsic_describe_operand(const heddle_intrinsic *intrinsic, size_t index,
                                                int col_major, heddle_operand_info *info) {
  return guarded([&] {
    const Intrinsic &entry = required(entryOf(intrinsic), "intrinsic");
    IntrinsicOperand operand = operandOf(entry, index, col_major);
    heddle_operand_info all{.name = entry.operands[index].name.c_str(),
                            .type = typeName(operand.type),
                            .vector_length = operand.length()};
    if (const auto &nested = operand.nested) {
      all.rank = nested->outer.size();
      std::ranges::copy(nested->outer, all.outer);
      std::ranges::copy(nested->thread, all.thread);
      std::ranges::copy(nested->tstrides, all.tstrides);
      std::ranges::copy(nested->element, all.element);
    }
    fill(info, "info", all);
  });
}

heddle_error *heddle_intrinsic_layout(const heddle_intrinsic *intrinsic, size_t index,
                                      int col_major, heddle_layout **layout) {
  return guarded([&] {
    auto &made = result(layout, "layout");
    const Intrinsic &entry = required(entryOf(intrinsic), "intrinsic");
    IntrinsicOperand operand = operandOf(entry, index, col_major);
    made = new heddle_layout(layoutOf(entry, operand), bitWidth(operand.type));
  });
}

heddle_error *heddle_intrinsic_explain(const heddle_intrinsic *intrinsic,
                                       const heddle_explain_options *options, heddle_text **text) {
  return guarded([&] {
    auto &explanation = result(text, "text");
    explanation = new heddle_text{
        explainIntrinsic(required(entryOf(intrinsic), "intrinsic"), unwrap(options))};
  });
}
