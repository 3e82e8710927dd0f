// The caller's side of a session: which device and target it uses, and its workers.
#pragma once

#include "session/worker/Worker.h"
#include "support/Diagnostic.h"

namespace heddle {

struct SessionOptions {
  std::string device;
  std::string target;
  std::string cacheFolder;
  std::function<void(Channel, std::string_view)> onOutput;
  std::function<void(const Diagnostic &)> onDiagnostic;
};

class Session {
public:
  explicit Session(SessionOptions options);

  /// A request that needs no device.
  Json compile(std::string_view request, Json arguments);
  /// The same, in a worker of its own.
  Json compileAlone(std::string_view request, Json arguments);

  SessionOptions options;
  Interrupt interrupt;

private:
  WorkerOptions workerOptions();

  Worker compiler;
};

} // namespace heddle
