#include "devices/host/Runtime.h"
#include "dialects/Diagnostics.h"
#include "dialects/ElementTypes.h"
#include "lowering/host/Temporaries.h"
#include "lowering/host/Variables.h"
#include "strings/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace heddle {
namespace {

class Handlers {
public:
  Handlers(Runtime &runtime, const Frame &frame)
      : runtime(runtime), device(runtime.device), frame(frame) {}

  void run(memref::AllocOp op) {
    allocate(op.getMemref(), op.getDynamicSizes(), std::nullopt, op.getAlignment().value_or(0));
  }

  void run(memref::DeallocOp op) {
    runtime.heap.deallocate(frame.memref(op.getMemref()).allocated);
  }

  void run(gpu::AllocOp op) {
    runtime.streamFor(frame);
    allocate(op.getMemref(), op.getDynamicSizes(),
             op.getHostShared() ? Memory::HostShared : Memory::Device, 0);
  }

  void run(gpu::DeallocOp op) {
    runtime.streamFor(frame);
    runtime.heap.deallocate(frame.memref(op.getMemref()).allocated);
  }

  void run(gpu::MemcpyOp op) {
    MemrefView to = frame.memref(op.getDst()), from = frame.memref(op.getSrc());
    if (keepsConstant() && !runtime.filledConstants.insert(to.data()).second)
      return;
    if (to.sizes != from.sizes)
      throw Error(Code::OutOfBounds,
                  concat("gpu.memcpy cannot copy a ", heddle::join(from.sizes, "x"),
                         " memref to a ", heddle::join(to.sizes, "x"), " one"));
    Stream stream = runtime.streamFor(frame);
    forEachRun(to, from, [&](std::byte *target, std::byte *source, int64_t count) {
      device.copy(target, source, count * to.elementSize, stream);
    });
    runtime.finish(frame, hostSees(to) || hostSees(from));
  }

  void run(gpu::MemsetOp op) {
    MemrefView to = frame.memref(op.getDst());
    std::span pattern(reinterpret_cast<std::byte *>(frame.at(op.getValue())), to.elementSize);
    Stream stream = runtime.streamFor(frame);
    forEachRun(to, to, [&](std::byte *target, std::byte *, int64_t count) {
      device.fill(target, pattern, count, stream);
    });
    runtime.finish(frame, hostSees(to));
  }

  void run(gpu::WaitOp op) {
    if (op.getAsyncToken())
      runtime.streamFor(frame);
    else if (device.isCapturing() && !runtime.hasTouchedHost)
      return;
    else if (op.getAsyncDependencies().empty())
      device.synchronize();
    else
      for (Value token : op.getAsyncDependencies())
        runtime.wait(frame.get<Stream>(token));
  }

  void run(gpu::HostRegisterOp op) {
    runtime.heap.registerHostMemory(device, frame.memref(op.getValue()).extent());
  }

  void run(gpu::HostUnregisterOp op) {
    runtime.heap.unregisterHostMemory(frame.memref(op.getValue()).extent());
  }

  void run(gpu::SetDefaultDeviceOp op) {
    if (int64_t index = frame.integer(op.getDevIndex()); index != 0)
      throw Error(Code::Device, concat("there is no device ", index, ": a program sees only ",
                                       device.name(), ", as device 0; --device chooses another"));
  }

  void run(gpu::LaunchFuncOp op) {
    if (op.getAsyncObject())
      throw Error(Code::Unsupported, "a launch on a raw stream handle needs async tokens instead");
    Launch launch{.grid = extent(op.getGridSizeOperandValues()),
                  .block = extent(op.getBlockSizeOperandValues()),
                  .stream = runtime.streamFor(frame),
                  .site = frame.site()};
    if (op.hasClusterSize())
      launch.cluster = extent(op.getClusterSizeOperandValues());
    if (Value bytes = op.getDynamicSharedMemorySize())
      launch.dynamicSharedBytes = frame.get<uint32_t>(bytes);
    std::vector<KernelArgument> arguments;
    arguments.reserve(op.getNumKernelOperands());
    for (Value operand : op.getKernelOperands()) {
      if (isa<UnrankedMemRefType>(operand.getType()))
        throw Error(Code::Unsupported, "a kernel cannot take an unranked memref");
      if (isa<MemRefType>(operand.getType()))
        arguments.emplace_back(frame.memref(operand));
      else
        arguments.emplace_back(frame.at(operand));
    }
    KernelTable &kernels = runtime.kernels;
    runtime.finish(frame,
                   kernels.launch(kernels.load(op.getKernel()), launch, std::move(arguments)));
  }

