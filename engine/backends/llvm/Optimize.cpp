#include "backends/llvm/Lowering.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

namespace heddle {
namespace {

struct Analyses {
  explicit Analyses(llvm::PassBuilder &builder) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(callGraph);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, callGraph, modules);
  }

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
};

} // namespace

void optimize(llvm::Module &module, llvm::TargetMachine &machine, int level,
              llvm::PassInstrumentationCallbacks *callbacks) {
  using llvm::OptimizationLevel;
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());

  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = level >= 2;
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, callbacks);
  Analyses analyses(builder);
  std::array levels = {OptimizationLevel::O0, OptimizationLevel::O1, OptimizationLevel::O2,
                       OptimizationLevel::O3};
  builder.buildPerModuleDefaultPipeline(levels.at(level)).run(module, analyses.modules);
}

void runFunctionPasses(llvm::Module &module,
                       llvm::function_ref<bool(const llvm::Function &)> isWanted,
                       llvm::StringRef pipeline) {
  llvm::PassBuilder builder;
  Analyses analyses(builder);
  llvm::FunctionPassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  for (llvm::Function &function : module)
    if (isWanted(function))
      passes.run(function, analyses.functions);
}

} // namespace heddle
