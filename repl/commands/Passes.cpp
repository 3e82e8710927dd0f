#include "commands/Passes.h"

#include "support/Interruption.h"

namespace repl {

Step runPasses(heddle_module *module, const std::string &pipeline) {
  stopIfInterrupted();
  Step step;
  check(heddle_module_run_passes(module, pipeline.c_str(), &step.seconds, step.module.out()));
  return step;
}

std::string passName(std::string_view step) {
  step = step.substr(0, step.find_first_of("{)"));
  return std::string(step.substr(step.rfind('(') + 1));
}

} // namespace repl
