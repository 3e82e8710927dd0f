#include "devices/host/SpecializedLaunch.h"

#include "dialects/ElementTypes.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/Specialization.h"

#include <bit>

using namespace mlir;

namespace heddle {
namespace {

/// The kernel counts blocks in signed 32 bits. This leaves room to step past the last.
constexpr int64_t kLargestCount = 1 << 30;
/// Fetching 256 bytes at a time gains nothing, and costs a tenth where rows are not aligned to
/// that.
constexpr int kL2Promotion128 = 2;

/// The argument with the map's axes and extents. Without those it is as it was given.
MemrefView arranged(ArrayRef<KernelArgument> arguments, int64_t argument, DenseI64ArrayAttr axes) {
  const auto &whole = std::get<MemrefView>(arguments[argument]);
  MemrefView view = whole;
  for (int64_t position = 0; axes && position < whole.rank(); ++position) {
    auto [source, holder, extent] =
        MapAxis{axes[3 * position], axes[3 * position + 1], axes[3 * position + 2]};
    if (holder != MapAxis::kConstant) {
      const auto *memory = std::get_if<MemrefView>(&arguments[holder]);
      extent = memory ? memory->sizes[extent]
                      : *static_cast<int64_t *>(std::get<void *>(arguments[holder]));
    }
    view.sizes[position] = std::min(extent, whole.sizes[source]);
    view.strides[position] = whole.strides[source];
  }
  return view;
}

int64_t evaluate(AffineExpr number, ArrayRef<KernelArgument> arguments, ArrayRef<Type> types) {
  if (auto constant = dyn_cast<AffineConstantExpr>(number))
    return constant.getValue();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(number)) {
    Type type = types[symbol.getPosition()];
    unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    uint64_t bits = 0;
    std::memcpy(&bits, std::get<void *>(arguments[symbol.getPosition()]),
                llvm::divideCeil(width, 8));
    return llvm::SignExtend64(bits, width);
  }
  auto both = cast<AffineBinaryOpExpr>(number);
  uint64_t left = evaluate(both.getLHS(), arguments, types),
           right = evaluate(both.getRHS(), arguments, types);
  return both.getKind() == AffineExprKind::Add ? left + right : left * right;
}

/// Only TMA's additions look at more than its size.
ElementType typeInMap(Type element, int64_t bytes) {
  constexpr ElementType kBySize[] = {ElementType::U8, ElementType::U16, ElementType::U32};
  return element.isF32() || element.isF16() || element.isBF16()
             ? *toElementType(element)
             : kBySize[std::countr_zero(uint64_t(bytes))];
}

/// A load may end anywhere in a row. A store is trusted only with whole units of 16 bytes.
std::optional<TensorMapSpec> describe(const MemrefView &view, Type element, int64_t swizzleBytes,
                                      ArrayRef<int64_t> box, bool mayStore) {
  TensorMapSpec spec{.base = view.data(),
                     .elementType = typeInMap(element, view.elementSize),
                     .extents = {view.sizes.rbegin(), view.sizes.rend()},
                     .box = std::vector<int64_t>(view.rank(), 1),
                     .swizzle = swizzleBytes ? std::countr_zero(uint64_t(swizzleBytes / 16)) : 0,
                     .l2Promotion = kL2Promotion128};
  llvm::copy(llvm::reverse(box), spec.box.begin());
  for (int64_t stride : llvm::drop_begin(llvm::reverse(view.strides)))
    spec.byteStrides.push_back(stride * view.elementSize);

  auto isAligned = [](int64_t bytes) { return bytes > 0 && bytes % 16 == 0; };
  bool fits = view.strides.back() == 1 && isAligned(reinterpret_cast<intptr_t>(spec.base)) &&
              (!mayStore || isAligned(view.sizes.back() * view.elementSize)) &&
              llvm::all_of(spec.byteStrides,
                           [&](int64_t bytes) { return isAligned(bytes) && bytes < 1LL << 40; }) &&
              llvm::all_of(spec.extents, [](int64_t extent) {
                return extent > 0 && extent <= kLargestTmaExtent;
              });
  return fits ? std::optional(spec) : std::nullopt;
}

} // namespace

