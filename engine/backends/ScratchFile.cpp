#include "backends/ScratchFile.h"

#include "support/Diagnostic.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

#include <fstream>

namespace heddle {

ScratchFile::ScratchFile(std::string_view suffix, std::string_view contents) {
  llvm::SmallString<128> created;
  if (std::error_code error = llvm::sys::fs::createTemporaryFile("heddle", suffix, created))
    throw Error(Code::File, "cannot create a temporary file: " + error.message());
  name = std::string(created);
  if (!(std::ofstream(name, std::ios::binary) << contents << std::flush)) {
    std::remove(path());
    throw Error(Code::File, "cannot write " + name);
  }
}

ScratchFile::~ScratchFile() { std::remove(path()); }

std::string ScratchFile::read() const {
  std::ifstream file(name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

} // namespace heddle
