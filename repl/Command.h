// `:NAME ...` in the REPL. A command is a CommandRegistration at namespace scope, in any file.
#pragma once

#include "support/Library.h"

#include <map>

namespace repl {

/// The state of the REPL; see Workspace.h.
class Workspace;

/// What the Tab key offers after the command's name.
enum class Completes : uint8_t {
  Nothing,
  Paths,
  Commands,
  Passes,
  /// Arrays and functions.
  Expressions,
  Symbols,
  Checkpoints,
  Devices,
  Targets,
  /// Intrinsics, targets, ops, passes and diagnostic codes.
  Topics,
};

/// The parts of `:help`, in order.
enum class Section : uint8_t { Defining, Transforming, Running, Debugging, Data, Learning };

struct Command {
  /// Without the colon.
  const char *name;
  /// As the help shows them, such as "FILE" or "[NAME]".
  const char *operands;
  const char *summary;
  /// Lines that could be typed as they are.
  const char *example;
  Section section;
  /// Gets the rest of the line, trimmed. It fails by throwing a Failure.
  void (*run)(Workspace &workspace, std::string_view operands);
  Completes completes = Completes::Nothing;
  /// Further words for the Tab key, with spaces between them.
  const char *keywords = "";
  /// What `:help NAME` adds to the summary.
  const char *details = "";
};

struct CommandRegistration {
  explicit CommandRegistration(const Command &command);
};

const std::map<std::string, Command> &allCommands();

} // namespace repl
