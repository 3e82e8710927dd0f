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
      Source source = readSource(path);
      check(heddle_module_parse(invocation.session(), source.text.data(), source.text.size(),
                                source.name.c_str(), Module().out()));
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
