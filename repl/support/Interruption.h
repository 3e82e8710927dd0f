// Ctrl-C: it ends the statement in progress, and nothing else.
#pragma once

#include <heddle/heddle.h>

namespace repl {

/// While it lives, SIGINT interrupts this session instead of ending the process.
struct InterruptionCatcher {
  explicit InterruptionCatcher(const heddle_session *session);
  ~InterruptionCatcher();
};

bool wasInterrupted();
/// For long loops: throws a Failure if Ctrl-C was pressed.
void stopIfInterrupted();
void forgetInterruption();

} // namespace repl
