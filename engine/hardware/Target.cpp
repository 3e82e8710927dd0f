#include "hardware/Target.h"

#include "strings/Text.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMaxInt32 = 2147483647;

/// fp64 to int8, every storage width, shuffles and arithmetic, and the four-way int8 dot product.
const IreeCapabilities usualCapabilities{.compute = 127, .storage = 15, .subgroup = 3, .dot = 1};

Target nvidia(std::string name, int generation, std::string architecture, int sharedKiBPerSm,
              int threadsPerSm, int blocksPerSm, std::vector<Product> products) {
  bool isSpecific = name.ends_with('a');
  int reserved = generation >= 80 ? kKiB : 0;
  return {.name = std::move(name),
          .kind = TargetKind::Nvidia,
          .architecture = std::move(architecture),
          .generation = generation,
          .ptxVersion = generation == 103 || (generation >= 100 && isSpecific) ? 88
                        : generation >= 89                                     ? 87
                                                                               : 80,
          .products = std::move(products),
          .maxBlock = {1024, 1024, 64},
          .maxGrid = {kMaxInt32, 65535, 65535},
          .maxClusterSize = generation >= 90 ? 8 : 1,
          .maxSharedBytes = sharedKiBPerSm * kKiB - reserved,
          .maxThreadsPerSm = threadsPerSm,
          .maxBlocksPerSm = blocksPerSm,
          .simdsPerSm = 4,
          .sharedBytesPerSm = sharedKiBPerSm * kKiB,
          .reservedSharedBytes = reserved,
          .registersPerSm = 65536,
          .maxRegistersPerThread = 255,
          .features = {.cpAsync = generation >= 80,
                       .ldmatrix = true,
                       .stmatrix = generation >= 90,
                       .mbarrier = generation >= 80,
                       .clusters = generation >= 90,
                       .tma = generation >= 90,
                       .wgmma = isSpecific && generation == 90,
                       .tcgen05 = isSpecific && generation / 10 == 10,
                       .setmaxnreg = isSpecific,
                       .namedBarriers = true},
          .iree = usualCapabilities};
}

struct ComputeUnit {
  int sharedKiB, banks, wavesPerSimd, registersPerLane, registerGranule, vgprSpaceBits;
  std::vector<int> dmaBits;
};

Target amd(std::string name, std::string architecture, const ComputeUnit &cu,
           std::vector<Product> products) {
  int generation = std::stoi(name.substr(3), nullptr, 16);
  bool isCdna = generation < 0x1000;
  // A workgroup processor is two compute units, and a block gets the shared memory of one.
  bool isRdna = architecture.starts_with("RDNA");
  int lanes = isCdna ? 64 : 32;
  Target target{.name = std::move(name),
                .kind = TargetKind::Amd,
                .architecture = std::move(architecture),
                .generation = generation,
                .products = std::move(products),
                .subgroupSize = lanes,
                .subgroupSizeChoices = isRdna ? std::vector{32, 64} : std::vector{lanes},
                .maxGrid = {kMaxInt32, kMaxInt32, kMaxInt32},
                .maxSharedBytes = cu.sharedKiB * kKiB,
                .sharedBanks = cu.banks,
                .maxThreadsPerSm = 4 * cu.wavesPerSimd * lanes,
                .maxBlocksPerSm = isCdna ? 16 : 32,
                .simdsPerSm = 4,
                .sharedBytesPerSm = cu.sharedKiB * kKiB * (isRdna ? 2 : 1),
                .registersPerSm = 4 * cu.registersPerLane * lanes,
                .maxRegistersPerThread = isRdna ? 256 : cu.registersPerLane,
                .registerGranule = cu.registerGranule,
                .features = {.namedBarriers = generation >= 0x1250,
                             .directToLdsBytes = cu.dmaBits.empty() ? 0 : cu.dmaBits.back() / 8,
                             .transposingReads = generation == 0x950},
                .iree = usualCapabilities};
  target.iree.maxLoadBits = 128;
  target.iree.vgprSpaceBits = cu.vgprSpaceBits;
  target.iree.dmaBits = cu.dmaBits;
  target.iree.dot = generation != 0x1250;
  return target;
}

