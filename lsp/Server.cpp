#include "Server.h"

#include <thread>

namespace lsp {

Server::Server(Connection &connection, Settings settings)
    : connection(connection), peer(connection), editor{peer, std::move(settings)},
      runner(peer, [this](std::function<void(Editor &)> action) {
        enqueue({.action = std::move(action)});
      }) {}

Ending Server::serve() {
  std::thread analysis([this] { work(); });
  FrameReader reader;
  std::vector<char> buffer(1 << 16);
  bool wasAsked = false;
  for (size_t size; !wasAsked && !reader.sawHttp() && (size = connection.read(buffer));) {
    reader.append({buffer.data(), size});
    while (std::optional<Frame> frame = reader.next()) {
      if (reader.sawHttp())
        break;
      if (!frame->problem.empty())
        peer.fail(nullptr, {ErrorCode::ParseError, frame->problem});
      else
        wasAsked = !receive(std::move(frame->message));
      if (wasAsked)
        break;
    }
  }
  {
    std::lock_guard lock(mutex);
    inputEnded = true;
  }
  wakeUp.notify_one();
  analysis.join();
  runner.stop();
  return {phase == Phase::ShutDown ? 0 : 1, wasAsked};
}

bool Server::receive(Json message) {
  const Json &id = part(message, "/id"), &method = part(message, "/method");
  bool hasId = id.is_string() || id.is_number();
  if (!method.is_string() || (!hasId && !id.is_null())) {
    if (message.contains("result") || message.contains("error"))
      peer.takeAnswer(message);
    else
      peer.fail(hasId ? id : Json(),
                {ErrorCode::InvalidRequest, "this is no request, notification or response"});
    return true;
  }
  if (method == "exit")
    return false;
  if (method == "$/cancelRequest")
    cancel(part(message, "/params/id"));
  else if (method == "window/workDoneProgress/cancel")
    runner.cancel(part(message, "/params/token"));
  else
    enqueue({method, hasId ? std::optional<Json>(std::in_place, id) : std::nullopt,
             std::move(message["params"])});
  return true;
}

void Server::cancel(const Json &id) {
  std::unique_lock lock(mutex);
  size_t removed =
      std::erase_if(queue, [&](const Task &task) { return task.id && *task.id == id; });
  lock.unlock();
  if (removed)
    peer.fail(id, {ErrorCode::RequestCancelled, "cancelled"});
  else
    runner.cancel(id);
}

void Server::enqueue(Task task) {
  {
    std::lock_guard lock(mutex);
    queue.push_back(std::move(task));
  }
  wakeUp.notify_one();
}

void Server::work() {
  for (;;) {
    auto due = std::ranges::find_if(editor.documents,
                                    [](auto &entry) { return entry.second.needsPublishing; });
    bool mustPublish = due != editor.documents.end() && phase == Phase::Running;
    std::unique_lock lock(mutex);
    wakeUp.wait(lock, [&] { return !queue.empty() || mustPublish || inputEnded; });
    if (!queue.empty()) {
      Task task = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      perform(task);
    } else if (mustPublish) {
      lock.unlock();
      publish(due->second);
    } else {
      return;
    }
  }
}

void Server::perform(Task &task) {
  std::optional<RequestError> failure;
  try {
    if (task.action)
      task.action(editor);
    else if (std::optional<Json> result = dispatch(task); result && task.id)
      peer.reply(*task.id, std::move(*result));
  } catch (const RequestError &error) {
    failure = error;
  } catch (const Json::exception &error) {
    failure = {ErrorCode::InvalidParams, error.what()};
  } catch (const std::exception &error) {
    failure = {ErrorCode::InternalError, error.what()};
  }
  if (failure && task.id)
    peer.fail(*task.id, *failure);
  else if (failure && failure->code != ErrorCode::MethodNotFound && phase == Phase::Running)
    peer.log(MessageType::Error, task.method + ": " + failure->message);
}

std::optional<Json> Server::dispatch(const Task &task) {
  if (task.method == "initialize" && phase == Phase::Starting)
    return initialize(task.params);
  if (phase == Phase::Starting)
    throw RequestError{ErrorCode::ServerNotInitialized, "initialize has to come first"};
  if (phase == Phase::ShutDown || task.method == "initialize")
    throw RequestError{ErrorCode::InvalidRequest, phase == Phase::ShutDown
                                                      ? "the server has shut down"
                                                      : "the server is already initialized"};
  if (task.method == "shutdown") {
    // A client that sends everything at once still gets its diagnostics.
    for (auto &[uri, document] : editor.documents)
      if (document.needsPublishing)
        publish(document);
    phase = Phase::ShutDown;
    runner.stop();
    return std::optional<Json>(std::in_place);
  }
  if (task.method == "workspace/executeCommand" && part(task.params, "/command") == kApplyFix) {
    peer.request("workspace/applyEdit", {{"edit", task.params.at("arguments").at(0)}});
    return std::optional<Json>(std::in_place);
  }
  if (task.method == "workspace/executeCommand" && task.id) {
    runner.submit(*task.id, editor, task.params);
    return std::nullopt;
  }
  if (Feature::Handler handler = Feature::find(task.method))
    return std::optional<Json>(std::in_place, handler(editor, task.params));
  throw RequestError{ErrorCode::MethodNotFound, "no such method: " + task.method};
}

Json Server::initialize(const Json &params) {
  check(heddle_workspace_create(editor.workspace.out()));
  editor.capabilities = part(params, "/capabilities");
  editor.applySettings(part(params, "/initializationOptions"));
  for (const Json &folder : part(params, "/workspaceFolders"))
    if (part(folder, "/uri").is_string())
      editor.folders.push_back(folder["uri"]);
  if (editor.folders.empty() && part(params, "/rootUri").is_string())
    editor.folders.push_back(params["rootUri"]);

  // The client lists its favourite first.
  for (const Json &name : editor.capability("/general/positionEncodings"))
    if (name == "utf-8" || name == "utf-16") {
      editor.encoding = name == "utf-8" ? Encoding::Utf8 : Encoding::Utf16;
      break;
    }
  Json capabilities = Feature::capabilities();
  capabilities["positionEncoding"] = editor.encoding == Encoding::Utf8 ? "utf-8" : "utf-16";
  std::vector<std::string> commands = Runner::commands();
  if (wantsFixesAsCommands(editor))
    commands.emplace_back(kApplyFix);
  capabilities["executeCommandProvider"] = {{"commands", commands}, {"workDoneProgress", true}};
  phase = Phase::Running;
  return {{"capabilities", capabilities},
          {"serverInfo", {{"name", "heddle-lsp"}, {"version", HEDDLE_RELEASE}}}};
}

void Server::publish(Document &document) {
  document.needsPublishing = false;
  Task task{"textDocument/publishDiagnostics"};
  task.action = [&](Editor &) {
    Json params = diagnosticsOf(editor, document);
    std::unique_lock lock(mutex);
    document.needsPublishing = std::ranges::any_of(queue, [&](const Task &later) {
      return (later.method == "textDocument/didChange" ||
              later.method == "textDocument/didClose") &&
             part(later.params, "/textDocument/uri") == document.uri;
    });
    lock.unlock();
    if (!document.needsPublishing)
      peer.notify("textDocument/publishDiagnostics", std::move(params));
  };
  perform(task);
}

} // namespace lsp
