// What the handles of a session hold.
#pragma once

#include "Boundary.h"
#include "session/caller/Module.h"
#include "session/protocol/ModuleRequests.h"

struct heddle_session {
  std::shared_ptr<heddle::Session> session;
  /// By the numbers of the session's variants. Only their callbacks are still valid.
  std::vector<heddle_variant> callbacks;
};

struct heddle_module {
  std::shared_ptr<heddle::Session> session;
  heddle::Module module;
};

struct heddle_array {
  std::shared_ptr<heddle::Session> session;
  std::shared_ptr<heddle::Array> array;
};

namespace heddle::capi {

/// Marks the time that a session spends in the caller's code, halfway through a request.
class Callback {
public:
  explicit Callback(const Session *session);
  Callback(const Callback &) = delete;
  ~Callback();

  /// Throws if this thread is inside a callback of the session.
  static void forbid(const Session &session);

private:
  const Session *session;
  const Callback *outer;
};

/// The session of any handle that has one, unless a callback is trying to use it.
template <typename Handle>
Session &sessionOf(Handle *handle, const char *parameter) {
  Session &session = *required(handle, parameter).session;
  Callback::forbid(session);
  return session;
}

/// The same, ready for a new operation.
template <typename Handle>
Session &enter(Handle *handle, const char *parameter) {
  Session &session = sessionOf(handle, parameter);
  session.begin();
  return session;
}

} // namespace heddle::capi
