#include "lowering/tile/emitter/ExpandWarpOps.h"

#include "dialects/Diagnostics.h"
#include "dialects/tile/WarpOps.h"
#include "hardware/Ladder.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/MmaPlan.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tile {
namespace {

using Replacements = SmallVector<Value, 4>;

/// The deepest instruction that divides a step and a warp's tile, and of those the smallest.
const Intrinsic *chooseIntrinsic(EmitterAttr emitter, const Target &target) {
  auto cost = [](const Intrinsic *instruction) {
    return std::pair(-instruction->k, instruction->m * instruction->n);
  };
  const Intrinsic *best = nullptr;
  for (const Intrinsic *instruction :
       intrinsicsFor(target, emitter.getADtype(), emitter.getBDtype(), emitter.getAccumDtype(),
                     /*allowsTf32=*/true)) {
    bool divides = emitter.getMicroK() % instruction->k == 0 &&
                   emitter.getWarpRowTiles() % instruction->m == 0 &&
                   emitter.getWarpColTiles() % instruction->n == 0;
    if (divides && instruction->subgroups == 1 && isOrdinary(*instruction) &&
        (!best || cost(instruction) < cost(best)))
      best = instruction;
  }
  return best;
}

int64_t threadsOf(EmitterAttr emitter, int64_t lanes) {
  return lanes * emitter.getBlockRowWarps() * emitter.getBlockColWarps() * emitter.getReduceK();
}

class Expansion {
public:
  Expansion(Operation *op, EmitterAttr emitter, const Intrinsic &instruction,
            const Extent3 &blockSize)
      : b(op->getLoc(), op), emitter(emitter), blockSize(blockSize),
        lanes(instruction.subgroupSize) {
    warp = {&instruction,
            {},
            emitter.getWarpRowTiles() / instruction.m,
            emitter.getWarpColTiles() / instruction.n};
    block = warp;
    block.grid = {emitter.getBlockRowWarps(), emitter.getBlockColWarps(), emitter.getIsMFirst()};
    threads = threadsOf(emitter, lanes);
    spareWarps = llvm::product_of(blockSize) / threads;
  }

  Replacements expand(WarpBindingOp op) {
    block.grid.mFirst = op.getIsMFirst().value_or(emitter.getIsMFirst());
    Binding place = bind(op.getThread());
    return Replacements(b.values({place.lane, place.column, place.row, place.group}));
  }

  Replacements expand(WarpLoadAOp op) { return {load(op, {emitter, /*isB=*/false}, {}, {})}; }

  Replacements expand(WarpLoadBOp op) {
    return {load(op, {emitter, /*isB=*/true}, op.getZeroExtendAttr(), op.getInterleavedAttr())};
  }

  Replacements expand(WarpMmaOp op) {
    Value left = stepOf(op.getA(), /*isB=*/false, op.getStep());
    Value right = stepOf(op.getB(), /*isB=*/true, op.getStep());
    auto mma = MmaOp::create(b, op.getType(), ValueRange{left, right, op.getAccumulator()});
    mma.setScope(Scope::Warp);
    mma.setIntrinsic(warp.intrinsic->name);
    mma.setTf32(emitter.getADtype().isF32());
    mma.setInt4(emitter.getInt4());
    return {mma};
  }

  Replacements expand(WarpStoreOp op) {
    Binding place = bind(op.getThread());
    if (ValueRange ids = op.getBlockIds(); !ids.empty()) {
      place.row += b.index(ids[0]) * block.grid.rows;
      place.column += b.index(ids[1]) * block.grid.columns;
    }
    Value tile = op.getValue();
    int64_t rows = emitter.getWarpRowTiles(), columns = emitter.getWarpColTiles();
    Indices origin{place.row * rows, place.column * columns};
    if (op.getTarget().getType().getRank() == 4) {
      int64_t m = emitter.getMicroM(), n = emitter.getMicroN();
      tile = reshape(tile, Layout::rowMajor({rows / m, m, columns / n, n})
                               .permute(std::array<int64_t, 4>{0, 2, 1, 3}));
      origin = {place.row * (rows / m), place.column * (columns / n), 0, 0};
    }
    // Warps beyond the emitter's repeat its work, which must not be stored or added twice.
    Condition isFirst;
    if (!op.getThread() && llvm::product_of(blockSize) > threads)
      isFirst = b.less(linearThreadId(b, blockSize), threads);
    b.when(isFirst, [&] {
      if (op.getAtomicAdd())
        AtomicAddOp::create(b, tile, op.getTarget(), b.values(origin), Scope::Warp);
      else
        StoreOp::create(b, tile, op.getTarget(), b.values(origin), Scope::Warp);
    });
    return {};
  }