std::vector<Target> makeTargets() {
  std::vector<Product> b200{{"b200", 148}, {"gb200", 152}}, b300{{"b300", 148}, {"gb300", 152}},
      rtx50{{"rtx5080", 84}, {"rtx5090", 170}, {"rtxpro6000", 188}};
  // clang-format off
  return {
      nvidia("sm_75", 75, "Turing", 64, 1024, 16, {{"t4", 40}, {"rtx2080ti", 68}}),
      nvidia("sm_80", 80, "Ampere", 164, 2048, 32, {{"a100", 108}, {"a30", 56}}),
      nvidia("sm_86", 86, "Ampere", 100, 1536, 16, {{"a10", 72}, {"a40", 84}, {"rtx3080", 68}, {"rtx3090", 82}}),
      nvidia("sm_89", 89, "Ada", 100, 1536, 24, {{"l4", 58}, {"l40s", 142}, {"rtx4080", 76}, {"rtx4090", 128}}),
      nvidia("sm_90", 90, "Hopper", 228, 2048, 32, {}),
      nvidia("sm_90a", 90, "Hopper", 228, 2048, 32, {{"h100", 132}, {"h200", 132}, {"gh200", 132}}),
      // A card's name stands for the first target that lists it.
      nvidia("sm_100", 100, "Blackwell", 228, 2048, 32, b200),
      nvidia("sm_100a", 100, "Blackwell", 228, 2048, 32, b200),
      nvidia("sm_103", 103, "Blackwell", 228, 2048, 32, b300),
      nvidia("sm_103a", 103, "Blackwell", 228, 2048, 32, b300),
      nvidia("sm_120", 120, "Blackwell", 100, 1536, 24, rtx50),
      nvidia("sm_120a", 120, "Blackwell", 100, 1536, 24, rtx50),
      amd("gfx908", "CDNA1", {64, 32, 10, 256, 4, 8192}, {{"mi100", 120}}),
      amd("gfx90a", "CDNA2", {64, 32, 8, 512, 8, 8192}, {{"mi210", 104}, {"mi250", 208}, {"mi250x", 220}}),
      amd("gfx942", "CDNA3", {64, 32, 8, 512, 8, 16384, {32}}, {{"mi300x", 304}, {"mi300a", 228}, {"mi308x", 80}, {"mi325x", 304}}),
      amd("gfx950", "CDNA4", {160, 64, 8, 512, 8, 16384, {32, 128}}, {{"mi350x", 256}, {"mi355x", 256}}),
      amd("gfx1100", "RDNA3", {64, 64, 16, 1536, 24, 8192}, {{"rx7900xtx", 48}, {"rx7900xt", 42}, {"w7900", 48}}),
      amd("gfx1201", "RDNA4", {64, 64, 16, 1536, 24, 8192}, {{"rx9070xt", 32}, {"rx9070", 28}, {"r9700", 32}}),
      amd("gfx1250", "gfx1250", {320, 64, 16, 1024, 16, 8192}, {}),
      // What desktop drivers offer. A Vulkan device checks its own limits as well.
      {.name = "vulkan", .kind = TargetKind::Vulkan, .architecture = "SPIR-V", .maxBlock = {1024, 1024, 64},
       .maxSharedBytes = 32 * kKiB, .iree = usualCapabilities},
      {.name = "xe", .kind = TargetKind::Xe, .architecture = "Xe", .subgroupSize = 16, .subgroupSizeChoices = {16, 32},
       .maxGrid = {kMaxInt32, kMaxInt32, kMaxInt32}, .maxSharedBytes = 128 * kKiB, .iree = usualCapabilities},
  };
  // clang-format on
}

std::string squeezed(std::string_view name) {
  std::string word = toLower(name);
  std::erase_if(word, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return word;
}

} // namespace

ExternalKind ExternalKind::named(const std::string &name) {
  if (name != "trn")
    return {.name = name, .isBinding = false};
  // A NeuronCore-v2 runs one stream of instructions, each on whole tiles.
  return {.name = name,
          .scopes = {"thread", "cta"},
          .memories = {{"hbm", ""},
                       {"hbm", "#gpu.address_space<global>"},
                       {"sbuf", "#gpu.address_space<workgroup>", 24 << 20},
                       {"psum", "#gpu.address_space<private>", 2 << 20}},
          .isBinding = false};
}

const char *vendorName(TargetKind kind) {
  return std::array{"NVIDIA", "AMD", "Khronos", "Intel", "external"}[size_t(kind)];
}

std::span<const Target> allTargets() {
  static const auto &targets = *new std::vector<Target>(makeTargets());
  return targets;
}

const Target *lookUpTarget(std::string_view name) {
  std::string wanted = squeezed(name);
  for (const Target &target : allTargets()) {
    // Of two targets for one architecture, take the one that its cards run.
    bool hasArchitecture = wanted == squeezed(target.architecture) && !target.products.empty();
    if (wanted == squeezed(target.name) || hasArchitecture ||
        std::ranges::count(target.products, wanted, &Product::name))
      return &target;
  }
  return nullptr;
}

const Product *lookUpProduct(std::string_view name) {
  if (const Target *target = lookUpTarget(name))
    for (const Product &product : target->products)
      if (product.name == squeezed(name))
        return &product;
  return nullptr;
}

const Target &findTarget(std::string_view name) {
  if (const Target *target = lookUpTarget(name))
    return *target;
  std::string hint = didYouMean(name, targetNames());
  throw Error(Code::UnknownName,
              concat("no target is named '", name, "'",
                     hint.empty() ? "; `heddle list targets` shows them" : hint));
}

std::vector<std::string> targetNames() {
  std::vector<std::string> names;
  for (const Target &target : allTargets())
    names.push_back(target.name);
  for (const Target &target : allTargets()) {
    for (const Product &product : target.products)
      if (lookUpTarget(product.name) == &target)
        names.push_back(product.name);
    if (!target.products.empty())
      names.push_back(toLower(target.architecture));
  }
  return names;
}

const Target *targetOfComputeCapability(int major, int minor) {
  int capability = major * 10 + minor;
  const Target *newest = nullptr;
  for (const Target &target : allTargets()) {
    bool runs = target.isArchitectureSpecific()
                    ? target.generation == capability && target.features.wgmma
                    : target.generation <= capability;
    if (target.isNvidia() && runs)
      newest = &target;
  }
  return newest;
}

} // namespace heddle
