// How a worker says what it is doing, so that its death names a pass or a kernel.
#pragma once

#include "session/protocol/Frames.h"

#include "mlir/IR/MLIRContext.h"

namespace heddle {

/// While it lives, the worker's death or interruption is blamed on `what`, as in "pass 'cse'".
/// Activities nest. A death gets `code`.
class Activity {
public:
  explicit Activity(std::string what, const SourceRange &site = {}, Code code = Code::Crash);
  Activity(const Activity &) = delete;
  ~Activity();

  /// Puts another culprit in the place of this one.
  void change(Blame blame);

private:
  Blame outer;
};

/// Makes each pass that runs in the context an Activity.
void reportPasses(mlir::MLIRContext &context);

} // namespace heddle
