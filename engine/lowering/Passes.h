// Heddle's passes. Each is a function with a name, defined in the file that does its work:
//
//     const NamedPass kCheckSizes("check-sizes", "Refuse vectors that are too large", run);
//
// Pipeline.cpp puts them in order.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace heddle {

struct Target;

/// A pass on a builtin.module. If its function takes a target, it has the option `target`.
class NamedPass {
public:
  enum Effect : uint8_t { kChanges, kOnlyChecks };

  template <typename Function>
  NamedPass(llvm::StringLiteral name, llvm::StringLiteral summary, Function function,
            Effect effect = kChanges)
      : name(name), summary(summary), effect(effect) {
    if constexpr (std::is_invocable_v<Function, mlir::ModuleOp>)
      run = function;
    else
      runFor = function;
    all().push_back(this);
  }

  std::unique_ptr<mlir::Pass> create(const Target *target = nullptr) const;
  static std::vector<const NamedPass *> &all();
  /// For the passes that are made from now on, by name and with no `target=`. Empty for sm_90a.
  static void setDefaultTarget(llvm::StringRef name);

  const llvm::StringLiteral name, summary;
  const Effect effect;
  std::function<mlir::LogicalResult(mlir::ModuleOp)> run;
  std::function<mlir::LogicalResult(mlir::ModuleOp, const Target &)> runFor;
};

/// Stops at the first op for which `check` fails.
template <auto check>
mlir::LogicalResult onEachOp(mlir::ModuleOp program) {
  auto visit = [](mlir::Operation *op) { return mlir::WalkResult(check(op)); };
  return mlir::failure(program.walk(visit).wasInterrupted());
}

/// The dialects whose ops these passes create.
void insertLoweringDialects(mlir::DialectRegistry &registry);
void loadLoweringDialects(mlir::MLIRContext &context);

extern const NamedPass kCheckKnownOps, kCheckSizes, kCheckAccesses, kApplyEmbeddedTransform,
    kMapParallel, kMapForall, kCheckLaunches, kSinkIntoLaunches, kMarkDisjointArguments,
    kMergeEqualKernels, kCheckIntrinsics, kExpandGpuOps;
namespace iree {
extern const NamedPass kCheckConfigs, kLowerIreeOps;
}
namespace tensors {
extern const NamedPass kConvertTosa, kSubstituteUkernels, kApplyCodegenSpecs, kPrepareGraph,
    kMakeKernels, kGuardHostOps;
}
namespace tt {
extern const NamedPass kToTiles, kExpandPerThread;
}
namespace tile {
extern const NamedPass kFindWindows, kPrepare, kSplitOverlappingCopies, kInferLayouts,
    kReserveScratch, kSpecializeWarps, kSpecializeDisjoint, kUseTensorMemory, kStageAccesses,
    kPipelineLoops, kPrefetchLoads, kPackBuffers, kInsertBarriers, kStartMmasEarly, kShareFences,
    kDispatch;
}

} // namespace heddle
