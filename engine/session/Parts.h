// The pieces of a Module, and which of them defines a name.
#pragma once

#include "session/worker/Protocol.h"

#include <memory>

namespace heddle {

struct Part {
  /// As loadProgram takes it.
  Json program;
  /// As listSymbols gives them. No two parts have the same one.
  Json symbols;
  /// Parsing dissolves these, but later definitions may still use them. See Aliases.h.
  Json aliases = Json::object();
};

/// A list that never changes. A longer one shares its memory, so that a history of n definitions
/// takes room and time in proportion to n.
class Parts {
public:
  [[nodiscard]] Parts with(Part part) const;

  std::vector<const Part *> all() const;
  /// The first part, and those that define any of the symbols, in order.
  std::vector<const Part *> defining(const std::vector<std::string> &symbols) const;
  bool defines(const std::string &symbol) const;
  /// The latest definition of a `#name` or `!name`. May be null.
  const Json *findAlias(const std::string &name) const;

  size_t size() const { return count; }

private:
  struct Shared;

  std::optional<size_t> latestWith(const std::string &name) const;

  std::shared_ptr<Shared> shared;
  /// Longer lists may have added more to `shared`.
  size_t count = 0;
};

} // namespace heddle
