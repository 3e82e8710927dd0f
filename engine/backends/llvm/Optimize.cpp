#include "backends/llvm/Lowering.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

namespace heddle {

void optimize(llvm::Module &module, llvm::TargetMachine &machine, int level,
              llvm::PassInstrumentationCallbacks *callbacks) {
  using llvm::OptimizationLevel;
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());

  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = level >= 2;
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, callbacks);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  std::array levels = {OptimizationLevel::O0, OptimizationLevel::O1, OptimizationLevel::O2,
                       OptimizationLevel::O3};
  builder.buildPerModuleDefaultPipeline(levels.at(level)).run(module, modules);
}

} // namespace heddle
