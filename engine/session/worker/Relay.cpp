#include "session/worker/Relay.h"

#include "session/caller/Worker.h"
#include "session/worker/Link.h"

#include <unistd.h>

namespace heddle {

void relay() {
  Link::open(STDIN_FILENO, STDOUT_FILENO);
  auto forward = [](Channel channel, std::string_view text) {
    Link::send(Output{channel == Channel::Errors, std::string(text)});
  };
  Worker worker({.interrupt = STDIN_FILENO,
                 .onOutput = forward,
                 .onBlame = Link::send,
                 .onQuestion = Link::ask});
  for (uint64_t epoch = worker.epoch();;) {
    Frame frame = Link::receive();
    if (!std::holds_alternative<Request>(frame))
      continue;
    Answer answer;
    try {
      if (Link::hasUnreadBytes())
        throw Error(Code::Interrupted, "the request was withdrawn");
      if (worker.epoch() != epoch)
        throw Error(Code::Crash, "the remote worker was killed; a new one has taken its place");
      answer = worker.ask(std::get<Request>(std::move(frame)));
    } catch (const Error &error) {
      answer.diagnostics = error.diagnostics();
    }
    if (!answer.reply || answer.isSpent) {
      uint64_t before = std::exchange(epoch, worker.epoch());
      answer.isSpent = before != epoch;
    }
    Link::send(std::move(answer));
  }
}

} // namespace heddle
