// The Vulkan back end: thread-level kernels to a SPIR-V compute module.
//
// Kernels reach global memory by device address, so a memref is what it is on other targets, and
// there are no descriptor sets. The push constants are two 64-bit addresses: that of the arguments,
// each in slots of 8 bytes in the order of Kernel::launch, and that of the module's globals.
#pragma once

#include "backends/Messages.h"

namespace heddle {

struct Target;

struct VulkanOptions {
  /// For a device whose subgroups are not the target's size. Lanes then talk through workgroup
  /// memory, which needs the whole block to take part.
  bool emulateSubgroups = false;
};

struct VulkanCode {
  std::vector<uint32_t> words;
  /// The module's globals as they start out.
  std::vector<std::byte> globals;
  Messages messages;
  /// The message array, if there is one, follows the other globals here.
  int64_t messagesOffset = 0;
  /// The most workgroup memory that a kernel has.
  int64_t sharedBytes = 0;
  /// What the device must offer, by the names of SPIR-V's capabilities.
  std::vector<std::string> capabilities;
};

/// SPIR-V fixes a kernel's block size and workgroup memory, so each kernel must have a
/// known_block_size, and count all its dynamic memory as reserved. Throws Error.
VulkanCode compileForVulkan(mlir::gpu::GPUModuleOp kernels, const Target &target,
                            const VulkanOptions &options = {});

/// The bytes that an argument takes in the argument buffer.
int64_t vulkanArgumentBytes(mlir::Type type);

} // namespace heddle
