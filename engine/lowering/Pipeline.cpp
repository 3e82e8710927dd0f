#include "lowering/Pipeline.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "hardware/Target.h"
#include "lowering/Passes.h"
#include "lowering/gpu/Specialization.h"

#include "mlir/Conversion/SCFToGPU/SCFToGPUPass.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"
#include "mlir/InitAllPasses.h"

using namespace mlir;

namespace heddle {

void buildKernelOutlining(OpPassManager &passes) {
  passes.addPass(kSinkIntoLaunches.create());
  passes.addPass(createGpuKernelOutliningPass());
  passes.addPass(kMarkDisjointArguments.create());
}

void buildBetween(Checkpoint from, Checkpoint to, OpPassManager &passes, const Target &target) {
  auto passesTo = [&](Checkpoint point) { return from < point && point <= to; };
  auto add = [&](const NamedPass &pass) { passes.addPass(pass.create(&target)); };
  if (passesTo(Checkpoint::Outlined)) {
    add(kCheckKnownOps);
    add(tt::kToTiles);
    add(tensors::kConvertTosa);
    add(kCheckSizes);
    add(kCheckAccesses);
    add(iree::kCheckConfigs);
    add(iree::kLowerIreeOps);
    add(tensors::kSubstituteUkernels);
    add(tensors::kApplyCodegenSpecs);
    add(tensors::kPrepareGraph);
    add(tensors::kMakeKernels);
    add(kApplyEmbeddedTransform);
    add(kMapParallel);
    passes.addPass(createConvertParallelLoopToGpuPass());
    add(kMapForall);
    add(kCheckLaunches);
    // Again, since a transform script may have vectorized.
    add(kCheckSizes);
    // After the scripts, which have to find the ops as they were written.
    add(tensors::kGuardHostOps);
    // Before the tile passes, so that no constant tile becomes a kernel's argument.
    buildKernelOutlining(passes);
    add(kMergeEqualKernels);
  }
  if (passesTo(Checkpoint::Tiles)) {
    add(tile::kPrepare);
    add(tile::kFindWindows);
    add(tile::kSplitOverlappingCopies);
    add(tile::kInferLayouts);
  }
  if (passesTo(Checkpoint::Specialized)) {
    // Before pipelining, which takes as many stages as the scratch leaves room for.
    add(tile::kReserveScratch);
    if (target.features.tma)
      add(tile::kSpecializeWarps);
    // Last, so that its kernel comes between the general one and the one that uses TMA.
    add(tile::kSpecializeDisjoint);
  }
  if (passesTo(Checkpoint::Scheduled)) {
    // Before pipelining, which has to know of the few bytes that it takes.
    if (target.features.tcgen05)
      add(tile::kUseTensorMemory);
    if (target.features.ldmatrix)
      add(tile::kStageAccesses);
    add(tile::kPipelineLoops);
    add(tile::kPrefetchLoads);
    // Before barriers, since buffers that share memory need one between them.
    add(tile::kPackBuffers);
    add(tile::kInsertBarriers);
    if (target.features.wgmma) {
      add(tile::kStartMmasEarly);
      add(tile::kShareFences);
    }
  }
  if (passesTo(Checkpoint::Threads)) {
    add(tile::kDispatch);
    add(tt::kExpandPerThread);
    add(kCheckIntrinsics);
    // Leaves only the gpu ops that every back end has: ids and sizes, lane_id, barriers, 32-bit
    // shuffles, ballot, printf and dynamic_shared_memory.
    add(kExpandGpuOps);
  }
}

namespace {

constexpr StringLiteral kUnfinishedAttr = "heddle.unfinished";

/// The program may launch kernels that it does not hold, so only the kernels are verified.
LogicalResult lowerKernels(ModuleOp program, const Target &target) {
  PassManager passes(program.getContext());
  passes.enableVerifier(false);
  buildBetween(Checkpoint::Specialized, Checkpoint::Threads, passes, target);
  return success(succeeded(passes.run(program)) &&
                 llvm::all_of(program.getOps<gpu::GPUModuleOp>(),
                              [](Operation *kernels) { return succeeded(verify(kernels)); }));
}

bool holdsOnlyFallbacks(gpu::GPUModuleOp kernels) {
  auto all =
      llvm::make_filter_range(kernels.getOps<FunctionOpInterface>(), gpu::GPUDialect::isKernel);
  return !all.empty() &&
         llvm::all_of(all, [](Operation *kernel) { return kernel->hasAttr(kSpecializedAttr); });
}

/// Those that host code launches only when it finds that its arrays overlap.
DenseSet<Operation *> modulesForOverlap(ModuleOp program) {
  SmallVector<Operation *> rare;
  for (auto function : program.getOps<func::FuncOp>())
    function.walk([&](scf::IfOp branch) {
      if (branch->hasAttr(kForOverlapAttr))
        llvm::append_range(rare, llvm::make_pointer_range(branch.getElseRegion().getOps()));
    });
  return {llvm::from_range, reachableFrom(rare, program)};
}

} // namespace

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    for (const NamedPass *pass : NamedPass::all())
      registerPass([pass] { return pass->create(); });
  });
}

void buildPipeline(OpPassManager &passes, const Target &target, Level level) {
  buildBetween(Checkpoint::Source, level == Level::Tiles ? Checkpoint::Tiles : Checkpoint::Threads,
               passes, target);
}

Diagnostics lower(ModuleOp program, const Target &target, Level level) {
  DiagnosticCollector diagnostics(program.getContext(), Code::Unsupported);
  PassManager passes(program.getContext());
  buildPipeline(passes, target, level);
  diagnostics.require(passes.run(program));
  return diagnostics.take();
}

Diagnostics lowerForRunning(ModuleOp program, const Target &target) {
  DiagnosticCollector diagnostics(program.getContext(), Code::Unsupported);
  PassManager passes(program.getContext());
  buildBetween(Checkpoint::Source, Checkpoint::Specialized, passes, target);
  diagnostics.require(passes.run(program));

  DenseSet<Operation *> rare = modulesForOverlap(program);
  OwningOpRef<ModuleOp> aside = ModuleOp::create(program.getLoc());
  for (auto kernels : llvm::make_early_inc_range(program.getOps<gpu::GPUModuleOp>()))
    if (holdsOnlyFallbacks(kernels) || rare.contains(kernels)) {
      kernels->setAttr(kUnfinishedAttr, UnitAttr::get(program.getContext()));
      kernels->moveBefore(aside->getBody(), aside->end());
    }
  diagnostics.require(lowerKernels(program, target));
  program.getBody()->getOperations().splice(program.end(), aside->getBody()->getOperations());
  return diagnostics.take();
}

bool isUnfinished(gpu::GPUModuleOp kernels) { return kernels->hasAttr(kUnfinishedAttr); }

OwningOpRef<ModuleOp> finishLowering(gpu::GPUModuleOp kernels, const Target &target) {
  OwningOpRef<ModuleOp> holder = ModuleOp::create(kernels.getLoc());
  holder->push_back(kernels->clone());
  holder->getBody()->front().removeAttr(kUnfinishedAttr);
  DiagnosticCollector diagnostics(kernels.getContext(), Code::Unsupported);
  diagnostics.require(lowerKernels(*holder, target));
  return holder;
}

} // namespace heddle
