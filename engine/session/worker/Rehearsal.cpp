#include "session/worker/Rehearsal.h"

#include "session/protocol/Descriptor.h"
#include "workarounds/Guarded.h"

#include "llvm/Support/MemoryBuffer.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle {

std::optional<std::string> rehearse(const std::function<std::string()> &work) {
  Descriptor file = ownDescriptor(memfd_create("rehearsal", 0), "rehearse a request");
  pid_t copy = fork();
  if (copy == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::string result = work();
    if (caughtCrashes())
      llvm::raw_fd_ostream(file.get(), /*shouldClose=*/false) << result;
    _exit(caughtCrashes() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  if (copy < 0 || waitpid(copy, &status, 0) < 0 || status != 0)
    return std::nullopt;
  auto written = llvm::MemoryBuffer::getOpenFile(file.get(), "", -1);
  return written ? std::optional((*written)->getBuffer().str()) : std::nullopt;
}

} // namespace heddle
