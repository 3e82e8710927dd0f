#include "lowering/tile/dispatch/Exchange.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/MatrixMoves.h"
#include "lowering/tile/dispatch/Spill.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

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
Value readFromOwners(DispatchContext &context, const Window &scratch, const Layout &to,
                     Value otherwise, function_ref<Index(const Indices &)> warpOf) {
  KernelBuilder &b = context.builder;
  Type element = scratch.elementType(), bits = b.getIntegerType(element.getIntOrFloatBitWidth());
  ThreadElements mine(context, to);
  Registers kept(b, otherwise);
  return tabulate(b, cast<VectorType>(otherwise.getType()), [&](Index reg) {
    Indices place = mine[reg];
    auto read = [&]() -> Value {
      Index block = warpOf(place) / (context.warps() / context.blocks());
      Value remote = NVVM::MapaOp::create(b, b.getType<LLVM::LLVMPointerType>(/*addressSpace=*/7),
                                          scratch.sharedPointer(place), b.i32(block));
      return b.fromBits(LLVM::LoadOp::create(b, bits, remote), element);
    };
    return b.choose(mine.isIn(scratch, reg), read, [&] { return kept[reg]; });
  });
}

} // namespace

Type storedType(Type element) {
  return element.isIndex() ? IntegerType::get(element.getContext(), 64) : element;
}

Value castRegisters(KernelBuilder &b, Value registers, Type element) {
  auto type = cast<VectorType>(registers.getType()).clone(element);
  return type == registers.getType() ? registers : arith::IndexCastOp::create(b, type, registers);
}

int64_t exchangeBytes(const DispatchContext &context, const Shape &shape, Type element) {
  Type stored = storedType(element);
  return llvm::product_of(pieceOf(shape, stored, context.scratchBudget())) * elementBytes(stored);
}

Value exchange(DispatchContext &context, Value registers, const Shape &shape, const Layout &from,
               const Layout &to, const std::optional<Layout> &order) {
  KernelBuilder &b = context.builder;
  Type element = getElementTypeOrSelf(registers), stored = storedType(element);
  // The buffer's rows run the way that the writer's registers do.
  if (!order && shape.size() == 2 && from.contiguousRun(0) > from.contiguousRun(1) &&
      !(context.target().features.stmatrix && isMadeOfMatrices(from, stored)))
    return exchange(context, registers, {shape[1], shape[0]}, from.transposed(), to.transposed());
  registers = castRegisters(b, registers, stored);
  Shape whole = order ? Shape{order->elementCount()} : shape;
  Shape piece = pieceOf(whole, stored, context.scratchBudget());
  Layout arrangement = swizzledLayout(piece, 8 * elementBytes(stored));
  Window scratch = Window::scratch(context, stored, arrangement);
  auto asResult = [&](const Window &window) { return order ? window.reshaped(*order) : window; };
  auto warpOf = [&](const Indices &place) {
    Indices source = order ? Indices(shape.size()) : place;
    if (order)
      advance(source, Layout::rowMajor(shape).digits(Axis::Offset),
              ownerOn(Axis::Offset, *order, place));
    return ownerOn(Axis::Warp, from, source);
  };
  auto movesMatrices = [&](const Layout &layout) {
    return !order && piece == whole && context.blocks() == 1 && layout.shape() == shape &&
           arrangement.swizzle() && !isSpilled(layout.size(Axis::Register)) &&
           isMadeOfMatrices(layout, stored);
  };
  const TargetFeatures &has = context.target().features;
  auto passThrough = [&](const Window &window, Value otherwise) {
    if (has.stmatrix && movesMatrices(from) &&
        llvm::none_of(from.digits(Axis::Lane), std::mem_fn(&Digit::replicates)))
      b.when(holdsFirstCopy(context, from),
             [&] { storeMatrices(context, window, from, b.unpack(registers)); });
    else
      writeFragment(context, order ? window.reshaped(Layout::rowMajor(shape)) : window, from,
                    registers);
    context.barrier();
    if (has.ldmatrix && movesMatrices(to))
      return b.pack(loadMatrices(context, window, to));
    return context.blocks() > 1 ? readFromOwners(context, asResult(window), to, otherwise, warpOf)
                                : b.pack(readFragment(context, asResult(window), to, otherwise));
  };
  Value nothing = vector::BroadcastOp::create(b, VectorType::get(to.size(Axis::Register), stored),
                                              b.zero(stored));
  if (piece == whole) {
    Value moved = passThrough(scratch, nothing);
    // A block must not reuse its memory, or end, while others read it.
    if (context.blocks() > 1)
      context.barrier();
    return castRegisters(b, moved, element);
  }

  int axis = longestAxis(whole);
  auto movePiece = [&](OpBuilder &, Location, Value start, ValueRange earlier) {
    Window window = scratch.asPieceOf(whole, axis, b.index(start));
    Value moved = passThrough(window, earlier.front());
    context.barrier();
    scf::YieldOp::create(b, moved);
  };
  SmallVector<Value> bounds = b.values({0, whole[axis], piece[axis]});
  auto loop = scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], nothing, movePiece);
  return castRegisters(b, loop.getResult(0), element);
}

} // namespace heddle::tile
