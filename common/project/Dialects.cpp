#include "project/Dialects.h"

namespace heddle {

std::filesystem::path findProjectDialects(const std::filesystem::path &file) {
  constexpr const char *kName = "heddle-dialects.mlir";
  std::error_code ignored;
  std::filesystem::path folder = absolute(file, ignored).lexically_normal();
  while (file.filename() != kName && folder.has_relative_path())
    if (folder = folder.parent_path(); is_regular_file(folder / kName, ignored))
      return folder / kName;
  return {};
}

} // namespace heddle
