// Reading and writing the user's files. Everything here throws a Failure that names the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace repl {

/// "-" is standard input.
std::string readFile(const std::string &path);

/// The next line of standard input, with its line end. Empty at the end.
std::string readInputLine();

/// A regular file, of which only the parts that are looked at take memory.
class MappedFile {
public:
  explicit MappedFile(const std::string &path);
  MappedFile(const MappedFile &) = delete;
  ~MappedFile();

  std::string_view bytes;
};

/// A file's new contents, complete on the disk but under another name until `commit`.
class Draft {
public:
  Draft(const std::string &path, const std::vector<std::string_view> &pieces);
  Draft(const Draft &) = delete;
  ~Draft();

  void commit();

private:
  std::string path, destination, temporary;
};

/// Writes the pieces one after the other. The file appears whole or not at all: a failure leaves
/// what was there before. "-" is standard output.
void writeFile(const std::string &path, const std::vector<std::string_view> &pieces);

/// Replaces a leading "~/".
std::string expandHome(std::string_view path);

/// Heddle's folders under $XDG_CACHE_HOME and $XDG_STATE_HOME. Empty if there is no home.
std::filesystem::path cacheFolder();
std::filesystem::path stateFolder();

} // namespace repl
