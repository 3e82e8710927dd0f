// The caller's end of the worker protocol, against a worker that says anything. A kernel's wild
// write can make a real one do that.
#include "Fuzzer.h"

#include "session/documents/PackedItems.h"
#include "session/worker/Worker.h"
#include "support/Diagnostic.h"

#include <sys/socket.h>
#include <unistd.h>

namespace heddle {
namespace {

/// What the next worker says before it hangs up.
std::string speech;
Descriptor workersEnd;

} // namespace

// These take the place of Process.cpp, so nothing is started.
Process::Process(std::vector<std::string>, int, bool) {
  int ends[2];
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "there is a socket");
  link = Descriptor(ends[0]);
  workersEnd = Descriptor(ends[1]);
  require(write(ends[1], speech.data(), speech.size()) == speech.size(), "the socket has room");
  shutdown(ends[1], SHUT_WR);
}
Process::Process(Process &&other) noexcept : link(std::move(other.link)) {}
Process Process::local(int) { return {{}, -1, false}; }
Process Process::remote(const std::string &) { return local(-1); }
void Process::kill() { id = 0; }
int Process::wait() { return 0; }

namespace {

void listenTo(std::string said) {
  speech = std::string(greeting()) + "\n" + said;
  Worker worker({.onOutput = [](Channel, std::string_view) {},
                 .onQuestion = [](const Json &question) { return question; }});
  try {
    if (Json reply = worker.request("anything", nullptr); reply.is_string())
      unpack(reply.get<std::string>(), [](auto...) {});
  } catch (const Error &error) {
    for (const Diagnostic &diagnostic : error.diagnostics())
      require(findCode(codeInfo(diagnostic.code).name).has_value(), "an error has a known code");
  }
}

/// Mutation seldom keeps sizes right, so each line of JSON is also sent as a sound frame.
std::string framesOfLines(std::string_view input) {
  std::string frames;
  std::istringstream lines{std::string(input)};
  for (std::string line; std::getline(lines, line);) {
    Json body = Json::parse(line.substr(!line.empty()), nullptr, /*allow_exceptions=*/false);
    if (body.is_discarded() || std::ranges::count(line, '[') > 500)
      continue;
    std::string frame = encodeFrame(FrameKind(line[0] & 7), body);
    frames += frame;
    require(takeFrame(frame)->body == body && frame.empty(), "a frame gives its body back");
  }
  return frames;
}

} // namespace
} // namespace heddle

static void fuzz(std::string_view input) {
  heddle::listenTo(std::string(input));
  heddle::listenTo(heddle::framesOfLines(input));
}
