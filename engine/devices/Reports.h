// What devices report, as plain data.
#pragma once

#include "hardware/Target.h"
#include "support/ElementType.h"

namespace heddle {

struct DeviceListing {
  std::string name, description, target;
};

/// What a function returned, copied out of the device's reach.
struct Result {
  ElementType type = ElementType::I64;
  /// Missing for a scalar, which is its `bits`.
  std::optional<std::vector<int64_t>> shape;
  std::string elements;
  uint64_t bits = 0;
};

struct KernelResources {
  /// For each thread; 0 where the device cannot tell.
  int registers = 0;
  int64_t sharedBytes = 0;
};

struct TimingOptions {
  /// 0 chooses a number that takes a moment.
  int64_t repeats = 0;
  bool flushCache = false;
};

struct Timing {
  std::string device, target;
  size_t repeats = 0;
  /// In seconds: the least, the three quartiles and the most.
  std::array<double, 5> quartiles{};
  std::vector<std::pair<std::string, KernelResources>> kernels;
};

/// The thread that last wrote an element.
struct Writer {
  std::string kernel;
  Extent3 block;
  int subgroup = 0;
  int lane = 0;
  SourceRange site;
};

/// --profile counts what the program asks of the target. These are not timings.
struct LineProfile {
  std::string file;
  int line = 0;
  /// Instructions of this line, counted once a subgroup, and the lanes that took part in them.
  /// Without divergence, activeLanes is instructions times the subgroup size.
  int64_t instructions = 0;
  int64_t activeLanes = 0;
  /// Floating-point and matrix operations of all lanes. A multiply-add is two.
  int64_t operations = 0;
  /// What the lanes read and wrote.
  int64_t globalBytes = 0;
  int64_t sharedBytes = 0;
  /// The sectors that each subgroup's access touched, and the fewest that would hold its bytes.
  int64_t sectorsFetched = 0;
  int64_t sectorsNeeded = 0;
  /// Passes through the shared-memory banks, and how many of those only a conflict made necessary.
  int64_t bankPasses = 0;
  int64_t bankConflicts = 0;
};

/// The sum over all launches of one kernel with one block size and amount of shared memory.
struct KernelProfile {
  std::string kernel;
  SourceRange site;
  std::string target;
  int64_t launches = 0;
  int64_t blocks = 0;
  int64_t threadsPerBlock = 0;
  int64_t sharedBytesPerBlock = 0;
  int subgroupSize = 0;
  int sectorBytes = 0;
  /// In source order.
  std::vector<LineProfile> lines;
  /// Operations for each byte of global memory that the lanes read or wrote.
  double arithmeticIntensity = 0;
  /// The share of one multiprocessor's threads that these blocks can fill, from 0 to 1. Registers
  /// are known only to the vendor's assembler, and may lower it.
  double occupancy = 0;
  /// What keeps one more block out, such as "shared memory".
  std::string occupancyLimit;
};

} // namespace heddle
