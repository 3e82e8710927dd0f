// What `heddle selftest` runs, once on the card and once on the CPU device.
#pragma once

#include "data/Compare.h"

namespace repl {

struct Case {
  /// The report counts by group, and names what fails.
  std::string group, name;
  /// Empty for an instruction that has no test.
  std::string program;
  std::string function = "test";
  /// As for `heddle run --inputs`.
  std::string inputs;
  /// Without one, the results' types decide.
  std::optional<Tolerance> tolerance = Tolerance{};
  /// An example whose types or warps a target may lack.
  bool mayBeUnsupported = false;
};

std::vector<Case> instructionCases(const heddle_target *target);
std::vector<Case> exampleCases();

} // namespace repl
