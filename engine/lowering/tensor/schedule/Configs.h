// Between IREE's configs and schedules.
#pragma once

#include "dialects/iree/Config.h"
#include "lowering/tensor/schedule/Schedule.h"

namespace heddle::tensors {

/// Far above what a tile can be, and low enough that products of a few cannot overflow.
constexpr int64_t kLargestEntry = 1 << 20;
/// Among the keys of remarkOnUnused, this stands for the pipeline option.
constexpr llvm::StringLiteral kStagesKey = "prefetch_num_stages";

/// Whether Heddle schedules by the configs of this pipeline. It warns of one that it does not.
bool followsPipeline(mlir::Operation *op, const std::optional<iree::Translation> &translation);

/// The block, stages, order of blocks, bank conflicts and denormals.
void applyTranslation(const iree::Translation &translation, Schedule &schedule);

/// For an op whose config has an entry for each loop of the nest. An untiled loop keeps its tile.
void applyWorkgroupTiles(const iree::LoweringConfig &config, const Nest &nest, Schedule &schedule);

/// Says in a remark which of the config's entries will not shape the kernel: those of `keys`, and
/// those that never do.
void remarkOnUnused(mlir::Operation *op, const iree::LoweringConfig &config,
                    llvm::ArrayRef<llvm::StringRef> keys, llvm::StringRef kernel);

/// The loops that each entry of a config's lists stands for. As an implicit GEMM, a convolution has
/// its output's loops, and then one for each run of reductions among its filter's axes.
llvm::SmallVector<Loops> loopsOfEntries(const Plan &plan, bool isImplicitGemm);

/// What one instruction covers of a reduction loop.
int64_t depthOf(const Intrinsic &instruction, const Plan &plan, const Schedule &schedule, int loop);

/// The plan for a group, with the schedule of its config or else a chosen one.
mlir::FailureOr<Plan> schedulePlan(Group group, const Target &target);

/// The attributes that ask for a schedule, as text.
struct ConfigText {
  std::string lowering;
  std::string translation;

  /// Both as one #iree_codegen.compilation_info.
  std::string compilationInfo() const;
};
ConfigText printConfig(const Plan &plan, const Schedule &schedule, const Target &target);
ConfigText printAttentionConfig(const Nest &nest, const Schedule &schedule, const Target &target);

} // namespace heddle::tensors
