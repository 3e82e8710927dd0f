#include "devices/vulkan/VulkanContext.h"

#include "devices/driver/SharedLibrary.h"
#include "strings/Text.h"
#include "support/Diagnostic.h"

#include "llvm/ADT/ScopeExit.h"

#include <algorithm>

namespace heddle {
namespace {

VulkanApi load() {
  PFN_vkGetInstanceProcAddr find =
      SharedLibrary("Vulkan's loader", {"libvulkan.so.1"})["vkGetInstanceProcAddr"];
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .pApplicationName = "Heddle",
                                .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo request{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  if (create(&request, nullptr, &instance) != VK_SUCCESS)
    throw Error(Code::Device, "Vulkan's loader found no driver");

  VulkanApi api{};
  auto resolve = [&](const char *name) {
    PFN_vkVoidFunction function = find(instance, name);
    if (!function)
      throw Error(Code::Device, concat("Vulkan's loader is too old: it has no ", name));
    return function;
  };
#define RESOLVE(name) api.name = reinterpret_cast<PFN_vk##name>(resolve("vk" #name));
  HEDDLE_VULKAN_FUNCTIONS(RESOLVE)
#undef RESOLVE
  uint32_t count = 0;
  api.EnumeratePhysicalDevices(instance, &count, nullptr);
  std::vector<VkPhysicalDevice> all(count);
  bool isListed = api.EnumeratePhysicalDevices(instance, &count, all.data()) >= VK_SUCCESS;
  all.resize(isListed ? std::min<size_t>(count, all.size()) : 0);
  for (bool wantsGpu : {true, false})
    for (VkPhysicalDevice card : all) {
      VkPhysicalDeviceProperties properties;
      api.GetPhysicalDeviceProperties(card, &properties);
      if (properties.apiVersion >= VK_API_VERSION_1_2 &&
          wantsGpu == (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU))
        api.cards.push_back(card);
    }
  return api;
}

uint32_t computeFamily(VkPhysicalDevice card) {
  uint32_t count = 0;
  vulkanApi().GetPhysicalDeviceQueueFamilyProperties(card, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vulkanApi().GetPhysicalDeviceQueueFamilyProperties(card, &count, families.data());
  for (uint32_t family = 0; family < count; ++family)
    if (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)
      return family;
  throw Error(Code::Device, "the Vulkan device has no compute queue");
}

} // namespace

const VulkanApi &vulkanApi() {
  static const VulkanApi api = load();
  return api;
}

VulkanContext::VulkanContext(VkPhysicalDevice card) : vk(vulkanApi()), card(card) {
  VkPhysicalDeviceVulkan11Properties more{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &more};
  vk.GetPhysicalDeviceProperties2(card, &all);
  properties = all.properties;
  // Other vendors' drivers choose a size for each shader.
  constexpr uint32_t kNvidia = 0x10de;
  constexpr VkSubgroupFeatureFlags kUsed =
      VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  if (properties.vendorID == kNvidia && (more.subgroupSupportedOperations & kUsed) == kUsed)
    subgroupSize = more.subgroupSize;
  largestAllocation = more.maxMemoryAllocationSize;

  uint32_t family = computeFamily(card);
  createDevice(family);
  llvm::scope_exit undo([&] { close(); });
  vk.GetDeviceQueue(device, family, 0, &queue);
  VkCommandPoolCreateInfo poolRequest{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = family};
  check(vk.CreateCommandPool(device, &poolRequest, nullptr, &pool), "create a command pool");
  VkCommandBufferAllocateInfo commandsRequest{.sType =
                                                  VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                              .commandPool = pool,
                                              .commandBufferCount = 1};
  check(vk.AllocateCommandBuffers(device, &commandsRequest, &commands), "create a command buffer");
  VkPushConstantRange addresses{VK_SHADER_STAGE_COMPUTE_BIT, 0, 2 * sizeof(VkDeviceAddress)};
  VkPipelineLayoutCreateInfo layoutRequest{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &addresses};
  check(vk.CreatePipelineLayout(device, &layoutRequest, nullptr, &layout), "create a layout");
  undo.release();
}

/// Turns on each feature that a kernel might want and the card has.
void VulkanContext::createDevice(uint32_t family) {
  VkPhysicalDeviceVulkan12Features has12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan11Features has11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                         &has12};
  VkPhysicalDeviceFeatures2 has{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &has11};
  vk.GetPhysicalDeviceFeatures2(card, &has);
  if (!has12.bufferDeviceAddress || !has.features.shaderInt64)
    throw Error(Code::Device, concat(properties.deviceName, " lacks buffer device addresses or "
                                                            "64-bit integers, which kernels need"));
  VkPhysicalDeviceVulkan12Features use12{has12.sType};
  VkPhysicalDeviceVulkan11Features use11{has11.sType, &use12};
  VkPhysicalDeviceFeatures2 use{has.sType, &use11};
  auto offer = [&](VkBool32 isOn, const char *capability) {
    if (isOn)
      capabilities.insert(capability);
  };
  offer(true, "Shader");
  offer(subgroupSize != 0, "GroupNonUniformShuffle");
  offer(subgroupSize != 0, "GroupNonUniformBallot");
  offer(use12.bufferDeviceAddress = true, "PhysicalStorageBufferAddresses");
  offer(use.features.shaderInt64 = true, "Int64");
  offer(use.features.shaderInt16 = has.features.shaderInt16, "Int16");
  offer(use.features.shaderFloat64 = has.features.shaderFloat64, "Float64");
  offer(use11.storageBuffer16BitAccess = has11.storageBuffer16BitAccess,
        "StorageBuffer16BitAccess");
  offer(use12.storageBuffer8BitAccess = has12.storageBuffer8BitAccess, "StorageBuffer8BitAccess");
  offer(use12.shaderInt8 = has12.shaderInt8, "Int8");
  offer(use12.shaderFloat16 = has12.shaderFloat16, "Float16");
  offer(use12.shaderBufferInt64Atomics = has12.shaderBufferInt64Atomics, "Int64Atomics");

  float priority = 1;
  VkDeviceQueueCreateInfo queueRequest{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = family,
                                       .queueCount = 1,
                                       .pQueuePriorities = &priority};
  VkDeviceCreateInfo request{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &use,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queueRequest};
  check(vk.CreateDevice(card, &request, nullptr, &device), "open the device");
}

VulkanContext::~VulkanContext() { close(); }

void VulkanContext::close() {
  vk.DestroyPipelineLayout(device, layout, nullptr);
  vk.DestroyCommandPool(device, pool, nullptr);
  vk.DestroyDevice(device, nullptr);
}

void VulkanContext::check(VkResult result, const char *action) {
  if (result == VK_SUCCESS)
    return;
  isLost |= result == VK_ERROR_DEVICE_LOST;
  if (result == VK_ERROR_DEVICE_LOST)
    throw Error(Code::Fault, concat("a kernel crashed on ", properties.deviceName));
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
      result == VK_ERROR_MEMORY_MAP_FAILED || result == VK_ERROR_TOO_MANY_OBJECTS)
    throw Error(Code::OutOfMemory, concat("Vulkan has too little memory to ", action));
  throw Error(Code::Device, concat("Vulkan could not ", action, ": error ", int(result)));
}

VulkanBuffer VulkanContext::createBuffer(size_t bytes, bool isMapped) {
  // Past its limits a driver need not fail: the behaviour is undefined.
  if (bytes > largestAllocation)
    throw Error(Code::OutOfMemory, concat(properties.deviceName, " allows ", largestAllocation,
                                          " bytes in one buffer, not ", bytes));
  if (buffers == properties.limits.maxMemoryAllocationCount)
    throw Error(Code::OutOfMemory,
                concat(properties.deviceName, " allows ", buffers, " buffers at a time"));
  VulkanBuffer buffer;
  VkBufferCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = std::max<size_t>(bytes, 4),
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  check(vk.CreateBuffer(device, &request, nullptr, &buffer.handle), "create a buffer");
  ++buffers;
  VkMemoryRequirements needs;
  vk.GetBufferMemoryRequirements(device, buffer.handle, &needs);
  VkPhysicalDeviceMemoryProperties kinds;
  vk.GetPhysicalDeviceMemoryProperties(card, &kinds);
  VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressable, needs.size};

