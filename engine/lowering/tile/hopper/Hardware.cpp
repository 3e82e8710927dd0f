#include "lowering/tile/hopper/Hardware.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/MmaPlan.h"
#include "lowering/tile/dispatch/Variant.h"
#include "lowering/tile/dispatch/Window.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::tile {

bool isWarpgroupMma(Operation *op, KernelState &state) {
  auto mma = dyn_cast<MmaOp>(op);
  if (!mma || !state.target.features.wgmma)
    return false;
  const Variant *variant = variantFor(mma, state);
  return variant && variant->name == "wgmma";
}

bool canRunAsynchronously(MmaOp op, KernelState &state) {
  return isWarpgroupMma(op, state) &&
         !promotesPartialSums(op, *intrinsicsFor(op, state.target, true).front(), state.target);
}

std::optional<int64_t> slabWidthOf(Value buffer) {
  std::optional<Layout> layout = sharedLayoutOf(buffer);
  auto type = cast<ShapedType>(buffer.getType());
  if (!layout || !layout->swizzle() ||
      *layout != swizzledLayout(type.getShape(), type.getElementTypeBitWidth()))
    return std::nullopt;
  return (16 << layout->swizzle().bits) / elementBytes(type.getElementType());
}

std::optional<Box> boxOfBuffer(Value buffer) {
  constexpr int64_t kLongestSide = 256, kRowAlignment = 16, kAlignment = 128;
  std::optional<Layout> layout = sharedLayoutOf(buffer);
  auto type = cast<ShapedType>(buffer.getType());
  int64_t bytes = elementBytes(type.getElementType());
  if (!layout || type.getRank() == 0)
    return std::nullopt;
  Box box{Shape(type.getShape())};
  if (layout->swizzle()) {
    box.swizzleBytes = 16 << layout->swizzle().bits;
    box.shape.back() = box.swizzleBytes / bytes;
    // The slabs of a stack of matrices lie apart.
    if (*layout != swizzledLayout(layout->shape(), type.getElementTypeBitWidth()) ||
        (type.getRank() > 2 && box.shape.back() != type.getShape().back()))
      return std::nullopt;
  } else if (*layout != Layout::rowMajor(layout->shape())) {
    return std::nullopt;
  }
  bool fits = *llvm::max_element(box.shape) <= kLongestSide &&
              box.shape.back() * bytes % kRowAlignment == 0 &&
              type.getNumElements() * bytes % kAlignment == 0;
  return fits ? std::optional(box) : std::nullopt;
}

Value makePipe(KernelBuilder &b, Location location, int64_t slots) {
  Shape shape{2, slots};
  return AllocOp::create(b, location, bufferType(shape, b.getI64Type()),
                         b.getAttr<LayoutAttr>(Layout::rowMajor(shape)));
}

Value uniformWarp(KernelBuilder &b, Value thread) {
  auto first = gpu::ShuffleOp::create(b, b.i32(b.index(thread) / 32), 0, 32, gpu::ShuffleMode::IDX);
  return arith::IndexCastUIOp::create(b, b.getIndexType(), first.getShuffleResult());
}

std::optional<Layout> boxOfWarp(const Layout &tile, Type element) {
  int64_t bytes = elementBytes(element);
  if (tile.rank() != 2 || tile.copies() != 1 || (bytes != 2 && bytes != 4) ||
      element.getIntOrFloatBitWidth() != 8 * bytes)
    return std::nullopt;
  // An accumulator of 16 by 8, repeated across a slab.
  Layout acc(
      {.shape = {16, 8}, .registers = {{2, 1, 1}, {2, 0, 8}}, .lanes = {{4, 1, 2}, {8, 0, 1}}});
  for (int64_t rowBytes : {128, 64, 32}) {
    Layout box = acc.repeat(Axis::Register, 1, rowBytes / bytes / 8);
    int64_t count = box.size(Axis::Register);
    auto repeatsBox = [&](int64_t reg) {
      Coordinates first = tile.apply({reg - reg % count}), step = box.apply({reg % count});
      return tile.apply({reg}) == Coordinates{first[0] + step[0], first[1] + step[1]};
    };
    if (tile.digits(Axis::Lane) == box.digits(Axis::Lane) &&
        tile.size(Axis::Register) % count == 0 &&
        llvm::all_of(llvm::seq(tile.size(Axis::Register)), repeatsBox))
      return box;
  }
  return std::nullopt;
}

void fenceAsyncProxy(KernelBuilder &b) {
  NVVM::FenceProxyOp::create(b, NVVM::ProxyKind::async_shared,
                             b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}

} // namespace heddle::tile
