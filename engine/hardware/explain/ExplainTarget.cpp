#include "hardware/IreeEnums.h"
#include "hardware/explain/Explain.h"
#include "hardware/explain/Page.h"
#include "strings/Text.h"

#include <nlohmann/json.hpp>

#include <map>

namespace heddle {
namespace {

using nlohmann::json;

std::vector<std::string> featureNames(const TargetFeatures &has) {
  std::vector<std::string> names;
  for (auto [isSet, name] : {std::pair{has.cpAsync, "cp.async"},
                             {has.ldmatrix, "ldmatrix"},
                             {has.stmatrix, "stmatrix"},
                             {has.mbarrier, "mbarrier"},
                             {has.clusters, "clusters"},
                             {has.tma, "tma"},
                             {has.wgmma, "wgmma"},
                             {has.tcgen05, "tcgen05"},
                             {has.setmaxnreg, "setmaxnreg"},
                             {has.namedBarriers, "named-barriers"},
                             {has.directToLdsBytes > 0, "direct-to-lds"},
                             {has.transposingReads, "transposing-reads"}})
    if (isSet)
      names.emplace_back(name);
  return names;
}

std::vector<const Intrinsic *> intrinsicsOf(const Target &target) {
  std::vector<const Intrinsic *> found;
  for (const Intrinsic &entry : allIntrinsics())
    if (!entry.variantOf && entry.runsOn(target))
      found.push_back(&entry);
  return found;
}

json asJson(const Target &target, const Product *product) {
  json result = {{"kind", "target"},
                 {"name", target.name},
                 {"arch", target.name},
                 {"vendor", vendorName(target.kind)},
                 {"architecture", target.architecture},
                 {"subgroup_size", target.subgroupSize},
                 {"subgroup_size_choices", target.subgroupSizeChoices},
                 {"max_thread_count_per_workgroup", target.maxThreadsPerBlock},
                 {"max_workgroup_sizes", target.maxBlock},
                 {"max_workgroup_counts", target.maxGrid},
                 {"max_cluster_size", target.maxClusterSize},
                 {"max_workgroup_memory_bytes", target.maxSharedBytes},
                 {"workgroup_memory_bank_count", target.sharedBanks},
                 {"workgroup_count", product ? product->smCount : 0},
                 {"simds_per_workgroup", target.simdsPerSm},
                 {"max_threads_per_unit", target.maxThreadsPerSm},
                 {"max_workgroups_per_unit", target.maxBlocksPerSm},
                 {"memory_bytes_per_unit", target.sharedBytesPerSm},
                 {"registers_per_unit", target.registersPerSm},
                 {"max_registers_per_thread", target.maxRegistersPerThread},
                 {"features", featureNames(target.features)},
                 {"compute", ireeEnum("ComputeBitwidths").spellingsIn(target.iree.compute)},
                 {"storage", ireeEnum("StorageBitwidths").spellingsIn(target.iree.storage)},
                 {"subgroup", ireeEnum("SubgroupOps").spellingsIn(target.iree.subgroup)},
                 {"dot", ireeEnum("DotProductOps").spellingsIn(target.iree.dot)},
                 {"dma_sizes", target.iree.dmaBits}};
  result["products"] = json::object();
  for (const Product &each : target.products)
    result["products"][each.name] = each.smCount;
  result["intrinsics"] = result["mma_intrinsics"] = json::array();
  for (const Intrinsic *intrinsic : intrinsicsOf(target))
    result["intrinsics"].push_back(intrinsic->name);
  for (const Intrinsic *intrinsic : ireeIntrinsicsOf(target)) {
    result["mma_intrinsics"].push_back(intrinsic->name);
    for (const Intrinsic *form : virtualFormsOf(*intrinsic))
      result["mma_intrinsics"].push_back(form->name);
  }
  return result;
}

std::string asPage(const Target &target, const PictureOptions &options) {
  Page page(options);
  const char *smName = target.isNvidia() ? "SM" : target.subgroupSize == 64 ? "CU" : "WGP";
  page.title(target.name, concat(vendorName(target.kind), " ", target.architecture));
  std::vector<std::string> products;
  products.reserve(target.products.size());
  for (const Product &product : target.products)
    products.push_back(concat(product.name, " (", product.smCount, " ", smName, "s)"));
  page.fact("products", join(products, ", "));
  page.fact("subgroup", concat(join(target.subgroupSizeChoices, " or "), " lanes"));
  page.fact("block", concat("up to ", target.maxThreadsPerBlock, " threads, within ",
                            join(target.maxBlock, "x")));
  page.fact("grid", concat("up to ", join(target.maxGrid, "x"), " blocks"));
  if (target.features.clusters)
    page.fact("cluster", concat("up to ", target.maxClusterSize, " blocks"));
  page.fact("shared memory", concat(target.maxSharedBytes, " bytes a block, in ",
                                    target.sharedBanks, " banks of ", target.bankBytes, " bytes"));
  if (target.features.tcgen05)
    page.fact("tensor memory", "128 lanes by 512 columns of 32 bits in each SM");
  if (const Target *specific = target.isNvidia() ? lookUpTarget(target.name + "a") : nullptr)
    page.fact("see also",
              specific->name + ", which adds the instructions that only this generation has");
  if (target.maxThreadsPerSm) {
    page.fact(concat("each ", smName),
              concat(target.simdsPerSm, " SIMDs, ", target.maxThreadsPerSm, " threads, ",
                     target.maxBlocksPerSm, " blocks, ", target.sharedBytesPerSm,
                     " bytes of shared memory, ", target.registersPerSm, " registers"));
    page.fact("registers", concat("up to ", target.maxRegistersPerThread, " a thread"));
  }
  if (target.ptxVersion)
    page.fact("PTX", concat(target.ptxVersion / 10, ".", target.ptxVersion % 10));
  page.fact("features", join(featureNames(target.features), ", "));
  page.fact("compute", join(ireeEnum("ComputeBitwidths").spellingsIn(target.iree.compute), ", "));
  page.fact("storage", join(ireeEnum("StorageBitwidths").spellingsIn(target.iree.storage), ", "));
  page.fact("subgroup ops", join(ireeEnum("SubgroupOps").spellingsIn(target.iree.subgroup), ", "));
  page.fact("dot products", join(ireeEnum("DotProductOps").spellingsIn(target.iree.dot), ", "));

  std::map<Family, int> counts;
  for (const Intrinsic *intrinsic : intrinsicsOf(target))
    ++counts[intrinsic->family];
  std::vector<std::string> families;
  families.reserve(counts.size());
  for (auto [family, count] : counts)
    families.push_back(concat(count, " ", familyName(family)));
  if (!families.empty())
    page.fact("intrinsics", concat(join(families, ", "), "; `heddle list intrinsics --target ",
                                   target.name, "` shows them"));
  return page.text();
}

} // namespace

std::string explainTarget(std::string_view name, const PictureOptions &options) {
  const Target &target = findTarget(name);
  if (options.format == Format::Svg)
    throw Error(Code::Argument, "only intrinsics and layouts can be drawn as SVG");
  return options.format == Format::Json ? asJson(target, lookUpProduct(name)).dump() + "\n"
                                        : asPage(target, options);
}

} // namespace heddle
