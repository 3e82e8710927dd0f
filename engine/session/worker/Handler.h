// The worker's own side: what it can be asked, and how it says what it is doing.
#pragma once

#include "session/worker/Protocol.h"
#include "support/Diagnostic.h"

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace heddle {

/// Defined at namespace scope, answers Worker::request(name, arguments). Handlers run one at a
/// time on the worker's main thread, and an Error that one throws is thrown again in the caller.
struct RequestHandler {
  RequestHandler(const char *name, Json (*answer)(const Json &arguments));
};

/// While it lives, the worker's death or interruption is blamed on `what`, as in "pass 'cse'".
/// Activities nest. A death gets `code`.
class Activity {
public:
  explicit Activity(std::string what, const SourceRange &site = {}, Code code = Code::Crash);
  Activity(const Activity &) = delete;
  ~Activity();

  /// Puts another culprit in the place of this one.
  void change(std::string what, const SourceRange &site, Code code);

private:
  Json outer;
};

/// Makes each pass that runs in the context an Activity, and mends those of upstream's that need
/// it.
void reportPasses(mlir::MLIRContext &context);

/// Waits for the caller's onQuestion, and returns what it returned or throws what it threw.
Json askCaller(const Json &question);
/// What came with the current request as Worker::extensions. Null if nothing did.
const Json &callerExtensions();

/// Has the worker replaced if the current request fails, as it must be after a GPU fault.
void retireWorker();

/// The main function of heddle-worker.
int runWorker(int argc, char **argv);

} // namespace heddle
