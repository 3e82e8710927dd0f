#include "session/caller/Worker.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include "llvm/ADT/StringRef.h"

#include <chrono>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;

/// Standard error is held back up to this size, so that a dying worker's last words can go into
/// the diagnostic.
constexpr size_t kHeldErrorBytes = 4096;
/// How long a relay has to confirm that it stopped, before the link is cut instead.
constexpr double kRelayPatienceSeconds = 0.7;
constexpr int kCommandNotFound = 127;

enum class Read : uint8_t { Some, Nothing, Closed };

Read readSome(int descriptor, std::string &into) {
  char buffer[1 << 16];
  ssize_t size = read(descriptor, buffer, sizeof buffer);
  if (size > 0)
    into.append(buffer, size);
  if (size < 0 && (errno == EAGAIN || errno == EINTR))
    return Read::Nothing;
  return size > 0 ? Read::Some : Read::Closed;
}

Clock::time_point after(double seconds) {
  std::chrono::duration<double> span(std::min(seconds, 1e9));
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(span);
}

} // namespace

/// One request, from its first byte to its answer.
class Worker::Exchange {
public:
  Exchange(Worker &worker, std::string request, double timeoutSeconds)
      : worker(worker), options(worker.options), process(*worker.process),
        unsent(std::move(request)), timeoutSeconds(timeoutSeconds) {
    if (timeoutSeconds > 0)
      deadline = after(timeoutSeconds);
  }

