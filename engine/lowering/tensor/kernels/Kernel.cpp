#include "lowering/tensor/kernels/Kernel.h"

#include "dialects/tile/Tile.h"
#include "hardware/Limits.h"
#include "lowering/tensor/Sizes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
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
  if (!store || store->getBlock() != place->getBlock() ||
      store.getDest().getType() != Access{result}.memoryType() ||
      !DominanceInfo().properlyDominates(store.getDest(), place))
    return nullptr;
  for (Operation *op = place->getNextNode(); op != store; op = op->getNextNode())
    if (!isMemoryEffectFree(op) && !asOwnStore(op))
      return nullptr;
  return store;
}

} // namespace

Kernel::Kernel(const Nest &nest, const Schedule &schedule, const Target &target, Operation *place,
               Location site)
    : nest(nest), schedule(schedule), b(site, place), target(target), host(site, place),
      place(place), extents(measureLoops(host, nest)) {
  for (int loop : llvm::seq(nest.size()))
    for (int outer : nest.loops[loop].absorbed)
      extents[loop] = host.createOrFold<arith::MulIOp>(extents[loop],
                                                       std::exchange(extents[outer], hostIndex(1)));
}

Value Kernel::index(int64_t constant) { return arith::ConstantIndexOp::create(b, constant); }

Value Kernel::hostIndex(int64_t constant) { return arith::ConstantIndexOp::create(host, constant); }

Value Kernel::plus(Value start, int64_t constant) {
  return b.createOrFold<arith::AddIOp>(start, index(constant));
}

