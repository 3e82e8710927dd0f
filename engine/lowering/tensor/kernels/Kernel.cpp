#include "lowering/tensor/kernels/Kernel.h"

#include "dialects/Diagnostics.h"
#include "dialects/tile/Tile.h"
#include "hardware/Limits.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tensor/Sizes.h"
#include "lowering/tensor/Views.h"
#include "strings/Text.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

/// Above any block's number. The tile level drops masks, and stores with TMA, only where it knows
/// that an index is not negative.
constexpr int64_t kMostBlocks = int64_t(1) << 40;

/// The op that copies a result to memory which nothing else in the function refers to, if that is
/// all that happens to the result. The kernel at `place` can then write there in the first place.
bufferization::MaterializeInDestinationOp onlyStoreOf(Value result, Operation *place) {
  auto asOwnStore = [](Operation *op) {
    auto store = dyn_cast<bufferization::MaterializeInDestinationOp>(op);
    return store && store.getRestrict() ? store : nullptr;
  };
  auto store = result.hasOneUse() ? asOwnStore(*result.user_begin()) : nullptr;
  if (store && store->hasAttr(kInPlaceAttr))
    return store;
  if (!store || store->getBlock() != place->getBlock() ||
      store.getDest().getType() != IndexedOperand{result}.memoryType() ||
      !DominanceInfo().properlyDominates(store.getDest(), place))
    return nullptr;
  for (Operation *op = place->getNextNode(); op != store; op = op->getNextNode())
    if (!isMemoryEffectFree(op) && !asOwnStore(op))
      return nullptr;
  return store;
}

/// Such as "matmul_line12". Fusion makes every op a linalg.generic, so those go by what they do.
std::string nameFor(Operation *root) {
  std::string kind = root->getName().stripDialect().str();
  if (auto generic = dyn_cast<linalg::GenericOp>(root)) {
    std::optional<Contraction> product = matchContraction(generic);
    kind = product                          ? (product->isConvolution ? "conv" : "matmul")
           : generic.getNumReductionLoops() ? "reduce"
                                            : "elementwise";
  }
  return concat(kind, kLineInName.data(), sourceRange(root->getLoc()).begin.line);
}

} // namespace

Kernel::Kernel(const Nest &nest, const Schedule &schedule, const Target &target, Operation *place,
               Operation *root)
    : nest(nest), schedule(schedule), target(target), b(root->getLoc(), place),
      host(root->getLoc(), place), place(place), name(nameFor(root)),
      measured(measureLoops(host, nest)), extents(measured) {
  for (int loop : llvm::seq(nest.size()))
    for (int outer : nest.loops[loop].absorbed)
      extents[loop] = host.value(host.index(extents[loop]) *
                                 host.index(std::exchange(extents[outer], host.value(1))));
}

Index Kernel::tileCount(int loop) {
  Index length = host.index(extents[loop]);
  if (int64_t multiple = schedule.padding.empty() ? 1 : schedule.padding[loop]; multiple > 1)
    length = host.apply<arith::CeilDivUIOp>(length, multiple) * multiple;
  // The arithmetic that follows belongs to the kernel.
  return b.index(host.value(
      host.apply<arith::CeilDivUIOp>(length, schedule.tile[loop] * schedule.turnsAlong(loop))));
}

/// Fastest first.
Loops Kernel::gridLoops() const {
  Loops loops = nest.parallelLoops();
  auto pace = [&](int loop) {
    auto [first, second] = std::pair(schedule.column, schedule.row);
    if (schedule.rowsFirst)
      std::swap(first, second);
    return std::tuple(loop == first, loop == second, loop);
  };
  llvm::sort(loops, [&](int a, int b) { return pace(a) > pace(b); });
  return loops;
}

Indices Kernel::enterGrid(ArrayRef<Index> counts) {
  Extent3 largest = largestGrid(target, schedule.block);
  Point grid(3, host.value(1)), firsts(counts.size());
  b.setInsertionPoint(place);
  Operation *outermost = nullptr;
  for (size_t axis : llvm::seq(counts.size())) {
    Value count = grid[axis] = host.value(counts[axis]);
    if (getConstantIntValue(count).value_or(INT64_MAX) <= largest[axis])
      continue;
    Value most = host.value(largest[axis]);
    auto parts = scf::ForOp::create(b, host.value(0), count, most);
    outermost = outermost ? outermost : parts;
    host.setInsertionPoint(outermost);
    b.setInsertionPointToStart(parts.getBody());
    firsts[axis] = parts.getInductionVar();
    grid[axis] = arith::MinUIOp::create(b, arith::SubIOp::create(b, count, firsts[axis]), most);
  }
  Point block = llvm::map_to_vector(schedule.block, [&](int64_t size) { return host.value(size); });
  launchOp = gpu::LaunchOp::create(b, grid[0], grid[1], grid[2], block[0], block[1], block[2]);
  launchOp.setFunction(name);
  host.setInsertionPoint(outermost ? outermost : launchOp);
  b.setInsertionPointToStart(&launchOp.getBody().front());
  b.setInsertionPoint(gpu::TerminatorOp::create(b));

  Indices numbers{b.index(launchOp.getBlockIds().x), b.index(launchOp.getBlockIds().y)};
  for (auto [number, first] : llvm::zip(numbers, firsts))
    if (first)
      number += b.apply<arith::MinUIOp>(b.index(first), kMostBlocks);
  return numbers;
}

