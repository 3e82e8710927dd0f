#include "lowering/tile/dispatch/Window.h"

#include "lowering/tile/analysis/Buffers.h"
#include "values/Arguments.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kWidestAccess = 16;

/// For each axis of the memref, whether the tile may reach outside it.
SmallVector<bool> axesThatMayLeave(const DispatchContext &context, MemRefType type,
                                   ValueRange origin, ArrayRef<int64_t> shape) {
  SmallVector<bool> mayLeave(type.getRank(), false);
  int64_t leading = type.getRank() - shape.size();
  for (auto [axis, index] : llvm::enumerate(origin)) {
    if (!index || type.isDynamicDim(axis)) {
      mayLeave[axis] = true;
      continue;
    }
    Range range = context.rangeOf(index);
    int64_t extent = axis < leading ? 1 : shape[axis - leading];
    mayLeave[axis] = range.low < 0 || range.high > type.getDimSize(axis) - extent;
  }
  return mayLeave;
}

int64_t multipleOfLast(const DispatchContext &context, ValueRange origin) {
  return origin.empty() || !origin.back() ? 1024 : context.multipleOf(origin.back());
}

/// The offset before any swizzle: the digits, read back off the coordinates. Those whose places are
/// below `boundary` are summed apart from the others.
std::array<Index, 2> plainOffset(const Layout &layout, ArrayRef<Index> element, int64_t boundary) {
  std::array<Index, 2> parts;
  int64_t place = 1;
  for (const Digit &digit : layout.digits(Axis::Offset)) {
    Index value = element[digit.dim] / digit.stride;
    bool isSlowest = digit.extent * digit.stride == layout.shape()[digit.dim];
    parts[place >= boundary] += (isSlowest ? value : value % digit.extent) * place;
    place *= digit.extent;
  }
  return parts;
}

/// The stride of the slowest digit along an axis. Whole steps of it add a fixed offset.
int64_t linearStep(const Layout &layout, int axis) {
  int64_t step = 1;
  for (const Digit &digit : layout.digits(Axis::Offset))
    if (digit.dim == axis)
      step = std::max(step, digit.stride);
  return step;
}

int64_t wholeSteps(Index index, int64_t step) {
  return std::max<int64_t>(index.constant(), 0) / step * step;
}

} // namespace

std::optional<Layout> sharedLayoutOf(Value memory) {
  AllocOp buffer = allocationOf(memory);
  if (!buffer || !buffer.getLayout())
    return std::nullopt;
  return buffer.getLayout()->getValue();
}

bool hasWholeSharedRuns(const DispatchContext &context, Value memory, ValueRange origin,
                        ArrayRef<int64_t> shape) {
  std::optional<Layout> layout = sharedLayoutOf(memory);
  if (!layout)
    return false;
  auto type = cast<MemRefType>(memory.getType());
  int64_t run = kWidestAccess / elementBytes(type.getElementType());
  return layout->contiguousRun(layout->rank() - 1) % run == 0 && layout->footprint() % run == 0 &&
         multipleOfLast(context, origin) % run == 0 &&
         !llvm::is_contained(axesThatMayLeave(context, type, origin, shape), true);
}

Window::Window(DispatchContext &context, Value memory, ValueRange indices, ArrayRef<int64_t> shape)
    : context(&context), type(cast<MemRefType>(memory.getType())), memory(memory),
      layout(sharedLayoutOf(memory)), extents(shape), origin(type.getRank()),
      mayLeave(axesThatMayLeave(context, type, indices, shape)),
      originMultiple(multipleOfLast(context, indices)) {
  for (auto [start, index] : llvm::zip(origin, indices))
    start = index ? context.builder.index(index) : 0;
  if (auto slot = memory.getDefiningOp<SlotOp>()) {
    this->memory = slot.getRing();
    type = slot.getRing().getType();
    origin.insert(origin.begin(), context.builder.index(slot.getIndex()));
    mayLeave.insert(mayLeave.begin(), false);
  }
  if (layout) {
    this->memory = context.storageOf(allocationOf(memory));
    slotLength = layout->footprint();
  }
}

Window::Window(DispatchContext &context, Value memory)
    : Window(context, memory, {}, cast<MemRefType>(memory.getType()).getShape()) {}

