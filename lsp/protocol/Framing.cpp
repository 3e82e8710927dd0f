#include "protocol/Framing.h"

#include <charconv>
#include <strings.h>

namespace lsp {
namespace {

constexpr std::string_view kLength = "Content-Length:";
constexpr size_t kLongestHeader = 4096, kLongestBody = size_t(512) << 20;
constexpr int kDeepestJson = 256;
constexpr size_t kNpos = std::string_view::npos;

size_t findLengthField(std::string_view text) {
  for (size_t colon = text.find(':', kLength.size() - 1); colon != kNpos;
       colon = text.find(':', colon + 1))
    if (strncasecmp(&text[colon + 1 - kLength.size()], kLength.data(), kLength.size()) == 0)
      return colon + 1 - kLength.size();
  return kNpos;
}

/// Where a header starts in what should be a body.
size_t findHeaderInBody(std::string_view body, size_t from) {
  for (size_t at = body.find(kLength, from); at != kNpos; at = body.find(kLength, at + 1))
    if (size_t end = body.find_first_not_of(" 0123456789", at + kLength.size());
        end != kNpos && body[end] == '\r')
      return at;
  return kNpos;
}

/// Editors can hold half of a surrogate pair, and escape it. U+FFFD takes the same one column.
/// Returns how deep the brackets nest.
int mendAndMeasure(std::span<char> json) {
  auto surrogate = [&](size_t at, std::string_view digits) {
    return at + 6 <= json.size() && json[at] == '\\' && json[at + 1] == 'u' &&
           (json[at + 2] | 0x20) == 'd' && digits.find(json[at + 3] | 0x20) != kNpos;
  };
  int depth = 0, deepest = 0;
  bool inString = false;
  for (size_t i = 0; i < json.size(); ++i) {
    char c = json[i];
    if (c == '"') {
      inString = !inString;
    } else if (!inString) {
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
      deepest = std::max(deepest, depth);
    } else if (c == '\\') {
      if (surrogate(i, "89ab") && surrogate(i + 6, "cdef"))
        i += 6;
      else if (surrogate(i, "89abcdef"))
        std::ranges::copy(std::string_view("fffd"), &json[i + 2]);
      ++i;
    }
  }
  return deepest;
}

} // namespace

void FrameReader::discard(size_t count) {
  start += count;
  searched = 0;
  if (start < buffer.size() / 2)
    return;
  buffer = buffer.substr(start);
  start = 0;
}

std::optional<Frame> FrameReader::next() {
  if (!bodyLength)
    if (std::optional<Frame> failure = readHeader())
      return failure;
  return bodyLength ? readBody() : std::nullopt;
}

std::optional<Frame> FrameReader::readHeader() {
  if (size_t first = std::min(buffer.find_first_not_of("\r\n", start), buffer.size());
      first > start)
    discard(first - start);
  std::string_view rest = std::string_view(buffer).substr(start);
  if (!isResyncing)
    isHttp |= rest.substr(0, rest.find('\n')).find(" HTTP/") != kNpos;
  size_t field = findLengthField(rest);
  if (isResyncing) {
    discard(field == kNpos ? rest.size() - std::min(rest.size(), kLength.size()) : field);
    isResyncing = field == kNpos;
    return isResyncing ? std::nullopt : readHeader();
  }
  auto fail = [&](size_t skip, std::string problem) {
    discard(skip);
    isResyncing = true;
    return Frame{nullptr, std::move(problem)};
  };

  std::string_view head = rest.substr(0, kLongestHeader);
  size_t blank = std::min(head.find("\n\r\n"), head.find("\n\n"));
  if (blank == kNpos && rest.size() < kLongestHeader)
    return std::nullopt;
  // Only a real header may come first: the body of an HTTP request must never be reached.
  isHttp |= blank == kNpos && (rest.starts_with("POST ") || rest.starts_with("GET "));
  if (blank == kNpos || field > blank)
    return fail(blank == kNpos ? 1 : blank, "a message has no Content-Length header");
  if (field > 0 && rest[field - 1] != '\n')
    return fail(field, "there is text between two messages");
  if (findLengthField(rest.substr(field + 1, blank - field)) != kNpos)
    return fail(field + 1, "a header is cut short");

  size_t length = 0, digits = rest.find_first_not_of(" \t", field + kLength.size());
  auto [end, error] = std::from_chars(&rest[digits], rest.end(), length);
  if (error != std::errc() || std::string_view("\r\n ").find(*end) == kNpos)
    return fail(digits, "a Content-Length is not a number of bytes");
  if (length > kLongestBody)
    return fail(digits, "a message is longer than the limit of 512 MiB [input-limit]");
  discard(rest.find('\n', blank + 1) + 1);
  bodyLength = length;
  return std::nullopt;
}

std::optional<Frame> FrameReader::readBody() {
  size_t length = *bodyLength;
  // A header may straddle the end of the body, or of what had arrived at the last search.
  constexpr size_t kMargin = 40;
  std::string_view body = std::string_view(buffer).substr(start, length + kMargin);
  if (size_t header = findHeaderInBody(body, searched); header < length) {
    discard(header);
    bodyLength.reset();
    return Frame{nullptr, "a message is shorter than its Content-Length"};
  }
  searched = body.size() - std::min(body.size(), kMargin);
  if (body.size() < length)
    return std::nullopt;

  Frame frame;
  if (mendAndMeasure(std::span(buffer).subspan(start, length)) > kDeepestJson)
    frame.problem = "a message is nested too deeply [input-limit]";
  else
    frame.message = Json::parse(body.substr(0, length), nullptr, /*allow_exceptions=*/false);
  if (frame.message.is_discarded())
    frame.problem = "a message is not valid JSON";
  isResyncing = !frame.problem.empty();
  // If the length was wrong, the next header may have begun in the last bytes.
  discard(isResyncing ? length - std::min(length, kMargin) : length);
  bodyLength.reset();
  return frame;
}

std::string encodeFrame(const Json &message) {
  std::string body = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  return "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

} // namespace lsp
