#include "session/caller/Process.h"

#include "session/protocol/Frames.h"
#include "strings/Text.h"
#include "support/Diagnostic.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace heddle {
namespace {

/// Resolved when the library is loaded, before the caller can change its working folder.
const fs::path kLibraryFolder = [] {
  Dl_info library{};
  dladdr(reinterpret_cast<void *>(&checkSshDestination), &library);
  std::error_code ignored;
  return fs::canonical(library.dli_fname ? library.dli_fname : "", ignored).parent_path();
}();

fs::path workerPath() {
  for (const fs::path &folder : {kLibraryFolder, kLibraryFolder.parent_path() / "bin"})
    if (fs::path path = folder / "heddle-worker"; access(path.c_str(), X_OK) == 0)
      return path;
  throw Error(Code::File, concat("heddle-worker is neither in ", kLibraryFolder.string(),
                                 " nor in the bin folder beside it"));
}

bool holdsOnly(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) {
    return llvm::isAlnum(c) || punctuation.find(c) != std::string_view::npos;
  });
}

struct SshDestination {
  std::string host;
  std::string port;
};

SshDestination parseDestination(const std::string &text) {
  SshDestination destination{text, ""};
  if (size_t colon = text.rfind(':'); colon != std::string::npos && !text.ends_with(']'))
    destination = {text.substr(0, colon), text.substr(colon + 1)};
  std::erase_if(destination.host, [](char c) { return c == '[' || c == ']'; });
  std::string_view machine = destination.host;
  machine.remove_prefix(machine.rfind('@') + 1);
  if (machine.empty() || machine[0] == '-' || destination.host[0] == '-' ||
      !holdsOnly(destination.host, "._-@:") || !llvm::all_of(destination.port, llvm::isDigit))
    throw Error(Code::Device, concat("'", text, "' is not a host; write ssh://[USER@]HOST[:PORT]"));
  return destination;
}

/// These override what a host's configuration says for logins, which would replace the command,
/// disturb its streams, or open ports. An ssh before 8.7 does not know the last three.
constexpr const char *kSshOptions[] = {
    "ServerAliveInterval=10", "RemoteCommand=none",        "RequestTTY=no",
    "PermitLocalCommand=no",  "ClearAllForwardings=yes",   "ForwardAgent=no",
    "ForwardX11=no",          "IgnoreUnknown=*",           "SessionType=default",
    "StdinNull=no",           "ForkAfterAuthentication=no"};

/// A login without a terminal has a short PATH, so the likely places are added to it. The outer
/// quotes mean the same in every login shell.
std::string remoteCommand() {
  std::string path = "$PATH:$HOME/.local/bin:$HOME/heddle/bin";
  if (std::string own = workerPath().parent_path(); holdsOnly(own, "/._-+"))
    path += ":" + own;
  return "sh -c 'PATH=\"" + path + "\" exec heddle-worker --relay'";
}

struct Ends {
  Descriptor ours, theirs;
};

Ends connect(bool twoWay) {
  int ends[2] = {-1, -1};
  (void)(twoWay ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                : pipe2(ends, O_CLOEXEC));
  Ends owned{ownDescriptor(ends[0], "start a worker"), ownDescriptor(ends[1], "start a worker")};
  fcntl(owned.ours.get(), F_SETFL, O_NONBLOCK);
  return owned;
}

} // namespace

void checkSshDestination(const std::string &destination) { parseDestination(destination); }

Process Process::local(int sharedMemory) {
  return Process({workerPath(), "--serve"}, sharedMemory, /*answersOnOutput=*/false);
}

Process Process::remote(const std::string &destination) {
  auto [host, port] = parseDestination(destination);
  std::vector<std::string> command{"ssh"};
  for (const char *option : kSshOptions)
    command.insert(command.end(), {"-o", option});
  if (!port.empty())
    command.insert(command.end(), {"-p", port});
  command.insert(command.end(), {"--", host, remoteCommand()});
  return Process(command, -1, /*answersOnOutput=*/true);
}

Process::Process(std::vector<std::string> command, int sharedMemory, bool answersOnOutput) {
  Ends socket = connect(/*twoWay=*/true), errorPipe = connect(/*twoWay=*/false);
  Ends outputPipe = answersOnOutput ? Ends{} : connect(/*twoWay=*/false);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket.theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, (answersOnOutput ? socket : outputPipe).theirs.get(),
                                   STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errorPipe.theirs.get(), STDERR_FILENO);
  if (sharedMemory >= 0)
    posix_spawn_file_actions_adddup2(&files, sharedMemory, kSharedMemoryDescriptor);
  posix_spawn_file_actions_addclosefrom_np(&files, kSharedMemoryDescriptor + (sharedMemory >= 0));

  // Ctrl-C reaches the whole process group, but what it should stop is the caller's decision.
  sigset_t blocked, everything;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  sigfillset(&everything);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &everything);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char *> argv;
  for (std::string &word : command)
    argv.push_back(word.data());
  argv.push_back(nullptr);
  int error = posix_spawnp(&id, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error)
    throw Error(Code::File, concat("cannot start ", command[0], ": ", std::strerror(error)));
  link = std::move(socket.ours);
  output = std::move(outputPipe.ours);
  errors = std::move(errorPipe.ours);
}

Process::Process(Process &&other) noexcept
    : link(std::move(other.link)), output(std::move(other.output)), errors(std::move(other.errors)),
      id(std::exchange(other.id, 0)) {}

void Process::kill() {
  if (id)
    ::kill(id, SIGKILL);
  int status = 0;
  while (id && waitpid(id, &status, 0) < 0 && errno == EINTR)
    continue;
  id = 0;
}

int Process::wait() {
  // The hang-up comes a moment before the exit. One that lingers is of no more use.
  for (int attempt = 0; id && attempt < 2000; ++attempt) {
    int status = 0;
    if (waitpid(id, &status, WNOHANG) != 0) {
      id = 0;
      return status;
    }
    usleep(1000);
  }
  kill();
  return SIGKILL;
}

} // namespace heddle
