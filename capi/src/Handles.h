// What the handles of a session hold.
#pragma once

#include "Boundary.h"
#include "session/Module.h"

struct heddle_session {
  std::shared_ptr<heddle::Session> session;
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

/// The session of any handle that has one, ready for a new operation.
template <typename Handle>
Session &enter(Handle *handle, const char *parameter) {
  Session &session = *required(handle, parameter).session;
  session.begin();
  return session;
}

inline std::string_view orEmpty(const char *name) { return name ? name : ""; }

/// Source text, which may be NULL if it is empty.
inline std::string_view textOf(const char *text, size_t size, const char *parameter) {
  return size ? std::string_view(&required(text, parameter), size) : "";
}

inline std::string fileName(const char *file) { return file && *file ? file : "<text>"; }

heddle_text *jsonText(const Json &json);

} // namespace heddle::capi
