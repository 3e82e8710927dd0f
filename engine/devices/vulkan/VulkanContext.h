// An open Vulkan device: its functions, its buffers, and a queue that runs one job at a time.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

namespace heddle {

// clang-format off
#define HEDDLE_VULKAN_FUNCTIONS(X)                                                                 \
  X(EnumeratePhysicalDevices) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)       \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceQueueFamilyProperties)                          \
  X(GetPhysicalDeviceMemoryProperties) X(CreateDevice) X(DestroyDevice) X(GetDeviceQueue)          \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(AllocateMemory) X(FreeMemory)  \
  X(BindBufferMemory) X(MapMemory) X(GetBufferDeviceAddress) X(CreateShaderModule)                 \
  X(DestroyShaderModule) X(CreatePipelineLayout) X(DestroyPipelineLayout)                          \
  X(CreateComputePipelines) X(DestroyPipeline) X(CreateCommandPool) X(DestroyCommandPool)          \
  X(ResetCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer)          \
  X(CmdBindPipeline) X(CmdPushConstants) X(CmdDispatch) X(CmdCopyBuffer) X(CmdPipelineBarrier)     \
  X(QueueSubmit) X(QueueWaitIdle)
// clang-format on

struct VulkanApi {
#define DECLARE(name) PFN_vk##name name;
  HEDDLE_VULKAN_FUNCTIONS(DECLARE)
#undef DECLARE
  /// Those with Vulkan 1.2, real GPUs first.
  std::vector<VkPhysicalDevice> cards;
};

/// Loads the loader and makes the process's instance. Throws if that fails.
const VulkanApi &vulkanApi();

struct VulkanBuffer {
  VkBuffer handle = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkDeviceAddress address = 0;
  /// Null unless the host can see it.
  std::byte *mapped = nullptr;
};

/// Every method throws Error.
class VulkanContext {
public:
  explicit VulkanContext(VkPhysicalDevice card);
  VulkanContext(const VulkanContext &) = delete;
  ~VulkanContext();

  VulkanBuffer createBuffer(size_t bytes, bool isMapped);
  void destroy(const VulkanBuffer &buffer);
  VkPipeline createPipeline(const std::vector<uint32_t> &spirv, const std::string &entry);
  void destroy(VkPipeline pipeline);

  /// These two return when the work is done.
  void copy(const VulkanBuffer &to, size_t toOffset, const VulkanBuffer &from, size_t fromOffset,
            size_t bytes);
  void dispatch(VkPipeline pipeline, VkDeviceAddress arguments, VkDeviceAddress globals, uint32_t x,
                uint32_t y, uint32_t z);

  VkPhysicalDeviceProperties properties{};
  uint32_t subgroupSize = 0;
  /// By their names in SPIR-V.
  std::set<std::string> capabilities;
  bool isLost = false;

private:
  void createDevice(uint32_t family);
  void close();
  void check(VkResult result, const char *action);
  void run(llvm::function_ref<void()> record);

  const VulkanApi &vk;
  VkPhysicalDevice card;
  VkDeviceSize largestAllocation = 0;
  uint32_t buffers = 0;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  VkCommandPool pool = VK_NULL_HANDLE;
  VkCommandBuffer commands = VK_NULL_HANDLE;
  VkPipelineLayout layout = VK_NULL_HANDLE;
};

} // namespace heddle
