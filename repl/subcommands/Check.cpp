#include "Subcommand.h"
#include "support/Report.h"

namespace repl {
namespace {

void checkFiles(Invocation &invocation) {
  if (invocation.operands.empty())
    throw UsageError{"FILE is missing"};
  invocation.result = Json::object();
  for (const std::string &path : invocation.operands) {
    try {
      invocation.load(path);
    } catch (const Failure &failure) {
      report(failure.diagnostics);
    }
  }
}

const SubcommandRegistration registration({
    .name = "check",
    .operands = "FILE...",
    .summary = "report what is wrong, without running anything",
    .run = checkFiles,
});

} // namespace
} // namespace repl
