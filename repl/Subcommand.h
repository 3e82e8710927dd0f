// `heddle NAME ...`. A subcommand is one file that defines a SubcommandRegistration.
#pragma once

#include "support/Report.h"

#include <map>

namespace repl {

/// Ends the program with status 2.
struct UsageError {
  std::string message;
};

struct Flag {
  /// With its dashes.
  const char *name;
  /// What the help calls its value. Null for a flag that takes none.
  const char *value;
  const char *help;
};

/// One run of the program.
class Invocation {
public:
  bool has(const std::string &flag) const { return flags.contains(flag); }
  std::string value(const std::string &flag, const std::string &fallback = "") const;
  bool wantsJson() const { return value("--format") == "json"; }
  /// A usage error unless there is exactly one.
  const std::string &onlyOperand(std::string_view what) const;

  /// For --device and --target. It reports warnings, and prints what programs print.
  heddle_session *session();
  /// Those of --dialects, or else of the project that this file is in. Empty if there are none.
  Source dialectsFor(const std::string &path) const;
  void addDialects(const Source &irdl);
  /// Reads the subcommand's input, and keeps it for the reproducer of a crash.
  const Source &read(const std::string &path);
  /// Reads and parses a file in that session.
  Module load(const std::string &path);

  std::vector<std::string> operands;
  std::map<std::string, std::string> flags;

  /// With --format json, an object here is printed at the end, with "diagnostics" added. A
  /// subcommand that prints its own JSON leaves it null.
  Json result;
  /// Set to keep what programs print, instead of printing it.
  std::optional<std::string> capturedOutput;
  /// Warnings and remarks on programs that are not the user's would only confuse.
  bool showsWarnings = true;
  /// What `read` was last given, and what it found.
  std::string inputPath;
  Source input;
  /// The IRDL that the session has, by absolute path.
  std::map<std::string, std::string> dialects;

private:
  Session opened;
};

/// Under its absolute path, so that one file is never loaded twice.
Source readDialects(const std::string &path);

struct Subcommand {
  const char *name;
  /// As the help shows them, such as "FILE...".
  const char *operands;
  const char *summary;
  /// Besides --device, --target and --format, which all accept.
  std::vector<Flag> flags;
  /// It fails by throwing a Failure or UsageError, or by reporting an error.
  void (*run)(Invocation &invocation);
  /// Leaves unknown flags among the operands.
  bool passesFlagsOn = false;
};

struct SubcommandRegistration {
  explicit SubcommandRegistration(Subcommand subcommand);
};

/// By name. The one called "" is the REPL.
const std::map<std::string, Subcommand> &allSubcommands();

} // namespace repl
