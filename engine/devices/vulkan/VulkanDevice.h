// A Vulkan device. Its work is done by the time that a call returns, so streams order nothing.
#pragma once

#include "devices/Device.h"
#include "devices/vulkan/VulkanContext.h"

#include <map>

namespace heddle {

class VulkanDevice : public Device {
public:
  VulkanDevice(int index, VkPhysicalDevice card) : context(card), index(index) {}
  ~VulkanDevice() override;

  std::string name() const override { return "vulkan:" + std::to_string(index); }
  const Target &target() const override;
  bool isLost() const override { return context.isLost; }
  std::unique_ptr<KernelModule> load(mlir::gpu::GPUModuleOp kernels) override;

  std::optional<Memory> memoryAt(const void *address) override;
  void *allocate(size_t bytes, Memory memory) override;
  void deallocate(void *address) override;
  /// Registered memory is copied for each launch, as any host memory is.
  void registerHostMemory(void *, size_t) override {}
  void unregisterHostMemory(void *) override {}
  void copy(void *to, const void *from, size_t bytes, Stream stream) override;
  void fill(void *to, std::span<const std::byte> pattern, size_t count, Stream stream) override;

  Stream createStream() override { return nullptr; }
  void destroyStream(Stream) override {}
  Event record(Stream stream) override;
  void destroyEvent(Event) override {}
  void waitOnDevice(Stream, Event) override {}
  void waitOnHost(Event) override {}
  double secondsBetween(Event start, Event stop) override;
  void synchronize() override {}

  /// What kernels know an address of allocate() by. 0 for any other.
  VkDeviceAddress deviceAddress(const void *address) const;

  VulkanContext context;

private:
  /// Memory that the host cannot see is known by a stretch of host addresses with nothing behind
  /// it.
  struct Allocation {
    VulkanBuffer buffer;
    size_t bytes;
    /// Of the caller's first byte, in the buffer.
    size_t offset;
  };
  struct Place {
    const VulkanBuffer *buffer = nullptr;
    size_t offset = 0;
    bool isHidden() const { return buffer && !buffer->mapped; }
  };
  Place find(const void *address) const;

  int index;
  std::map<const std::byte *, Allocation> allocations;
};

} // namespace heddle
