// A worker's main loop.
#include "session/protocol/Descriptor.h"
#include "session/worker/Handler.h"
#include "session/worker/Link.h"
#include "session/worker/Relay.h"
#include "session/worker/Residents.h"
#include "workarounds/Guarded.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace heddle {
namespace {

Request current;
Diagnostics warnings;
bool isRetired = false;

[[noreturn]] void serve() {
  // A crash is reported at once, and leaves no core of a gigabyte behind.
  rlimit noCore{0, 0};
  setrlimit(RLIMIT_CORE, &noCore);
  enableGuards();
  // Passing a file-size limit is then a failure to write, which the cache puts up with.
  std::signal(SIGXFSZ, SIG_IGN);
  // What a program printed before it crashed still arrives.
  setvbuf(stdout, nullptr, _IOLBF, 0);
  int link = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, kSharedMemoryDescriptor + 1);
  dup2(Descriptor(open("/dev/null", O_RDONLY)).get(), STDIN_FILENO);

  // However the caller ends, its socket closes; a spinning kernel must not outlive that.
  std::thread([link] {
    for (pollfd hangUp{link, POLLRDHUP}; poll(&hangUp, 1, -1) <= 0;)
      continue;
    _exit(0);
  }).detach();

  Link::open(link, link);
  for (;;) {
    current = std::get<Request>(Link::receive());
    llvm::for_each(current.released, Resident::release);
    Answer answer = Answer::of([] { return requestHandlers().answer(current.message); });
    if (Diagnostics found = std::exchange(warnings, {}); answer.reply)
      answer.diagnostics = std::move(found);
    answer.isSpent = isRetired || caughtCrashes();
    llvm::outs().flush();
    std::fflush(stdout);
    Link::send(std::move(answer));
  }
}

} // namespace

Handlers<> &requestHandlers() {
  static Handlers<> all;
  return all;
}

const Settings &settings() { return current.settings; }

void warn(const Diagnostics &diagnostics) { llvm::append_range(warnings, diagnostics); }

void retireWorker() { isRetired = true; }

int runWorker(int argc, char **argv) {
  std::string_view role = argc == 2 ? argv[1] : "";
  if (role == "--serve")
    serve();
  if (role == "--relay")
    relay();
  std::fputs("heddle-worker is started by libheddle; you want `heddle`.\n", stderr);
  return 2;
}

} // namespace heddle
