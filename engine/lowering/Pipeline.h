// The way down from any mix of levels to thread-level IR.
#pragma once

#include "lowering/Level.h"
#include "support/Diagnostic.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace heddle {

struct Target;

/// Makes upstream's passes and Heddle's known by name. May be called again.
void registerPasses();

/// Where lowering can pause. The passes after Specialized look at one gpu.module at a time.
enum class Checkpoint : uint8_t { Source, Outlined, Tiles, Specialized, Scheduled, Threads };
void buildBetween(Checkpoint from, Checkpoint to, mlir::OpPassManager &passes,
                  const Target &target);

/// Turns each gpu.launch into a gpu.func that has its own constants and knows its block size.
void buildKernelOutlining(mlir::OpPassManager &passes);

/// Adds the passes that take a builtin.module down to `level`. Each has a name and prints its
/// options, so the pipeline can be shown and replayed step by step.
void buildPipeline(mlir::OpPassManager &passes, const Target &target, Level level);

/// Runs that pipeline. Returns its warnings and remarks, and throws its errors.
Diagnostics lower(mlir::ModuleOp program, const Target &target, Level level);

/// The same to Level::Threads, except for a gpu.module whose kernels all have a specialised one, or
/// serve only overlapping arrays. Most runs never need it, so it is left unfinished.
Diagnostics lowerForRunning(mlir::ModuleOp program, const Target &target);
bool isUnfinished(mlir::gpu::GPUModuleOp kernels);
/// Returns a module that holds a finished copy of these kernels.
mlir::OwningOpRef<mlir::ModuleOp> finishLowering(mlir::gpu::GPUModuleOp kernels,
                                                 const Target &target);

} // namespace heddle
