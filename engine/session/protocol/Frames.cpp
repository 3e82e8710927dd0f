#include "session/protocol/Frames.h"

namespace heddle {

Answer Answer::of(const std::function<std::string()> &handle) try {
  return {handle()};
} catch (const Error &error) {
  return {std::nullopt, error.diagnostics()};
} catch (const std::bad_alloc &) {
  return {std::nullopt, Error(Code::OutOfMemory, "there is not enough memory").diagnostics()};
} catch (const std::exception &error) {
  return {std::nullopt, Error(Code::Internal, error.what()).diagnostics()};
}

std::string Answer::unwrap() && {
  if (!reply)
    throw Error(std::move(diagnostics));
  return std::move(*reply);
}

std::string encodeFrame(const Frame &frame) {
  std::string bytes = wire::encode(size_t(), frame);
  return std::move(bytes.replace(0, sizeof(size_t), wire::encode(bytes.size() - sizeof(size_t))));
}

std::optional<Frame> takeFrame(std::string &received) {
  constexpr size_t kMaxFrameBytes = size_t(1) << 40;
  std::string_view rest = received;
  if (rest.size() < sizeof(size_t))
    return std::nullopt;
  auto size = wire::take<size_t>(rest);
  wire::require(size <= kMaxFrameBytes);
  if (rest.size() < size)
    return std::nullopt;
  auto frame = wire::decode<Frame>(rest.substr(0, size));
  received.erase(0, sizeof size + size);
  return frame;
}

std::string_view greeting() { return "heddle-worker " HEDDLE_VERSION; }

} // namespace heddle