  void run(nvgpu::TmaCreateDescriptorOp op) {
    MemrefView tensor = frame.memref(op.getTensor());
    nvgpu::TensorMapDescriptorType type = op.getTensorMap().getType();
    std::optional<ElementType> element = toElementType(tensor.element);
    if (!element || tensor.rank() != op.getBoxDimensions().size() || tensor.strides.back() != 1)
      throw Error(Code::Argument, "a tensor map needs a memref of numbers that has the box's rank "
                                  "and a contiguous last dimension");
    if (!device.memoryAt(tensor.data()))
      throw Error(Code::AddressSpace, "a tensor map needs memory from gpu.alloc, or host memory "
                                      "that gpu.host_register was given");
    TensorMapSpec spec{.base = tensor.data(),
                       .elementType = *element,
                       .extents = {tensor.sizes.rbegin(), tensor.sizes.rend()},
                       .interleave = int(type.getInterleave()),
                       .swizzle = int(type.getSwizzle()),
                       .l2Promotion = int(type.getL2promo()),
                       .outOfBoundsFill = int(type.getOob())};
    for (int64_t stride : llvm::drop_begin(llvm::reverse(tensor.strides)))
      spec.byteStrides.push_back(stride * tensor.elementSize);
    for (Value size : llvm::reverse(op.getBoxDimensions()))
      spec.box.push_back(frame.integer(size));
    TensorMap map = device.encodeTensorMap(spec);
    std::byte *copy = runtime.heap.allocate(device, {map.size(), Memory::Device});
    device.copy(copy, map.data(), map.size(), nullptr);
    runtime.wait(nullptr);
    frame.set(op.getTensorMap(), copy);
  }

  /// False if it is not one of the calls that lowering/host/Temporaries.h describes.
  bool run(func::CallOp op) {
    StringRef name = op.getCallee();
    auto address = [&](Value operand) { return frame.get<const std::byte *>(operand); };
    if (name == kEnterCall)
      frame.set(op.getResult(0), runtime.heap.now());
    else if (name == kAdoptCall || name == kPinCall)
      runtime.heap.setTemporary(address(op.getOperand(0)), name == kAdoptCall);
    else if (name.starts_with(kKeepCall))
      runtime.heap.freeTemporaries(device, frame.integer(op.getOperand(0)),
                                   llvm::map_to_vector(op.getOperands().drop_front(), address));
    else
      return false;
    return true;
  }

private:
  Extent3 extent(gpu::KernelDim3 sizes) const {
    return {frame.integer(sizes.x), frame.integer(sizes.y), frame.integer(sizes.z)};
  }

  bool keepsConstant() const {
    return frame.op()->hasAttr(kConstantAttr) && !device.sharesHostMemory();
  }

  bool hostSees(const MemrefView &view) const {
    return device.memoryAt(view.data()) != Memory::Device;
  }

  void allocate(TypedValue<MemRefType> result, ValueRange dynamicSizes,
                std::optional<Memory> memory, size_t alignment) {
    MemRefType type = result.getType();
    SmallVector<int64_t> sizes(type.getShape());
    auto nextDynamic = dynamicSizes.begin();
    for (int64_t &size : sizes)
      if (ShapedType::isDynamic(size))
        size = frame.integer(*nextDynamic++);
    std::optional<int64_t> bytes = MemrefView::dense(type.getElementType(), {}).elementSize;
    for (int64_t size : sizes)
      bytes = bytes && size >= 0 ? llvm::checkedMul(*bytes, size) : std::nullopt;
    if (!bytes)
      throw Error(Code::OutOfMemory, "no memref can have the sizes " + heddle::join(sizes, "x"));

    MemrefView view = MemrefView::dense(type.getElementType(), sizes);
    if (!type.getLayout().isIdentity()) {
      if (failed(type.getStridesAndOffset(view.strides, view.offset)) || view.offset < 0 ||
          llvm::any_of(view.strides, [](int64_t stride) { return stride < 0; }))
        throw Error(Code::Unsupported, "only a layout with constant strides can be allocated");
      bytes = view.offset * view.elementSize + view.extent().size();
    }
    if (keepsConstant()) {
      void *&kept = runtime.constants[frame.op()];
      kept = kept ? kept : device.allocate(*bytes, Memory::Device);
      view.aligned = static_cast<std::byte *>(kept);
    } else {
      view.aligned = runtime.heap.allocate(device, {size_t(*bytes), memory, alignment,
                                                    mayHoldAddresses(type.getElementType()),
                                                    frame.op()->hasAttr(kTemporaryAttr)});
    }
    view.allocated = view.aligned;
    frame.set(result, view);
  }

  Runtime &runtime;
  Device &device;
  const Frame &frame;
};

} // namespace

bool runMemoryOrLaunchOp(Runtime &runtime, const Frame &frame) {
  return TypeSwitch<Operation *, bool>(frame.op())
      .Case<gpu::LaunchFuncOp, memref::AllocOp, memref::DeallocOp, gpu::AllocOp, gpu::DeallocOp,
            gpu::MemcpyOp, gpu::MemsetOp, gpu::WaitOp, gpu::HostRegisterOp, gpu::HostUnregisterOp,
            gpu::SetDefaultDeviceOp, nvgpu::TmaCreateDescriptorOp>([&](auto op) {
        Handlers(runtime, frame).run(op);
        return true;
      })
      .Case([&](func::CallOp op) { return Handlers(runtime, frame).run(op); })
      .Default([](Operation *) { return false; });
}

} // namespace heddle
