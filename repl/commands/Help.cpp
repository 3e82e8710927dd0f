#include "Workspace.h"
#include "language/Builtins.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

constexpr const char *kSections[] = {"Defining",  "Transforming", "Running",
                                     "Debugging", "Data",         "Learning"};

constexpr std::string_view kStatements = "Type MLIR to define functions, or a statement:\n"
                                         "  a = randn(512x512xbf16)       an array (:help arrays)\n"
                                         "  a[0, 0:4]                     print it, or a slice\n"
                                         "  matmul(a, b, c)               call a host function\n"
                                         "  scale<<<4, 128>>>(x, 2.0)     launch a kernel\n";

constexpr std::string_view kKeys =
    "\n:help COMMAND gives its operands and an example. Tab completes, Ctrl-R searches\n"
    "the history, Ctrl-C stops what is running, and Ctrl-D leaves.\n";

std::string overview() {
  std::string text(kStatements);
  for (size_t section = 0; section < std::size(kSections); ++section) {
    text += "\n" + styled(Style::Bold, kSections[section]) + "\n";
    for (const auto &[name, command] : allCommands())
      if (size_t(command.section) == section)
        text += concat("  ", padded(styled(Style::Cyan, ":" + name), 13), command.summary, "\n");
  }
  return text.append(kKeys);
}

std::string arrays() {
  std::string text;
  for (const Builtin &builtin : allBuiltins())
    text += concat("  ", padded(builtin.example, 32), " ", builtin.summary, "\n");
  return text + "  [[1, 2], [3, 4]] : f16           a literal; i32 or f32 by default\n"
                "  a[1, 2:-1, ::2]                  a copy of some elements, as in NumPy\n"
                "  a[0, :] = 0                      changes them\n"
                "  (a - b) * 2                      + - * /, element by element\n"
                "  a @ b                            a matrix product on the host, as a reference\n"
                "  _                                the value that was printed last\n";
}

void help(Workspace &, std::string_view topic) {
  if (topic.empty())
    return page(overview());
  std::string name(topic.substr(topic.starts_with(':')));
  auto found = allCommands().find(name);
  if (found == allCommands().end()) {
    if (name == "arrays" || std::ranges::count(allBuiltins(), name, &Builtin::name))
      return page(arrays());
    std::vector<std::string> names{"arrays"};
    for (const auto &[other, command] : allCommands())
      names.push_back(other);
    throw Failure("unknown-name",
                  concat("there is no command '", name, "'", didYouMean(name, names)));
  }
  const Command &command = found->second;
  std::string text = concat(styled(Style::Bold, concat(":", name, " ", command.operands)), "\n",
                            char(std::toupper(*command.summary)), command.summary + 1, ".\n",
                            command.details, *command.details ? "\n" : "", "\nExample:\n");
  for (std::string_view line : splitLines(command.example))
    text += concat("  ", line, "\n");
  page(text);
}

const CommandRegistration helpCommand({
    .name = "help",
    .operands = "[COMMAND | arrays]",
    .summary = "list the commands, or explain one",
    .example = ":help time",
    .section = Section::Learning,
    .run = help,
    .completes = Completes::Commands,
    .keywords = "arrays",
});

const CommandRegistration quitCommand({
    .name = "quit",
    .operands = "",
    .summary = "leave, as Ctrl-D does",
    .example = ":quit",
    .section = Section::Learning,
    .run = [](Workspace &workspace, std::string_view) { workspace.wantsToQuit = true; },
});

} // namespace
} // namespace repl
