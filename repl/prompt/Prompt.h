// The REPL for a person at a terminal.
#pragma once

#include "Workspace.h"

namespace repl {

/// Reads and runs statements until the input ends. No failure ends it.
void runPrompt(Workspace &workspace);

} // namespace repl
