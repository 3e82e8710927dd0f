// Everything that the REPL remembers. None of it lives in a worker, so no crash can take it.
#pragma once

#include "Command.h"
#include "Subcommand.h"
#include "data/ArrayFiles.h"
#include "debugger/Debugger.h"
#include "language/Arithmetic.h"
#include "language/Call.h"

#include <deque>
#include <filesystem>

namespace repl {

/// The definitions at one moment, and how they came about.
struct Version {
  /// "defined f, g", or nothing. It takes a look at every symbol, which a script has no time for.
  std::string summary() const;
  /// For :history.
  std::string title() const;

  Module module;
  std::shared_ptr<const Version> parent;
  /// Such as ":load a.mlir". A definition needs none.
  std::string label;
  /// What a script has to say to get here from the parent.
  std::string statement;
  /// The passes among that, for :bisect.
  std::vector<std::string> passes;
  bool isDefinition = false;
  /// What :step has still to run, if it made this version.
  std::optional<std::vector<std::string>> remainingSteps;
  /// Where the definition starts.
  Range source;
};
using VersionPointer = std::shared_ptr<const Version>;

struct Variable {
  Value value;
  /// The statement that made it, if that needs nothing else, and the seed that it would be given.
  std::string recipe;
  int64_t seed = 0;
};

class Workspace {
public:
  explicit Workspace(Invocation &invocation);

  heddle_session *session() { return invocation.session(); }
  /// As the user chose them. Empty for the default.
  const std::string &device() const { return deviceName; }
  const std::string &target() const { return targetName; }
  void select(const std::string &device, const std::string &target);
  bool wantsJson() const { return invocation.wantsJson(); }
  void addDialects(const Source &irdl) { invocation.addDialects(irdl); }
  void addDialectsFor(const std::string &path) { addDialects(invocation.dialectsFor(path)); }
  const std::map<std::string, std::string> &dialects() const { return invocation.dialects; }

  VersionPointer current();
  heddle_module *module() { return current()->module; }
  /// Makes a version the current one. :undo leads back from there.
  void advanceTo(VersionPointer version);
  /// The same for a new one, whose parent is filled in.
  void commit(Version version);
  /// Adds MLIR definitions. `file` is what diagnostics call them.
  void define(const std::string &text, const std::string &file, std::string label = "");
  /// Says what the last `define` added, unless a script is running.
  void reportDefinition();

  /// As heddle_module_symbols gives them.
  Json symbols();
  /// What can be called. A kernel is there both with its module's name and without.
  std::vector<std::string> functionNames();
  /// Whether it is one of those. This does not take longer in a larger module.
  bool hasFunction(const std::string &name);

  void assign(const std::string &name, Variable variable);
  /// Makes a variable of each, and none takes the place of a tensor of another name. Returns them.
  std::vector<std::string> assignTensors(const Tensors &tensors);
  TensorLabel labelOf(const std::string &name) const;
  void drop(const std::string &name);
  std::vector<std::string> variableNames() const;
  /// Before each call of one of the user's functions.
  void noteCall(const Call &call);

  /// Replaces the call that is being debugged.
  Debugger &debug(const Call &call, bool sanitize);
  /// Throws unless one has stopped in a kernel.
  Debugger &stoppedDebugger();

  /// A script finds its neighbours wherever it is run from.
  std::string findFile(const std::string &path) const;
  /// Where a part of the statement being run is.
  Range placeOf(std::string_view part) const;

  std::vector<VersionPointer> history;
  size_t position = 0;
  std::map<std::string, VersionPointer> checkpoints;
  std::map<std::string, Variable> variables;
  /// Of the variables that were loaded as tensors. It outlasts assignments, so that a changed
  /// tensor is saved as it was called.
  std::map<std::string, TensorLabel> labels;
  /// What `_` stands for.
  std::optional<Value> lastPrinted;
  int64_t nextSeed = 0;
  /// For the expression at hand, and for the running script's statements that are recipes.
  Promotion promotion = Promotion::NumPy, recipePromotion = Promotion::NumPy;
  /// The latest first. A failed :compare looks among them for who wrote the wrong elements.
  std::deque<Call> recentCalls;
  std::function<void(const Call &)> onCall;
  Breakpoints breakpoints;
  std::unique_ptr<Debugger> debugger;
  /// The file that :edit and :watch take by default.
  std::string lastFile;
  /// What :edit left when it could not be defined.
  std::string draft;
  bool wantsToQuit = false;

  std::string_view statement;
  Range statementStart;
  /// The scripts that are running, the outermost first.
  std::vector<std::filesystem::path> scripts;

private:
  friend class OutputCapture;

  Invocation &invocation;
  std::string deviceName, targetName;
};

/// While it lives, what programs print is kept instead.
class OutputCapture {
public:
  explicit OutputCapture(Workspace &workspace)
      : captured(workspace.invocation.capturedOutput), outer(std::exchange(captured, "")) {}
  ~OutputCapture() { captured = std::move(outer); }

  const std::string &text() const { return *captured; }

private:
  std::optional<std::string> &captured;
  std::optional<std::string> outer;
};

/// The whole module, or one function, as MLIR.
std::string printModule(heddle_module *module, const std::string &symbol = "",
                        bool withLocations = false);

/// A kernel's name without its module's.
std::string shortName(const std::string &symbol);

} // namespace repl
