// Scripts that bring a session back: for :save, and as the reproducer of a compiler crash.
#pragma once

#include "Workspace.h"

namespace repl {

/// Arrays that no short statement makes again go into a .safetensors file beside the script.
void saveSession(Workspace &workspace, const std::string &path);

/// If the failure is a compiler crash, saves the definitions and `statement` as a script in the
/// cache folder, and says so in a note.
void attachReproducer(Failure &failure, Workspace &workspace, const std::string &statement);

/// How the script that starts so computes. A saved session gives back the arrays that it was saved
/// with.
Promotion promotionIn(std::string_view firstLine);

} // namespace repl
