#pragma once

#include <utility>

namespace repl {

/// Gives a variable another value for as long as it lives.
template <typename T>
class Restore {
public:
  Restore(T &variable, T value)
      : variable(variable), old(std::exchange(variable, std::move(value))) {}
  ~Restore() { variable = std::move(old); }

private:
  T &variable;
  T old;
};

} // namespace repl
