#include "Subcommand.h"
#include "support/Files.h"
#include "support/Formats.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <unistd.h>

namespace repl {
namespace {

const std::string kFormats = formatNames(", ", " or ");

void compile(Invocation &invocation) {
  const std::string &path = invocation.onlyOperand("FILE");
  std::string format = toLower(invocation.value("--emit")), out = invocation.value("-o", "-");
  bool isBinary = kindOfFormat(format, "--emit") == HEDDLE_EMIT_BINARY;
  if (isBinary && out == "-" && (invocation.wantsJson() || isatty(STDOUT_FILENO)))
    throw UsageError{format + " is a binary format; name a file with -o"};

  Text output;
  heddle_emit_options options{sizeof options, invocation.has("--line-markers")};
  check(heddle_module_emit(invocation.load(path), format.c_str(), &options, output.out()));
  invocation.result = {{"format", format}};
  if (out == "-" && invocation.wantsJson())
    invocation.result["text"] = toString(output);
  else
    writeFile(out, {toString(output)});
}

const SubcommandRegistration registration({
    .name = "compile",
    .operands = "FILE --emit F",
    .summary = "compile for a target",
    .flags = {{"--emit", "F", kFormats.c_str()},
              {"-o", "OUT", "where to write; by default standard output"},
              {"--line-markers", nullptr, "mark the source line of each run of instructions"}},
    .run = compile,
});

} // namespace
} // namespace repl
