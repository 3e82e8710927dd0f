// Between IREE's configs and schedules.
#pragma once

#include "dialects/iree/Config.h"
#include "lowering/tensor/schedule/Schedule.h"

namespace heddle::tensors {

/// Whether Heddle schedules by the configs of this pipeline. It warns of one that it does not.
bool followsPipeline(mlir::Operation *op, const std::optional<iree::Translation> &translation);

/// The block, stages, order of blocks, bank conflicts and denormals.
void applyTranslation(const iree::Translation &translation, Schedule &schedule);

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

} // namespace heddle::tensors
