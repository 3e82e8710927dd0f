// The REPL's statements: split into lines, parsed and evaluated. No command is linked in and no
// definition is made, so no input writes a file or runs a program.
#include "Fuzzer.h"

#include "Interpreter.h"
#include "language/Syntax.h"
#include "support/Files.h"
#include "support/Highlight.h"
#include "support/Strings.h"

#include <csignal>
#include <sys/resource.h>

using namespace repl;

namespace {

/// A session's arrays are one file, so this keeps them small and each run quick.
constexpr rlim_t kArrayBytes = 256 << 10;

class Lines : public Input {
public:
  explicit Lines(std::string_view text) : lines(splitLines(text)) {}

private:
  Read readLine(const std::string &, std::string &line) override {
    if (taken == lines.size())
      return Read::End;
    line = lines[taken++];
    return Read::Line;
  }
  void locate(Statement &statement) override { statement.file = "script"; }

  std::vector<std::string_view> lines;
  size_t taken = 0;
};

void attempt(const std::function<void()> &action) {
  try {
    action();
  } catch (const Failure &failure) {
    require(failure.cause().code != "internal", "bad input is no internal error");
  }
}

} // namespace

static void fuzz(std::string_view input) {
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit limit{kArrayBytes, kArrayBytes};
  setrlimit(RLIMIT_FSIZE, &limit);
  Invocation invocation;
  invocation.flags["--device"] = "cpu";
  Workspace workspace(invocation);
  std::string text = decodeText(input).text;
  Lines lines(text);
  while (std::optional<Statement> statement = lines.next()) {
    highlight(statement->text);
    attempt([&] { parseExpressions(statement->text, {}); });
    if (!isDefinition(statement->text) && statement->text.find("load") == std::string::npos)
      attempt([&] { execute(workspace, *statement); });
  }
}
