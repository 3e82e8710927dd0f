// What was typed in earlier sessions. Entries are appended, one a line, as they are entered, so
// that several sessions can share the file and a crash loses none.
#pragma once

#include <string>
#include <vector>

namespace repl {

inline constexpr size_t kHistoryEntries = 5000;

/// The oldest first. Trouble with the file only means that there is no history.
std::vector<std::string> loadHistory();
void appendToHistory(const std::string &entry);

} // namespace repl
