// The terms in which ops say how they order memory. Only the sanitizer acts on them: one core runs
// a cluster, and it sees its own accesses in order.
#pragma once

#include <cstdint>

namespace heddle::cpu {

/// Which memories a synchronisation orders.
struct Fences {
  bool shared = true;
  bool global = true;
  bool operator==(const Fences &) const = default;
};
constexpr Fences kNoFences{false, false}, sharedFence{true, false}, globalFence{false, true};

/// The threads that an atomic or a fence synchronises with.
enum class MemoryScope : uint8_t { Subgroup, Block, Cluster, Device };
constexpr int kMemoryScopes = 4;

/// Of an atomic or a fence. An atomic that neither acquires nor releases is relaxed.
struct MemoryOrder {
  bool acquires = false;
  bool releases = false;
  MemoryScope scope = MemoryScope::Device;
};

/// What a fence between the generic and the async proxy applies to.
struct ProxyFence {
  Fences fences;
  /// Whether the workgroup memory of the cluster's other blocks is left out.
  bool isForOwnBlock = false;
  bool operator==(const ProxyFence &) const = default;
};

} // namespace heddle::cpu
