#include "support/Interruption.h"

#include "support/Library.h"

#include <csignal>
#include <sys/time.h>

namespace repl {
namespace {

std::atomic<const heddle_session *> current;
std::atomic<bool> interrupted;

void repeatEvery(suseconds_t microseconds) {
  itimerval timer{{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

/// A session forgets an interruption that comes between two calls, so it is repeated until the
/// statement has ended.
void onSignal(int number) {
  if (number == SIGINT && !interrupted.exchange(true))
    repeatEvery(100'000);
  if (interrupted)
    heddle_session_interrupt(current);
}

} // namespace

InterruptionCatcher::~InterruptionCatcher() {
  std::signal(SIGINT, SIG_DFL);
  forgetInterruption();
}

InterruptionCatcher::InterruptionCatcher(const heddle_session *session) {
  current = session;
  struct sigaction action{};
  action.sa_handler = onSignal;
  sigaction(SIGINT, &action, nullptr);
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
}

bool wasInterrupted() { return interrupted; }

void stopIfInterrupted() {
  if (interrupted)
    throw Failure("interrupted", "the statement was interrupted");
}

void forgetInterruption() {
  if (!interrupted.exchange(false))
    return;
  repeatEvery(0);
  // The signal may have cut a write to the terminal short.
  std::clearerr(stdout);
}

} // namespace repl
