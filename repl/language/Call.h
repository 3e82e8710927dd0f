// A call of one of the user's functions, with its arguments evaluated.
#pragma once

#include "language/Value.h"

namespace repl {

struct Call {
  struct Outcome {
    std::vector<Value> results;
    Json profile;
  };

  Function compile(heddle_module *module, heddle_function_options options = {}) const;
  Outcome run(heddle_module *module, heddle_function_options options = {}) const;
  /// For the C ABI. It points into `values`.
  heddle_call wrap(std::vector<heddle_value> &values) const;
  /// The same call on copies of its arrays, which leaves the user's alone.
  Call onCopies() const;
  /// Among the arguments.
  std::optional<size_t> positionOf(const Array &array) const;

  heddle_session *session = nullptr;
  std::string name;
  std::vector<Value> arguments;
  /// Everything but the arguments.
  heddle_call launch{};
};

} // namespace repl
