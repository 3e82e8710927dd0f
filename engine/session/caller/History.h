// The definitions that a module was made of, in the order in which they came.
//
//     came                     live now, in this order
//     0  module
//     1  @f                    module
//     2  @g                    @f, from 3, in the place of 1
//     3  @f                    @g
//
// A history never changes. A longer one shares its memory, so n versions of a module take room and
// time in proportion to what they changed.
#pragma once

#include "session/protocol/Program.h"

namespace heddle {

class History {
public:
  struct Entry : Definition {
    /// In the place of `text`.
    SharedText shared;
    /// When it came, and its place in the module.
    size_t index = 0, position = 0;
  };
  using Entries = std::vector<const Entry *>;

  [[nodiscard]] History with(Definitions definitions) const;

  /// May be null.
  const Entry *find(const std::string &key) const;

  // These give only live entries, which are those that still define one of their keys.
  Entries all() const;
  Entries users(const std::string &key) const { return filed("uses " + key); }
  /// Those with a symbol of this name, which for a kernel may leave out its gpu.module.
  Entries named(const std::string &name) const { return filed("has " + name); }
  /// Those that are always needed, and one that has kernels of its own if any has.
  Entries background() const;

private:
  struct Shared;

  Entries filed(const std::string &heading, size_t most = SIZE_MAX) const;
  bool isLive(const Entry &entry) const;
  void append(std::shared_ptr<const Entry> entry);

  std::shared_ptr<Shared> shared;
  /// Longer histories may have added more to `shared`.
  size_t count = 0;
};

} // namespace heddle
