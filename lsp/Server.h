// Who does what, and when.
//
// The reading thread only takes messages apart and queues them, so it sees a cancellation or a
// newer edit while older work is still waiting. The analysis thread handles the queue in order, so
// a request is answered for the text that it was asked about. An edit only changes the text.
// Diagnostics are computed when the queue is empty, which merges a burst of edits without any
// delay, and are dropped if another edit has arrived meanwhile. Commands run on a third thread
// (Runner.h), so a spinning kernel holds nothing up.
#pragma once

#include "Runner.h"

#include <condition_variable>
#include <deque>

namespace lsp {

struct Ending {
  int status;
  /// The client sent `exit`, rather than going away.
  bool wasAsked;
};

class Server {
public:
  Server(Connection &connection, Settings settings);

  /// Returns when the client has left and all that it asked before has been answered.
  Ending serve();

private:
  struct Task {
    std::string method;
    std::optional<Json> id;
    Json params;
    /// Set instead, for work that comes from the runner.
    std::function<void(Editor &)> action;
  };

  /// False after `exit`.
  bool receive(Json message);
  void cancel(const Json &id);
  void enqueue(Task task);

  void work();
  void perform(Task &task);
  std::optional<Json> dispatch(const Task &task);
  Json initialize(const Json &params);
  void publish(Document &document);

  Connection &connection;
  Peer peer;
  Editor editor;
  enum class Phase : uint8_t { Starting, Running, ShutDown } phase = Phase::Starting;

  std::mutex mutex;
  std::condition_variable wakeUp;
  std::deque<Task> queue;
  bool inputEnded = false;

  Runner runner;
};

} // namespace lsp
