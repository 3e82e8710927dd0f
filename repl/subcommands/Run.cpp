#include "Subcommand.h"
#include "support/Profile.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

double timeoutOf(const Invocation &invocation) {
  if (!invocation.has("--timeout"))
    return 0;
  std::optional<double> seconds = toNumber(invocation.value("--timeout"));
  if (!seconds || !(*seconds > 0))
    throw UsageError{"--timeout takes a number of seconds above 0"};
  return *seconds;
}

void run(Invocation &invocation) {
  const std::string &path = invocation.onlyOperand("FILE");
  heddle_function_options options{sizeof options, invocation.has("--sanitize"),
                                  invocation.has("--profile")};
  heddle_call call{.size = sizeof call, .timeout_seconds = timeoutOf(invocation)};
  if (invocation.wantsJson())
    invocation.capturedOutput = "";

  std::string entry = invocation.value("--entry", "main");
  Function function;
  check(heddle_function_create(invocation.load(path), entry.c_str() + entry.starts_with('@'),
                               &options, function.out()));
  Results results;
  check(heddle_function_call(function, &call, results.out()));

  invocation.result = Json::object();
  if (options.profile) {
    Text profile;
    check(heddle_results_profile(results, profile.out()));
    invocation.result["profile"] = toJson(profile);
    if (!invocation.wantsJson())
      print(formatProfile(invocation.result["profile"]));
  }
}

const SubcommandRegistration registration({
    .name = "run",
    .operands = "FILE",
    .summary = "run the host function @main",
    .flags = {{"--entry", "NAME", "run this function instead"},
              {"--sanitize", nullptr, "look for races and bad accesses, on the CPU device"},
              {"--profile", nullptr, "count conflicts and traffic by line, on the CPU device"},
              {"--timeout", "SECONDS", "stop the program after this long"}},
    .run = run,
});

} // namespace
} // namespace repl
