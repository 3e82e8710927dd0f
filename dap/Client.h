// The editor at the other end of the standard streams.
//
// A thread of its own reads, so that the program ends as soon as the editor has gone, whatever is
// running. What the REPL prints is kept from the stream, and sent as "output" events.
#pragma once

#include "protocol/Framing.h"

#include <condition_variable>
#include <deque>
#include <functional>

namespace dap {

using lsp::Json;

class Client {
public:
  /// `tidy` runs on the reading thread, just before the process ends.
  explicit Client(std::function<void()> tidy);

  Json nextRequest();
  void respond(const Json &request, Json body = Json::object());
  void refuse(const Json &request, const std::string &message);
  void notify(const char *event, Json body = Json::object());

  /// What has been printed since the last time.
  std::string takeOutput();
  void forwardOutput();

private:
  void read();
  /// False once the editor wants no more.
  bool accept(const lsp::Frame &frame);
  void send(Json message);

  std::function<void()> tidy;
  int input, output, printed;
  off_t taken = 0;
  int64_t sequence = 0;
  std::mutex sending, queueing;
  std::condition_variable arrived;
  std::deque<Json> requests;
};

} // namespace dap
