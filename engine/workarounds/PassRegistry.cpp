#include "workarounds/PassRegistry.h"

#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

#include <sys/mman.h>
#include <unistd.h>

using llvm::StringRef;

namespace heddle {
namespace {

std::string registryHelp() {
  llvm::outs().flush();
  int file = memfd_create("passes", 0), output = dup(STDOUT_FILENO);
  dup2(file, STDOUT_FILENO);
  mlir::printRegisteredPasses();
  llvm::outs().flush();
  dup2(output, STDOUT_FILENO);
  std::string help(std::max<off_t>(lseek(file, 0, SEEK_CUR), 0), '\0');
  help.resize(std::max<ssize_t>(pread(file, help.data(), help.size(), 0), 0));
  close(file);
  close(output);
  return help;
}

} // namespace

/// The help has a line "--name - summary" for each pass, and below it, further in, one for each
/// option and one "=value" for each of an option's choices.
std::vector<PassListing> listPasses() {
  std::string help = registryHelp();
  std::vector<PassListing> passes;
  size_t passIndent = StringRef::npos;
  for (StringRef line : llvm::split(help, '\n')) {
    StringRef text = line.ltrim();
    auto [term, rest] = text.split(' ');
    std::string summary = rest.split("- ").second.trim().str();
    std::string name = term.ltrim("-=").split('=').first.str();
    size_t indent = line.size() - text.size();
    if (text.starts_with("--") && indent <= passIndent &&
        (mlir::PassInfo::lookup(name) || mlir::PassPipelineInfo::lookup(name))) {
      passIndent = indent;
      passes.push_back({name, summary});
    } else if (text.starts_with("--") && !passes.empty()) {
      passes.back().options.push_back({name, summary});
    } else if (text.starts_with("=") && !passes.empty() && !passes.back().options.empty()) {
      passes.back().options.back().values.push_back(name);
    }
  }
  return passes;
}

} // namespace heddle
