// The file in which a project defines dialects of its own.
#pragma once

#include <filesystem>

namespace heddle {

/// The nearest heddle-dialects.mlir in the folder of `file`, or above it. Empty if there is none,
/// and for that file itself.
std::filesystem::path findProjectDialects(const std::filesystem::path &file);

} // namespace heddle
