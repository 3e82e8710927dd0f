// A compiled kernel and one launch of it, as the runtime sees them.
#pragma once

#include "devices/cpu/runtime/MemoryModel.h"
#include "support/Diagnostic.h"

#include <array>
#include <functional>
#include <memory>
#include <utility>

namespace heddle::cpu {

struct Thread;

/// A place in the user's text: an index into Program::sites. Site 0 is the kernel itself.
using SiteId = uint32_t;
using Coordinates = std::array<int32_t, 3>;

inline int64_t volume(const Coordinates &extent) {
  return int64_t{extent[0]} * extent[1] * extent[2];
}
/// The `index`th point of `extent`, x fastest.
inline Coordinates pointAt(int64_t index, const Coordinates &extent) {
  return {int32_t(index % extent[0]), int32_t(index / extent[0] % extent[1]),
          int32_t(index / extent[0] / extent[1])};
}
/// "(1, 2, 0)"
std::string toText(const Coordinates &point);

struct ByteRange {
  size_t begin = 0;
  size_t end = 0;
};

struct Program {
  std::string kernel;
  std::vector<SourceRange> sites;
  void (*entry)(Thread *thread, void **arguments) = nullptr;
  int subgroupSize = 32;
  /// Whether one call of `entry` runs a whole block, as loops over its threads.
  bool runsWholeBlock = false;
  /// Whether the order of blocks could change a result, as it does through an atomic float add.
  bool blockOrderMatters = false;
  /// Whether a thread can learn of another's progress through an atomic.
  bool readsAtomically = false;
  /// By MemoryScope: whether an atomic or a fence has it.
  std::array<bool, kMemoryScopes> usesScope{};
  /// The blocks that its tcgen05 ops are for, 1 or 2. It is 0 if it has none.
  int ctaGroup = 0;
  std::vector<ByteRange> sharedVariables;
  size_t dynamicSharedOffset = 0;
  size_t privateBytes = 0;
  /// Room after each Thread, for the state of whatever has instrumented the code. A multiple
  /// of its alignment.
  size_t threadTrailerBytes = 0;
  std::vector<size_t> argumentBytes;
  /// The site of a machine instruction; nothing for an address outside the generated code.
  std::function<std::optional<SiteId>(const void *)> siteOfInstruction;
  /// Whatever the generated code points to.
  std::vector<std::shared_ptr<void>> constants;

  /// Without the padding between the variables.
  size_t staticSharedBytes() const {
    size_t bytes = 0;
    for (ByteRange variable : sharedVariables)
      bytes += variable.end - variable.begin;
    return bytes;
  }
};

struct Job {
  const Program &program;
  Coordinates grid, block, cluster;
  size_t dynamicSharedBytes = 0;
  void **arguments = nullptr;

  Coordinates clusterCount() const {
    return {grid[0] / cluster[0], grid[1] / cluster[1], grid[2] / cluster[2]};
  }
  size_t sharedBytes() const { return program.dynamicSharedOffset + dynamicSharedBytes; }
  /// Of the block of that rank in the `index`th cluster.
  Coordinates blockId(int64_t index, int rank) const;
};

} // namespace heddle::cpu
