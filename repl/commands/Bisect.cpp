#include "commands/Operands.h"
#include "commands/Passes.h"
#include "data/Compare.h"
#include "support/Diff.h"
#include "support/Interruption.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

/// All that a call can be seen to do.
struct Behaviour {
  Behaviour(Workspace &workspace, const Call &original, heddle_module *module) {
    Call call = original.onCopies();
    OutputCapture printed(workspace);
    try {
      for (Value &result : call.run(module, {.private_globals = true}).results)
        values.emplace_back(concat("result ", values.size() + 1), std::move(result));
    } catch (const Failure &failure) {
      error = failure.cause();
    }
    output = printed.text();
    stopIfInterrupted();
    for (size_t position = 0; position < call.arguments.size(); ++position)
      values.emplace_back(concat("argument ", position + 1), call.arguments[position]);
  }

  /// Empty if it is the same.
  std::string differenceFrom(const Behaviour &first, Tolerance tolerance) const {
    if (error)
      return "the call fails: " + error->message;
    if (values.size() != first.values.size())
      return "the number of results changes";
    for (size_t index = 0; index < values.size(); ++index) {
      const auto &[name, now] = values[index];
      const Value &before = first.values[index].second;
      const auto *array = std::get_if<Array>(&now), *old = std::get_if<Array>(&before);
      if (array && old && array->typeText() == old->typeText()) {
        if (Comparison comparison(*array, *old, tolerance); !comparison.wrong.empty())
          return concat(comparison.wrong.size(), " of ", counted(array->count(), "element"), " of ",
                        name, " change, by up to ", formatted("%.3g", comparison.largestError));
      } else if (!isClose(now, before, tolerance)) {
        return concat(name, " changes from ", describe(before), " to ", describe(now));
      }
    }
    return output == first.output ? "" : "what it prints changes";
  }

  static bool isClose(const Value &now, const Value &before, Tolerance tolerance) {
    const auto *a = std::get_if<double>(&now), *b = std::get_if<double>(&before);
    if (!a || !b)
      return describe(now) == describe(before);
    return tolerance.covers(distance(*a, *b), *b);
  }

  std::vector<std::pair<std::string, Value>> values;
  std::string output;
  std::optional<Diagnostic> error;
};

void bisect(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--atol=", "--rtol="});
  Call call = operands.call();
  Tolerance tolerance{operands.number("--atol").value_or(0), operands.number("--rtol").value_or(0)};
  std::deque<VersionPointer> versions{workspace.current()};
  while (!versions.front()->isDefinition)
    versions.push_front(versions.front()->parent);
  if (versions.size() == 1)
    throw Failure("argument",
                  "no pass has run since the last definition, so there is none to blame");

  Module module = versions[0]->module;
  Behaviour first(workspace, call, module);
  if (first.error)
    throw Failure({*first.error});
  if (std::string change = Behaviour(workspace, call, module).differenceFrom(first, tolerance);
      !change.empty())
    throw Failure("mismatch", "even without any pass, two runs differ: " + change);

  int64_t number = 0;
  // In order, not by halves: a later pass may hide what an earlier one broke.
  auto isCulprit = [&](const std::string &name, const Module &next) {
    ++number;
    Diff changes(printModule(std::exchange(module, next)), printModule(next));
    std::string change = changes.text.empty()
                             ? ""
                             : Behaviour(workspace, call, next).differenceFrom(first, tolerance);
    if (!change.empty())
      page(concat("after ", styled(Style::Bold, name), " (step ", number, "), ", change, "\n",
                  changes.text));
    return !change.empty();
  };
  for (auto version = versions.begin() + 1; version != versions.end(); ++version) {
    if ((*version)->passes.empty() && isCulprit((*version)->title(), (*version)->module))
      return;
    for (const std::string &step : (*version)->passes)
      if (isCulprit(passName(step), runPasses(workspace.session(), module, step).module))
        return;
  }
  printLine(concat("the result stays the same through ", counted(number, "step")));
}

const CommandRegistration registration({
    .name = "bisect",
    .operands = "CALL [--atol A] [--rtol R]",
    .summary = "find the first pass after which the result changes",
    .example = ":bisect matmul(a, b, c)",
    .section = Section::Transforming,
    .run = bisect,
    .completes = Completes::Expressions,
    .keywords = "--atol --rtol",
    .details =
        "It replays, one at a time, the passes run since the last definition, and calls on copies\n"
        "of the arrays. Results, arrays and printed text have to stay exactly the same, unless "
        "you\n"
        "give a tolerance.",
});

} // namespace
} // namespace repl
