#include "hardware/IreeEnums.h"

#include "hardware/Intrinsic.h"
#include "strings/Text.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

IreeEnum flags(std::string name, std::string summary, std::initializer_list<const char *> bits) {
  IreeEnum result{std::move(name), std::move(summary)};
  for (const char *bit : bits)
    result.cases.push_back({bit, int64_t(1) << result.cases.size(), toLower(bit)});
  return result;
}

IreeEnum intrinsics(std::string name, std::string summary, bool isVirtual, bool isScaled) {
  IreeEnum result{std::move(name), std::move(summary)};
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.ireeValue && bool(entry.base) == isVirtual && entry.isScaledMfma() == isScaled)
      result.cases.push_back({entry.name, *entry.ireeValue, entry.name, entry.mnemonic});
  return result;
}

IreeEnum pipelines() {
  // clang-format off
  IreeEnum result{"DispatchLoweringPassPipeline", "the passes that lower a dispatch", {
      {"CPUDefault", 0, "", "splits the work into workgroups and bufferizes it, with no vector code"},
      {"CPUDoubleTilingExpert", 1, "", "tiles for the caches and for vectors, may peel, and vectorizes"},
      {"CPUConvTileAndDecomposeExpert", 2, "", "tiles a convolution down to one of lower rank, and vectorizes that"},
      {"Mmt4dTilingExpert", 3, "", "lowers a packed matmul to a ukernel or to vector code"},
      {"CPUBufferOpsTileAndVectorize", 4, "", "tiles, peels and vectorizes ops on buffers"},
      {"CPUDataTiling", 5, "", "lowers pack and unpack"},
      {"CPULinalgExtTileAndVectorize", 6, "", "tiles, takes apart and vectorizes attention and Winograd ops"},
      {"LLVMGPUDefault", 100, "", "splits the work into workgroups, calls bitcode ukernels, and bufferizes"},
      {"LLVMGPUBaseLowering", 101, "", "emits scalar loops, and spreads nothing over threads"},
      {"LLVMGPUDistribute", 102, "", "bufferizes, and gives each thread scalar work"},
      {"LLVMGPUVectorize", 103, "", "gives each thread a tile as vectors, without matrix instructions"},
      {"LLVMGPUVectorDistribute", 104, "", "treats a workgroup's tile as vectors, and divides those among subgroups and lanes by their layouts; every tile size counts elements"},
      {"LLVMGPUWinogradVectorize", 105, "", "tiles, takes apart and vectorizes Winograd transforms"},
      {"LLVMGPUTileAndFuse", 106, "", "tiles down to subgroups or threads, and fuses the parallel loops with barriers; with an mma_kind, subgroup and reduction tiles count intrinsics"},
      {"SPIRVBaseLowering", 200, "", "emits scalar loops"},
      {"SPIRVBaseDistribute", 201, "", "gives each invocation scalar work"},
      {"SPIRVBaseVectorize", 202, "", "gives each invocation a tile as vectors"},
      {"SPIRVSubgroupReduce", 203, "", "reduces with subgroup operations"},
      {"SPIRVMatmulPromoteVectorize", 204, "", "multiplies through shared memory, with several buffers in flight"},
      {"SPIRVCooperativeMatrixVectorize", 205, "", "multiplies with cooperative matrices"},
      {"SPIRVWinogradVectorize", 206, "", "lowers Winograd transforms for SPIR-V"},
      {"VMVXDefault", 300, "", "lowers for IREE's portable virtual machine"},
      {"TransformDialectCodegen", 1000, "", "runs the transform script that codegen_spec names"},
      {"Custom", 1001, "", "stands for a pipeline outside IREE"},
      {"None", 65535, "", "runs no pass"}}};
  // clang-format on
  for (IreeEnumCase &pipeline : result.cases)
    pipeline.spelling = pipeline.name;
  return result;
}

std::vector<IreeEnum> makeEnums() {
  // clang-format off
  return {
      pipelines(),
      {"TilingLevel", "the tile lists of a lowering config", {
          {"Workgroup", 0, "workgroup", "the part of the parallel loops that one workgroup computes"},
          {"Reduction", 1, "reduction", "the step of a sequential loop along the reduction"},
          {"PartialReduction", 2, "partial_reduction", "a step of the reduction that keeps a whole tile of partial results, and combines them after the loop"},
          {"Serial", 3, "serial", "the steps of further sequential loops"},
          {"Thread", 4, "thread", "the part that one thread computes"},
          {"Subgroup", 5, "subgroup", "the part that one subgroup computes"},
          {"Lane", 6, "lane", "the part of a subgroup's tile that one lane computes"}}},
      {"DenormalFpMath", "what happens to denormal floats", {
          {"None", 0, "none", "leaves the target's default"},
          {"PreserveSign", 1, "preserve-sign", "flushes them to a zero of the same sign"},
          {"PositiveZero", 2, "positive-zero", "flushes them to +0"}}},
      {"UKernelArgumentKind", "the stage at which a ukernel replaces an op", {
          {"Tensor", 0, "tensor", "an MLIR function on tensors"},
          {"Memref", 1, "memref", "an MLIR function on buffers"},
          {"Bitcode", 2, "bitcode", "a call into LLVM bitcode"}}},
      {"WorkgroupId", "a dimension of the grid", {{"IdX", 0, "x"}, {"IdY", 1, "y"}, {"IdZ", 2, "z"}}},
      {"IteratorType", "the kind of a loop", {{"parallel", 0, "parallel"}, {"reduction", 1, "reduction"}}},
      {"ReorderWorkgroupsStrategy", "the order in which workgroups take their tiles", {
          {"None", 0, "None", "leaves it as it is"},
          {"Transpose", 1, "Transpose", "exchanges x and y, where the bounds are static"}}},
      flags("ComputeBitwidths", "the types that a target computes in", {"FP64", "FP32", "FP16", "Int64", "Int32", "Int16", "Int8", "FP8", "FP6", "FP4"}),
      flags("StorageBitwidths", "the widths that a target stores", {"B64", "B32", "B16", "B8"}),
      flags("SubgroupOps", "the subgroup operations of a target", {"Shuffle", "Arithmetic"}),
      flags("DotProductOps", "the dot products of a target", {"DP4xI8ToI32"}),
      intrinsics("MMAIntrinsic", "matrix instructions", false, false),
      intrinsics("VirtualMMAIntrinsic", "matrix instructions with k renumbered", true, false),
      intrinsics("ScaledMMAIntrinsic", "matrix instructions with block scales", false, true),
  };
  // clang-format on
}

} // namespace

std::vector<std::string> IreeEnum::spellings() const {
  std::vector<std::string> all(cases.size());
  std::ranges::transform(cases, all.begin(), &IreeEnumCase::spelling);
  return all;
}

std::vector<std::string> IreeEnum::spellingsIn(uint32_t flags) const {
  std::vector<std::string> set;
  for (const IreeEnumCase &flag : cases)
    if (flags & flag.value)
      set.push_back(flag.spelling);
  return set;
}

const IreeEnumCase *IreeEnum::find(std::string_view word) const {
  for (const IreeEnumCase &each : cases)
    if (each.name == word || each.spelling == word)
      return &each;
  return nullptr;
}

std::span<const IreeEnum> allIreeEnums() {
  static const auto &enums = *new std::vector<IreeEnum>(makeEnums());
  return enums;
}

const IreeEnum &ireeEnum(std::string_view name) {
  return *std::ranges::find(allIreeEnums(), name, &IreeEnum::name);
}

} // namespace heddle
