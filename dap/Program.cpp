#include "Program.h"

#include "Interpreter.h"
#include "support/Strings.h"

#include <csignal>
#include <cstring>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace fs = std::filesystem;
using namespace repl;

namespace dap {
namespace {

std::mutex capturing;
fs::path captures;

bool succeeds(std::vector<std::string> words) {
  std::vector<char *> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string &word) { return word.data(); });
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(arguments[0], arguments.data());
    _exit(EXIT_FAILURE);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// A launch is saved before it is made, so one that fails can be debugged too.
void runTriton(Workspace &workspace, const std::string &script, const Json &launch) {
  std::string folder = fs::temp_directory_path() / "heddle-dap-XXXXXX";
  if (std::scoped_lock lock(capturing); mkdtemp(folder.data()))
    captures = folder;
  else
    throw Failure("file", concat("cannot make ", folder, ": ", std::strerror(errno)));
  std::string python = launch.value("python", "python3");
  std::vector<std::string> words{python, "-m", "heddle.triton", "--device=cpu",
                                 "--capture=" + folder};
  if (!workspace.target().empty())
    words.push_back("--target=" + workspace.target());
  words.push_back(script);
  for (const Json &argument : launch.value("args", Json::array()))
    words.push_back(argument);
  bool hasSucceeded = succeeds(words);
  for (const fs::path &each : std::set<fs::path>(fs::directory_iterator(folder), {}))
    runScript(workspace, each / "launch.hd");
  if (!hasSucceeded)
    throw Failure(
        "argument",
        concat(python, " failed to run it; \"python\" names one that has Heddle and Triton"),
        {script});
}

} // namespace

void runProgram(Workspace &workspace, const Json &launch) {
  fs::path program = fs::absolute(launch.at("program").get<std::string>());
  if (program.extension() == ".py")
    return runTriton(workspace, program, launch);
  if (program.extension() == ".hd")
    return runScript(workspace, program);
  Source source = readSource(program);
  workspace.define(source.text, source.name);
  Call call{workspace.session(), launch.value("entry", "main")};
  workspace.noteCall(call);
  call.run(workspace.module());
}

void removeCaptures() {
  std::scoped_lock lock(capturing);
  std::error_code ignored;
  if (!captures.empty())
    fs::remove_all(captures, ignored);
}

} // namespace dap
