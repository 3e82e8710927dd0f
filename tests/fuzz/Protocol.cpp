// The caller's end of the worker protocol, against a worker that says anything. A kernel's wild
// write can make a real one do that.
#include "Fuzzer.h"

#include "session/caller/Worker.h"
#include "session/protocol/CallRequests.h"
#include "session/protocol/DocumentRequests.h"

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
                 .onQuestion = [](const Message &question) { return question.bytes; }});
  try {
    std::string reply = worker.ask({}).unwrap();
    if (reply.size() % 2)
      wire::decode<request::Call::Reply>(reply);
    else
      wire::decode<Items>(reply);
  } catch (const Error &error) {
    for (const Diagnostic &diagnostic : error.diagnostics())
      require(findCode(codeInfo(diagnostic.code).name).has_value(), "an error has a known code");
  }
}

} // namespace
} // namespace heddle

static void fuzz(std::string_view input) {
  heddle::listenTo(std::string(input));
  // Mutation seldom keeps a length right.
  heddle::listenTo(heddle::wire::encode(std::string(input)));
}
