#include "backends/nvidia/Nvidia.h"
#include "devices/Driver.h"
#include "devices/cuda/CudaApi.h"
#include "devices/driver/DriverDevice.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "strings/Text.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr size_t kPrintfBufferBytes = 32 << 20;

struct Card {
  /// The driver's handle, which need not be the card's number.
  int handle = 0;
  std::string name;
  int generation = 0;
  /// Null if it is too old.
  const Target *target = nullptr;
  int smCount = 0;
  /// For one block.
  int sharedBytes = 0;
};

int cardCount() {
  int count = 0;
  cudaApi().getDeviceCount(&count);
  return count;
}

Card describeCard(int index) {
  const CudaApi &cuda = cudaApi();
  std::array<char, 256> name{};
  int handle = 0, major = 0, minor = 0, smCount = 0, sharedBytes = 0;
  cuda.getDevice(&handle, index);
  cuda.getDeviceAttribute(&smCount, cuda.kSmCountAttribute, handle);
  cuda.getDeviceAttribute(&sharedBytes, cuda.kMostSharedBytesAttribute, handle);
  cuda.getDeviceName(name.data(), name.size() - 1, handle);
  cuda.getDeviceAttribute(&major, cuda.kMajorVersionAttribute, handle);
  cuda.getDeviceAttribute(&minor, cuda.kMinorVersionAttribute, handle);
  return {handle,  name.data(), major * 10 + minor, targetOfComputeCapability(major, minor),
          smCount, sharedBytes};
}

/// PTX runs on later cards, unless it is for one architecture, as sm_90a is, or for one family. A
/// cubin never leaves its family.
bool runsOnCard(StringRef chip, const Card &card, bool isCubin = false) {
  int generation = 0;
  if (!chip.consume_front("sm_") || chip.consumeInteger(10, generation))
    return false;
  if ((isCubin || chip == "f") && generation / 10 != card.generation / 10)
    return false;
  return chip == "a" ? generation == card.generation : generation <= card.generation;
}

/// CUtensorMapDataType. Types that it lacks move as unsigned integers of their size.
int tensorMapType(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return 6;
  case ElementType::F32:
    return 7;
  case ElementType::F64:
    return 8;
  case ElementType::BF16:
    return 9;
  default:
    return bitWidth(type) <= 8 ? 0 : bitWidth(type) == 16 ? 1 : bitWidth(type) == 32 ? 2 : 4;
  }
}

class CudaKernel : public DriverKernel {
public:
  using DriverKernel::DriverKernel;

  void launch(const Launch &launch, void **arguments) override {
    const CudaApi &cuda = cudaApi();
    if (launch.dynamicSharedBytes > allowedDynamicBytes) {
      setAttribute(cuda.kMaxDynamicSharedAttribute, launch.dynamicSharedBytes,
                   concat(launch.dynamicSharedBytes, " bytes of dynamic workgroup memory"));
      allowedDynamicBytes = launch.dynamicSharedBytes;
    }
    if (llvm::product_of(launch.cluster) == 1)
      return DriverKernel::launch(launch, arguments);

    CudaLaunchAttribute cluster{CudaLaunchAttribute::kClusterDimension};
    CudaLaunchConfig config{.sharedBytes = unsigned(launch.dynamicSharedBytes),
                            .stream = device.actual(launch.stream),
                            .attributes = &cluster,
                            .attributeCount = 1};
    llvm::copy(launch.cluster, cluster.value);
    llvm::copy(launch.grid, config.grid);
    llvm::copy(launch.block, config.block);
    submit(launch, [&] { return cuda.launchWithConfig(&config, function, arguments, nullptr); });
  }

private:
  void setAttribute(int attribute, int value, const std::string &what) {
    device.perform(concat("give @", name, " ", what),
                   [&] { return cudaApi().setFunctionAttribute(function, attribute, value); });
  }

  int64_t allowedDynamicBytes = 0;
};

/// It works in the card's primary context, which PyTorch and the CUDA run time use too. That is
/// opened on first use, since a worker that only compiles for its caller must leave the card alone.
/// It is never released: the driver would tear it down slowly, just before the process ends.
class CudaDevice : public DriverDevice {
public:
  CudaDevice(int index, const Card &card, const Target &target)
      : DriverDevice(cudaApi(), concat("cuda:", index), target), cuda(cudaApi()), card(card) {}

  int smCount() const override { return card.smCount; }
  std::optional<int64_t> sharedBytesOfCard() const override { return card.sharedBytes; }

  std::unique_ptr<KernelModule> load(gpu::GPUModuleOp kernels) override {
    return loadImage(imageOf(kernels), kernels.getLoc());
  }

  std::string compile(gpu::GPUModuleOp kernels) override {
    GpuCode code = compileForNvidia(kernels, target());
    return ptxOf(code);
  }

