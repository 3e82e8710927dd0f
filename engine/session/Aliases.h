// The `!type = ...` and `#attribute = ...` definitions of earlier texts, for use in later ones.
#pragma once

#include <map>
#include <string>

namespace heddle {

class Aliases {
public:
  /// Remembers the definitions in a valid text.
  void learn(std::string_view text);

  /// The definitions that `text` uses but does not have, each after those that it uses itself.
  std::string neededBy(std::string_view text) const;

private:
  /// By name, with the sigil.
  std::map<std::string, std::string, std::less<>> definitions;
};

} // namespace heddle
