// What a piece of text needs from the rest of its file, and how much it would ask of the parser.
#pragma once

#include "source/text/Lines.h"

namespace heddle {

struct Mentions {
  struct Name {
    std::string name;
    /// The first place, and how many there are.
    Span span;
    uint32_t count = 1;
  };

  /// With their `#` or `!`.
  std::vector<Name> aliases;
  /// Those of attributes, types and ops in generic form.
  std::vector<Name> dialects;
  /// `@a::@b` is {"a", "b"}.
  std::vector<std::vector<std::string>> symbols;
  /// The first bracket that is nested past the limit.
  std::optional<Span> tooDeep;
  bool hasLocations = false;
};

Mentions findMentions(std::string_view text);

/// "gpu" for `gpu.barrier`, `"gpu.barrier"`, `#gpu.address_space` and `!gpu`.
std::string_view dialectOf(std::string_view spelling);

} // namespace heddle
