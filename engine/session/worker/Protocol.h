// What a worker and its caller say to each other.
//
// The worker opens with one line of text, its greeting. After that both sides exchange frames: an
// eight-byte length, a kind and a body. The caller sends one request at a time, and gets
// any number of Activity and Output frames, then a Reply or a Failure. Any two-way byte stream
// will do, so the same protocol runs through ssh.
#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>
#include <string>

namespace heddle {

/// Its strings may hold any bytes.
using Json = nlohmann::json;

enum class FrameKind : uint8_t {
  /// {name, arguments, extensions}
  Request,
  /// What the handler returned.
  Reply,
  /// {diagnostics, spent}. A spent worker has lost what it held, and has to be replaced.
  Failure,
  /// {what, site, code}: what to blame if the worker dies now. Null between activities.
  Activity,
  /// {channel, text}. Only a relay sends these; a local worker has pipes.
  Output,
  /// To a relay: give the current request up.
  Stop,
  /// From a worker that needs the caller's help, which answers with a Reply or a Failure.
  Question,
};

struct Frame {
  FrameKind kind = FrameKind::Request;
  Json body;
};

/// "heddle-worker VERSION". Both ends must have the same one.
std::string_view greeting();
inline constexpr std::string_view kGreetingPrefix = "heddle-worker ";

/// Where a local worker finds the memory that it shares with its caller.
inline constexpr int kSharedMemoryDescriptor = 3;

/// Nothing that a worker says is trusted, since the program that it runs can overwrite any of it.
[[noreturn]] void throwMalformed();

/// What `handle` returns as a Reply, or what it throws as a Failure.
Frame answerWith(const std::function<Json()> &handle);
/// The other way round.
Json unwrapAnswer(Frame answer);

std::string encodeFrame(FrameKind kind, const Json &body);

/// Takes the first frame off `received`, if all of it has arrived. Throws if it is malformed.
std::optional<Frame> takeFrame(std::string &received);

} // namespace heddle