  std::unique_ptr<KernelModule> loadBinary(gpu::BinaryOp binary) override {
    for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>()) {
      auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(object.getTarget());
      if (nvvm && object.getFormat() != gpu::CompilationTarget::Offload &&
          runsOnCard(nvvm.getChip(), card, object.getFormat() == gpu::CompilationTarget::Binary))
        return loadImage(object.getObject().str(), binary.getLoc());
    }
    throw Error(Code::Unsupported, "the gpu.binary has no PTX, cubin or fatbin for " + card.name,
                sourceRange(binary.getLoc()));
  }

  void copy(void *to, const void *from, size_t bytes, Stream stream) override {
    perform("copy memory", [&] { return cuda.copy(to, from, bytes, actual(stream)); });
  }

  TensorMap encodeTensorMap(const TensorMapSpec &spec) override {
    if (!target().features.tma)
      throw Error(Code::Unsupported, "target " + target().name + " has no tensor maps");
    std::vector<uint64_t> extents(spec.extents.begin(), spec.extents.end());
    std::vector<uint64_t> strides(spec.byteStrides.begin(), spec.byteStrides.end());
    // The driver refuses a null array, even for rank 1.
    strides.push_back(0);
    std::vector<uint32_t> box(spec.box.begin(), spec.box.end()), steps(box.size(), 1);
    alignas(128) TensorMap map{};
    perform("make a tensor map, which needs a base, strides and box rows in multiples of 16 bytes, "
            "box sizes up to 256 and rows no wider than the swizzle",
            [&] {
              return cuda.encodeTensorMap(map.data(), tensorMapType(spec.elementType), box.size(),
                                          spec.base, extents.data(), strides.data(), box.data(),
                                          steps.data(), spec.interleave, spec.swizzle,
                                          spec.l2Promotion, spec.outOfBoundsFill);
            });
    return map;
  }

  /// The caller's own current context stays what it was.
  int attempt(function_ref<int()> call) override {
    if (int status = context ? 0 : cuda.retainPrimaryContext(&context, card.handle))
      throw Error(Code::Device, concat("cannot open ", name(), ": ", errorText(status)));
    if (void *current = nullptr; cuda.getCurrentContext(&current) == 0 && current == context)
      return call();
    if (int status = cuda.pushContext(context))
      return status;
    int status = call();
    void *popped = nullptr;
    cuda.popContext(&popped);
    return status;
  }

private:
  static std::string errorText(int status) {
    const char *text = nullptr;
    cudaApi().getErrorString(status, &text);
    return text ? text : concat("error ", status);
  }
  std::string describeError(int status) const override { return errorText(status); }

  std::optional<Memory> foreignMemoryAt(const void *address) override {
    // Unlike the call for one attribute, this one does not fail on plain host memory.
    unsigned type = 0;
    void *onDevice = nullptr;
    std::array attributes = {cuda.kMemoryTypeAttribute, cuda.kDevicePointerAttribute};
    std::array<void *, 2> values = {&type, static_cast<void *>(&onDevice)};
    int status = attempt([&] {
      return cuda.getPointerAttributes(attributes.size(), attributes.data(), values.data(),
                                       address);
    });
    // Registered host memory may be mapped elsewhere, or not at all.
    if (status != 0 || type == 0 || (type == cuda.kHostMemoryType && onDevice != address))
      return std::nullopt;
    return type == cuda.kHostMemoryType ? Memory::HostShared : Memory::Device;
  }

  std::unique_ptr<KernelModule> loadImage(const std::string &image, Location place) {
    // This fails, harmlessly, once any kernel has printed.
    if (image.find("vprintf") != std::string::npos)
      attempt([&] { return cuda.setLimit(cuda.kPrintfBufferLimit, kPrintfBufferBytes); });
    std::array<char, 4096> log{};
    std::array options = {cuda.kErrorLogOption, cuda.kErrorLogSizeOption};
    std::array<void *, 2> values = {log.data(), std::bit_cast<void *>(log.size() - 1)};
    void *module = nullptr;
    int status = attempt([&] {
      return cuda.loadModule(&module, image.c_str(), options.size(), options.data(), values.data());
    });
    if (int version = 0; status == cuda.kUnsupportedPtxVersion && !cuda.getDriverVersion(&version))
      throw Error(Code::Device,
                  concat("NVIDIA's driver is for CUDA ", version / 1000, ".", version % 1000 / 10,
                         ", which is too old for these kernels' PTX; update it",
                         version >= 12000 ? ", or try --target sm_80" : " to CUDA 12.0 or later"),
                  sourceRange(place));
    if (status != 0 && log[0])
      throw Error(
          Code::Unsupported,
          concat("NVIDIA's driver refused the kernels: ", StringRef(log.data()).trim().str()),
          sourceRange(place));
    perform("load the kernels", [&] { return status; });
    return std::make_unique<DriverModule>(*this, module, [this](void *loaded, std::string name) {
      return std::make_unique<CudaKernel>(*this, loaded, std::move(name));
    });
  }

  const CudaApi &cuda;
  Card card;
  void *context = nullptr;
};

std::vector<DeviceListing> listCards() {
  std::vector<DeviceListing> cards;
  for (int index = 0; index < cardCount(); ++index)
    if (Card card = describeCard(index); card.target)
      cards.push_back({concat("cuda:", index), card.name, card.target->name});
  return cards;
}

std::unique_ptr<Device> openCard(int index, const DeviceOptions &options) {
  if (index >= cardCount())
    throw Error(Code::Device, concat("there is no cuda:", index, "; the driver sees ",
                                     counted(cardCount(), "card")));
  Card card = describeCard(index);
  if (!card.target)
    throw Error(Code::Device, concat("the ", card.name, " is older than sm_75"));
  const Target &target = options.target ? *options.target : *card.target;
  if (!runsOnCard(target.name, card))
    throw Error(Code::Device, concat("cuda:", index, " (", card.name, ") cannot run code for ",
                                     target.name, "; --device cpu can"));
  return std::make_unique<CudaDevice>(index, card, target);
}

const DriverRegistration registration({"cuda", /*isAutomatic=*/true, listCards, openCard});

} // namespace
} // namespace heddle
