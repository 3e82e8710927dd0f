// The GPU architectures that Heddle compiles for, and that the CPU device can play.
//
// A "unit" is what runs whole blocks: NVIDIA's SM, CDNA's compute unit, RDNA's workgroup processor.
#pragma once

#include "support/Diagnostic.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace heddle {

using Extent3 = std::array<int64_t, 3>;

enum class TargetKind : uint8_t { Nvidia, Amd, Vulkan, Xe };
const char *vendorName(TargetKind kind);

/// A card, by the name that it is sold under.
struct Product {
  std::string name;
  int units = 0;
};

struct TargetFeatures {
  bool cpAsync = false;
  bool ldmatrix = false;
  bool stmatrix = false;
  bool mbarrier = false;
  bool clusters = false;
  bool tma = false;
  bool wgmma = false;
  /// Warpgroups can hand registers to each other.
  bool setmaxnreg = false;
  bool namedBarriers = false;
};

/// What IREE's target attribute says besides, with the values of its enums.
struct IreeCapabilities {
  /// ComputeBitwidths, StorageBitwidths, SubgroupOps and DotProductOps.
  uint32_t compute = 0;
  uint32_t storage = 0;
  uint32_t subgroup = 0;
  uint32_t dot = 0;
  int maxLoadBits = 0;
  int vgprSpaceBits = 0;
  /// The widths of a direct copy from global to shared memory.
  std::vector<int> dmaBits;
};

struct Target {
  /// As --target and LLVM spell it, such as "sm_90a" or "gfx942".
  std::string name;
  TargetKind kind = TargetKind::Nvidia;
  /// Such as "Hopper" or "CDNA3".
  std::string architecture;
  /// 90 for sm_90 and sm_90a; 0x942 for gfx942.
  int generation = 0;
  /// 87 for PTX 8.7: enough for every instruction that the catalogue gives this target.
  int ptxVersion = 0;
  std::vector<Product> products;

  /// The size that Heddle compiles for, which is the smallest choice.
  int subgroupSize = 32;
  std::vector<int> subgroupSizeChoices{32};

  int64_t maxThreadsPerBlock = 1024;
  Extent3 maxBlock{1024, 1024, 1024};
  Extent3 maxGrid{65535, 65535, 65535};
  /// In blocks.
  int64_t maxClusterSize = 1;
  /// For one block, static and dynamic together.
  int64_t maxSharedBytes = 0;
  /// Word i of shared memory is in bank i % sharedBanks.
  int sharedBanks = 32;
  int bankBytes = 4;

  /// 0 where the target stands for many kinds of hardware.
  int maxThreadsPerUnit = 0;
  int maxBlocksPerUnit = 0;
  int simdsPerUnit = 0;
  int64_t sharedBytesPerUnit = 0;
  /// What the driver takes for itself in each block.
  int reservedSharedBytes = 0;
  /// Of 32 bits. A thread gets its registers in multiples of the granule.
  int registersPerUnit = 0;
  int maxRegistersPerThread = 0;
  int registerGranule = 8;

  TargetFeatures features;
  IreeCapabilities iree;

  bool isNvidia() const { return kind == TargetKind::Nvidia; }
  bool isAmd() const { return kind == TargetKind::Amd; }
};

/// They live for ever, so targets can be compared by address.
std::span<const Target> allTargets();

/// By its name, its architecture or a product, in any letter case. Null if there is none.
const Target *lookUpTarget(std::string_view name);
/// The same, but throws with a suggestion.
const Target &findTarget(std::string_view name);
/// Null unless the name is that of a card.
const Product *lookUpProduct(std::string_view name);
/// Every name that `lookUpTarget` knows.
std::vector<std::string> targetNames();

/// The target for a card of this compute capability: the newest whose code it runs. Null before
/// sm_75.
const Target *targetOfComputeCapability(int major, int minor);

struct LaunchShape {
  Extent3 grid{1, 1, 1};
  Extent3 block{1, 1, 1};
  Extent3 cluster{1, 1, 1};
  int64_t sharedBytes = 0;
};

struct LimitViolation {
  /// LaunchLimit or SharedMemoryLimit.
  Code code;
  std::string message;
};

/// The first limit that a launch breaks. The grid counts blocks. Leave unknown sizes at 1.
std::optional<LimitViolation> checkLaunch(const Target &target, const LaunchShape &launch);

struct Occupancy {
  int blocksPerUnit = 0;
  /// Resident subgroups, as a share of the most that a unit can hold.
  double fraction = 0;
  /// "threads", "blocks", "registers" or "shared memory".
  const char *limitedBy = "";
};

/// Pass 0 registers if they are not known. Nothing for a target whose units are not known.
std::optional<Occupancy> occupancy(const Target &target, int64_t threadsPerBlock,
                                   int registersPerThread, int64_t sharedBytes);

} // namespace heddle