  VkMemoryPropertyFlags required =
      isMapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
  VkMemoryPropertyFlags preferred =
      isMapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  // These need features that are off.
  constexpr VkMemoryPropertyFlags kBarred =
      VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (VkMemoryPropertyFlags wanted : {required | preferred, required})
    for (uint32_t kind = 0; kind < kinds.memoryTypeCount && result != VK_SUCCESS; ++kind)
      if ((needs.memoryTypeBits >> kind & 1) &&
          (kinds.memoryTypes[kind].propertyFlags & (wanted | kBarred)) == wanted &&
          needs.size <= kinds.memoryHeaps[kinds.memoryTypes[kind].heapIndex].size) {
        allocation.memoryTypeIndex = kind;
        VkDeviceMemory memory = VK_NULL_HANDLE;
        result = vk.AllocateMemory(device, &allocation, nullptr, &memory);
        // A failed call leaves its output undefined.
        buffer.memory = result == VK_SUCCESS ? memory : VK_NULL_HANDLE;
      }
  if (result == VK_SUCCESS)
    result = vk.BindBufferMemory(device, buffer.handle, buffer.memory, 0);
  if (result == VK_SUCCESS && isMapped)
    result = vk.MapMemory(device, buffer.memory, 0, VK_WHOLE_SIZE, 0,
                          reinterpret_cast<void **>(&buffer.mapped));
  if (result != VK_SUCCESS)
    destroy(buffer);
  check(result, concat("allocate ", bytes, " bytes").c_str());
  VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                  .buffer = buffer.handle};
  buffer.address = vk.GetBufferDeviceAddress(device, &query);
  return buffer;
}

