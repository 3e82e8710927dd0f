#include "commands/Passes.h"

#include "support/Files.h"
#include "support/Interruption.h"
#include "support/Strings.h"

#include <chrono>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

namespace repl {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;

Step runProgram(heddle_session *session, heddle_module *module, const std::string &command) {
  File input(std::tmpfile(), std::fclose), output(std::tmpfile(), std::fclose);
  if (!input || !output)
    throw Failure("file", concat("cannot make a temporary file: ", std::strerror(errno)));
  auto pathOf = [](const File &file) {
    return concat("/proc/", getpid(), "/fd/", fileno(file.get()));
  };
  std::string before = printModule(module);
  std::fwrite(before.data(), 1, before.size(), input.get());
  std::fflush(nullptr);
  std::string script = concat("exec <", pathOf(input), " >", pathOf(output), "\n", command);
  auto start = std::chrono::steady_clock::now();
  int status = std::system(script.c_str()); // NOLINT(bugprone-command-processor): the user's own
  Step step{{}, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  if (status != 0)
    throw Failure("pass", concat("`", command, "` ",
                                 WIFEXITED(status) ? concat("exited with ", WEXITSTATUS(status))
                                                   : "was ended by a signal"));
  static int outputs = 0;
  Source after{concat("<output ", ++outputs, ">"), readFile(pathOf(output))};
  if (trim(after.text).empty())
    throw Failure(
        "pass",
        concat("`", command, "` printed nothing; it has to write the module to standard output"));
  rememberSource(after);
  check(heddle_module_parse(session, after.text.data(), after.text.size(), after.name.c_str(),
                            step.module.out()));
  return step;
}

} // namespace

Step runPasses(heddle_session *session, heddle_module *module, const std::string &pipeline) {
  stopIfInterrupted();
  if (pipeline.starts_with('!'))
    return runProgram(session, module, pipeline.substr(1));
  Step step;
  check(heddle_module_run_passes(module, pipeline.c_str(), &step.seconds, step.module.out()));
  return step;
}

std::string passName(std::string_view step) {
  if (step.starts_with('!'))
    return std::string(step);
  step = step.substr(0, step.find_first_of("{)"));
  return std::string(step.substr(step.rfind('(') + 1));
}

} // namespace repl
