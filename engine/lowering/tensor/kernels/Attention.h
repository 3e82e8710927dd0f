// What the tuner needs to know of an iree_linalg_ext.attention or online_attention.
#pragma once

#include "lowering/tensor/schedule/Schedule.h"

namespace heddle::tensors {

struct AttentionPlan {
  /// The op's, in order.
  llvm::SmallVector<IndexedOperand> operands;
  size_t outputs = 1;
  Nest nest;
  /// That of its config, or else a chosen one for the nest's likely extents.
  Schedule schedule;
};

/// Nothing unless the op is an attention that can run, with a loop over queries. Dynamic loops are
/// planned for the `guesses`, if there are any.
std::optional<AttentionPlan> planAttention(mlir::Operation *op, const Target &target,
                                           llvm::ArrayRef<int64_t> guesses = {});

} // namespace heddle::tensors
