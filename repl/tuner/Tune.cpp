// `heddle tune` and `:tune`.
#include "commands/Operands.h"
#include "support/Files.h"
#include "support/Interruption.h"
#include "support/Strings.h"
#include "support/Terminal.h"
#include "tuner/Tuning.h"

namespace repl {
namespace {

void listCandidates(Invocation &invocation, const Source &source, const TuneOptions &options) {
  heddle_tune_options given = options.forLibrary();
  Text json;
  check(heddle_tune_candidates(invocation.session(), source.text.data(), source.text.size(),
                               source.name.c_str(), &given, json.out()));
  invocation.result = toJson(json);
  if (invocation.wantsJson())
    return;
  for (const Json &op : invocation.result.at("ops")) {
    printLine(concat("// ", source.name, ":", op.at("range").at("line").get<int>(), ": ",
                     op.at("op").get<std::string>()));
    const Json &all = op.at("candidates");
    for (size_t index = 1; index < all.size() && (!options.trials || index <= options.trials);
         ++index)
      printLine(all[index].get<std::string>());
  }
}

void tuneFile(Invocation &invocation) {
  const std::string &path = invocation.onlyOperand("FILE");
  TuneOptions options([&](const char *flag) {
    return invocation.has(flag) ? std::optional(invocation.value(flag)) : std::nullopt;
  });
  const Source &source = invocation.read(path);
  if (invocation.has("--list"))
    return listCandidates(invocation, source, options);

  InterruptionCatcher catcher(invocation.session());
  Tuned tuned = tune(invocation.session(), source, options);
  forgetInterruption();
  std::string output = invocation.value("-o", path);
  invocation.result = tuned.report;
  if (!invocation.wantsJson())
    std::fputs(formatTuning(tuned.report).c_str(), output == "-" ? stderr : stdout);
  if (output == "-" && invocation.wantsJson())
    invocation.result["text"] = tuned.text;
  else if (output == path && path != "-")
    writeBack(source, tuned.text);
  else
    writeFile(output, {tuned.text});
}

void tuneWorkspace(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--budget=", "--trials=", "--jobs=", "--extents=", "--json"});
  TuneOptions options([&](const char *flag) {
    return operands.has(flag) ? std::optional(operands.word(flag)) : std::nullopt;
  });
  std::vector<std::string> paths = operands.words(0, 1);
  Source source = paths.empty() ? Source{"<definitions>", printModule(workspace.module())}
                                : readSource(workspace.findFile(paths[0]));
  rememberSource(source);
  Tuned tuned = tune(workspace.session(), source, options);
  forgetInterruption();
  print(operands.wantsJson() ? dump(tuned.report) + "\n" : formatTuning(tuned.report));
  if (!paths.empty())
    writeBack(source, tuned.text);
  if (paths.empty() && tuned.text == source.text)
    return;
  rememberSource({source.name, tuned.text});
  workspace.define(tuned.text, source.name, ":tune");
}

const SubcommandRegistration subcommand({
    .name = "tune",
    .operands = "FILE",
    .summary = "find the fastest configs, and write them in",
    .flags = {{"--budget", "SECONDS", "stop after about this long; by default 60"},
              {"--trials", "COUNT", "try at most this many configs for each op"},
              {"--jobs", "COUNT", "compile this many at once"},
              {"--extents", "MxNx...", "the extents of dynamic loops; by default 4096"},
              {"--list", nullptr, "print the configs, most promising first, and try none"},
              {"-o", "OUT", "write here, and leave FILE as it is"}},
    .run = tuneFile,
});

const CommandRegistration command({
    .name = "tune",
    .operands = "[FILE]",
    .summary = "find the fastest configs of linalg matmuls",
    .example = ":tune --budget 10",
    .section = Section::Running,
    .run = tuneWorkspace,
    .completes = Completes::Paths,
    .keywords = "--budget --trials --jobs --extents --json",
    .details = "Tunes the current definitions, which :undo brings back, or else a file, which is\n"
               "rewritten and loaded. --budget SECONDS and --trials COUNT limit the search, and\n"
               "--extents MxNxK gives dynamic loops their extents. Ctrl-C keeps the best so far.",
});

} // namespace
} // namespace repl
