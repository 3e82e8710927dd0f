// The commands behind the code lenses. They compile or run a copy of the text, one at a time, on a
// thread and in a worker of their own, and only ever because the user asked.
#pragma once

#include "Editor.h"

#include <condition_variable>
#include <deque>
#include <thread>

namespace lsp {

class Runner {
public:
  /// `post` has something done on the analysis thread.
  using Post = std::function<void(std::function<void(Editor &)>)>;

  Runner(Peer &peer, Post post) : peer(peer), post(std::move(post)) {}
  Runner(const Runner &) = delete;
  ~Runner();

  static std::vector<std::string> commands();

  /// Answers the executeCommand request when it is done. Throws if the request is wrong.
  void submit(const Json &id, Editor &editor, const Json &params);
  /// By the request's id, or by its progress token. From any thread.
  void cancel(const Json &idOrToken);
  /// Cancels everything, and waits.
  void stop();

  struct Job;

private:
  void work();
  void perform(Job &job);
  void end(Job &job);
  void stopRunsOf(const std::string &uri, const std::string &function);
  /// Waits until the current job has stopped.
  void interruptCurrent(std::unique_lock<std::mutex> &lock);

  Peer &peer;
  Post post;
  std::mutex mutex;
  std::condition_variable changed;
  /// The first is being worked on.
  std::deque<std::shared_ptr<Job>> jobs;
  bool stopping = false;
  std::thread thread;
  /// Holds the listings that are shown to the user. Made on first use.
  std::filesystem::path folder;
};

} // namespace lsp
