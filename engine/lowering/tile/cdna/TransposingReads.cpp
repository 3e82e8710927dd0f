#include "lowering/tile/cdna/TransposingReads.h"

#include "lowering/tile/dispatch/Fragments.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"

using namespace mlir;

namespace heddle::tile {

constexpr int64_t kColumns = 16, kLaneBits = 64;

bool suitsTransposingReads(const Layout &layout, Type element) {
  int64_t bits = element.getIntOrFloatBitWidth();
  if (layout.rank() != 2 || (bits != 8 && bits != 16) || layout.digits(Axis::Lane).empty())
    return false;
  Digit lanes = layout.digits(Axis::Lane).front();
  return layout.contiguousRun(0) % (kLaneBits / bits) == 0 && lanes.dim == 1 && lanes.stride == 1 &&
         lanes.extent % kColumns == 0;
}

SmallVector<Value> readTransposed(DispatchContext &context, const Window &window,
                                  const Layout &layout) {
  KernelBuilder &b = context.builder;
  int64_t count = kLaneBits / window.elementType().getIntOrFloatBitWidth();
  Indices first = warpOrigin(context, layout);
  advance(first, layout.digits(Axis::Lane), context.lane() / kColumns * kColumns);
  Index place = context.lane() % kColumns * count;
  first[0] += place / kColumns;
  first[1] += place % kColumns;
  SmallVector<Value> elements;
  for (int64_t reg = 0; reg < layout.size(Axis::Register); reg += count) {
    Coordinates step = layout.apply({reg});
    auto [memory, indices] = window.at({first[0] + step[0], first[1] + step[1]});
    elements.append(b.unpack(amdgpu::TransposeLoadOp::create(
        b, VectorType::get(count, window.elementType()), memory, indices)));
  }
  return elements;
}

} // namespace heddle::tile
