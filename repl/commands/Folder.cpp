#include "commands/Operands.h"
#include "support/Files.h"
#include "support/Strings.h"

namespace repl {
namespace {

void changeFolder(Workspace &workspace, std::string_view text) {
  // A path with spaces needs no quotes.
  std::string folder =
      text.starts_with('"') ? Operands(workspace, text).words(1, 1)[0] : std::string(text);
  std::error_code error;
  std::filesystem::current_path(expandHome(folder.empty() ? "~/" : folder), error);
  if (error)
    throw Failure("file", concat("cannot go to '", folder, "': ", error.message()));
}

const CommandRegistration registration({
    .name = "cd",
    .operands = "FOLDER",
    .summary = "change the folder in which files are looked for",
    .example = ":cd examples",
    .section = Section::Defining,
    .run = changeFolder,
    .completes = Completes::Paths,
});

} // namespace
} // namespace repl
