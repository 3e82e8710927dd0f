// --sanitize, for one launch. It runs on one core, so that its findings never vary.
#pragma once

#include "devices/cpu/runtime/Allocations.h"
#include "devices/cpu/sanitizer/Shadow.h"

#include <map>

namespace heddle::cpu {

class Sanitizer {
public:
  explicit Sanitizer(Allocations &allocations) : allocations(allocations) {}

  void observe(Cluster &cluster);
  Diagnostics findings() const;
  /// At the end of the launch: tells the allocations where it has written kUnwrittenWord as data.
  void noteWrites();

  /// Keeps the first finding of each kind between two sites, and describes only that one.
  template <typename Describe>
  void report(Code code, SiteId site, SiteId other, Describe describe) {
    if (!reported.emplace(keyOf(code, site, other), found.size()).second)
      return;
    found.push_back(describe());
    if (onFinding)
      onFinding(found.back());
  }
  bool hasReported(Code code, SiteId site, SiteId other) const {
    return reported.contains(keyOf(code, site, other));
  }

  Allocations &allocations;
  void (*onFinding)(const Diagnostic &) = nullptr;
  Timeline timeline;
  /// Of global memory.
  Shadow shadow{/*mayPack=*/true};

private:
  using Key = std::tuple<Code, SiteId, SiteId>;
  static Key keyOf(Code code, SiteId site, SiteId other) {
    return {code, std::min(site, other), std::max(site, other)};
  }

  std::map<Key, size_t> reported;
  Diagnostics found;
};

} // namespace heddle::cpu
