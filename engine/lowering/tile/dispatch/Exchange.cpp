#include "lowering/tile/dispatch/Exchange.h"

#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/Fragments.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Pieces are cut across the longest axis.
int longestAxis(const Shape &shape) { return llvm::max_element(shape) - shape.begin(); }

Shape pieceOf(Shape shape, Type element, int64_t budget) {
  int64_t &extent = shape[longestAxis(shape)];
  while (extent > 1 && llvm::product_of(shape) * elementBytes(element) > budget)
    extent = llvm::divideCeil(extent, 2);
  return shape;
}

/// In a cluster, each element is in the scratch of the block that wrote it.
SmallVector<Value> readFromOwners(DispatchContext &context, const Window &scratch,
                                  const Layout &from, const Layout &to) {
  Builder &b = context.builder;
  Type element = scratch.elementType(), bits = b.getIntegerType(element.getIntOrFloatBitWidth());
  ThreadElements mine(context, to);
  SmallVector<Value> registers;
  for (int64_t reg = 0; reg < to.size(Axis::Register); ++reg) {
    Indices place = mine[reg];
    auto read = [&]() -> Value {
      Index block = ownerOn(Axis::Warp, from, place) / (context.warps() / context.blocks());
      Value remote = NVVM::MapaOp::create(b, b.getType<LLVM::LLVMPointerType>(/*addressSpace=*/7),
                                          scratch.sharedPointer(place), b.i32(block));
      return LLVM::LoadOp::create(b, bits, remote);
    };
    Value value = b.choose(scratch.holds(place), read, [&] { return b.zero(bits); });
    registers.push_back(b.fromBits(value, element));
  }
  return registers;
}

} // namespace

Type storedType(Type element) {
  return element.isIndex() ? IntegerType::get(element.getContext(), 64) : element;
}

Value castRegisters(Builder &b, Value registers, Type element) {
  auto type = cast<VectorType>(registers.getType()).clone(element);
  return type == registers.getType() ? registers : arith::IndexCastOp::create(b, type, registers);
}

int64_t exchangeBytes(const DispatchContext &context, const Shape &shape, Type element) {
  Type stored = storedType(element);
  return llvm::product_of(pieceOf(shape, stored, context.scratchBudget())) * elementBytes(stored);
}

Value exchange(DispatchContext &context, Value registers, const Layout &from, const Layout &to) {
  Builder &b = context.builder;
  Type element = getElementTypeOrSelf(registers), stored = storedType(element);
  registers = castRegisters(b, registers, stored);
  Shape piece = pieceOf(from.shape(), stored, context.scratchBudget());
  Window scratch =
      Window::scratch(context, stored, swizzledLayout(piece, 8 * elementBytes(stored)));
  auto passThrough = [&](const Window &window) {
    writeFragment(context, window, from, registers);
    context.barrier();
    return context.blocks() > 1 ? readFromOwners(context, window, from, to)
                                : readFragment(context, window, to);
  };
  if (piece == from.shape()) {
    Value moved = b.pack(passThrough(scratch));
    // A block must not reuse its memory, or end, while others read it.
    if (context.blocks() > 1)
      context.barrier();
    return castRegisters(b, moved, element);
  }

  int axis = longestAxis(from.shape());
  auto movePiece = [&](OpBuilder &, Location, Value start, ValueRange earlier) {
    Window window = scratch.asPieceOf(from.shape(), axis, b.index(start));
    SmallVector<Value> moved = passThrough(window);
    context.barrier();
    ThreadElements mine(context, to);
    for (auto [reg, before] : llvm::enumerate(b.unpack(earlier.front())))
      moved[reg] = b.select(window.holds(mine[reg]), moved[reg], before);
    scf::YieldOp::create(b, b.pack(moved));
  };
  SmallVector<Value> bounds = b.values({0, from.shape()[axis], piece[axis]});
  Value nothing = b.pack(SmallVector<Value>(to.size(Axis::Register), b.zero(stored)));
  auto loop = scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], nothing, movePiece);
  return castRegisters(b, loop.getResult(0), element);
}

} // namespace heddle::tile
