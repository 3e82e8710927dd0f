#include "lowering/tile/hopper/OperandDescriptors.h"

#include "hardware/Descriptors.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/Window.h"
#include "lowering/tile/hopper/Hardware.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace heddle::tile {

OperandDescriptors::OperandDescriptors(DispatchContext &context, Family family, Value buffer,
                                       int depthAxis, Index groups, int64_t groupExtent)
    : b(context.builder), layout(*sharedLayoutOf(buffer)), depthAxis(depthAxis),
      bytes(elementBytes(getElementTypeOrSelf(buffer))) {
  int64_t rowBytes = *slabWidthOf(buffer) * bytes, slabBytes = layout.shape()[0] * rowBytes;
  SharedDescriptor fields{.leadingOffset = depthAxis == 1 ? 16 : slabBytes,
                          .strideOffset = 8 * rowBytes,
                          .swizzle = int(rowBytes)};
  Index address = b.index(Window(context, buffer).sharedAddress({0, 0})) & 0x3FFFF;
  if (!groups.isConstant())
    address += groups * bytesTo(groupExtent, 0);
  if (context.isCramped())
    address = context.keptInLoop(address, 0x3FFFF);
  first = address / 16 + int64_t(fields.encode(family));
}

Value OperandDescriptors::at(int64_t along, int64_t depth) const {
  return arith::IndexCastOp::create(b, b.getI64Type(), b.value(first + bytesTo(along, depth) / 16));
}

int64_t OperandDescriptors::bytesTo(int64_t along, int64_t depth) const {
  return bytes *
         layout.offsetOf(depthAxis == 1 ? Coordinates{along, depth} : Coordinates{depth, along});
}

} // namespace heddle::tile
