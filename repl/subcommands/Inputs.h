// The arguments of a function that is run from the command line.
#pragma once

#include "Workspace.h"

namespace repl {

/// `given` has files or expressions for the first parameters. The rest get random numbers, or zeros
/// if the function writes them.
std::vector<Value> makeInputs(Workspace &workspace, const Json &parameters,
                              const std::string &given);

} // namespace repl
