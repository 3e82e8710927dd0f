// MLIR can list its passes only as help text on standard output, so that is captured and read.
//
// Can go when PassRegistry.h lets its entries be visited.
#pragma once

#include <string>
#include <vector>

namespace heddle {

struct PassListing {
  struct Option {
    std::string name, summary;
    std::vector<std::string> values;
  };
  std::string name, summary;
  std::vector<Option> options;
};

/// The passes and named pipelines that have been registered.
std::vector<PassListing> listPasses();

} // namespace heddle
