// The progress of one command, as the client shows it. Any thread may use it.
#pragma once

#include "protocol/Peer.h"

namespace lsp {

/// A token of the server's may be used only once the client has agreed to it. The work does not
/// wait for that, so it is shown late or, if it ends first, never.
class Progress {
public:
  Progress(Peer &peer, Json token, std::string title)
      : token(std::move(token)), peer(peer), title(std::move(title)) {}

  void allow() { set(isAllowed, true); }
  void begin() { set(isRunning, true); }
  void end() { set(isRunning, false); }

  const Json token;

private:
  void set(bool &flag, bool value) {
    std::lock_guard lock(mutex);
    bool wasShown = isAllowed && isRunning;
    flag = value;
    if (wasShown == (isAllowed && isRunning))
      return;
    Json step = wasShown ? Json{{"kind", "end"}}
                         : Json{{"kind", "begin"}, {"title", title}, {"cancellable", true}};
    peer.notify("$/progress", {{"token", token}, {"value", std::move(step)}});
  }

  Peer &peer;
  std::string title;
  std::mutex mutex;
  bool isAllowed = false, isRunning = false;
};

} // namespace lsp