bool isPersistent(Operation *kernel) {
  auto function = cast<FunctionOpInterface>(kernel);
  return function.getNumArguments() &&
         function.getArgAttr(function.getNumArguments() - 1, kTensorMapAttr);
}

LaunchSpecializer::LaunchSpecializer(Operation *kernel, Device &device)
    : device(device), types(cast<FunctionOpInterface>(kernel).getArgumentTypes()),
      block(*promisedSize(kernel, "known_block_size")), isUneven(kernel->hasAttr(kUnevenAttr)) {
  if (auto axis = kernel->getAttrOfType<IntegerAttr>(kPairedAxisAttr))
    pairedAxis = axis.getInt();
  auto function = cast<FunctionOpInterface>(kernel);
  for (unsigned position = 0; position < function.getNumArguments(); ++position)
    if (auto map = function.getArgAttrOfType<DenseI64ArrayAttr>(position, kTensorMapAttr))
      recipes.push_back({map[0], map[1], map.asArrayRef().drop_front(2),
                         function.getArgAttrOfType<DenseI64ArrayAttr>(position, kMapAxesAttr),
                         function.getArgAttrOfType<AffineMapAttr>(position, kMapShapeAttr),
                         !function.getArgAttr(position, kOnlyLoadsAttr)});
  last.maps.resize(recipes.size());
}

/// A cluster takes longer to start, which pays over several rounds, or if it holds all the readers.
bool LaunchSpecializer::runsInPairs(const Extent3 &grid) const {
  int64_t blocks = llvm::product_of(grid), alike = pairedAxis ? grid[*pairedAxis] : 1;
  return blocks % 2 == 0 && (alike == 2 || (alike > 2 && blocks > device.smCount()));
}

SpecializedLaunch *LaunchSpecializer::specialize(Launch &launch,
                                                 ArrayRef<KernelArgument> arguments) {
  int64_t blocks = llvm::product_of(launch.grid);
  if (launch.cluster != Extent3{1, 1, 1} || launch.dynamicSharedBytes || blocks == 0 ||
      blocks > kLargestCount)
    return nullptr;
  for (auto [recipe, map] : llvm::zip(recipes, last.maps)) {
    MemrefView view = arranged(arguments, recipe.argument, recipe.axes);
    if (recipe.shape) {
      // The axis for a view's offset has to reach the whole array.
      if (view.count() * view.elementSize / 16 > kLargestTmaExtent)
        return nullptr;
      auto numbers =
          llvm::map_to_vector(recipe.shape.getValue().getResults(),
                              [&](AffineExpr each) { return evaluate(each, arguments, types); });
      view.sizes.assign(numbers.begin(), numbers.begin() + numbers.size() / 2);
      view.strides.assign(numbers.begin() + numbers.size() / 2, numbers.end());
    }
    MemrefView::Slots slots = view.slots();
    if (slots == recipe.madeFor)
      continue;
    std::optional<TensorMapSpec> spec =
        describe(view, cast<ShapedType>(types[recipe.argument]).getElementType(),
                 recipe.swizzleBytes, recipe.box, recipe.mayStore);
    if (!spec)
      return nullptr;
    map = device.encodeTensorMap(*spec);
    recipe.madeFor = std::move(slots);
  }

  int64_t pair = runsInPairs(launch.grid) ? 2 : 1;
  int64_t workers = std::clamp<int64_t>(device.smCount() / pair, 1, blocks / pair);
  // The fewest workers that finish in as many rounds: each round then has less to keep in L2.
  if (!isUneven)
    workers = llvm::divideCeil(blocks / pair, llvm::divideCeil(blocks / pair, workers));
  last.grid = std::exchange(launch.grid, {workers * pair, 1, 1});
  launch.cluster = {pair, 1, 1};
  launch.block = block;
  return &last;
}

} // namespace heddle
