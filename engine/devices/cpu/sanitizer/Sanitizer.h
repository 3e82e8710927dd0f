// --sanitize, for one launch. It runs on one core, so that its findings never vary.
#pragma once

#include "devices/cpu/runtime/Allocations.h"
#include "devices/cpu/sanitizer/Shadow.h"

#include <map>

namespace heddle::cpu {

class Sanitizer {
public:
  explicit Sanitizer(const Allocations &allocations) : allocations(allocations) {}

  void observe(Cluster &cluster);
  Diagnostics findings() const;

  /// Keeps the first finding of each kind between two sites, and describes only that one.
  template <typename Describe>
  void report(Code code, SiteId site, SiteId other, Describe describe) {
    Key key{code, std::min(site, other), std::max(site, other)};
    if (reported.emplace(key, found.size()).second)
      found.push_back(describe());
  }

  const Allocations &allocations;
  Timeline timeline;
  /// Of global memory.
  Shadow shadow{/*mayPack=*/true};

private:
  using Key = std::tuple<Code, SiteId, SiteId>;
  std::map<Key, size_t> reported;
  Diagnostics found;
};

} // namespace heddle::cpu
