#include "session/worker/Link.h"

#include "strings/Text.h"

#include <algorithm>
#include <unistd.h>

namespace heddle {
namespace {

int input = -1, output = -1;
std::string received;

size_t moved(ssize_t size) {
  if (size == 0 || (size < 0 && errno != EINTR))
    _exit(0);
  return std::max<ssize_t>(size, 0);
}

void writeAll(std::string_view bytes) {
  while (!bytes.empty())
    bytes.remove_prefix(moved(write(output, bytes.data(), bytes.size())));
}

} // namespace

void Link::open(int from, int to) {
  input = from;
  output = to;
  writeAll(concat("\n", greeting(), "\n"));
}

void Link::send(const Frame &frame) { writeAll(encodeFrame(frame)); }

Frame Link::receive() {
  for (;;) {
    if (std::optional<Frame> frame = takeFrame(received))
      return std::move(*frame);
    char buffer[1 << 16];
    received.append(buffer, moved(read(input, buffer, sizeof buffer)));
  }
}

bool Link::hasUnreadBytes() { return !received.empty(); }

std::string Link::ask(const Message &question) {
  send(Request{question});
  Frame frame = receive();
  if (!std::holds_alternative<Answer>(frame))
    throw Error(Code::Interrupted, "the request was withdrawn");
  return std::get<Answer>(std::move(frame)).unwrap();
}

} // namespace heddle