  Replacements expand(WarpStoreIndexOp op) {
    const Intrinsic &instruction = *warp.intrinsic;
    Layout micro = MmaPlan{&instruction,
                           {},
                           llvm::divideCeilSigned(emitter.getMicroM(), instruction.m),
                           llvm::divideCeilSigned(emitter.getMicroN(), instruction.n)}
                       .c();
    Indices given{b.index(op.getFirst()), b.index(op.getSecond())}, found(2);
    if (op.getInverse()) {
      found = {ownerOn(Axis::Lane, micro, given), ownerOn(Axis::Register, micro, given)};
    } else {
      advance(found, micro.digits(Axis::Lane), given[0]);
      advance(found, micro.digits(Axis::Register), given[1]);
    }
    return Replacements(b.values(found));
  }

  Replacements expand(WarpSplitOp op) {
    auto layoutIn = [&](const MmaPlan &plan) {
      return op.getMatrix() == "C" ? plan.c()
                                   : operandLayout(plan, op.getMatrix() == "B", emitter.getChunk());
    };
    Value tile = op.getSource();
    if (op.getMatrix() == "A" ? emitter.getATransposed()
                              : op.getMatrix() == "B" && emitter.getBTransposed())
      tile = transpose(tile, Scope::Cta);
    Layout whole = layoutIn(block).replicate(Axis::Warp, emitter.getReduceK() * spareWarps);
    return {fromRegisters(toRegisters(tile, whole, Scope::Cta), layoutIn(warp), Scope::Warp)};
  }

  Replacements expand(WarpJoinOp op) {
    Layout whole = block.c();
    if (emitter.getReduceK() > 1)
      whole = whole.insertDim(0).repeat(Axis::Warp, 0, emitter.getReduceK());
    return {fromRegisters(toRegisters(op.getSource(), warp.c(), Scope::Warp),
                          whole.replicate(Axis::Warp, spareWarps), Scope::Cta)};
  }

private:
  struct Binding {
    Index lane, row, column, group;
  };

  Binding bind(Value given) {
    Index thread = given ? b.index(given) : linearThreadId(b, blockSize), number = thread / lanes;
    auto take = [&](int64_t count) { return std::exchange(number, number / count) % count; };
    Binding place{.lane = thread % lanes};
    if (block.grid.mFirst)
      place.column = take(block.grid.columns);
    place.row = take(block.grid.rows);
    if (!block.grid.mFirst)
      place.column = take(block.grid.columns);
    place.group = number % emitter.getReduceK();
    return place;
  }

  static Layout operandLayout(const MmaPlan &plan, bool isB, int64_t depth) {
    return isB ? plan.b(depth) : plan.a(depth);
  }

  template <typename Op>
  Value load(Op op, const EmitterOperand &operand, UnitAttr zeroExtend, UnitAttr interleaved) {
    Binding place = bind(op.getThread());
    Index part = operand.isB ? place.column : place.row, step = b.index(op.getStep());
    int64_t depth = emitter.getMicroK();
    if (op.getGroup())
      step += b.index(op.getGroup()) * (emitter.getChunk() / depth);

    MemRefType memory = op.getSource().getType();
    Shape shape = operand.storedShape(operand.extent, depth);
    Indices offset{part * operand.extent, step * depth};
    if (!operand.isDepthLast)
      std::swap(offset[0], offset[1]);
    if (operand.transformKind) {
      shape = {operand.extent / 16, 1};
      llvm::append_range(shape, microTileShape(emitter, operand, memory));
      offset = {part * shape[0], step};
      offset.resize(shape.size());
    }
    offset.insert(offset.begin(), memory.getRank() - shape.size(), 0);
    for (auto [index, origin] : llvm::zip(offset, op.getIndices()))
      index += b.index(origin);
    Value tile = LoadOp::create(b, RankedTensorType::get(shape, memory.getElementType()),
                                op.getSource(), b.values(offset), Value(), Scope::Warp);

    if (operand.valuesPerByte > 1) {
      shape.back() *= operand.valuesPerByte;
      tile = UnpackOp::create(b, RankedTensorType::get(shape, operand.element), tile,
                              shape.size() - 1, Scope::Warp, bool(zeroExtend), bool(interleaved));
    }
    if (operand.transformKind) {
      LadderOrder order{operand.transformKind, operand.isB, int(256 / depth)};
      tile = reshape(tile, order.layout(operand.extent, depth));
    }
    if (operand.isDepthLast == operand.isB)
      tile = transpose(tile, Scope::Warp);
    Type pinned = withLayout(tile.getType(), operandLayout(warp, operand.isB, depth));
    return retype(retype(tile, pinned, Scope::Warp), tile.getType(), Scope::Warp);
  }

