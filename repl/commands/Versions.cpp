// Moving between the versions of the definitions.

#include "commands/Operands.h"
#include "support/Diff.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

VersionPointer findCheckpoint(const Workspace &workspace, const std::string &name) {
  std::vector<std::string> names;
  for (const auto &[other, version] : workspace.checkpoints) {
    if (other == name)
      return version;
    names.push_back(other);
  }
  throw Failure("unknown-name",
                concat("there is no checkpoint '", name, "'", didYouMean(name, names)));
}

void diff(Workspace &workspace, std::string_view text) {
  std::vector<std::string> names = Operands(workspace, text).words(0, 2);
  VersionPointer after =
      names.size() == 2 ? findCheckpoint(workspace, names[1]) : workspace.current();
  if (names.empty() && workspace.position == 0)
    throw Failure("argument", "there is no earlier version to compare with");
  VersionPointer before = names.empty() ? workspace.history[workspace.position - 1]
                                        : findCheckpoint(workspace, names[0]);
  Diff changes(printModule(before->module), printModule(after->module));
  page(changes.text.empty() ? changes.summary() + "\n" : changes.text);
}

size_t stepCount(Workspace &workspace, std::string_view text, size_t available, const char *verb) {
  std::optional<int64_t> count = text.empty() ? 1 : toInteger(text);
  if (!count || *count < 1)
    throw UsageError{"expected a number of steps"};
  if (size_t(*count) > available)
    throw Failure("argument", available ? concat("there ", available == 1 ? "is" : "are", " only ",
                                                 counted(available, "step"), " to ", verb)
                                        : concat("there is nothing to ", verb));
  return *count;
}

void undo(Workspace &workspace, std::string_view text) {
  for (size_t count = stepCount(workspace, text, workspace.position, "undo"); count; --count)
    printLine(styled(Style::Dim, "undid " + workspace.history[workspace.position--]->title()));
}

void redo(Workspace &workspace, std::string_view text) {
  workspace.current();
  size_t available = workspace.history.size() - 1 - workspace.position;
  for (size_t count = stepCount(workspace, text, available, "redo"); count; --count)
    printLine(styled(Style::Dim, "redid " + workspace.history[++workspace.position]->title()));
}

void showHistory(Workspace &workspace, std::string_view text) {
  Operands(workspace, text).words(0, 0);
  workspace.current();
  std::string lines;
  for (size_t index = 0; index < workspace.history.size(); ++index) {
    lines += concat(index == workspace.position ? "> " : "  ", workspace.history[index]->title());
    for (const auto &[name, version] : workspace.checkpoints)
      lines += version == workspace.history[index] ? styled(Style::Yellow, "  (" + name + ")") : "";
    lines += '\n';
  }
  page(lines);
}

void checkpoint(Workspace &workspace, std::string_view text) {
  if (text.empty()) {
    for (const auto &[name, version] : workspace.checkpoints)
      printLine(padded(name, 16) + " " + version->title());
    return;
  }
  if (text.find_first_of(" \t\"'") != std::string_view::npos)
    throw UsageError{"a checkpoint's name is one word"};
  workspace.checkpoints[std::string(text)] = workspace.current();
}

void restore(Workspace &workspace, std::string_view text) {
  workspace.advanceTo(findCheckpoint(workspace, Operands(workspace, text).words(1, 1)[0]));
}

void reset(Workspace &workspace, std::string_view text) {
  Operands(workspace, text).words(0, 0);
  workspace.current();
  workspace.advanceTo(workspace.history[0]);
}

// clang-format off
const CommandRegistration commands[] = {
    CommandRegistration({"reset", "", "drop all definitions; the arrays stay",
                         ":reset", Section::Defining, reset}),
    CommandRegistration({"diff", "[CHECKPOINT [CHECKPOINT]]", "what the last change did, or all since a checkpoint",
                         ":diff", Section::Transforming, diff, Completes::Checkpoints}),
    CommandRegistration({"undo", "[COUNT]", "take back a definition or a transformation",
                         ":undo", Section::Transforming, undo}),
    CommandRegistration({"redo", "[COUNT]", "do again what :undo took back",
                         ":redo", Section::Transforming, redo}),
    CommandRegistration({"history", "", "list what :undo and :redo move through",
                         ":history", Section::Transforming, showHistory}),
    CommandRegistration({"checkpoint", "[NAME]", "name this version, or list the names",
                         ":checkpoint before", Section::Transforming, checkpoint}),
    CommandRegistration({"restore", "CHECKPOINT", "go back to a named version",
                         ":restore before", Section::Transforming, restore, Completes::Checkpoints}),
};
// clang-format on

} // namespace
} // namespace repl
