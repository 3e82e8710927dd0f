// A worker's link to its caller. There is nothing to do without it, so its loss ends the process.
#pragma once

#include "session/protocol/Frames.h"

namespace heddle {

class Link {
public:
  /// Sends the greeting.
  static void open(int from, int to);

  static void send(const Frame &frame);
  static Frame receive();
  static bool hasUnreadBytes();
  /// Waits for the caller's reply, or throws what it threw.
  static std::string ask(const Message &question);
};

template <typename Question>
Question::Reply askCaller(const Question &question) {
  return wire::decode<typename Question::Reply>(Link::ask(Message::of(question)));
}

} // namespace heddle
