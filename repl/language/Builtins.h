// The functions that make and reshape arrays. A function of the user's hides one of its name.
#pragma once

#include "language/Value.h"

namespace repl {

class Workspace;

/// The arguments of one call, to be taken in order or by keyword.
class Arguments {
public:
  struct Entry {
    std::string keyword;
    Value value;
    Range range;
  };

  /// The one with this keyword, else the next without any.
  std::optional<Entry> takeIfGiven(std::string_view keyword);
  Entry take(std::string_view keyword);
  /// "4x8xf32", or its parts as in (4, 8, f32), or another array to be like.
  ArrayType takeType();
  /// Throws if any are left.
  void finish() const;

  std::vector<Entry> entries;
  Range call;
};

struct Builtin {
  const char *name;
  const char *example;
  const char *summary;
  Array (*make)(Workspace &workspace, Arguments &arguments);
};

/// Defined at namespace scope, in any file, adds functions to the language.
struct BuiltinRegistration {
  BuiltinRegistration(std::initializer_list<Builtin> builtins);
  explicit BuiltinRegistration(const Builtin &builtin);
};

std::span<const Builtin> allBuiltins();

} // namespace repl
