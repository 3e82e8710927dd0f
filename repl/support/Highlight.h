// Colours for MLIR and assembly. Without a terminal the text stays as it is.
#pragma once

#include <string>
#include <string_view>

namespace repl {

std::string highlight(std::string_view code);

} // namespace repl