  /// Registers cannot be indexed, so this selects among the steps. In an unrolled loop, that folds.
  Value stepOf(Value tile, bool isB, Value step) {
    int64_t depth = cast<ShapedType>(tile.getType()).getDimSize(isB ? 0 : 1);
    if (depth == emitter.getMicroK())
      return tile;
    Layout layout = operandLayout(warp, isB, emitter.getMicroK());
    SmallVector<Value> all =
        b.unpack(toRegisters(tile, operandLayout(warp, isB, depth), Scope::Warp));
    int64_t count = layout.size(Axis::Register);
    Value chosen = b.pack(ArrayRef(all).take_front(count));
    for (int64_t number = 1; number * count < all.size(); ++number)
      chosen = b.select(b.equal(b.index(step), number),
                        b.pack(ArrayRef(all).slice(number * count, count)), chosen);
    return fromRegisters(chosen, layout, Scope::Warp);
  }

  Value reshape(Value tile, const Layout &order) {
    auto type = RankedTensorType::get(order.shape(), getElementTypeOrSelf(tile));
    return ReshapeOp::create(b, type, tile, Scope::Warp, b.getAttr<LayoutAttr>(order));
  }

  Value transpose(Value tile, Scope scope) {
    auto type = cast<RankedTensorType>(tile.getType());
    return TransposeOp::create(b, type.clone({type.getDimSize(1), type.getDimSize(0)}), tile,
                               scope);
  }

  /// Between the program's types, which have no layouts, and ones that do.
  Value retype(Value tile, Type type, Scope scope) {
    return ConvertLayoutOp::create(b, type, tile, scope, /*if_needed=*/true);
  }

  Value toRegisters(Value tile, const Layout &layout, Scope scope) {
    auto type = VectorType::get(layout.size(Axis::Register), getElementTypeOrSelf(tile));
    return ToRegistersOp::create(b, type, retype(tile, withLayout(tile.getType(), layout), scope),
                                 scope);
  }

  Value fromRegisters(Value registers, const Layout &layout, Scope scope) {
    auto type = RankedTensorType::get(layout.shape(), getElementTypeOrSelf(registers));
    return retype(FromRegistersOp::create(b, withLayout(type, layout), registers, scope), type,
                  scope);
  }

  KernelBuilder b;
  EmitterAttr emitter;
  Extent3 blockSize;
  int64_t lanes, threads;
  /// One warp alone, and the whole grid.
  MmaPlan warp, block;
  /// How many times the block holds all the emitter's warps.
  int64_t spareWarps;
};

/// Only loads, stores and bindings can be told which threads take part.
LogicalResult checkThreads(Operation *op, EmitterAttr emitter, const Extent3 &blockSize,
                           const Target &target) {
  bool takesWholeBlock =
      TypeSwitch<Operation *, bool>(op)
          .Case<WarpBindingOp, WarpLoadAOp, WarpLoadBOp, WarpStoreOp>(
              [](auto bound) { return !bound.getThread(); })
          .Default([](Operation *other) { return isa<WarpSplitOp, WarpJoinOp>(other); });
  int64_t has = llvm::product_of(blockSize), needs = threadsOf(emitter, target.subgroupSize);
  if (has < needs && takesWholeBlock)
    return emitError(op->getLoc(), Code::InvalidIr)
           << "on " << target.name << " this emitter takes " << needs
           << " threads, but the block has " << has;
  if (has % needs && isa<WarpSplitOp, WarpJoinOp>(op))
    return emitError(op->getLoc(), Code::InvalidIr)
           << "a block of " << has << " threads is no multiple of the emitter's " << needs;
  return success();
}

} // namespace

LogicalResult expandWarpOps(gpu::GPUFuncOp kernel, const Target &target) {
  Extent3 blockSize;
  llvm::copy(*kernel.getKnownBlockSize(), blockSize.begin());
  auto expand = [&](auto op) -> WalkResult {
    EmitterAttr emitter = op.getEmitter();
    const Intrinsic *instruction = chooseIntrinsic(emitter, target);
    if (!instruction)
      return emitError(op.getLoc(), Code::IntrinsicTarget)
             << target.name << " has no matrix instruction that multiplies " << emitter.getADtype()
             << " by " << emitter.getBDtype() << " into " << emitter.getAccumDtype()
             << " and divides a warp's " << emitter.getWarpRowTiles() << "x"
             << emitter.getWarpColTiles() << "x" << emitter.getMicroK()
             << "; tile.mma can do without one";
    if (failed(checkThreads(op, emitter, blockSize, target)))
      return WalkResult::interrupt();
    op->replaceAllUsesWith(Expansion(op, emitter, *instruction, blockSize).expand(op));
    op->erase();
    return WalkResult::advance();
  };
  WalkResult result = kernel.walk([&](Operation *op) {
    return TypeSwitch<Operation *, WalkResult>(op)
        .Case<WarpBindingOp, WarpLoadAOp, WarpLoadBOp, WarpMmaOp, WarpStoreOp, WarpStoreIndexOp,
              WarpSplitOp, WarpJoinOp>(expand)
        .Default(WalkResult::advance());
  });
  return failure(result.wasInterrupted());
}

} // namespace heddle::tile
