// From a function's text to something that can run, by way of the disk cache.
#pragma once

#include "devices/Executable.h"
#include "lowering/observe/Probes.h"
#include "session/protocol/CallRequests.h"

namespace heddle {

struct Compiled {
  Device &device;
  std::shared_ptr<mlir::MLIRContext> context;
  SourceRange site;
  /// Null for a kernel that is compiled only once its launch is known.
  std::unique_ptr<Executable> executable;
  /// The executable's own.
  mlir::ModuleOp lowered;
  /// Of the lowering, until they have been reported.
  Diagnostics warnings;
  /// For the debugger.
  observe::Subject subject;
};

Compiled compileFunction(const request::FunctionId &function);

} // namespace heddle
