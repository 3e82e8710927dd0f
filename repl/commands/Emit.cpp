// :ir and :emit.

#include "commands/Operands.h"
#include "support/Files.h"
#include "support/Formats.h"
#include "support/Highlight.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

void showIr(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--locations"});
  std::vector<std::string> names = operands.words(0, 1);
  page(highlight(
      printModule(workspace.module(), names.empty() ? "" : names[0], operands.has("--locations"))));
}

/// Completes each marker, a comment "FILE:LINE", with the text of that line.
std::string withSourceLines(std::string_view assembly) {
  std::string text;
  for (std::string_view line : splitLines(assembly)) {
    std::string_view comment = trim(line);
    size_t colon = comment.rfind(':'), start = comment.find(' ') + 1;
    std::optional<int64_t> number = toInteger(comment.substr(colon + 1));
    std::optional<std::string_view> source;
    if ((comment.starts_with("// ") || comment.starts_with("; ")) && number && colon >= start)
      source = sourceLine(std::string(comment.substr(start, colon - start)), *number);
    text += source ? concat(comment, ": ", trim(*source), "\n") : concat(line, "\n");
  }
  return text;
}

void emit(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--source", "-o="});
  std::string format = toLower(operands.words(1, 1)[0]);
  heddle_emit_kind kind = kindOfFormat(format, ":emit");
  if (kind == HEDDLE_EMIT_BINARY && !operands.has("-o"))
    throw UsageError{format + " is a binary format; name a file with -o"};
  if (operands.has("--source") && kind != HEDDLE_EMIT_ASSEMBLY)
    throw UsageError{"--source goes with ptx and isa"};
  heddle_emit_options options{sizeof options, operands.has("--source")};
  Text output;
  check(heddle_module_emit(workspace.module(), format.c_str(), &options, output.out()));
  std::string code = options.line_markers ? withSourceLines(toString(output)) : toString(output);
  if (operands.has("-o"))
    writeFile(expandHome(operands.word("-o")), {code});
  else
    page(highlight(code));
}

const CommandRegistration irCommand({
    .name = "ir",
    .operands = "[NAME] [--locations]",
    .summary = "print the definitions, or one function",
    .example = ":ir matmul",
    .section = Section::Defining,
    .run = showIr,
    .completes = Completes::Symbols,
    .keywords = "--locations",
});

const std::string kKeywords = formatNames(" ", " ") + " --source";
const std::string kDetails =
    "FORMAT is " + formatNames(", ", " or ") +
    ".\n--source puts each source line above the PTX or ISA that it became.";

const CommandRegistration emitCommand({
    .name = "emit",
    .operands = "FORMAT [--source] [-o FILE]",
    .summary = "compile for the target, and show the result",
    .example = ":emit ptx --source",
    .section = Section::Transforming,
    .run = emit,
    .keywords = kKeywords.c_str(),
    .details = kDetails.c_str(),
});

} // namespace
} // namespace repl
