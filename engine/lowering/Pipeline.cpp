#include "lowering/Pipeline.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "lowering/CheckAccesses.h"
#include "lowering/CheckSizes.h"
#include "lowering/gpu/Passes.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/iree/CheckConfigs.h"
#include "lowering/iree/LowerIreeOps.h"
#include "lowering/matrix/CheckIntrinsics.h"
#include "lowering/tensor/Passes.h"
#include "lowering/tile/Passes.h"

#include "mlir/IR/Verifier.h"
#include "mlir/InitAllPasses.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr StringLiteral unfinishedAttr = "heddle.unfinished";

void buildWayToTiles(OpPassManager &passes, const Target &target) {
  passes.addPass(createCheckSizesPass());
  passes.addPass(createCheckAccessesPass());
  passes.addPass(iree::createCheckConfigsPass(target));
  passes.addPass(iree::createLowerIreeOpsPass(target));
  buildTensorLowering(passes, target);
  buildKernelMapping(passes, target);
  // Again, since a transform script may have vectorized.
  passes.addPass(createCheckSizesPass());
  // After the scripts, which have to find the ops as they were written.
  passes.addPass(tensors::createGuardHostOps());
  // First, so that no constant tile is shared with the host or becomes a kernel's argument.
  buildKernelOutlining(passes);
  tile::buildInference(passes, target);
}

/// These look at one gpu.module at a time.
void buildWayToThreads(OpPassManager &passes, const Target &target) {
  tile::buildScheduling(passes, target);
  tile::buildDispatch(passes, target);
  passes.addPass(createCheckIntrinsicsPass(target));
  buildThreadExpansion(passes, target);
}

/// The program may launch kernels that it does not hold, so only the kernels are verified.
LogicalResult lowerKernels(ModuleOp program, const Target &target) {
  PassManager passes(program.getContext());
  passes.enableVerifier(false);
  buildWayToThreads(passes, target);
  return success(succeeded(passes.run(program)) &&
                 llvm::all_of(program.getOps<gpu::GPUModuleOp>(),
                              [](Operation *kernels) { return succeeded(verify(kernels)); }));
}

bool holdsOnlyFallbacks(gpu::GPUModuleOp kernels) {
  auto all =
      llvm::make_filter_range(kernels.getOps<FunctionOpInterface>(), gpu::GPUDialect::isKernel);
  return !all.empty() &&
         llvm::all_of(all, [](Operation *kernel) { return kernel->hasAttr(specializedAttr); });
}

/// Those that host code launches only when it finds that its arrays overlap.
DenseSet<Operation *> modulesForOverlap(ModuleOp program) {
  SmallVector<Operation *> rare;
  for (auto function : program.getOps<func::FuncOp>())
    function.walk([&](scf::IfOp branch) {
      if (branch->hasAttr(forOverlapAttr))
        llvm::append_range(rare, llvm::make_pointer_range(branch.getElseRegion().getOps()));
    });
  return {llvm::from_range, reachableFrom(rare, program)};
}

} // namespace

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    registerPass(createCheckSizesPass);
    registerPass(createCheckAccessesPass);
    registerGpuPasses();
    registerTensorPasses();
    tile::registerTilePasses();
  });
}

void buildPipeline(OpPassManager &passes, const Target &target, Level level) {
  buildWayToTiles(passes, target);
  if (level == Level::Tiles)
    return;
  tile::buildSpecialization(passes, target);
  buildWayToThreads(passes, target);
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
  buildWayToTiles(passes, target);
  tile::buildSpecialization(passes, target);
  diagnostics.require(passes.run(program));

  DenseSet<Operation *> rare = modulesForOverlap(program);
  OwningOpRef<ModuleOp> aside = ModuleOp::create(program.getLoc());
  for (auto kernels : llvm::make_early_inc_range(program.getOps<gpu::GPUModuleOp>()))
    if (holdsOnlyFallbacks(kernels) || rare.contains(kernels)) {
      kernels->setAttr(unfinishedAttr, UnitAttr::get(program.getContext()));
      kernels->moveBefore(aside->getBody(), aside->end());
    }
  diagnostics.require(lowerKernels(program, target));
  program.getBody()->getOperations().splice(program.end(), aside->getBody()->getOperations());
  return diagnostics.take();
}

bool isUnfinished(gpu::GPUModuleOp kernels) { return kernels->hasAttr(unfinishedAttr); }

OwningOpRef<ModuleOp> finishLowering(gpu::GPUModuleOp kernels, const Target &target) {
  OwningOpRef<ModuleOp> holder = ModuleOp::create(kernels.getLoc());
  holder->push_back(kernels->clone());
  holder->getBody()->front().removeAttr(unfinishedAttr);
  DiagnosticCollector diagnostics(kernels.getContext(), Code::Unsupported);
  diagnostics.require(lowerKernels(*holder, target));
  return holder;
}

} // namespace heddle
