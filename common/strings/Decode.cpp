#include "strings/Decode.h"

#include <iconv.h>

using namespace std::string_view_literals;

namespace heddle {
namespace {

/// iconv takes the byte order from the mark, and drops it.
Decoded fromUtf16(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  char *in = const_cast<char *>(bytes.data()), *out = text.data();
  size_t inLeft = bytes.size(), outLeft = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &inLeft, &out, &outLeft);
  iconv_close(converter);
  text.resize(out - text.data());
  return {text, inLeft ? "the file starts like UTF-16, but is not valid UTF-16" : nullptr};
}

} // namespace

Decoded decodeText(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv))
    return {"", "the file is UTF-32; save it as UTF-8"};
  if (bytes.substr(0, 2).find('\0') != std::string_view::npos)
    return {"", "the file starts with a zero byte, as UTF-16 without a byte order mark does; save "
                "it as UTF-8"};
  Decoded decoded = startsWide(bytes)
                        ? fromUtf16(bytes)
                        : Decoded{std::string(bytes.substr(bytes.starts_with("\uFEFF") ? 3 : 0))};
  std::string &text = decoded.text;
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n')
      text[at] = '\n';
  return decoded;
}

bool startsWide(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

} // namespace heddle