void Kernel::launch(ArrayRef<int> spanned, function_ref<void(const Point &)> body) {
  Loops loops = gridLoops();
  Indices counts;
  Index total = 1;
  for (int loop : loops)
    total = total * host.index(host.value(counts.emplace_back(tileCount(loop))));
  if (total.isConstant() && total.constant() == 0)
    return;
  // x is the longest axis, but a matmul's two axes are worth showing to the tile level.
  bool isPlane = schedule.strategy == Strategy::Product && loops.size() == 2;
  Indices numbers = enterGrid(isPlane ? ArrayRef(counts) : ArrayRef(total));

  Point origin(nest.size(), b.value(0));
  for (auto [axis, loop, count] : llvm::enumerate(loops, counts)) {
    Index number = isPlane                ? numbers[axis]
                   : loop == loops.back() ? numbers[0]
                                          : numbers[0].takeDigit(count);
    origin[loop] = b.value(number * (schedule.tile[loop] * schedule.turnsAlong(loop)));
  }
  for (int loop : llvm::reverse(loops))
    if (int64_t turns = schedule.turnsAlong(loop); turns > 1)
      origin[loop] =
          enterLoop(loop, origin[loop], turns * schedule.tile[loop], schedule.tile[loop]);
  llvm::erase_if(loops, [&](int loop) { return llvm::is_contained(spanned, loop); });
  loopOver(loops, schedule.tile, origin, body);
}

Index Kernel::thread() {
  return b.linearId<gpu::ThreadIdOp>(llvm::to_vector_of<Index>(schedule.block));
}

void Kernel::loopOver(ArrayRef<int> loops, ArrayRef<int64_t> lengths, const Point &point,
                      function_ref<void(const Point &)> body) {
  OpBuilder::InsertionGuard restore(b);
  Point inner = point;
  for (int loop : loops)
    if (lengths[loop] != 1)
      inner[loop] = enterLoop(loop, point[loop], lengths[loop], 1);
  body(inner);
}

Value Kernel::enterLoop(int loop, Value start, int64_t length, int64_t step) {
  Value end = b.value(b.apply<arith::MinUIOp>(b.index(start) + length, b.index(extents[loop])));
  auto repeat = scf::ForOp::create(b, start, end, b.value(step));
  b.setInsertionPointToStart(repeat.getBody());
  return repeat.getInductionVar();
}

Value Kernel::memoryOf(Value array) {
  if (isa<MemRefType>(array.getType()))
    return memories.lookup_or(array, array);
  Value &memory = memories[array];
  if (memory)
    return memory;
  if (Operation *view = array.getDefiningOp(); view && isStridedView(array))
    return memory = viewLike(host, view, memoryOf(view->getOperand(0)));
  // Host code then never touches the elements, so they can stay on the device.
  if (auto source = array.getDefiningOp<bufferization::ToTensorOp>();
      source && !source.getWritable() &&
      source.getBuffer().getType() == IndexedOperand{array}.memoryType())
    return memory = source.getBuffer();
  return memory = bufferization::ToBufferOp::create(host, IndexedOperand{array}.memoryType(), array,
                                                    /*read_only=*/true);
}

void Kernel::allocateResult(Value result, Value init) {
  if (auto store = onlyStoreOf(result, place)) {
    memories[result] = store.getDest();
    stores.push_back(store);
    return;
  }
  MemRefType type = IndexedOperand{result}.memoryType();
  SmallVector<Value> sizes;
  for (int axis : llvm::seq<int>(type.getRank()))
    if (type.isDynamicDim(axis))
      sizes.push_back(sizeOf(host, init, axis));
  memories[result] = memref::AllocOp::create(host, type, sizes);
}

