// Documents are known by their URIs exactly as the client spells them. These are for the disk.
#pragma once

#include <filesystem>
#include <optional>

namespace lsp {

/// Nothing unless the scheme is `file`.
std::optional<std::filesystem::path> pathOf(std::string_view uri);
std::string uriOf(const std::filesystem::path &path);

} // namespace lsp
