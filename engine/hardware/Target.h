// The GPU architectures that Heddle compiles for, and that the CPU device can play.
//
// An SM is what runs whole blocks. On AMD that is CDNA's compute unit or RDNA's workgroup
// processor.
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

enum class TargetKind : uint8_t { Nvidia, Amd, Vulkan, Xe, External };
const char *vendorName(TargetKind kind);

/// A card, by the name that it is sold under.
struct Product {
  std::string name;
  int smCount = 0;
};

struct TargetFeatures {
  bool cpAsync = false;
  bool ldmatrix = false;
  bool stmatrix = false;
  bool mbarrier = false;
  bool clusters = false;
  bool tma = false;
  bool wgmma = false;
  /// Blackwell's MMAs on tensor memory.
  bool tcgen05 = false;
  /// Warpgroups can hand registers to each other.
  bool setmaxnreg = false;
  bool namedBarriers = false;
  /// The bytes of a lane's widest copy from global memory straight to LDS, or 0.
  int directToLdsBytes = 0;
  /// ds_read_tr.
  bool transposingReads = false;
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

/// A kind of target that Heddle has no back end for, and that the caller's variants serve.
struct ExternalKind {
  struct Memory {
    /// The space is as a memref's type spells it. 0 bytes is no limit.
    std::string name, space;
    int64_t bytes = 0;
  };

  /// What Heddle knows of "trn". Of any other name, nothing.
  static ExternalKind named(const std::string &name);

  std::string name;
  /// The teams that its tile ops may have, such as "thread".
  std::vector<std::string> scopes;
  int lanes = 1;
  std::vector<Memory> memories;
  /// Whether an op that needs another scope or memory is an error. Heddle's own description only
  /// informs the variants, whose author may know the chip better.
  bool isBinding = true;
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
  int maxThreadsPerSm = 0;
  int maxBlocksPerSm = 0;
  int simdsPerSm = 0;
  int64_t sharedBytesPerSm = 0;
  /// What the driver takes for itself in each block.
  int reservedSharedBytes = 0;
  /// Of 32 bits. A thread gets its registers in multiples of the granule.
  int registersPerSm = 0;
  int maxRegistersPerThread = 0;
  int registerGranule = 8;

  TargetFeatures features;
  IreeCapabilities iree;
  ExternalKind external;

  bool isNvidia() const { return kind == TargetKind::Nvidia; }
  bool isAmd() const { return kind == TargetKind::Amd; }
  /// Its code runs on one generation of NVIDIA's cards alone, as sm_90a's does.
  bool isArchitectureSpecific() const { return isNvidia() && name.ends_with('a'); }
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
/// sm_75. Blackwell's own instructions have not run on a card, so they must be asked for by name.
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
  int blocksPerSm = 0;
  /// Resident subgroups, as a share of the most that an SM can hold.
  double fraction = 0;
  /// "threads", "blocks", "registers" or "shared memory".
  const char *limitedBy = "";
};

/// Pass 0 registers if they are not known. Nothing for a target whose SMs are not known.
std::optional<Occupancy> occupancy(const Target &target, int64_t threadsPerBlock,
                                   int registersPerThread, int64_t sharedBytes);

} // namespace heddle
