// Runs all clusters of a launch, on all cores.
#pragma once

#include "devices/cpu/runtime/Cluster.h"

namespace heddle::cpu {

struct GridOptions {
  /// Adds the observers to each Cluster that is made. May be called on any core.
  std::function<void(Cluster &)> observe;
  bool oneCore = false;
};

/// Prints and fails as if the clusters ran one after the other: the error that it throws is that of
/// the first one that has any, and nothing that later ones printed is shown.
void runGrid(const Job &job, const GridOptions &options);

} // namespace heddle::cpu
