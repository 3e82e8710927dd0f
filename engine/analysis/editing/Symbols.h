// Which definition an `@name` stands for, from the text, so that it also works in broken ops.
#pragma once

#include "analysis/Document.h"

namespace heddle {

struct SymbolSite {
  const Unit *unit = nullptr;
  int statement = kNone;

  explicit operator bool() const { return unit; }
  bool operator==(const SymbolSite &) const = default;
  const Statement &operator*() const { return unit->syntax().statements[statement]; }
};

/// The `@name`, or the string of `sym_name = "name"`, that a statement defines. May be kNone.
int symbolToken(const Syntax &syntax, const Statement &statement);

/// For a Symbol token, or the string of a `sym_name`.
SymbolSite resolveSymbol(const SourceFile &file, const Unit &unit, int token);

/// The symbols directly inside a module or another symbol table.
std::vector<SymbolSite> membersOf(const SourceFile &file, SymbolSite table);

/// The symbols beside the function or module that holds this statement, itself included.
std::vector<SymbolSite> symbolsAround(const SourceFile &file, const Unit &unit, int statement);

/// A definition as it is written, up to its body.
std::string headOf(SymbolSite site);

ItemKind kindOfSymbol(SymbolSite site);

} // namespace heddle
