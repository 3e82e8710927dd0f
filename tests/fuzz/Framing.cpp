// What the language server reads for itself: frames, URIs and positions.
#include "Fuzzer.h"

#include "Text.h"
#include "protocol/Framing.h"
#include "protocol/Uri.h"

using namespace lsp;

namespace {

std::vector<Json> readMessages(std::string_view stream, size_t pieceSize) {
  FrameReader reader;
  std::vector<Json> messages;
  for (size_t at = 0; at < stream.size(); at += pieceSize) {
    reader.append(stream.substr(at, pieceSize));
    while (std::optional<Frame> frame = reader.next())
      if (frame->problem.empty())
        messages.push_back(std::move(frame->message));
  }
  return messages;
}

void editText(std::string_view input, Encoding encoding) {
  Text text(std::string(input), encoding);
  for (; input.size() >= 5; input.remove_prefix(input.size() / 2)) {
    auto offsetAt = [&](int at) {
      return text.offsetOf({{"line", input[at] & 7}, {"character", input[at + 1] & 63}});
    };
    auto [begin, end] = std::minmax({offsetAt(0), offsetAt(2)});
    text.replace(begin, end - begin, input.substr(5, input[4] & 7));
    text.position(text.placeOf(text.positionAt(begin)));
  }
  Text fresh(text.bytes(), encoding);
  require(text.lineCount() == fresh.lineCount(), "edits keep the count of lines");
  for (int line = 0; line < text.lineCount(); ++line)
    require(text.line(line) == fresh.line(line), "edits keep the starts of lines");
}

} // namespace

static void fuzz(std::string_view input) {
  // The first may be lost, as the body of a header that the input ends with.
  const Json last{{"method", "last"}};
  std::string stream = std::string(input) + encodeFrame(last) + encodeFrame(last);
  for (size_t pieceSize : {stream.size(), 1 + input.size() % 23}) {
    std::vector<Json> messages = readMessages(stream, pieceSize);
    require(!messages.empty() && messages.back() == last, "reading resumes after any junk");
    std::string again = encodeFrame(messages.front());
    require(readMessages(again, again.size()).size() == 1, "what was read can be sent");
  }
  if (std::optional<std::filesystem::path> path = pathOf(input); path && path->is_absolute())
    require(pathOf(uriOf(*path)) == path, "a path survives as a URI");
  editText(input, input.size() % 2 ? Encoding::Utf8 : Encoding::Utf16);
}
