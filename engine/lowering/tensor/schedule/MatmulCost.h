// A model of a matmul's time. It only has to rank schedules; `heddle tune` measures.
//
//     waves of blocks * (steps along the depth * one step + storing the tile)
//
// Large tiles load each operand less often, and small ones leave fewer SMs idle in the last wave
// and waste less past the edges.
#pragma once

#include "lowering/tensor/schedule/Schedule.h"

namespace heddle::tensors {

/// In units of one multiplication at the full rate.
double estimateMatmul(const Plan &plan, const Schedule &schedule, const Target &target);

/// The SMs of the first chip that the target lists.
int smCountOf(const Target &target);

/// The workgroup memory that holds one step of both factors.
int64_t stageBytes(const Plan &plan, const Schedule &schedule);

/// The loop along which a factor's tile is contiguous.
int contiguousLoop(const Plan &plan, const Contraction::Factor &factor, int depth);

} // namespace heddle::tensors
