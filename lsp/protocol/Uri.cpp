#include "protocol/Uri.h"

#include <charconv>

namespace lsp {

std::optional<std::filesystem::path> pathOf(std::string_view uri) {
  if (!uri.starts_with("file:/"))
    return std::nullopt;
  size_t start = uri.starts_with("file://") ? uri.find('/', 7) : 5;
  std::string path;
  for (size_t i = start; i < uri.size(); ++i) {
    uint8_t byte = uri[i];
    const char *digits = uri.data() + i + 1;
    if (byte == '%' && i + 2 < uri.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2)
      i += 2;
    else
      byte = uri[i];
    path += char(byte);
  }
  return path;
}

std::string uriOf(const std::filesystem::path &path) {
  constexpr const char *kHex = "0123456789ABCDEF";
  std::string uri = "file://";
  for (uint8_t c : path.native()) {
    if ((c < 0x80 && std::isalnum(c)) ||
        std::string_view("/-._~").find(c) != std::string_view::npos)
      uri += char(c);
    else
      uri += {'%', kHex[c >> 4], kHex[c & 15]};
  }
  return uri;
}

} // namespace lsp
