// A temporary file, for the tools that take nothing else. Throws Error.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

class ScratchFile {
public:
  explicit ScratchFile(std::string_view suffix, std::string_view contents = {});
  ScratchFile(const ScratchFile &) = delete;
  ScratchFile &operator=(const ScratchFile &) = delete;
  ~ScratchFile();

  const char *path() const { return name.c_str(); }
  std::string read() const;

private:
  std::string name;
};

} // namespace heddle
