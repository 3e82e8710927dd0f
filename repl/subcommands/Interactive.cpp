// `heddle` alone: the REPL, or a script.

#include "Interpreter.h"
#include "prompt/Prompt.h"
#include "support/Interruption.h"
#include "support/Report.h"
#include "support/Strings.h"

#include <unistd.h>

namespace repl {
namespace {

void refuseMistypedSubcommand(const std::string &word) {
  std::error_code ignored;
  if (word == "-" || word.find_first_of("./") != std::string::npos ||
      std::filesystem::exists(word, ignored))
    return;
  std::vector<std::string> names;
  for (const auto &[name, subcommand] : allSubcommands())
    if (!name.empty())
      names.push_back(name);
  throw UsageError{concat("there is no subcommand '", word, "'", didYouMean(word, names))};
}

void interact(Invocation &invocation) {
  std::string path = invocation.operands.empty() ? "-" : invocation.operands[0];
  refuseMistypedSubcommand(path);
  if (!invocation.operands.empty())
    invocation.onlyOperand("script");
  if (toLower(path).ends_with(".mlir"))
    throw UsageError{
        concat("to run that, use `heddle run ", path, "`; in the REPL, `:load ", path, "`")};

  Workspace workspace(invocation);
  InterruptionCatcher catcher(workspace.session());
  workspace.addDialectsFor("");
  bool isTyped = invocation.operands.empty() && isatty(STDIN_FILENO);
  try {
    if (!isTyped)
      runScript(workspace, path, invocation.has("--echo"));
  } catch (const Failure &failure) {
    if (!invocation.has("--interactive"))
      throw;
    report(failure.diagnostics);
    forgetInterruption();
    forgetReported();
  }
  if (isTyped || invocation.has("--interactive"))
    runPrompt(workspace);
}

const SubcommandRegistration registration({
    .name = "",
    .operands = "[FILE.hd]",
    .summary = "the REPL; a file or piped input is a script",
    .flags = {{"--echo", nullptr, "show each line of a script after a prompt"},
              {"--interactive", nullptr, "stay at the prompt after the script"}},
    .run = interact,
});

} // namespace
} // namespace repl