void VulkanContext::destroy(const VulkanBuffer &buffer) {
  vk.DestroyBuffer(device, buffer.handle, nullptr);
  vk.FreeMemory(device, buffer.memory, nullptr);
  --buffers;
}

VkPipeline VulkanContext::createPipeline(const std::vector<uint32_t> &spirv,
                                         const std::string &entry) {
  VkShaderModuleCreateInfo shaderRequest{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = spirv.size() * sizeof(uint32_t),
                                         .pCode = spirv.data()};
  VkShaderModule shader = VK_NULL_HANDLE;
  check(vk.CreateShaderModule(device, &shaderRequest, nullptr, &shader), "load the kernel");
  VkComputePipelineCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader,
                .pName = entry.c_str()},
      .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkResult result =
      vk.CreateComputePipelines(device, VK_NULL_HANDLE, 1, &request, nullptr, &pipeline);
  vk.DestroyShaderModule(device, shader, nullptr);
  check(result, "compile the kernel");
  return pipeline;
}

void VulkanContext::destroy(VkPipeline pipeline) { vk.DestroyPipeline(device, pipeline, nullptr); }

void VulkanContext::run(llvm::function_ref<void()> record) {
  check(vk.ResetCommandPool(device, pool, 0), "reset its commands");
  VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                 .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vk.BeginCommandBuffer(commands, &begin), "record commands");
  record();
  VkMemoryBarrier visible{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                          .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                          .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                        VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                        &visible, 0, nullptr, 0, nullptr);
  check(vk.EndCommandBuffer(commands), "record commands");
  VkSubmitInfo job{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                   .commandBufferCount = 1,
                   .pCommandBuffers = &commands};
  check(vk.QueueSubmit(queue, 1, &job, VK_NULL_HANDLE), "submit work");
  check(vk.QueueWaitIdle(queue), "finish its work");
}

void VulkanContext::copy(const VulkanBuffer &to, size_t toOffset, const VulkanBuffer &from,
                         size_t fromOffset, size_t bytes) {
  VkBufferCopy region{fromOffset, toOffset, bytes};
  run([&] { vk.CmdCopyBuffer(commands, from.handle, to.handle, 1, &region); });
}

void VulkanContext::dispatch(VkPipeline pipeline, VkDeviceAddress arguments,
                             VkDeviceAddress globals, uint32_t x, uint32_t y, uint32_t z) {
  std::array addresses = {arguments, globals};
  run([&] {
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vk.CmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(addresses),
                        addresses.data());
    vk.CmdDispatch(commands, x, y, z);
  });
}

} // namespace heddle
