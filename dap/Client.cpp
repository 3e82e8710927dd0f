#include "Client.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace dap {
namespace {

int signalled;

Json responseTo(const Json &request, bool success) {
  return {{"type", "response"},
          {"request_seq", request.value("seq", Json(0))},
          {"command", request.at("command")},
          {"success", success}};
}

} // namespace

Client::Client(std::function<void()> tidy)
    : tidy(std::move(tidy)), input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)),
      output(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)),
      printed(memfd_create("output", MFD_CLOEXEC)) {
  fcntl(printed, F_SETFL, O_APPEND);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(printed, STDOUT_FILENO);
  dup2(printed, STDERR_FILENO);
  signalled = eventfd(0, EFD_CLOEXEC);
  for (int number : {SIGINT, SIGTERM, SIGHUP})
    std::signal(number, [](int) {
      eventfd_write(signalled, 1);
    }); // NOLINT(bugprone-signal-handler): a write
  std::thread(&Client::read, this).detach();
}

void Client::read() {
  lsp::FrameReader frames;
  for (bool goesOn = true; goesOn;) {
    pollfd sources[] = {{input, POLLIN}, {signalled, POLLIN}};
    if (poll(sources, std::size(sources), -1) < 0)
      continue;
    char bytes[4096];
    ssize_t count = sources[1].revents ? 0 : ::read(input, bytes, sizeof bytes);
    goesOn = count > 0;
    frames.append({bytes, size_t(std::max<ssize_t>(count, 0))});
    for (std::optional<lsp::Frame> frame; goesOn && (frame = frames.next());)
      goesOn = accept(*frame);
  }
  tidy();
  std::_Exit(0);
}

bool Client::accept(const lsp::Frame &frame) {
  const Json &message = frame.message;
  if (!message.is_object() || !message.value("command", Json()).is_string()) {
    notify("output",
           {{"category", "important"},
            {"output", "heddle-dap: " +
                           (frame.problem.empty() ? "a request needs a command" : frame.problem) +
                           "\n"}});
  } else if (message["command"] == "disconnect") {
    respond(message);
    return false;
  } else if (message["command"] == "pause") {
    refuse(message, "a call stops only at breakpoints and faults; set one, and restart");
  } else {
    std::scoped_lock lock(queueing);
    requests.push_back(message);
    arrived.notify_one();
  }
  return true;
}

Json Client::nextRequest() {
  std::unique_lock lock(queueing);
  arrived.wait(lock, [&] { return !requests.empty(); });
  Json request = std::move(requests.front());
  requests.pop_front();
  return request;
}

void Client::send(Json message) {
  std::scoped_lock lock(sending);
  message["seq"] = ++sequence;
  std::string frame = lsp::encodeFrame(message);
  for (std::string_view rest = frame; !rest.empty();) {
    ssize_t count = write(output, rest.data(), rest.size());
    if (count < 0)
      return;
    rest.remove_prefix(count);
  }
}

void Client::respond(const Json &request, Json body) {
  Json response = responseTo(request, true);
  response["body"] = std::move(body);
  send(response);
}

void Client::refuse(const Json &request, const std::string &message) {
  Json response = responseTo(request, false);
  response.update({{"message", message}, {"body", Json::object()}});
  send(response);
}

void Client::notify(const char *event, Json body) {
  send({{"type", "event"}, {"event", event}, {"body", std::move(body)}});
}

std::string Client::takeOutput() {
  std::fflush(stdout);
  std::string text(lseek(printed, 0, SEEK_END) - taken, 0);
  taken += pread(printed, text.data(), text.size(), taken);
  return text;
}

void Client::forwardOutput() {
  if (std::string text = takeOutput(); !text.empty())
    notify("output", {{"category", "stdout"}, {"output", text}});
}

} // namespace dap
