// Ops that the lanes of a subgroup execute together: shuffles, matrix instructions, barriers.
//
// Each lane copies its operands into its Exchange and waits. When the last one has come, one call
// of Collective::run computes every lane's results, and the lanes go on. A broadcast from lane 0:
//
//   [](CollectiveLanes &lanes) {
//     for (int lane : lanes)
//       std::memcpy(lanes.output(lane), lanes.input(0), 4);
//   }
//
// Where control flow keeps some lanes away, the subgroup stalls with lanes at different ops. Then
// the op that comes first in the program runs with the lanes that it has, which is how structured
// code reconverges on a GPU.
#pragma once

#include "devices/cpu/runtime/Thread.h"

namespace heddle::cpu {

struct CollectiveLanes : Lanes {
  size_t outputOffset;
  /// Set by an op that leaves its lanes waiting, and wakes them itself.
  bool held = false;
  /// Set by a shuffle: those whose source lane is not among them. A GPU gives them any value.
  LaneMask unsourced = 0;

  /// A lane's operands, and its results, each packed in order with no padding.
  std::byte *input(int lane) const { return thread(lane).exchange.values; }
  std::byte *output(int lane) const { return input(lane) + outputOffset; }
};

struct Collective {
  enum class Kind : uint8_t {
    /// The results depend on the operands alone, and `run` may be called again.
    Pure,
    /// Reads or writes memory, or the runtime's state.
    Effect,
    /// Waits for every live lane, which may come from any op with the same `family`.
    Barrier,
    /// Only brings lanes together; the program cannot tell that it is there.
    Marker,
  };

  Kind kind = Kind::Pure;
  /// Called on many cores at once.
  std::function<void(CollectiveLanes &)> run;
  /// For --profile: of all lanes together, a multiply-add being two.
  int64_t operations = 0;
  /// Whether the op is defined when required lanes have returned.
  bool excusesExited = false;
  const void *family = nullptr;
  /// What it orders among its lanes, which for most ops is nothing. A Barrier leaves that to the
  /// barrier.
  Fences fences = kNoFences;

  // Filled in by the Emitter.
  std::string name;
  SiteId site = 0;
  size_t inputBytes = 0;
  size_t outputOffset = 0;
  size_t outputBytes = 0;
};

/// Waits for the live ones among `members`, and runs `op`. It is a finding if a lane of `required`
/// stays away. `order` is the op's position in the program.
void gather(Thread &thread, const Collective *op, LaneMask members, LaneMask required,
            uint32_t order);

/// For a subgroup that has no lane ready: runs an op that is worth waiting for no longer, and
/// returns whether there was one. Only `force` gives up on lanes that are away.
bool reconverge(Subgroup &subgroup, bool force);

} // namespace heddle::cpu
