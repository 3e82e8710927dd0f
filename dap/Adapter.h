// The Debug Adapter Protocol. It runs a program as the REPL would, and serves the editor from
// within each call that stops. The protocol's threads are the warps of the block in focus.
#pragma once

#include "Client.h"
#include "Program.h"
#include "Variables.h"

namespace dap {

class Adapter {
public:
  [[noreturn]] void serve();

private:
  /// One of the editor's, by its id.
  struct Wanted {
    repl::Breakpoint breakpoint;
    bool hasBeenPlaced = false;
  };

  void handleNext();
  Json answer(const std::string &command, const Json &arguments);
  Json launch(const Json &arguments);
  Json setBreakpoints(const Json &arguments, const std::string &file);
  Json threads();
  Json stackTrace(const Json &arguments);
  Json runInConsole(const std::string &text);

  void applyBreakpoints();
  void debug(const repl::Call &call);
  void move(heddle_move how);
  void announceStop();
  bool isStopped() const { return workspace.debugger && workspace.debugger->isInKernel(); }
  Json placeOf(const Json &site) const;

  Client client{removeCaptures};
  repl::Invocation invocation{};
  repl::Workspace workspace{invocation};
  Variables variables{workspace};

  Json launched;
  bool isConfigured = false, isDebugging = false, stopsAtNotFinite = false, sanitizes = false;
  /// What the editor's first line and column are numbered.
  int firstLine = 1, firstColumn = 1;
  std::map<int64_t, Wanted> wanted;
  int64_t lastId = 0;
  /// To be done once the request at hand has its response.
  std::function<void()> sequel;
};

} // namespace dap
