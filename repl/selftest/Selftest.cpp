#include "language/Call.h"
#include "selftest/Case.h"
#include "subcommands/Inputs.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

constexpr double kSecondsForEach = 60;

struct Trial {
  const Case &test;
  /// The same inputs twice. Empty if the case is not run.
  std::optional<Call> onCard, onCpu;
  std::string problem;
};

class Selftest {
public:
  explicit Selftest(Invocation &invocation)
      : session(invocation.session()), workspace(invocation) {}

  void runOnCard(Trial &trial) {
    Call call{session, trial.test.function, {}, {.timeout_seconds = kSecondsForEach}};
    try {
      Text parameters;
      check(heddle_function_parameters(call.compile(moduleOf(trial.test)), parameters.out()));
      call.arguments = makeInputs(workspace, toJson(parameters), trial.test.inputs);
      Call copy = call.onCopies();
      call.run(moduleOf(trial.test));
      // A later fault must not take these results with it.
      trial.onCard = call.onCopies();
      trial.onCpu = copy;
    } catch (const Failure &failure) {
      const Diagnostic &cause = failure.cause();
      if (cause.code == "interrupted")
        throw;
      if (!trial.test.mayBeUnsupported ||
          (cause.code != "unsupported" && cause.code != "shared-memory-limit"))
        trial.problem = cause.message;
    }
  }

  void compareWithCpu(Trial &trial) {
    try {
      trial.onCpu->run(moduleOf(trial.test));
    } catch (const Failure &failure) {
      if (failure.cause().code == "interrupted")
        throw;
      trial.problem = "on the CPU device, " + failure.cause().message;
    }
    for (size_t position = 0; trial.problem.empty() && position < trial.onCpu->arguments.size();
         ++position) {
      const auto *got = std::get_if<Array>(&trial.onCard->arguments[position]);
      if (!got)
        continue;
      const auto &wanted = std::get<Array>(trial.onCpu->arguments[position]);
      Comparison comparison(*got, wanted, trial.test.tolerance);
      if (comparison.wrong.empty())
        continue;
      size_t first = comparison.wrong.front();
      trial.problem = formatted(
          "%zu of %zu elements differ; %s is %g, and %g on the CPU device", comparison.wrong.size(),
          got->count(), indexText(got->indexOf(first)).c_str(), got->get(first), wanted.get(first));
    }
  }

private:
  heddle_module *moduleOf(const Case &test) {
    Module &module = modules[test.program];
    if (!module)
      check(heddle_module_parse(session, test.program.data(), test.program.size(),
                                test.name.c_str(), module.out()));
    return module;
  }

  heddle_session *session;
  Workspace workspace;
  std::map<std::string, Module> modules;
};

/// Its entry in `heddle list devices`.
Json describeDevice(Invocation &invocation) {
  Text name, all;
  check(heddle_session_device(invocation.session(), name.out()));
  if (toString(name) == "cpu" && invocation.value("--device") != "cpu")
    throw Failure("device", "there is no GPU to test; `heddle list devices` shows what there is");
  check(heddle_session_list(invocation.session(), "devices", all.out()));
  for (const Json &device : toJson(all))
    if (toString(name).ends_with(device.at("name").get<std::string>()))
      return device;
  throw Failure("device", toString(name) + " is not among the listed devices");
}

Json summarise(const std::vector<Trial> &trials) {
  Json groups = Json::object();
  for (const Trial &trial : trials) {
    Json &group =
        groups
            .emplace(trial.test.group,
                     Json{{"agree", 0}, {"differ", Json::object()}, {"not_run", Json::array()}})
            .first.value();
    if (!trial.problem.empty())
      group["differ"][trial.test.name] = trial.problem;
    else if (trial.onCard)
      group["agree"] = group["agree"].get<int>() + 1;
    else
      group["not_run"].push_back(trial.test.name);
  }
  return groups;
}

void printReport(const Json &report) {
  printLine(concat("Heddle ", HEDDLE_RELEASE, " on ", report["device"].get<std::string>(), ", as ",
                   report["target"].get<std::string>(), ", against the CPU device\n"));
  printLine(formatted("%-18s%8s%8s%9s", "", "agree", "differ", "not run"));
  for (const auto &[name, group] : report["groups"].items())
    printLine(formatted("%-18s%8d%8zu%9zu", name.c_str(), group["agree"].get<int>(),
                        group["differ"].size(), group["not_run"].size()));
  for (const Json &group : report["groups"])
    for (const auto &[name, problem] : group["differ"].items())
      printLine(concat(name, ": ", problem.get<std::string>()));
}

void run(Invocation &invocation) {
  if (!invocation.operands.empty())
    throw UsageError{"selftest takes no operand"};
  invocation.showsWarnings = false;
  Json device = describeDevice(invocation);
  std::string targetName = invocation.value("--target", device.at("target"));
  const heddle_target *target = nullptr;
  check(heddle_target_find(targetName.c_str(), &target));
  std::vector<Case> cases = exampleCases();
  std::ranges::move(instructionCases(target), std::back_inserter(cases));

  Selftest selftest(invocation);
  std::vector<Trial> trials;
  for (const Case &test : cases)
    if (test.name.find(invocation.value("--only")) != std::string::npos)
      trials.push_back({test});
  if (trials.empty())
    throw UsageError{concat("no example, and no instruction of ", targetName, ", has '",
                            invocation.value("--only"), "' in its name")};
  for (Trial &trial : trials)
    if (!trial.test.program.empty())
      selftest.runOnCard(trial);
  check(heddle_session_select(invocation.session(), "cpu", targetName.c_str()));
  for (Trial &trial : trials)
    if (trial.onCard)
      selftest.compareWithCpu(trial);

  invocation.result = {{"release", HEDDLE_RELEASE},
                       {"device", device.at("description")},
                       {"target", targetName},
                       {"groups", summarise(trials)}};
  if (!invocation.wantsJson()) {
    printReport(invocation.result);
    if (Owned<heddle_error, heddle_error_destroy> none{
            heddle_target_find((targetName + "a").c_str(), &target)};
        !none)
      printLine(concat("\nWith --target ", targetName,
                       "a it tests this generation's own instructions too."));
  }
  if (size_t failed =
          std::ranges::count_if(trials, [](const Trial &trial) { return !trial.problem.empty(); }))
    throw Failure("mismatch", concat(failed, " of ", trials.size(), " cases differ or fail"));
}

const SubcommandRegistration registration({
    .name = "selftest",
    .operands = "",
    .summary = "compare this GPU's instructions and the examples with the CPU device",
    .flags = {{"--only", "TEXT", "run the cases that have this in their names"}},
    .run = run,
});

} // namespace
} // namespace repl
