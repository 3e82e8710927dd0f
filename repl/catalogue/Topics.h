// What `explain` can be asked about, and its answers.
#pragma once

#include "Subcommand.h"

#include <functional>
#include <map>

namespace repl {

/// One question, from the command line or the REPL.
struct Question {
  std::string topic;
  /// With their dashes. One that takes no value maps to "".
  std::map<std::string, std::string> flags;
  /// Only called for what the tables do not know, since it may start a worker.
  std::function<heddle_session *()> session;
  /// Where `@name` is looked up. Empty outside the REPL.
  std::function<heddle_module *()> module;

  std::string flag(const std::string &name, const std::string &fallback = "") const {
    return flags.contains(name) ? flags.at(name) : fallback;
  }
};

const std::vector<Flag> &questionFlags();

/// Prints the answer, or writes it to the file of -o. Throws a UsageError for a malformed flag.
void explain(const Question &question);
/// The same, where the topic has to be a layout.
void explainLayout(const Question &question);

/// For the Tab key: intrinsics, targets and diagnostic codes.
std::vector<std::string> catalogueTopics();
/// With the names of products.
std::vector<std::string> targetNames();

/// What `heddle list KIND` shows, as text or as a JSON array. The question's topic is the kind.
std::string listAsText(const Question &question);
Json listAsJson(const Question &question);

/// Null for an empty name; a UsageError for an unknown one.
const heddle_target *targetNamed(const std::string &name);
heddle_target_info infoOf(const heddle_target *target);
heddle_intrinsic_info infoOf(const heddle_intrinsic *intrinsic);

} // namespace repl
