// One command, and what it takes to carry it out.
#pragma once

#include "Progress.h"
#include "Runner.h"

namespace lsp {

struct Command {
  const char *name, *title;
  /// What it compiles to, the listing's extension and its language. Null if it runs a function.
  const char *format = nullptr, *extension = nullptr, *language = nullptr;
  bool sanitize = false, profile = false;
};

/// Takes the place of a lens while its command runs.
inline constexpr const char *kStop = "heddle.stop";

/// In the order of their lenses.
std::span<const Command> allCommands();

struct Runner::Job {
  const Command &command;
  Json id;
  std::shared_ptr<Progress> progress;
  std::string uri;
  uint64_t revision;
  Text text;
  /// Where the lens is, from 0.
  int line;
  std::string function, target, device;
  bool showListing, clientOpensFiles;
  /// Is given what the program prints, as it does.
  std::function<void(std::string_view)> onOutput;

  Owned<heddle_session, heddle_session_destroy> session;
  std::atomic<bool> cancelled = false, isOver = false;
  /// The client has withdrawn its request, which the protocol answers with an error.
  std::atomic<bool> isWithdrawn = false;

  bool succeeded = false;
  /// What the program printed, or the listing.
  std::string output;
  Json findings = Json::array();

  bool repeats(const Job &next) const {
    return !cancelled && !isOver && &command == &next.command &&
           std::tie(revision, line, function) == std::tie(next.revision, next.line, next.function);
  }
  /// Throws if the device or the target is misspelt.
  void createSession();
  /// Fills in the last three fields.
  void execute();

private:
  bool went(heddle_error *result);
  void addFinding(const heddle_diagnostic *diagnostic);
  void addOutput(std::string_view printed);
  void addResults(const heddle_results *results);
  void addProfile(const Json &kernels);
  std::string program() const;
};

} // namespace lsp