Value Kernel::tileCount(int loop) {
  auto cover = [&](Value length, int64_t unit) {
    return host.createOrFold<arith::CeilDivUIOp>(length, hostIndex(unit));
  };
  Value length = extents[loop];
  if (int64_t multiple = schedule.padding.empty() ? 1 : schedule.padding[loop]; multiple > 1)
    length = host.createOrFold<arith::MulIOp>(cover(length, multiple), hostIndex(multiple));
  return cover(length, schedule.tile[loop] * schedule.turnsAlong(loop));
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

Point Kernel::enterGrid(ArrayRef<Value> counts) {
  Extent3 largest = largestGrid(target, schedule.block);
  Point grid(3, hostIndex(1)), firsts(counts.size());
  b.setInsertionPoint(place);
  Operation *outermost = nullptr;
  for (auto [axis, count] : llvm::enumerate(counts)) {
    grid[axis] = count;
    if (getConstantIntValue(count).value_or(INT64_MAX) <= largest[axis])
      continue;
    Value most = hostIndex(largest[axis]);
    auto parts = scf::ForOp::create(b, hostIndex(0), count, most);
    outermost = outermost ? outermost : parts;
    host.setInsertionPoint(outermost);
    b.setInsertionPointToStart(parts.getBody());
    firsts[axis] = parts.getInductionVar();
    grid[axis] = arith::MinUIOp::create(b, arith::SubIOp::create(b, count, firsts[axis]), most);
  }
  Point block = llvm::map_to_vector(schedule.block, [&](int64_t size) { return hostIndex(size); });
  launchOp = gpu::LaunchOp::create(b, grid[0], grid[1], grid[2], block[0], block[1], block[2]);
  host.setInsertionPoint(outermost ? outermost : launchOp);
  b.setInsertionPointToStart(&launchOp.getBody().front());
  b.setInsertionPoint(gpu::TerminatorOp::create(b));

  Point numbers{launchOp.getBlockIds().x, launchOp.getBlockIds().y};
  for (auto [number, first] : llvm::zip(numbers, firsts))
    if (first)
      number =
          arith::AddIOp::create(b, number, arith::MinUIOp::create(b, first, index(kMostBlocks)));
  return numbers;
}

void Kernel::launch(ArrayRef<int> spanned, function_ref<void(const Point &)> body) {
  Loops loops = gridLoops();
  Point counts = llvm::map_to_vector(loops, [&](int loop) { return tileCount(loop); });
  if (llvm::any_of(counts, isZeroInteger))
    return;
  Value total = hostIndex(1);
  for (Value count : counts)
    total = host.createOrFold<arith::MulIOp>(total, count);
  // x is the longest axis, but a product's two axes are worth showing to the tile level.
  bool isPlane = schedule.strategy == Strategy::Product && loops.size() == 2;
  Point numbers = enterGrid(isPlane ? ArrayRef(counts) : ArrayRef(total));

  Point origin(nest.size(), index(0));
  Value rest = numbers[0];
  for (auto [loop, count] : llvm::zip(loops, counts)) {
    Value number = rest;
    if (isPlane) {
      rest = numbers[1];
    } else if (loop != loops.back()) {
      number = b.createOrFold<arith::RemUIOp>(rest, count);
      rest = b.createOrFold<arith::DivUIOp>(rest, count);
    }
    origin[loop] = b.createOrFold<arith::MulIOp>(
        number, index(schedule.tile[loop] * schedule.turnsAlong(loop)));
  }
  for (int loop : llvm::reverse(loops))
    if (int64_t turns = schedule.turnsAlong(loop); turns > 1)
      origin[loop] =
          enterLoop(loop, origin[loop], turns * schedule.tile[loop], schedule.tile[loop]);
  llvm::erase_if(loops, [&](int loop) { return llvm::is_contained(spanned, loop); });
  loopOver(loops, schedule.tile, origin, body);
}

Value Kernel::thread() {
  gpu::KernelDim3 ids = launchOp.getThreadIds();
  Value number = ids.x;
  int64_t stride = schedule.block[0];
  for (auto [id, size] : {std::pair(ids.y, schedule.block[1]), {ids.z, schedule.block[2]}}) {
    if (size > 1)
      number = arith::AddIOp::create(b, number, arith::MulIOp::create(b, id, index(stride)));
    stride *= size;
  }
  return number;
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
  Value end = arith::MinUIOp::create(b, plus(start, length), extents[loop]);
  auto repeat = scf::ForOp::create(b, start, end, index(step));
  b.setInsertionPointToStart(repeat.getBody());
  return repeat.getInductionVar();
}

Value Kernel::memoryOf(Value array) {
  if (isa<MemRefType>(array.getType()))
    return array;
  Value &memory = memories[array];
  if (memory)
    return memory;
  // Host code then never touches the elements, so they can stay on the device.
  if (auto source = array.getDefiningOp<bufferization::ToTensorOp>();
      source && !source.getWritable() && source.getBuffer().getType() == Access{array}.memoryType())
    return memory = source.getBuffer();
  return memory = bufferization::ToBufferOp::create(host, Access{array}.memoryType(), array,
                                                    /*read_only=*/true);
}

void Kernel::allocateResult(Value result, Value init) {
  if (auto store = onlyStoreOf(result, place)) {
    memories[result] = store.getDest();
    stores.push_back(store);
    return;
  }
  MemRefType type = Access{result}.memoryType();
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

Value Kernel::view(const Access &access, ArrayRef<int> loops) {
  Value memory = memoryOf(access.value);
  auto isOwnAxis = [&](int loop, AffineExpr position) {
    return position == host.getAffineDimExpr(loop) && nest.loops[loop].absorbed.empty();
  };
  if (llvm::equal(loops, access.map.getResults(), isOwnAxis))
    return memory;

  auto [knownStrides, knownOffset] = access.memoryType().getStridesAndOffset();
  auto metadata = memref::ExtractStridedMetadataOp::create(host, memory);
  auto either = [&](int64_t known, Value measured) {
    return ShapedType::isDynamic(known) ? measured : hostIndex(known);
  };
  auto advance = [&](Value sum, int loop) {
    for (auto [axis, stride] : llvm::enumerate(knownStrides)) {
      Value distance = host.createOrFold<arith::MulIOp>(either(stride, metadata.getStrides()[axis]),
                                                        hostIndex(access.coefficient(axis, loop)));
      sum = host.createOrFold<arith::AddIOp>(sum, distance);
    }
    return getAsOpFoldResult(sum);
  };
  SmallVector<OpFoldResult> sizes, strides;
  for (int loop : loops) {
    sizes.push_back(getAsOpFoldResult(extents[loop]));
    strides.push_back(advance(hostIndex(0), loop));
  }
  OpFoldResult offset = advance(either(knownOffset, metadata.getOffset()), kNoLoop);
  return memref::ReinterpretCastOp::create(host, memory, offset, sizes, strides);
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
  ImplicitLocOpBuilder &b = kernel.b;
  Value end = kernel.index(stride);
  for (int loop : loops)
    end = b.createOrFold<arith::MulIOp>(end, kernel.tileCount(loop));
  if (loops.size() == 1 && kernel.schedule.padding.empty())
    end = kernel.extent(loops.front());
  return scf::ForOp::create(b, kernel.index(0), end, kernel.index(stride), initial,
                            [&](OpBuilder &, Location, Value counter, ValueRange carried) {
                              scf::YieldOp::create(b, body(counter, carried));
                            });
}

Point Steps::at(Point point, Value counter, int64_t ahead) {
  ImplicitLocOpBuilder &b = kernel.b;
  Value rest = kernel.plus(counter, ahead * stride);
  for (int loop : llvm::reverse(loops)) {
    Value number = rest;
    if (loop != loops.front()) {
      Value count = b.createOrFold<arith::MaxUIOp>(kernel.tileCount(loop), kernel.index(1));
      number = b.createOrFold<arith::RemUIOp>(rest, count);
      rest = b.createOrFold<arith::DivUIOp>(rest, count);
    }
    point[loop] =
        b.createOrFold<arith::MulIOp>(number, kernel.index(kernel.schedule.tile[loop] / stride));
  }
  return point;
}

} // namespace heddle::tensors
