#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {

int64_t elementBytes(Type element) {
  auto bytesFor = [](int64_t bits) { return llvm::PowerOf2Ceil(llvm::divideCeil(bits, 8)); };
  return TypeSwitch<Type, int64_t>(element)
      .Case<IntegerType, FloatType>([&](auto number) { return bytesFor(number.getWidth()); })
      .Case([](ComplexType complex) { return 2 * elementBytes(complex.getElementType()); })
      .Case([&](VectorType vector) {
        int64_t row = vector.getRank() ? vector.getShape().back() : 1;
        int64_t bits = vector.getElementType().isIndex() ? 64 : vector.getElementTypeBitWidth();
        return vector.getNumElements() / row * bytesFor(row * bits);
      })
      .Case([](MemRefType memref) { return 8 * (3 + 2 * memref.getRank()); })
      .Case([](UnrankedMemRefType) { return 16; })
      .Default([](Type) { return 8; });
}

bool isWorkgroupMemory(BaseMemRefType type) {
  if (auto number = dyn_cast_or_null<IntegerAttr>(type.getMemorySpace()))
    return number.getInt() == 3;
  return gpu::GPUDialect::isWorkgroupMemoryAddressSpace(type.getMemorySpace());
}

void walkWithCallees(Operation *kernel, function_ref<void(Operation *)> visit) {
  SetVector<Operation *> functions;
  functions.insert(kernel);
  for (size_t next = 0; next < functions.size(); ++next)
    functions[next]->walk([&](Operation *op) {
      visit(op);
      if (auto call = dyn_cast<CallOpInterface>(op))
        if (Operation *callee = call.resolveCallable())
          functions.insert(callee);
    });
}

int64_t staticSharedBytes(Operation *kernel) {
  int64_t bytes = 0;
  auto add = [&](TypeRange types) {
    for (Type type : types)
      if (auto memref = cast<MemRefType>(type);
          isWorkgroupMemory(memref) && memref.hasStaticShape())
        bytes += memref.getNumElements() * elementBytes(memref.getElementType());
  };
  DenseSet<StringRef> globals;
  walkWithCallees(kernel, [&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<gpu::GPUFuncOp, gpu::LaunchOp>(
            [&](auto owner) { add(ValueRange(owner.getWorkgroupAttributions()).getTypes()); })
        .Case<memref::AllocOp, memref::AllocaOp>([&](auto alloc) { add(alloc->getResultTypes()); })
        .Case([&](memref::GetGlobalOp global) {
          if (globals.insert(global.getName()).second)
            add(global->getResultTypes());
        })
        .Case([&](nvgpu::MBarrierCreateOp create) {
          bytes += 8 * create.getBarriers().getType().getNumBarriers();
        });
  });
  return bytes;
}

std::optional<Extent3> promisedSize(Operation *kernel, StringRef name) {
  auto sizes = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
  if (!sizes)
    sizes = kernel->getAttrOfType<DenseI32ArrayAttr>(("gpu." + name).str());
  if (!sizes || sizes.size() != 3)
    return std::nullopt;
  return Extent3{sizes[0], sizes[1], sizes[2]};
}

} // namespace heddle
