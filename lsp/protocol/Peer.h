// The sending half of JSON-RPC. Any thread may use it.
#pragma once

#include "protocol/Framing.h"
#include "protocol/Transport.h"

#include <functional>
#include <mutex>

namespace lsp {

enum class ErrorCode {
  ParseError = -32700,
  InvalidRequest = -32600,
  MethodNotFound = -32601,
  InvalidParams = -32602,
  InternalError = -32603,
  ServerNotInitialized = -32002,
  RequestFailed = -32803,
  RequestCancelled = -32800,
};

/// Thrown by a handler, becomes the answer to its request.
struct RequestError {
  ErrorCode code;
  std::string message;
};

enum class MessageType : uint8_t { Error = 1, Warning, Info, Log };

class Peer {
public:
  explicit Peer(Connection &connection) : connection(connection) {}

  void reply(const Json &id, Json result);
  void fail(const Json &id, const RequestError &error);
  void notify(const char *method, Json params);
  /// Does not wait. `onSuccess` runs on the reading thread, if the answer is no error.
  void request(const char *method, Json params, std::function<void()> onSuccess = {});
  void takeAnswer(const Json &message);

  void show(MessageType type, const std::string &text);
  void log(MessageType type, const std::string &text);

private:
  void send(Json message, const char *key, Json value);

  Connection &connection;
  std::mutex mutex;
  std::atomic<int> requests = 0;
  /// By id. It has its own lock, since reading must go on while a write is held up.
  std::map<Json, std::function<void()>> awaited;
  std::mutex awaitedMutex;
};

/// The part of `json` at a path such as "/general/positionEncodings", or null.
const Json &part(const Json &json, std::string_view path);

/// Whether `list` is an array that holds the string.
bool lists(const Json &list, std::string_view entry);

} // namespace lsp
