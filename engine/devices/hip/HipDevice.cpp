#include "backends/amd/Amd.h"
#include "devices/Driver.h"
#include "devices/driver/DriverDevice.h"
#include "devices/driver/SharedLibrary.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "strings/Text.h"
#include "support/Wire.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle {
namespace {

struct HipApi : DriverApi {
  const char *(*getErrorString)(int status);
  int (*takeLastError)();
  int (*getDeviceProperties)(void *properties, int device);
  int (*getDeviceAttribute)(int *value, int attribute, int device);
  int (*getDevice)(int *device);
  int (*setDevice)(int device);
  int (*loadModule)(void **module, const void *image);
  int (*getGlobal)(void **address, size_t *bytes, void *module, const char *name);
  int (*copy)(void *to, const void *from, size_t bytes, int direction, void *stream);
  int (*getAddressRange)(void **base, size_t *bytes, const void *address);

  static constexpr int kInferDirection = 4;
  static constexpr int kSmCountAttribute = 63;
};

HipApi loadHip() {
  SharedLibrary hip("AMD's HIP", {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                  "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so"});
  HipApi api{{
      .init = hip["hipInit"],
      .getDeviceCount = hip["hipGetDeviceCount"],
      .getDeviceName = hip["hipDeviceGetName"],
      .synchronize = hip["hipDeviceSynchronize"],
      .unloadModule = hip["hipModuleUnload"],
      .getFunction = hip["hipModuleGetFunction"],
      .getFunctionAttribute = hip["hipFuncGetAttribute"],
      .launch = hip["hipModuleLaunchKernel"],
      .allocate = hip["hipMalloc"],
      .free = hip["hipFree"],
      .allocateInStream = hip.optional("hipMallocAsync"),
      .freeInStream = hip.optional("hipFreeAsync"),
      .allocateOnHost = hip["hipHostMalloc"],
      .freeOnHost = hip["hipHostFree"],
      .registerHost = hip["hipHostRegister"],
      .unregisterHost = hip["hipHostUnregister"],
      .getDevicePointer = hip["hipHostGetDevicePointer"],
      .fill8 = hip["hipMemsetD8Async"],
      .fill16 = hip["hipMemsetD16Async"],
      .fill32 = hip["hipMemsetD32Async"],
      .createStream = hip["hipStreamCreateWithFlags"],
      .destroyStream = hip["hipStreamDestroy"],
      .synchronizeStream = hip["hipStreamSynchronize"],
      .getCaptureStatus = hip["hipStreamIsCapturing"],
      .streamWaitEvent = hip["hipStreamWaitEvent"],
      .createEvent = hip["hipEventCreateWithFlags"],
      .destroyEvent = hip["hipEventDestroy"],
      .recordEvent = hip["hipEventRecord"],
      .synchronizeEvent = hip["hipEventSynchronize"],
      .elapsedMilliseconds = hip["hipEventElapsedTime"],
  }};
  api.getErrorString = hip["hipGetErrorString"];
  api.takeLastError = hip["hipGetLastError"];
  // From ROCm 6 on, the header means this by the plain name.
  api.getDeviceProperties = hip.optional("hipGetDevicePropertiesR0600");
  if (!api.getDeviceProperties)
    api.getDeviceProperties = hip["hipGetDeviceProperties"];
  api.getDeviceAttribute = hip["hipDeviceGetAttribute"];
  api.getDevice = hip["hipGetDevice"];
  api.setDevice = hip["hipSetDevice"];
  api.loadModule = hip["hipModuleLoadData"];
  api.getGlobal = hip["hipModuleGetGlobal"];
  api.copy = hip["hipMemcpyAsync"];
  api.getAddressRange = hip["hipMemGetAddressRange"];
  if (int status = api.init(0))
    throw Error(Code::Device, concat("AMD's HIP does not start: ", api.getErrorString(status)));
  return api;
}

const HipApi &hipApi() {
  static const HipApi api = loadHip();
  return api;
}

int cardCount() {
  int count = 0;
  return hipApi().getDeviceCount(&count) == 0 ? count : 0;
}

std::string cardName(int index) {
  std::array<char, 256> name{};
  hipApi().getDeviceName(name.data(), name.size() - 1, index);
  return name.data();
}

/// Such as "gfx942". hipDeviceProp_t changes between releases, so it is searched, not declared:
/// after the 256 bytes of the card's name, this is its only string.
std::string cardArchitecture(int index) {
  std::vector<char> properties(16384);
  hipApi().getDeviceProperties(properties.data(), index);
  StringRef fields = StringRef(properties.data(), properties.size()).drop_front(256);
  return fields.substr(fields.find("gfx")).take_while(llvm::isAlnum).str();
}

/// Reads back what the kernel printed, which makes its launches synchronous.
class PrintingKernel : public DriverKernel {
public:
  PrintingKernel(DriverDevice &device, void *module, std::string name, Messages messages)
      : DriverKernel(device, module, std::move(name)), messages(std::move(messages)) {
    size_t bytes = 0;
    device.perform("find the kernels' messages", [&] {
      return hipApi().getGlobal(&array, &bytes, module, kMessageArray.data());
    });
  }

