// What a launch request runs: a script, a function of an MLIR file, or the Triton kernels that a
// Python file launches.
#pragma once

#include "Workspace.h"

namespace dap {

/// Throws a Failure.
void runProgram(repl::Workspace &workspace, const repl::Json &launch);

/// Removes the files that it made. From any thread.
void removeCaptures();

} // namespace dap
