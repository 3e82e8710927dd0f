#include "commands/Operands.h"
#include "support/Strings.h"

namespace repl {
namespace {

void dialects(Workspace &workspace, std::string_view text) {
  if (!text.starts_with("irdl.dialect") && !text.starts_with("module"))
    return workspace.addDialects(
        readDialects(workspace.findFile(Operands(workspace, text).words(1, 1)[0])));
  // Named by what it defines, so that typing it again replaces it.
  std::string_view first = text.substr(std::min(text.find('@'), text.size()));
  Source typed{concat("<", takeWord(first), ">"), std::string(text)};
  rememberSource(typed);
  workspace.addDialects(typed);
}

const CommandRegistration registration({
    .name = "dialects",
    .operands = "FILE | IRDL",
    .summary = "load dialects of your own, written in IRDL",
    .example = ":dialects toy.irdl.mlir",
    .section = Section::Defining,
    .run = dialects,
    .completes = Completes::Paths,
    .details = "Their ops can be loaded, printed and transformed, but not run.",
});

} // namespace
} // namespace repl
