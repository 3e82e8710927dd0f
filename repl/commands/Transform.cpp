// :pass, :transform, :lower and :step.

#include "commands/Operands.h"
#include "commands/Passes.h"
#include "support/Diff.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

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
  if (pipeline.starts_with('!'))
    return {pipeline};
  Text steps;
  check(heddle_session_split_pipeline(workspace.session(), pipeline.c_str(), steps.out()));
  return toLines(steps);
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
  Step step = runPasses(workspace.session(), workspace.module(), pipeline);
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
    Step done = runPasses(workspace.session(), from->module, *step);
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
  if (workspace.symbols().empty())
    throw Failure("argument", "nothing is defined yet; type a function, or :load a file");
  for (int64_t done = 0; done < *count && stepOnce(workspace, text.empty());)
    ++done;
}

const CommandRegistration passCommand({
    .name = "pass",
    .operands = "PIPELINE",
    .summary = "run passes",
    .example = ":pass canonicalize\n:pass cse, func.func(canonicalize{max-iterations=1})",
    .section = Section::Transforming,
    .run = pass,
    .completes = Completes::Passes,
    .details = "A pass that does not suit the whole module runs on each op that it does suit.\n"
               "`:pass !my-opt --my-pass` runs a program of yours, from standard input to standard "
               "output.",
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

} // namespace
} // namespace repl
