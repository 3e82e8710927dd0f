// Reading and writing the user's files. Everything here throws a Failure that names the file.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

namespace repl {

/// "-" is standard input.
std::string readFile(const std::string &path);

/// Writes the pieces one after the other. The file appears whole or not at all: a failure leaves
/// what was there before. "-" is standard output.
void writeFile(const std::string &path, std::initializer_list<std::string_view> pieces);

/// Replaces a leading "~/".
std::string expandHome(std::string_view path);

/// Heddle's folders under $XDG_CACHE_HOME and $XDG_STATE_HOME. Empty if there is no home.
std::filesystem::path cacheFolder();
std::filesystem::path stateFolder();

} // namespace repl
