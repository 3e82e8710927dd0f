#include "session/worker/Handler.h"

#include "backends/upstream/Mend.h"
#include "dialects/Diagnostics.h"
#include "dialects/Guarded.h"
#include "session/worker/Worker.h"
#include "strings/Text.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

namespace heddle {
namespace {

auto &handlers() {
  static std::map<std::string, Json (*)(const Json &)> all;
  return all;
}

/// The link to the caller. There is nothing to do without it, so its loss ends the process.
class Caller {
public:
  Caller(int from, int to) : from(from), to(to) { write(concat("\n", greeting(), "\n")); }

  void send(FrameKind kind, const Json &body) const { write(encodeFrame(kind, body)); }

  Frame receive() {
    for (;;) {
      if (std::optional<Frame> frame = takeFrame(received))
        return std::move(*frame);
      char buffer[1 << 16];
      received.append(buffer, moved(read(from, buffer, sizeof buffer)));
    }
  }

  bool hasUnreadBytes() const { return !received.empty(); }

private:
  static size_t moved(ssize_t size) {
    if (size == 0 || (size < 0 && errno != EINTR))
      _exit(0);
    return std::max<ssize_t>(size, 0);
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty())
      bytes.remove_prefix(moved(::write(to, bytes.data(), bytes.size())));
  }

  int from, to;
  std::string received;
};

std::optional<Caller> caller;
Json currentActivity, extensions;
bool retired = false;

void announce(Json activity) {
  currentActivity = std::move(activity);
  if (caller)
    caller->send(FrameKind::Activity, currentActivity);
}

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

  caller.emplace(link, link);
  for (;;) {
    Json request = caller->receive().body;
    extensions = std::move(request["extensions"]);
    Frame reply = answerWith([&] {
      auto handler = handlers().find(request.at("name").get<std::string>());
      if (handler == handlers().end())
        throw Error(Code::Internal, "the worker has no request " + request.at("name").dump());
      return handler->second(request.at("arguments"));
    });
    if (reply.kind == FrameKind::Failure)
      reply.body["spent"] = retired;
    llvm::outs().flush();
    std::fflush(stdout);
    caller->send(reply.kind, reply.body);
  }
}

/// What ssh starts. It passes requests on to an ordinary worker, so that a fault on this machine
/// is diagnosed as a local one would be, and costs no new login.
[[noreturn]] void relay() {
  caller.emplace(STDIN_FILENO, STDOUT_FILENO);
  Worker worker({.interrupt = STDIN_FILENO,
                 .onOutput =
                     [](Channel channel, std::string_view text) {
                       caller->send(FrameKind::Output, {{"channel", channel}, {"text", text}});
                     },
                 .onActivity = announce,
                 .onQuestion = askCaller});
  for (uint64_t epoch = worker.epoch();;) {
    Frame request = caller->receive();
    if (request.kind != FrameKind::Request)
      continue;
    worker.extensions = std::move(request.body["extensions"]);
    Frame reply = answerWith([&] {
      if (caller->hasUnreadBytes())
        throw Error(Code::Interrupted, "the request was withdrawn");
      if (worker.epoch() != epoch)
        throw Error(Code::Crash, "the remote worker was killed; a new one has taken its place");
      return worker.request(request.body.at("name").get<std::string>(),
                            std::move(request.body.at("arguments")));
    });
    if (reply.kind == FrameKind::Failure) {
      uint64_t before = std::exchange(epoch, worker.epoch());
      reply.body["spent"] = before != epoch;
    }
    caller->send(reply.kind, reply.body);
  }
}

} // namespace

RequestHandler::RequestHandler(const char *name, Json (*answer)(const Json &)) {
  handlers()[name] = answer;
}

Activity::Activity(std::string what, const SourceRange &site, Code code) : outer(currentActivity) {
  change(std::move(what), site, code);
}

void Activity::change(std::string what, const SourceRange &site, Code code) {
  announce({{"what", std::move(what)}, {"site", site}, {"code", codeInfo(code).name}});
}

Activity::~Activity() { announce(std::move(outer)); }

void reportPasses(mlir::MLIRContext &context) {
  context.registerActionHandler(
      [](llvm::function_ref<void()> run, const mlir::tracing::Action &action) {
        const auto *execution = llvm::dyn_cast<mlir::PassExecutionAction>(&action);
        if (!execution)
          return run();
        const mlir::Pass &pass = execution->getPass();
        llvm::StringRef name = pass.getArgument().empty() ? pass.getName() : pass.getArgument();
        Activity activity("pass '" + name.str() + "'", sourceRange(execution->getOp()->getLoc()));
        runMended(pass, execution->getOp(), run);
      });
}

Json askCaller(const Json &question) {
  if (!caller)
    throw Error(Code::Internal, "only a worker has a caller to ask");
  caller->send(FrameKind::Question, question);
  return unwrapAnswer(caller->receive());
}

const Json &callerExtensions() { return extensions; }

void retireWorker() { retired = true; }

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
