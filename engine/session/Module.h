// A program as the caller keeps it: text, which any worker can parse again.
#pragma once

#include "session/Session.h"

namespace heddle {

struct Module {
  /// Adds the definitions in `bytes` to those of `base`, if given, replacing any of the same name.
  static Module parse(Session &session, std::string_view bytes, const std::string &file,
                      const Module *base = nullptr);

  /// The result of a request that takes this module and returns another.
  Module derive(Json reply) const;

  /// As loadProgram takes it.
  Json program;
  /// What heddle_module_symbols reports.
  Json symbols;
  /// Parsing dissolves these, but later definitions may still use them. See Aliases.h.
  Json aliases = Json::object();
};

} // namespace heddle
