// What the Tab key offers.
#pragma once

#include "Workspace.h"

namespace repl {

struct Completions {
  /// How many bytes before the cursor a candidate replaces.
  size_t replaced = 0;
  /// Sorted. Each includes what should follow it, such as "(" or a space.
  std::vector<std::string> candidates;
};

class Completer {
public:
  explicit Completer(Workspace &workspace) : workspace(workspace) {}

  /// `text` is the statement up to the cursor.
  Completions complete(std::string_view text);

private:
  Completions inCommand(const Command &command, std::string_view operands);
  Completions inPipeline(std::string_view text);
  Completions inExpression(std::string_view text);
  Completions inDefinition(std::string_view text);

  Workspace &workspace;
  /// Asked for at the first need.
  Json passes;
  Owned<heddle_workspace, heddle_workspace_destroy> analysis;
};

} // namespace repl
