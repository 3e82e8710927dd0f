// What a worker and its caller say to each other.
//
// The worker opens with one line of text, its greeting. After that both sides exchange frames, each
// behind its length. Any two-way byte stream will do, so the same protocol runs through ssh.
//
//     caller                 worker
//     Request       ->
//                   <-       Blame         "pass 'cse'", in case it dies now
//                   <-       Request       for a text that it lacks
//     Answer        ->
//                   <-       Answer
#pragma once

#include "session/protocol/Message.h"

namespace heddle {

/// A variant that the caller has added, and whose code only the caller can run.
struct CallerVariant {
  std::string op, name, targetKind;
  int priority = 0;
  size_t number = 0;
};

/// What the session has chosen. It goes with every request.
struct Settings {
  /// `target` is the user's choice, and `deviceTarget` that of a GPU. Both may be empty.
  std::string device, target, deviceTarget;
  /// For compiled code. Empty for none.
  std::string cacheFolder;
  /// Arrays are then copied, and not shared.
  bool isRemote = false;
  std::vector<CallerVariant> variants;
  /// The name and the text of each file of IRDL.
  std::vector<std::pair<std::string, std::string>> dialects;
};

struct Request {
  Message message;
  Settings settings;
  /// The offsets of arrays that the caller has freed.
  std::vector<uint64_t> released;
};

struct Answer {
  /// The reply's bytes, unless the request failed.
  std::optional<std::string> reply;
  /// Why it failed, or else warnings.
  Diagnostics diagnostics;
  /// The worker has lost what it held, or can no longer be trusted, and has to be replaced.
  bool isSpent = false;

  /// What `handle` returns or throws.
  static Answer of(const std::function<std::string()> &handle);
  /// The other way round.
  std::string unwrap() &&;
};

/// What to name if the worker dies or is stopped now.
struct Blame {
  std::string culprit = "the worker";
  SourceRange site;
  Code code = Code::Crash;
};

enum class Channel : uint8_t { Output, Errors };

/// Only a relay sends these; a local worker has pipes.
struct Output {
  bool isError = false;
  std::string text;
};

/// To a relay: give the current request up.
struct Stop {};

using Frame = std::variant<Request, Answer, Blame, Output, Stop>;

std::string encodeFrame(const Frame &frame);
/// Takes the first frame off `received`, if all of it has arrived. Throws if it is malformed.
std::optional<Frame> takeFrame(std::string &received);

/// "heddle-worker VERSION". Both ends must have the same one.
std::string_view greeting();
inline constexpr std::string_view kGreetingPrefix = "heddle-worker ";

/// Where a local worker finds the memory that it shares with its caller.
inline constexpr int kSharedMemoryDescriptor = 3;

} // namespace heddle