Window Window::scratch(DispatchContext &context, Type element, const Layout &layout) {
  SmallVector<int64_t> shape{context.runningTeams()};
  llvm::append_range(shape, layout.shape());
  Window window(context, MemRefType::get(shape, element));
  // Teams do not wait for each other, so each keeps to its bytes, whatever type it puts there.
  window.slotLength = std::max(layout.footprint(), context.scratchBudget() / elementBytes(element));
  window.memory = context.scratch(element, window.slotLength);
  window.layout = layout;
  window.extents.assign(layout.shape().begin(), layout.shape().end());
  window.origin.resize(shape.size());
  window.origin.front() = context.runningTeam();
  window.mayLeave.assign(shape.size(), false);
  return window;
}

Window Window::part(ArrayRef<Index> offset, ArrayRef<int64_t> shape) const {
  Window window = *this;
  window.origin = position(offset);
  window.extents.assign(shape.begin(), shape.end());
  for (auto [extent, most] : llvm::zip(llvm::reverse(window.extents), llvm::reverse(extents)))
    extent = std::min(extent, most);
  window.originMultiple = std::gcd(originMultiple, shape.back());
  return window;
}

Window Window::asPieceOf(ArrayRef<int64_t> shape, int axis, Index start) const {
  Window window = *this;
  int64_t place = type.getRank() - shape.size() + axis;
  window.origin[place] += start * -1;
  window.mayLeave[place] = true;
  window.extents.assign(shape.begin(), shape.end());
  window.originMultiple = std::gcd(originMultiple, extents.back());
  return window;
}

Window Window::reshaped(const Layout &newOrder) const {
  Window window = *this;
  window.order = newOrder;
  window.extents.assign(newOrder.shape().begin(), newOrder.shape().end());
  window.originMultiple = std::gcd(originMultiple, newOrder.contiguousRun(newOrder.rank() - 1));
  return window;
}

Indices Window::position(ArrayRef<Index> element) const {
  Indices place = origin;
  if (order) {
    place.back() += plainOffset(*order, element, 0).back();
    return place;
  }
  for (auto [index, offset] : llvm::zip(llvm::reverse(place), llvm::reverse(element)))
    index += offset;
  return place;
}

Index Window::sizeOf(int axis) const {
  if (!type.isDynamicDim(axis))
    return type.getDimSize(axis);
  return context->builder.index(memref::DimOp::create(context->builder, memory, axis));
}

// As much of each constant as possible is taken out of the divisions and the XOR, and added at the
// end. The accesses of an unrolled loop then need only a few addresses among them.
Index Window::offsetInBuffer(ArrayRef<Index> place) const {
  size_t leading = place.size() - layout->rank();
  Index copy;
  for (size_t axis = 0; axis < leading; ++axis)
    copy = copy * type.getDimSize(axis) + place[axis];

  Indices near, far;
  for (auto [axis, index] : llvm::enumerate(place.drop_front(leading))) {
    // Without its constant, an index that may start outside could be negative.
    int64_t steps = mayLeave[leading + axis] ? 0 : wholeSteps(index, linearStep(*layout, axis));
    far.push_back(steps);
    near.push_back(index - steps);
  }
  // If a swizzle changes only the first digit, the others stay out of the XOR. They then become
  // immediate offsets even where only LLVM's unrolling makes them constants.
  const Swizzle &swizzle = layout->swizzle();
  int64_t width = int64_t(1) << (swizzle.base + swizzle.bits);
  bool changesOneDigit = swizzle && layout->digits(Axis::Offset).front().extent == width;
  auto [low, high] = plainOffset(*layout, near, changesOneDigit ? width : 0);
  auto [farLow, farHigh] = plainOffset(*layout, far, changesOneDigit ? width : 0);
  low += farLow;
  high += farHigh;
  Index offset = high;
  if (swizzle) {
    int64_t periods = wholeSteps(high, width << swizzle.shift);
    Index rest = high - periods, flips = rest / (int64_t(1) << swizzle.shift) & swizzle.mask();
    offset = changesOneDigit ? high + (low ^ flips) : (rest ^ flips) + periods;
  }
  if (const Padding &padding = layout->padding()) {
    int64_t rows = wholeSteps(offset, padding.every);
    offset += ((offset - rows) / padding.every + rows / padding.every) * padding.amount;
  }
  return copy * slotLength + offset;
}

Window::Address Window::at(ArrayRef<Index> element) const {
  Indices place = position(element);
  return {memory, context->builder.values(layout ? Indices{offsetInBuffer(place)} : place)};
}

Value Window::sharedAddress(ArrayRef<Index> element) const {
  KernelBuilder &b = context->builder;
  Index start = b.index(memref::ExtractAlignedPointerAsIndexOp::create(b, memory));
  return b.value(start + offsetInBuffer(position(element)) * elementBytes(elementType()));
}

