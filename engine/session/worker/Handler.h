// The worker's own side: what it can be asked, and what a request may do besides replying.
#pragma once

#include "session/protocol/Frames.h"

namespace heddle {

Handlers<> &requestHandlers();

/// Defined at namespace scope, answers the type of request that its function takes. Handlers run
/// one at a time on the main thread, and an Error that one throws is thrown again in the caller.
struct Handler {
  explicit Handler(auto answer) { requestHandlers().add(answer); }
};

/// Those of the current request.
const Settings &settings();

/// They reach the caller if the current request succeeds.
void warn(const Diagnostics &diagnostics);

/// Has the worker replaced once it has answered, as it must be after a GPU fault.
void retireWorker();

/// The main function of heddle-worker.
int runWorker(int argc, char **argv);

} // namespace heddle
