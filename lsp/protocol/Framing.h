// From a stream of bytes to JSON-RPC messages, whatever the client gets wrong.
//
// After a bad frame, reading resumes at the next Content-Length header. JSON cannot hold such a
// header with its raw line end, so one is also found inside a body whose length was overstated.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>

namespace lsp {

using Json = nlohmann::json;

struct Frame {
  Json message;
  /// If not empty, why there is no message.
  std::string problem;
};

class FrameReader {
public:
  void append(std::string_view bytes) { buffer += bytes; }
  /// Nothing until a whole frame, good or bad, has arrived.
  std::optional<Frame> next();

  /// A web page can make a browser post to a local port, with a body of the page's choosing.
  bool sawHttp() const { return isHttp; }

private:
  std::optional<Frame> readHeader();
  std::optional<Frame> readBody();
  void discard(size_t count);

  std::string buffer;
  /// Where the unread part starts, and how far a body has been searched for a header.
  size_t start = 0, searched = 0;
  std::optional<size_t> bodyLength;
  /// Junk is skipped silently if it is the rest of a frame that has been reported.
  bool isResyncing = false;
  bool isHttp = false;
};

std::string encodeFrame(const Json &message);

} // namespace lsp
