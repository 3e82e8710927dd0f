#include "Subcommand.h"
#include "support/Files.h"
#include "support/Report.h"
#include "support/Terminal.h"

namespace repl {
namespace {

/// Takes the input out of mlir-opt's flags, where a bare word may also be the value of the flag
/// before it.
std::string takeInput(std::vector<std::string> &words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    bool mayBeValue = word != words.begin() && word[-1].find('=') == std::string::npos;
    std::error_code ignored;
    if (*word == "-" || (!word->starts_with('-') && (!mayBeValue || word->ends_with(".mlir") ||
                                                     std::filesystem::exists(*word, ignored)))) {
      std::string input = *word;
      words.erase(word);
      return input;
    }
  }
  return "-";
}

void opt(Invocation &invocation) {
  std::vector<std::string> flags = invocation.operands;
  const Source &source = invocation.read(takeInput(flags));
  std::vector<const char *> words(flags.size());
  std::ranges::transform(flags, words.begin(), &std::string::c_str);
  Text output;
  DiagnosticList diagnostics;
  try {
    check(heddle_session_opt(invocation.session(), source.text.data(), source.text.size(),
                             source.name.c_str(), words.data(), words.size(), output.out(),
                             diagnostics.out()));
  } catch (const Failure &failure) {
    if (failure.cause().code == "argument")
      throw UsageError{failure.cause().message};
    throw;
  }
  report(copyOf(diagnostics));
  invocation.result = Json::object();
  if (std::string path = invocation.value("-o", "-"); path != "-") {
    if (!hasReportedErrors())
      writeFile(path, {toString(output)});
  } else if (invocation.wantsJson()) {
    invocation.result["text"] = toString(output);
  } else {
    print(toString(output));
  }
}

const SubcommandRegistration registration({
    .name = "opt",
    .operands = "FILE FLAGS",
    .summary = "run passes, with mlir-opt's flags (`heddle list passes`)",
    .flags = {{"-o", "OUT", "where to write; by default standard output"}},
    .run = opt,
    .passesFlagsOn = true,
});

} // namespace
} // namespace repl
