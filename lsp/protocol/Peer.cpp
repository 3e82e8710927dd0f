#include "protocol/Peer.h"

namespace lsp {

void Peer::send(Json message, const char *key, Json value) {
  message["jsonrpc"] = "2.0";
  if (!value.is_null() || key != std::string_view("params"))
    message[key] = std::move(value);
  std::string frame = encodeFrame(message);
  std::lock_guard lock(mutex);
  connection.write(frame);
}

void Peer::reply(const Json &id, Json result) { send({{"id", id}}, "result", std::move(result)); }

void Peer::fail(const Json &id, const RequestError &error) {
  send({{"id", id}}, "error", {{"code", error.code}, {"message", error.message}});
}

void Peer::notify(const char *method, Json params) {
  send({{"method", method}}, "params", std::move(params));
}

void Peer::request(const char *method, Json params, std::function<void()> onSuccess) {
  std::string id = "heddle-" + std::to_string(++requests);
  if (onSuccess) {
    std::lock_guard lock(awaitedMutex);
    awaited[id] = std::move(onSuccess);
  }
  send({{"id", id}, {"method", method}}, "params", std::move(params));
}

void Peer::takeAnswer(const Json &message) {
  std::unique_lock lock(awaitedMutex);
  auto entry = awaited.extract(part(message, "/id"));
  lock.unlock();
  if (entry && part(message, "/error").is_null())
    entry.mapped()();
}

void Peer::show(MessageType type, const std::string &text) {
  notify("window/showMessage", {{"type", type}, {"message", text}});
}

void Peer::log(MessageType type, const std::string &text) {
  notify("window/logMessage", {{"type", type}, {"message", text}});
}

const Json &part(const Json &json, std::string_view path) {
  static const Json none;
  const Json *found = &json;
  while (!path.empty()) {
    size_t end = std::min(path.find('/', 1), path.size());
    auto entry = found->find(path.substr(1, end - 1));
    found = entry == found->end() ? &none : &*entry;
    path.remove_prefix(end);
  }
  return *found;
}

bool lists(const Json &list, std::string_view entry) {
  return list.is_array() && std::find(list.begin(), list.end(), Json(entry)) != list.end();
}

} // namespace lsp
