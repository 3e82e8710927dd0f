#include "Subcommand.h"
#include "language/Call.h"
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

/// An array is {type, shape, elements}, with the elements row by row.
Json toJson(const Value &value) {
  if (const auto *integer = std::get_if<int64_t>(&value))
    return *integer;
  const auto *array = std::get_if<Array>(&value);
  if (!array)
    return std::get<double>(value);
  return {{"type", array->type()},
          {"shape", array->shape()},
          {"elements", array->piece(0, array->count())}};
}

void run(Invocation &invocation) {
  const std::string &path = invocation.onlyOperand("FILE");
  heddle_function_options options{sizeof options, invocation.has("--sanitize"),
                                  invocation.has("--profile")};
  heddle_call limits{.timeout_seconds = timeoutOf(invocation)};
  if (invocation.wantsJson())
    invocation.capturedOutput = "";

  std::string entry = invocation.value("--entry", "main");
  Call call{invocation.session(), entry.substr(entry.starts_with('@')), {}, limits};
  Call::Outcome outcome = call.run(invocation.load(path), options);

  invocation.result = Json::object();
  for (const Value &result : outcome.results) {
    if (invocation.wantsJson())
      invocation.result["results"].push_back(toJson(result));
    else if (invocation.has("--entry"))
      printLine(formatValue(result));
  }
  if (options.profile && invocation.wantsJson())
    invocation.result["profile"] = outcome.profile;
  else if (options.profile)
    print(formatProfile(outcome.profile));
}

const SubcommandRegistration registration({
    .name = "run",
    .operands = "FILE",
    .summary = "run the host function @main",
    .flags = {{"--entry", "NAME", "run this function instead, and print its results"},
              {"--sanitize", nullptr, "look for races and bad accesses, on the CPU device"},
              {"--profile", nullptr, "count conflicts and traffic by line, on the CPU device"},
              {"--timeout", "SECONDS", "stop the program after this long"}},
    .run = run,
});

} // namespace
} // namespace repl
