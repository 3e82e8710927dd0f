// A program as the caller keeps it: text, which any worker can parse again.
//
// It starts as the user's source, and the first change cuts it into Definitions. A worker is shown
// only those that bear on a request, so neither a definition nor a call grows with the module.
#pragma once

#include "session/caller/Globals.h"
#include "session/caller/History.h"

namespace heddle {

class Module {
public:
  static Module parse(Session &session, std::string_view bytes, const std::string &file);

  /// With the definitions in `bytes`, which replace any of the same names.
  Module define(Session &session, std::string_view bytes, const std::string &file) const;
  /// With these in the place of all its ops, as after a pass.
  Module derive(Definitions definitions) const;

  Program program() const { return programOf(history.all()); }
  /// As much of it as a function or kernel needs.
  Program programFor(const std::string &function) const;

  std::vector<Symbol> symbols() const;
  /// Those of this name, which for a kernel may leave out its gpu.module.
  std::vector<Symbol> symbols(const std::string &name) const;

  Globals globals;

private:
  Program programOf(History::Entries entries) const;

  History history;
  /// Empty once it is no longer the user's source.
  std::string sourceFile;
  /// From the latest text that had one.
  std::string commentTarget;
};

/// A text that no module holds.
Program programOfSource(std::string text, std::string file);

} // namespace heddle
