// Running passes, for the commands that do.
#pragma once

#include "Workspace.h"

namespace repl {

struct Step {
  Module module;
  double seconds = 0;
};

/// A pipeline that starts with "!" is a shell command, which filters the module's text.
Step runPasses(heddle_session *session, heddle_module *module, const std::string &pipeline);

/// Without its options, which are many when a pipeline prints itself.
std::string passName(std::string_view step);

} // namespace repl
