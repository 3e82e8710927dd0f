// :pass, :transform, :lower, :step and :bisect.

#include "commands/Operands.h"
#include "data/Compare.h"
#include "support/Diff.h"
#include "support/Interruption.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

struct Step {
  Module module;
  double seconds = 0;
};

Step runPasses(heddle_module *module, const std::string &pipeline) {
  stopIfInterrupted();
  Step step;
  check(heddle_module_run_passes(module, pipeline.c_str(), &step.seconds, step.module.out()));
  return step;
}

std::vector<std::string> toLines(const heddle_text *text) {
  std::string whole = toString(text);
  std::vector<std::string_view> lines = splitLines(whole);
  return {lines.begin(), lines.end()};
}

std::vector<std::string> pipelineOf(heddle_module *module, heddle_level level) {
  Text steps;
  check(heddle_module_pipeline(module, level, steps.out()));
  return toLines(steps);
}

std::vector<std::string> stepsOf(Workspace &workspace, const std::string &pipeline) {
  Text steps;
  check(heddle_session_split_pipeline(workspace.session(), pipeline.c_str(), steps.out()));
  return toLines(steps);
}

/// Without its options, which are many when a pipeline prints itself.
std::string passName(std::string_view step) {
  step = step.substr(0, step.find_first_of("{)"));
  return std::string(step.substr(step.rfind('(') + 1));
}

void commitAndSummarize(Workspace &workspace, Version version, std::string_view suffix = "") {
  Diff changes(printModule(workspace.module()), printModule(version.module));
  workspace.commit(std::move(version));
  if (!workspace.wantsJson())
    printLine(styled(Style::Dim, concat(changes.summary(), suffix)));
}

void pass(Workspace &workspace, std::string_view text) {
  if (text.empty())
    throw UsageError{"PIPELINE is missing; `heddle list passes` shows the passes"};
  std::string pipeline(text), statement = ":pass " + pipeline;
  Step step = runPasses(workspace.module(), pipeline);
  commitAndSummarize(workspace,
                     {step.module, {}, statement, statement, stepsOf(workspace, pipeline)},
                     " in " + duration(step.seconds));
}

void transform(Workspace &workspace, std::string_view text) {
  bool isInline = text.find('{') != std::string_view::npos;
  Range place = workspace.placeOf(text);
  // Padded, so that the script's places are those of the statement.
  Source script = isInline
                      ? Source{place.file, concat(std::string(place.line - 1, '\n'),
                                                  std::string(place.column - 1, ' '), text)}
                      : readSource(workspace.findFile(Operands(workspace, text).words(1, 1)[0]));
  Version version{
      .label = isInline ? ":transform" : concat(":transform ", text),
      .statement = isInline ? concat(":transform ", text)
                            : concat(":transform \"",
                                     absolute(std::filesystem::path(script.name)).string(), "\"")};
  check(heddle_module_run_script(workspace.module(), script.text.data(), script.text.size(),
                                 script.name.c_str(), version.module.out()));
  commitAndSummarize(workspace, version);
}

void lower(Workspace &workspace, std::string_view text) {
  if (text != "tiles" && text != "threads" && !text.empty())
    throw UsageError{"the levels are tiles and threads"};
  heddle_level level = text == "tiles" ? HEDDLE_LEVEL_TILES : HEDDLE_LEVEL_THREADS;
  Version version{.label = concat(":lower ", text.empty() ? "threads" : text),
                  .passes = pipelineOf(workspace.module(), level)};
  Text target;
  check(heddle_module_target(workspace.module(), target.out()));
  version.statement = ":pass " + join(version.passes, ",");
  check(heddle_module_lower(workspace.module(), level, version.module.out()));
  commitAndSummarize(workspace, version, " for " + toString(target));
}

/// Runs passes until one changes something. False at the end of the pipeline.
bool stepOnce(Workspace &workspace, bool showDiff) {
  VersionPointer from = workspace.current();
  std::vector<std::string> steps =
      from->remainingSteps ? *from->remainingSteps : pipelineOf(from->module, HEDDLE_LEVEL_THREADS);
  std::string before = printModule(from->module);
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    Step done = runPasses(from->module, *step);
    Diff changes(before, printModule(done.module));
    if (changes.text.empty())
      continue;
    std::string heading = concat(styled(Style::Bold, padded(passName(*step), 36)),
                                 alignedRight(duration(done.seconds), 9), "  ", changes.summary());
    if (int64_t skipped = step - steps.begin())
      heading += styled(Style::Dim, concat("  (skipped ", counted(skipped, "pass"), ")"));
    workspace.commit({done.module,
                      {},
                      ":step " + passName(*step),
                      ":pass " + *step,
                      {*step},
                      false,
                      std::vector(step + 1, steps.end())});
    page(heading + "\n" + (showDiff ? changes.text : ""));
    return true;
  }
  printLine("the pipeline is done: this is the thread level");
  return false;
}

void step(Workspace &workspace, std::string_view text) {
  std::optional<int64_t> count = text.empty() ? 1 : text == "all" ? INT64_MAX : toInteger(text);
  if (!count || *count < 1)
    throw UsageError{"expected a number of steps, or 'all'"};
  for (int64_t done = 0; done < *count && stepOnce(workspace, text.empty());)
    ++done;
}

/// All that a call can be seen to do.
struct Behaviour {
  Behaviour(Workspace &workspace, const Call &original, heddle_module *module) {
    Call call = original.onCopies();
    OutputCapture printed(workspace);
    try {
      for (Value &result : call.run(module).results)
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
    return *a == *b || (std::isnan(*a) && std::isnan(*b)) ||
           std::abs(*a - *b) <= tolerance.absolute + tolerance.relative * std::abs(*b);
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
    if ((*version)->passes.empty() && isCulprit((*version)->label, (*version)->module))
      return;
    for (const std::string &step : (*version)->passes)
      if (isCulprit(passName(step), runPasses(module, step).module))
        return;
  }
  printLine(concat("the result stays the same through ", counted(number, "step")));
}

const CommandRegistration passCommand({
    .name = "pass",
    .operands = "PIPELINE",
    .summary = "run passes",
    .example = ":pass canonicalize\n:pass cse, func.func(canonicalize{max-iterations=1})",
    .section = Section::Transforming,
    .run = pass,
    .completes = Completes::Passes,
    .details = "A pass that does not suit the whole module runs on each op that it does suit.",
});

const CommandRegistration transformCommand({
    .name = "transform",
    .operands = "FILE | SCRIPT",
    .summary = "apply a transform script's @__transform_main",
    .example = ":transform tile-and-map.mlir",
    .section = Section::Transforming,
    .run = transform,
    .completes = Completes::Paths,
    .details = "The script may also be typed, starting with its `module` on the same line.",
});

const CommandRegistration lowerCommand({
    .name = "lower",
    .operands = "[tiles | threads]",
    .summary = "go down to a level, for the target",
    .example = ":lower tiles",
    .section = Section::Transforming,
    .run = lower,
    .keywords = "tiles threads",
});

const CommandRegistration stepCommand({
    .name = "step",
    .operands = "[COUNT | all]",
    .summary = "run the target's next pass that changes anything",
    .example = ":step",
    .section = Section::Transforming,
    .run = step,
    .keywords = "all",
    .details = "It shows the pass's time and its changes; with a count, one line a pass.",
});

const CommandRegistration bisectCommand({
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
