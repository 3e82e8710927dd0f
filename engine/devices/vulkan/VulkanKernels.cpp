// SPIR-V fixes a kernel's block size and workgroup memory, so each is compiled when first launched
// with them.
#include "backends/llvm/Lowering.h"
#include "backends/vulkan/Vulkan.h"
#include "devices/vulkan/VulkanDevice.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

class VulkanModule : public KernelModule {
public:
  VulkanModule(VulkanDevice &device, gpu::GPUModuleOp source)
      : device(device), holder(cloneKernels(source)) {}
  ~VulkanModule() override {
    if (globals)
      device.deallocate(globals);
  }

  Kernel &kernel(std::string_view name) override;

  gpu::GPUModuleOp source() { return cast<gpu::GPUModuleOp>(holder->getBody()->front()); }

  VulkanDevice &device;
  /// The user's globals, which all kernels share, and after them the messages.
  std::byte *globals = nullptr;

private:
  OwningOpRef<ModuleOp> holder;
  std::map<std::string, std::unique_ptr<Kernel>> kernels;
};

class VulkanKernel : public Kernel {
public:
  VulkanKernel(VulkanModule &module, gpu::GPUFuncOp function)
      : module(module), device(module.device), function(function) {
    size_t bytes = 0;
    for (Type type : function.getArgumentTypes())
      bytes += vulkanArgumentBytes(type);
    argumentBuffer = static_cast<std::byte *>(device.allocate(bytes, Memory::HostShared));
  }

  ~VulkanKernel() override {
    for (const auto &entry : variants)
      device.context.destroy(entry.second.pipeline);
    device.deallocate(argumentBuffer);
  }

  void launch(const Launch &launch, void **arguments) override {
    checkLimits(launch);
    auto key = std::pair(launch.block, launch.dynamicSharedBytes);
    auto found = variants.find(key);
    const Variant &variant = found != variants.end()
                                 ? found->second
                                 : variants.emplace(key, compile(launch)).first->second;
    packArguments(arguments);
    std::byte *messages = module.globals + variant.code.messagesOffset;
    std::vector<uint32_t> words(variant.code.messages.empty() ? 0 : kMessageWords);
    device.copy(messages, words.data(), words.size() * sizeof(uint32_t), nullptr);
    device.context.dispatch(variant.pipeline, device.deviceAddress(argumentBuffer),
                            device.deviceAddress(module.globals), launch.grid[0], launch.grid[1],
                            launch.grid[2]);
    if (words.empty())
      return;
    device.copy(words.data(), messages, words.size() * sizeof(uint32_t), nullptr);
    variant.code.messages.replay(words);
  }

  KernelResources resources() const override { return {.sharedBytes = sharedBytes}; }

private:
  struct Variant {
    VulkanCode code;
    VkPipeline pipeline;
  };

  void checkLimits(const Launch &launch) const {
    const VkPhysicalDeviceLimits &limits = device.context.properties.limits;
    bool fits = llvm::product_of(launch.block) <= limits.maxComputeWorkGroupInvocations;
    for (int axis = 0; axis < 3; ++axis)
      fits &= launch.block[axis] <= limits.maxComputeWorkGroupSize[axis];
    if (!fits)
      throw Error(Code::LaunchLimit,
                  concat("a block of ", heddle::join(launch.block, "x"),
                         " threads is too large for ", device.name()),
                  launch.site);
  }

  Variant compile(const Launch &launch) {
    OwningOpRef<ModuleOp> holder = cloneKernels(module.source());
    auto kernels = cast<gpu::GPUModuleOp>(holder->getBody()->front());
    Builder builder(kernels);
    for (auto kernel : llvm::make_early_inc_range(kernels.getOps<gpu::GPUFuncOp>())) {
      if (kernel.getName() == function.getName()) {
        kernel.setKnownBlockSize(llvm::to_vector_of<int32_t>(launch.block));
        kernel->setAttr(kReservedSharedBytesAttr,
                        builder.getI64IntegerAttr(launch.dynamicSharedBytes));
      } else if (kernel.isKernel()) {
        kernel.erase();
      }
    }
    VulkanContext &context = device.context;
    VulkanCode code = compileForVulkan(
        kernels, device.target(),
        {.emulateSubgroups = context.subgroupSize != device.target().subgroupSize});
    for (const std::string &capability : code.capabilities)
      if (!context.capabilities.contains(capability))
        throw Error(Code::Unsupported,
                    concat("@", function.getName().str(), " needs the capability ", capability,
                           ", which ", device.name(), " lacks"),
                    launch.site);
    sharedBytes = code.sharedBytes;
    if (uint32_t limit = context.properties.limits.maxComputeSharedMemorySize; sharedBytes > limit)
      throw Error(Code::SharedMemoryLimit,
                  concat("the kernel needs ", sharedBytes, " bytes of workgroup memory, but ",
                         device.name(), " has ", limit),
                  launch.site);
    if (!module.globals) {
      module.globals = static_cast<std::byte *>(
          device.allocate(code.messagesOffset + kMessageWords * sizeof(uint32_t), Memory::Device));
      device.copy(module.globals, code.globals.data(), code.globals.size(), nullptr);
    }
    VkPipeline pipeline = context.createPipeline(code.words, function.getName().str());
    return {std::move(code), pipeline};
  }

  void packArguments(void **arguments) {
    std::byte *next = argumentBuffer;
    for (Type type : function.getArgumentTypes()) {
      if (auto memref = dyn_cast<MemRefType>(type)) {
        auto *slots = reinterpret_cast<int64_t *>(next);
        for (int64_t slot = 0; slot < 3 + 2 * memref.getRank(); ++slot)
          std::memcpy(slots + slot, *arguments++, sizeof(int64_t));
        // Only the first element is sure to lie in the allocation.
        int64_t lead = slots[2] * elementBytes(memref.getElementType());
        slots[0] = slots[1] = device.deviceAddress(std::bit_cast<void *>(slots[1] + lead)) - lead;
      } else {
        std::memcpy(next, *arguments++, elementBytes(type));
      }
      next += vulkanArgumentBytes(type);
    }
  }

  VulkanModule &module;
  VulkanDevice &device;
  gpu::GPUFuncOp function;
  std::byte *argumentBuffer = nullptr;
  int64_t sharedBytes = 0;
  std::map<std::pair<Extent3, int64_t>, Variant> variants;
};

Kernel &VulkanModule::kernel(std::string_view name) {
  auto function = source().lookupSymbol<gpu::GPUFuncOp>(name);
  if (!function)
    throw Error(Code::Unsupported, concat("target vulkan needs @", name, " to be a gpu.func"));
  std::unique_ptr<Kernel> &kernel = kernels[std::string(name)];
  if (!kernel)
    kernel = std::make_unique<VulkanKernel>(*this, function);
  return *kernel;
}

} // namespace

std::unique_ptr<KernelModule> VulkanDevice::load(gpu::GPUModuleOp kernels) {
  return std::make_unique<VulkanModule>(*this, kernels);
}

} // namespace heddle