  void launch(const Launch &launch, void **arguments) override {
    device.perform("clear the kernels' messages", [&] {
      return device.api.fill32(array, 0, kMessageWords, device.actual(launch.stream));
    });
    DriverKernel::launch(launch, arguments);
    std::vector<uint32_t> words(1);
    read(words, launch.stream);
    words.resize(std::min<int64_t>(1 + int64_t(words[0]), kMessageWords));
    read(words, launch.stream);
    messages.replay(words);
  }

private:
  void read(std::span<uint32_t> words, Stream stream) {
    device.copy(words.data(), array, words.size_bytes(), stream);
    device.synchronize();
  }

  Messages messages;
  void *array = nullptr;
};

/// Kernels that print or assert need their messages beside their code.
struct Image {
  std::string hsaco;
  Messages messages;
};

class HipDevice : public DriverDevice {
public:
  HipDevice(int index, const Target &target)
      : DriverDevice(hipApi(), concat("hip:", index), target), hip(hipApi()), index(index) {}

  int smCount() const override {
    int count = 1;
    hip.getDeviceAttribute(&count, hip.kSmCountAttribute, index);
    return count;
  }

  std::unique_ptr<KernelModule> load(gpu::GPUModuleOp kernels) override {
    auto [hsaco, messages] = wire::decode<Image>(imageOf(kernels));
    return loadImage(std::move(hsaco), messages);
  }

  std::string compile(gpu::GPUModuleOp kernels) override {
    AmdCode compiled = compileForAmd(kernels, target());
    return wire::encode(Image{linkHsaco(compiled.code.object()), compiled.messages});
  }

  std::unique_ptr<KernelModule> loadBinary(gpu::BinaryOp binary) override {
    for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>()) {
      auto rocdl = dyn_cast<ROCDL::ROCDLTargetAttr>(object.getTarget());
      if (rocdl && rocdl.getChip() == target().name &&
          object.getFormat() >= gpu::CompilationTarget::Binary)
        return loadImage(object.getObject().str(), {});
    }
    throw Error(Code::Unsupported, "the gpu.binary has no HSACO for " + target().name,
                sourceRange(binary.getLoc()));
  }

  void copy(void *to, const void *from, size_t bytes, Stream stream) override {
    perform("copy memory",
            [&] { return hip.copy(to, from, bytes, hip.kInferDirection, actual(stream)); });
  }

  /// The caller's own current device stays what it was. HIP also remembers a failure, which
  /// PyTorch would later take for its own.
  int attempt(function_ref<int()> call) override {
    int previous = 0;
    hip.getDevice(&previous);
    int status = previous == index ? 0 : hip.setDevice(index);
    status = status ? status : call();
    if (previous != index)
      hip.setDevice(previous);
    if (status != 0)
      hip.takeLastError();
    return status;
  }

private:
  std::string describeError(int status) const override { return hip.getErrorString(status); }

  std::optional<Memory> foreignMemoryAt(const void *address) override {
    void *base = nullptr;
    size_t bytes = 0;
    if (attempt([&] { return hip.getAddressRange(&base, &bytes, address); }) != 0)
      return std::nullopt;
    return Memory::Device;
  }

  std::unique_ptr<KernelModule> loadImage(std::string hsaco, const Messages &messages) {
    // HIP reads the image again when a kernel is first asked for.
    auto image = std::make_shared<std::string>(std::move(hsaco));
    void *module = nullptr;
    perform("load the kernels", [&] { return hip.loadModule(&module, image->data()); });
    return std::make_unique<DriverModule>(
        *this, module,
        [this, image, messages](void *loaded, std::string name) -> std::unique_ptr<Kernel> {
          if (messages.empty())
            return std::make_unique<DriverKernel>(*this, loaded, std::move(name));
          return std::make_unique<PrintingKernel>(*this, loaded, std::move(name), messages);
        });
  }

  const HipApi &hip;
  int index;
};

std::vector<DeviceListing> listCards() {
  std::vector<DeviceListing> cards;
  for (int index = 0; index < cardCount(); ++index)
    cards.push_back({concat("hip:", index), cardName(index), cardArchitecture(index)});
  return cards;
}

std::unique_ptr<Device> openCard(int index, const DeviceOptions &options) {
  if (index >= cardCount())
    throw Error(Code::Device,
                concat("there is no hip:", index, "; HIP sees ", counted(cardCount(), "card")));
  std::string architecture = cardArchitecture(index);
  const Target *target = lookUpTarget(architecture);
  if (!target)
    throw Error(Code::Device, concat("hip:", index, " is a ", architecture,
                                     ", which is not among Heddle's targets"));
  if (options.target && options.target != target)
    throw Error(Code::Device, concat("hip:", index, " (", architecture, ") cannot run code for ",
                                     options.target->name, "; --device cpu can"));
  return std::make_unique<HipDevice>(index, *target);
}

const DriverRegistration registration({"hip", /*isAutomatic=*/true, listCards, openCard});

} // namespace
} // namespace heddle
