#include "backends/ScratchFile.h"
#include "backends/nvidia/Nvidia.h"
#include "support/Diagnostic.h"

#include "llvm/Support/Program.h"

namespace heddle {

std::string assembleCubin(const std::string &ptx, llvm::StringRef chip) {
  llvm::ErrorOr<std::string> ptxas = llvm::sys::findProgramByName("ptxas");
  if (!ptxas)
    ptxas = llvm::sys::findProgramByName("ptxas", {"/usr/local/cuda/bin", "/opt/cuda/bin"});
  if (!ptxas)
    throw Error(Code::Unsupported, "a cubin needs the CUDA toolkit's ptxas, which is not on the "
                                   "PATH; the driver runs --emit ptx without it");
  ScratchFile input("ptx", ptx), output("cubin"), log("log");
  std::string architecture = "-arch=" + chip.str();
  if (llvm::sys::ExecuteAndWait(*ptxas, {*ptxas, architecture, input.path(), "-o", output.path()},
                                std::nullopt, {{llvm::StringRef(), log.path(), log.path()}}) != 0)
    throw Error(Code::Unsupported, "ptxas failed: " + llvm::StringRef(log.read()).trim().str());
  return output.read();
}

} // namespace heddle
