// A program as the caller keeps it: text, which any worker can parse again.
//
// A definition that replaces nothing becomes a part of its own, and a worker is shown only the
// parts that it names. So its cost does not grow with the definitions before it.
#pragma once

#include "session/Globals.h"
#include "session/Parts.h"

namespace heddle {

class Module {
public:
  static Module parse(Session &session, std::string_view bytes, const std::string &file);

  /// With the definitions in `bytes`, which replace any of the same names.
  Module define(Session &session, std::string_view bytes, const std::string &file) const;
  /// The result of a request that takes this module and returns another.
  Module derive(Json reply) const;

  /// As loadProgram takes it.
  Json program() const;
  /// What heddle_module_symbols reports.
  Json symbols() const;

  Globals globals;

private:
  Json programOf(const std::vector<const Part *> &chosen) const;

  Parts parts;
  /// From the latest text that had one.
  std::string commentTarget;
};

} // namespace heddle