void Kernel::replaceResult(Value result) {
  if (result.hasOneUse() && llvm::is_contained(stores, *result.user_begin()))
    return result.user_begin()->erase();
  OpBuilder after(place);
  result.replaceAllUsesWith(bufferization::ToTensorOp::create(
      after, b.getLoc(), result.getType(), memories.at(result), /*restrict=*/true,
      /*writable=*/true));
}

Value Kernel::loadTile(Value memory, ValueRange indices, RankedTensorType type, bool isPromoted) {
  if (isPromoted) {
    Value staged = buffer(type.getShape(), type.getElementType());
    tile::CopyOp::create(b, memory, indices, staged, ValueRange());
    return tile::LoadOp::create(b, type, staged, ValueRange(), /*padding=*/nullptr);
  }
  return tile::LoadOp::create(b, type, memory, indices, /*padding=*/nullptr);
}

Value Kernel::view(const IndexedOperand &access, ArrayRef<int> loops, ArrayRef<int> apart) {
  Value memory = memoryOf(access.value);
  auto isOwnAxis = [&](int loop, AffineExpr position) {
    return position == host.getAffineDimExpr(loop) && nest.loops[loop].absorbed.empty();
  };
  if (llvm::equal(loops, access.map.getResults(), isOwnAxis))
    return memory;

  auto [knownStrides, knownOffset] = cast<MemRefType>(memory.getType()).getStridesAndOffset();
  auto metadata = memref::ExtractStridedMetadataOp::create(host, memory);
  auto either = [&](int64_t known, Value measured) {
    return ShapedType::isDynamic(known) ? host.index(measured) : known;
  };
  auto advance = [&](Index sum, int loop) {
    for (auto [axis, stride] : llvm::enumerate(knownStrides))
      sum += either(stride, metadata.getStrides()[axis]) * access.coefficient(axis, loop);
    return getAsOpFoldResult(host.value(sum));
  };
  SmallVector<OpFoldResult> sizes, strides;
  for (int loop : loops) {
    sizes.push_back(
        getAsOpFoldResult((llvm::is_contained(apart, loop) ? measured : extents)[loop]));
    strides.push_back(advance(0, loop));
  }
  OpFoldResult offset = advance(either(knownOffset, metadata.getOffset()), kNoLoop);
  auto recast = memref::ReinterpretCastOp::create(host, memory, offset, sizes, strides);
  // So that a kernel is the same whether or not its loops were merged.
  if (MemRefType dense = recast.getType().canonicalizeStridedLayout();
      dense.hasStaticShape() && dense.getLayout().isIdentity() &&
      dense.getStridesAndOffset() == recast.getType().getStridesAndOffset())
    recast.getResult().setType(dense);
  return recast;
}

Value Kernel::buffer(ArrayRef<int64_t> shape, Type element) {
  auto space = b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  tile::LayoutAttr layout;
  if (!schedule.swizzles)
    layout = tile::LayoutAttr::get(b.getContext(), Layout::rowMajor({shape.begin(), shape.end()}));
  return tile::AllocOp::create(b, MemRefType::get(shape, element, AffineMap(), space), layout);
}

Steps::Steps(Kernel &kernel, ArrayRef<int> loops) : kernel(kernel), loops(loops) {
  // The loop along a tile's axis goes fastest, for it is the one that runs along memory.
  auto pace = [&](int loop) { return std::pair(kernel.schedule.tile[loop] > 1, loop); };
  llvm::sort(this->loops, [&](int a, int b) { return pace(a) < pace(b); });
  if (loops.size() == 1)
    stride = kernel.schedule.tile[loops.front()];
}

scf::ForOp Steps::loop(ValueRange initial, function_ref<Values(Value, ValueRange)> body) {
  KernelBuilder &b = kernel.b;
  Index end = stride;
  for (int loop : loops)
    end = end * kernel.tileCount(loop);
  if (loops.size() == 1 && kernel.schedule.padding.empty())
    end = b.index(kernel.extent(loops.front()));
  SmallVector<Value> bounds = b.values({0, end, stride});
  return scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], initial,
                            [&](OpBuilder &, Location, Value counter, ValueRange carried) {
                              scf::YieldOp::create(b, body(counter, carried));
                            });
}

Point Steps::at(Point point, Value counter) {
  KernelBuilder &b = kernel.b;
  Index rest = b.index(counter);
  for (int loop : llvm::reverse(loops)) {
    Index number = loop == loops.front()
                       ? rest
                       : rest.takeDigit(b.apply<arith::MaxUIOp>(kernel.tileCount(loop), 1));
    point[loop] = b.value(number * (kernel.schedule.tile[loop] / stride));
  }
  return point;
}

} // namespace heddle::tensors