  /// If this throws, the worker is of no more use.
  Answer run() {
    for (;;) {
      bool hasLink = transfer();
      while (std::optional<Frame> frame = nextFrame()) {
        wire::require(!std::holds_alternative<Stop>(*frame));
        if (auto *answer = std::get_if<Answer>(&*frame))
          return finish(std::move(*answer));
        if (auto *question = std::get_if<Request>(&*frame))
          unsent += encodeFrame(Answer::of([&] { return options.onQuestion(question->message); }));
        else if (auto *output = std::get_if<Output>(&*frame))
          print(output->isError ? Channel::Errors : Channel::Output, output->text);
        else
          noteBlame(std::get<Blame>(std::move(*frame)));
      }
      if (!hasLink)
        throw Error({death()});
      if (deadline && Clock::now() >= *deadline)
        giveUp(Code::Timeout);
    }
  }

private:
  /// Waits for something to happen, and moves what bytes it can. False once the link is gone.
  bool transfer() {
    short sending = sent < unsent.size() ? POLLOUT : 0;
    pollfd watched[] = {{process.link.get(), short(POLLIN | sending)},
                        {process.output.get(), POLLIN},
                        {process.errors.get(), POLLIN},
                        {stopped ? -1 : options.interrupt, POLLIN}};
    int64_t milliseconds = -1;
    if (deadline)
      milliseconds = std::clamp<int64_t>(
          std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now()).count(), 0, 60000);
    if (poll(watched, std::size(watched), milliseconds) <= 0)
      return true;
    if (watched[1].revents || watched[2].revents)
      forwardOutput();
    if (watched[0].revents & POLLOUT)
      sent += std::max<ssize_t>(
          0, send(process.link.get(), unsent.data() + sent, unsent.size() - sent, MSG_NOSIGNAL));
    // Read first, so that an interruption is blamed on the latest activity.
    if (watched[0].revents & ~POLLOUT)
      return readSome(process.link.get(), received) != Read::Closed;
    if (watched[3].revents)
      giveUp(Code::Interrupted);
    return true;
  }

  /// False if there was nothing to forward.
  bool forwardOutput() {
    std::string output;
    bool any = false;
    for (auto [pipe, text] : {std::pair(&process.output, &output), {&process.errors, &errors}}) {
      Read read = pipe->get() < 0 ? Read::Nothing : readSome(pipe->get(), *text);
      any |= read == Read::Some;
      if (read == Read::Closed)
        *pipe = Descriptor();
    }
    print(Channel::Output, output);
    if (errors.size() > kHeldErrorBytes)
      print(Channel::Errors, std::exchange(errors, {}));
    return any;
  }

  void drainOutput() {
    while (forwardOutput())
      continue;
  }

  void print(Channel channel, std::string_view text) const {
    if (!text.empty() && options.onOutput)
      options.onOutput(channel, text);
  }

  std::optional<Frame> nextFrame() {
    // A remote login may print other lines first.
    while (!worker.greeted) {
      size_t end = received.find('\n');
      if (end == std::string::npos)
        return std::nullopt;
      std::string line = received.substr(0, end);
      received.erase(0, end + 1);
      worker.greeted = line.starts_with(kGreetingPrefix);
      if (worker.greeted && line != greeting())
        throw Error(Code::Device,
                    concat(worker.isRemote() ? options.sshDestination : "this installation",
                           " has ", line, ", but ", greeting(), " is needed; install the same ",
                           "version of Heddle on both ends"));
    }
    return takeFrame(received);
  }

  void noteBlame(Blame current) {
    if (options.onBlame)
      options.onBlame(current);
    if (!stopped)
      activity = std::move(current);
  }

  Answer finish(Answer answer) {
    drainOutput();
    print(Channel::Errors, errors);
    if (stopped && !answer.reply)
      answer.diagnostics = {*stopped};
    return answer;
  }

  Diagnostic blame(Code code, std::string message) const {
    return {Severity::Error, code, std::move(message), activity.site};
  }

  void giveUp(Code code) {
    bool isFirstTry = !stopped;
    if (isFirstTry && code == Code::Timeout)
      stopped = blame(code, concat(activity.culprit, " was stopped after ", timeoutSeconds, " s"));
    else if (isFirstTry)
      stopped = blame(code, activity.culprit + " was interrupted");
    if (isFirstTry && worker.isRemote() && worker.greeted) {
      unsent += encodeFrame(Stop());
      deadline = after(kRelayPatienceSeconds);
      return;
    }
    process.kill();
    drainOutput();
    throw Error({*stopped});
  }

  Diagnostic death() {
    int status = process.wait();
    drainOutput();
    Diagnostic diagnostic = worker.isRemote() ? linkFailure(status) : crash(status);
    if (llvm::StringRef lastWords = llvm::StringRef(errors).trim(); !lastWords.empty())
      diagnostic.notes.push_back({lastWords.str()});
    return diagnostic;
  }

  Diagnostic crash(int status) const {
    Code code = activity.code;
    if (WIFEXITED(status))
      return blame(code, concat(activity.culprit, " exited with status ", WEXITSTATUS(status)));
    if (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM)
      return blame(code, activity.culprit + " was killed from outside, perhaps for lack of memory");
    return blame(code, activity.culprit + " crashed: " + toLower(strsignal(WTERMSIG(status))));
  }

  Diagnostic linkFailure(int status) const {
    const std::string &host = options.sshDestination;
    if (worker.greeted)
      return blame(Code::Device, "the link to " + host + " was lost");
    if (WIFEXITED(status) && WEXITSTATUS(status) == kCommandNotFound)
      return blame(Code::Device, host + " has no heddle-worker; unpack Heddle's bundle in the home "
                                        "folder there, or put its bin folder on the PATH");
    return blame(Code::Device, "cannot start a worker on " + host + " through ssh");
  }

  Worker &worker;
  const WorkerOptions &options;
  Process &process;
  std::string unsent, received, errors;
  size_t sent = 0;
  double timeoutSeconds;
  std::optional<Clock::time_point> deadline;
  Blame activity;
  /// Why the request was given up.
  std::optional<Diagnostic> stopped;
};

Answer Worker::ask(Request request, double timeoutSeconds) try {
  start();
  Answer answer = Exchange(*this, encodeFrame(std::move(request)), timeoutSeconds).run();
  // A relay replaces its own worker.
  if (answer.isSpent && isRemote())
    ++deaths;
  else if (answer.isSpent)
    stop();
  return answer;
} catch (...) {
  stop();
  throw;
}

void Worker::start() {
  if (!process)
    process.emplace(isRemote() ? Process::remote(options.sshDestination)
                               : Process::local(options.sharedMemory));
}

void Worker::stop() {
  deaths += process.has_value();
  process.reset();
  greeted = false;
}

void Worker::noticeDeath() {
  pollfd link{process ? process->link.get() : -1, POLLRDHUP};
  if (process && poll(&link, 1, 0) > 0)
    stop();
}

uint64_t Worker::epoch() {
  noticeDeath();
  return deaths;
}

Interrupt::Interrupt()
    : event(ownDescriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "start a session")) {}

void Interrupt::raise() const {
  int saved = errno;
  eventfd_write(event.get(), 1);
  errno = saved;
}

void Interrupt::clear() const {
  eventfd_t count = 0;
  eventfd_read(event.get(), &count);
}

} // namespace heddle
