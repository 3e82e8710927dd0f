// The values of a module's mutable globals.
//
// Each is an array of the session, so it follows the device and outlives a worker as arrays do. A
// module shares them with those that are made from it, but for the ones that a definition replaces.
#pragma once

#include "devices/Parameter.h"
#include "session/caller/Session.h"

#include <list>

namespace heddle {

struct GlobalValue {
  /// Null until a function first needs it.
  std::shared_ptr<Array> array;
  /// If it holds addresses: the Session::workerNumber of the process that they mean something in.
  std::optional<uint64_t> worker;
  /// Becomes a number that no value has had, whenever it may have changed.
  uint64_t stamp = 0;
  void touch();
};

class Globals {
public:
  /// With new values for these top-level symbols, and for all that is inside them.
  [[nodiscard]] Globals replacing(const std::vector<std::string> &symbols) const;

  GlobalValue &valueOf(const Variable &variable) const;

private:
  /// By name and size, since a pass may change a global's type.
  using Values = std::map<std::pair<std::string, size_t>, GlobalValue>;
  using BySymbol = std::map<std::string, std::shared_ptr<Values>>;

  std::shared_ptr<Values> original = std::make_shared<Values>();
  std::shared_ptr<const BySymbol> replaced = std::make_shared<BySymbol>();
};

/// The values that one call works on.
class GlobalsInUse {
public:
  /// Has the worker give their initial values to those that have none, or have lost theirs.
  /// With `onCopies`, the module's own stay as they are.
  GlobalsInUse(Session &session, const Globals &globals, std::span<const Variable> variables,
               const request::FunctionId &function, bool onCopies);

  GlobalValue &operator[](const std::string &name) { return *values.at(name); }

  /// What the worker calls them, by name.
  std::map<std::string, request::ArrayId> lend();
  void noteWritten(const request::Call::Reply &reply);
  void noteFailure();

private:
  void initialize(const request::FunctionId &function, const std::vector<const Variable *> &fresh);

  void noteAddresses(GlobalValue &value, bool holdsAny);

  Session &session;
  std::span<const Variable> variables;
  std::map<std::string, GlobalValue *> values;
  std::list<GlobalValue> copies;
};

} // namespace heddle
