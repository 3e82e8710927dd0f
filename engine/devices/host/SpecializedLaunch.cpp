#include "devices/host/SpecializedLaunch.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/Specialization.h"

#include <bit>

using namespace mlir;

namespace heddle {
namespace {

/// The copy counts blocks, and TMA takes coordinates, in signed 32 bits. This leaves room to step
/// past the end.
constexpr int64_t largestCount = 1 << 30;
/// Fetching 256 bytes at a time gains nothing, and costs a tenth where rows are not aligned to
/// that.
constexpr int l2Promotion128 = 2;

std::optional<TensorMapSpec> describe(const MemrefView &view, int64_t rows, int64_t columns) {
  // A copy does not look at its elements.
  constexpr ElementType bySize[] = {ElementType::U8, ElementType::U16, ElementType::U32};
  TensorMapSpec spec{.base = view.data(),
                     .elementType = bySize[std::countr_zero(uint64_t(view.elementSize))],
                     .extents = {view.sizes.rbegin(), view.sizes.rend()},
                     .box = std::vector<int64_t>(view.rank(), 1),
                     .swizzle = std::countr_zero(uint64_t(columns * view.elementSize / 16)),
                     .l2Promotion = l2Promotion128};
  spec.box[0] = columns;
  spec.box[1] = rows;
  for (int64_t stride : llvm::drop_begin(llvm::reverse(view.strides)))
    spec.byteStrides.push_back(stride * view.elementSize);

  auto isAligned = [](int64_t bytes) { return bytes > 0 && bytes % 16 == 0; };
  bool fits = view.strides.back() == 1 && isAligned(reinterpret_cast<intptr_t>(spec.base)) &&
              isAligned(view.sizes.back() * view.elementSize) &&
              llvm::all_of(spec.byteStrides,
                           [&](int64_t bytes) { return isAligned(bytes) && bytes < 1LL << 40; }) &&
              llvm::all_of(spec.extents,
                           [](int64_t extent) { return extent > 0 && extent <= largestCount; });
  return fits ? std::optional(spec) : std::nullopt;
}

} // namespace

std::optional<SpecializedLaunch> specializeLaunch(const LoadedKernel &copy, const Launch &launch,
                                                  ArrayRef<KernelArgument> arguments,
                                                  Device &device) {
  int64_t blocks = launch.grid[0] * launch.grid[1] * launch.grid[2];
  if (launch.cluster != Extent3{1, 1, 1} || launch.dynamicSharedBytes || blocks > largestCount)
    return std::nullopt;

  SpecializedLaunch special{launch, launch.grid};
  auto function = cast<FunctionOpInterface>(copy.function);
  for (unsigned position = arguments.size(); position < function.getNumArguments(); ++position)
    if (auto map = function.getArgAttrOfType<DenseI64ArrayAttr>(position, tensorMapAttr)) {
      auto spec = describe(std::get<MemrefView>(arguments[map[0]]), map[1], map[2]);
      if (!spec)
        return std::nullopt;
      special.maps.push_back(device.encodeTensorMap(*spec));
    }

  auto pairedAxis = function->getAttrOfType<IntegerAttr>(pairedAxisAttr);
  int64_t pair = pairedAxis && launch.grid[pairedAxis.getInt()] % 2 == 0 ? 2 : 1;
  special.launch.cluster = {pair, 1, 1};
  special.launch.grid = {std::min(blocks, std::max<int64_t>(device.units() / pair, 1) * pair), 1,
                         1};
  special.launch.block = *promisedSize(function, "known_block_size");
  return special;
}

} // namespace heddle