Value Window::sharedPointer(ArrayRef<Index> element) const {
  KernelBuilder &b = context->builder;
  Value address = arith::IndexCastOp::create(b, b.getI64Type(), sharedAddress(element));
  return LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(/*addressSpace=*/3), address);
}

Condition Window::holds(ArrayRef<Index> element) const {
  KernelBuilder &b = context->builder;
  Condition inside;
  // A negative index compares as a huge one.
  for (auto [axis, index] : llvm::enumerate(position(element)))
    if (mayLeave[axis])
      inside = b.both(inside, b.less(index, sizeOf(axis)));
  return inside;
}

int64_t Window::runLength(int64_t wanted) const {
  int64_t bytes = elementBytes(elementType());
  if (!hasUntypedMemory(context->target()) || elementType().getIntOrFloatBitWidth() != 8 * bytes)
    return 1;
  int64_t length =
      std::gcd(std::gcd(wanted, extents.back()), std::max<int64_t>(kWidestAccess / bytes, 1));
  auto divide = [&](int64_t number) {
    if (ShapedType::isStatic(number))
      length = std::gcd(length, number);
  };
  if (mayLeave.back())
    divide(type.getShape().back());
  if (origin.back().isConstant())
    divide(origin.back().constant());
  if (layout) {
    divide(originMultiple);
    divide(layout->contiguousRun(layout->rank() - 1));
    divide(slotLength);
    return length;
  }
  auto [strides, offset] = type.getStridesAndOffset();
  if (strides.back() != 1)
    return 1;
  divide(offset);
  llvm::for_each(ArrayRef(strides).drop_back(), divide);
  return length;
}

/// For a view of an argument whose address has a promised alignment.
bool Window::isKnownToAllowRuns(int64_t length) const {
  auto view = memory.getDefiningOp<memref::ReinterpretCastOp>();
  if (!view || originMultiple % length ||
      promisedMultiple(view.getSource()) % (length * elementBytes(elementType())))
    return false;
  SmallVector<OpFoldResult> counts = view.getMixedStrides();
  counts.back() = view.getMixedOffsets().front();
  if (mayLeave.back())
    counts.push_back(view.getMixedSizes().back());
  return llvm::all_of(counts, [&](OpFoldResult count) {
    std::optional<int64_t> constant = getConstantIntValue(count);
    return (constant ? *constant : context->multipleOf(cast<Value>(count))) % length == 0;
  });
}

Condition Window::allowsRuns(int64_t length) const {
  if (length == 1 || layout || isKnownToAllowRuns(length))
    return nullptr;
  KernelBuilder &b = context->builder;
  // All are multiples of a power of two if the bitwise OR of them all is.
  int64_t bytes = elementBytes(elementType());
  Value bits = context->afterDefinition(
      memory, mayLeave.back() ? "alignment of rows and ends" : "alignment of rows", [&] {
        auto metadata = memref::ExtractStridedMetadataOp::create(b, memory);
        SmallVector<Value> counts{metadata.getOffset()};
        llvm::append_range(counts, metadata.getStrides().drop_back());
        if (mayLeave.back())
          counts.push_back(metadata.getSizes().back());
        Value all = memref::ExtractAlignedPointerAsIndexOp::create(b, memory);
        for (Value count : counts)
          all = arith::OrIOp::create(b, all, b.value(b.index(count) * bytes));
        return all;
      });
  if (originMultiple % length != 0)
    bits = arith::OrIOp::create(b, bits, b.value(origin.back() * bytes));
  return b.equal(b.index(bits) & (length * bytes - 1), 0);
}

Value Window::read(ArrayRef<Index> element, int64_t length) const {
  KernelBuilder &b = context->builder;
  auto [memref, indices] = at(element);
  if (length == 1)
    return b.pack({memref::LoadOp::create(b, memref, indices)});
  auto load = vector::LoadOp::create(b, VectorType::get(length, elementType()), memref, indices);
  load.setAlignment(length * elementBytes(elementType()));
  return load;
}

void Window::write(ArrayRef<Index> element, ArrayRef<Value> elements) const {
  KernelBuilder &b = context->builder;
  auto [memref, indices] = at(element);
  if (elements.size() == 1)
    memref::StoreOp::create(b, elements.front(), memref, indices);
  else
    vector::StoreOp::create(b, b.pack(elements), memref, indices)
        .setAlignment(elements.size() * elementBytes(elementType()));
}

} // namespace heddle::tile
