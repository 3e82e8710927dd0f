#include "values/Aliasing.h"

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle {
namespace {

struct Interval {
  int64_t begin, length;
};

/// With a `period`, leaves out the axes that step by a multiple of it.
Interval spanOf(const Footprint &array, int64_t period = 0) {
  Interval span{array.start, array.elementBytes};
  for (auto [size, stride] : llvm::zip(array.sizes, array.strides))
    if (int64_t step = stride * array.elementBytes; !period || step % period) {
      span.begin += std::min<int64_t>((size - 1) * step, 0);
      span.length += std::abs((size - 1) * step);
    }
  return span;
}

/// Null unless `memory` is a view.
Value sourceOf(Value memory) {
  Operation *op = memory.getDefiningOp();
  if (auto view = dyn_cast_or_null<ViewLikeOpInterface>(op))
    return view.getViewSource();
  return isa_and_nonnull<tile::SlotOp, memref::TransposeOp>(op) ? op->getOperand(0) : nullptr;
}

/// Whether its type counts the offset in the root's elements, from the root's base pointer.
bool keepsBase(Value memory) {
  Value source = sourceOf(memory);
  return !source ||
         (isa<memref::SubViewOp, memref::CastOp, memref::ReinterpretCastOp, memref::CollapseShapeOp,
              memref::ExpandShapeOp, memref::TransposeOp>(memory.getDefiningOp()) &&
          keepsBase(source));
}

bool viewsMayOverlap(Value first, Value second) {
  std::array<SmallVector<int64_t>, 2> strides;
  std::array<Footprint, 2> arrays;
  for (auto [view, steps, array] : llvm::zip(std::array{first, second}, strides, arrays)) {
    auto type = dyn_cast<MemRefType>(view.getType());
    if (!type || !type.hasStaticShape() || !keepsBase(view) ||
        failed(type.getStridesAndOffset(steps, array.start)) ||
        ShapedType::isDynamic(array.start) || ShapedType::isDynamicShape(steps))
      return true;
    array.sizes = type.getShape();
    array.strides = steps;
  }
  return mayOverlap(arrays[0], arrays[1]);
}

bool isInWorkgroupSpace(Value memory) {
  Attribute space = cast<BaseMemRefType>(memory.getType()).getMemorySpace();
  auto number = dyn_cast_or_null<IntegerAttr>(space);
  return number ? number.getValue() == 3 : gpu::GPUDialect::isWorkgroupMemoryAddressSpace(space);
}

/// Null unless the root is one of a function's arguments or attributions.
FunctionOpInterface functionOf(Value root) {
  auto argument = dyn_cast<BlockArgument>(root);
  return argument && argument.getOwner()->isEntryBlock()
             ? dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp())
             : nullptr;
}

/// Whether no other argument, allocation or global can be this root's memory.
bool isExclusive(Value root) {
  if (FunctionOpInterface function = functionOf(root)) {
    unsigned position = cast<BlockArgument>(root).getArgNumber();
    return position >= function.getNumArguments() ||
           (isa<gpu::GPUFuncOp>(*function) && function.getArgAttr(position, kDisjointAttr));
  }
  return isa_and_nonnull<tile::AllocOp, memref::AllocOp, memref::AllocaOp, gpu::AllocOp>(
      root.getDefiningOp());
}

/// Any other root, such as the result of a select or a call, may stand for any memory.
bool hasKnownOrigin(Value root) {
  if (auto view = root.getDefiningOp<bufferization::ToBufferOp>())
    return bool(functionOf(view.getTensor()));
  return isExclusive(root) || functionOf(root) || root.getDefiningOp<memref::GetGlobalOp>();
}

} // namespace

bool mayOverlap(const Footprint &first, const Footprint &second) {
  if (llvm::is_contained(first.sizes, 0) || llvm::is_contained(second.sizes, 0))
    return false;
  Interval a = spanOf(first), b = spanOf(second);
  if (a.begin + a.length <= b.begin || b.begin + b.length <= a.begin)
    return false;
  // Arrays that interleave are apart if they take different parts of every row.
  for (const Footprint *array : {&first, &second})
    for (int64_t stride : array->strides)
      if (int64_t period = std::abs(stride * array->elementBytes)) {
        a = spanOf(first, period);
        b = spanOf(second, period);
        int64_t distance = llvm::mod(b.begin - a.begin, period);
        if (distance >= a.length && distance + b.length <= period)
          return false;
      }
  return true;
}

Value rootOf(Value memory) {
  Value source = sourceOf(memory);
  return source && isa<BaseMemRefType>(source.getType()) ? rootOf(source) : memory;
}

bool mayOverlap(Value first, Value second) {
  if (!isa<BaseMemRefType>(first.getType()) || !isa<BaseMemRefType>(second.getType()))
    return false;
  Value a = rootOf(first), b = rootOf(second);
  if (a == b)
    return viewsMayOverlap(first, second);
  if (isInWorkgroupSpace(a) != isInWorkgroupSpace(b))
    return false;
  auto global = a.getDefiningOp<memref::GetGlobalOp>();
  if (auto other = b.getDefiningOp<memref::GetGlobalOp>(); global && other)
    return global.getName() == other.getName();
  return !(isExclusive(a) && hasKnownOrigin(b)) && !(isExclusive(b) && hasKnownOrigin(a));
}

bool overlapIfArgumentsDo(Value first, Value second) {
  Value a = rootOf(first), b = rootOf(second);
  return a != b && functionOf(a) && functionOf(b) && mayOverlap(a, b);
}

bool isSameView(Value first, Value second) {
  if (first == second)
    return true;
  auto a = dyn_cast<OpResult>(first), b = dyn_cast<OpResult>(second);
  return a && b && a.getResultNumber() == b.getResultNumber() && !a.getOwner()->getNumRegions() &&
         isMemoryEffectFree(a.getOwner()) &&
         OperationEquivalence::isEquivalentTo(
             a.getOwner(), b.getOwner(), [](Value x, Value y) { return success(isSameView(x, y)); },
             nullptr, OperationEquivalence::IgnoreLocations);
}

} // namespace heddle
