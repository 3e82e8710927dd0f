#include "lowering/tile/analysis/Buffers.h"

#include "dialects/observe/Observe.h"
#include "dialects/tile/Hopper.h"
#include "support/Invariant.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Hardware swizzles act on addresses, and repeat after this many bytes.
constexpr int64_t kSwizzleAlignment = 1024;
/// What TMA needs, and what a vector does.
constexpr int64_t kLineAlignment = 128, kVectorAlignment = 16;

/// Positions in program order; both ends are included.
struct Lifetime {
  int first = 0;
  int last = INT_MAX;
  bool overlaps(const Lifetime &other) const { return first <= other.last && other.first <= last; }
};

class Lifetimes {
public:
  Lifetimes(gpu::GPUFuncOp kernel, ValueAnalysis &values) : values(values) {
    int position = 0;
    kernel->walk([&](Operation *op, const WalkStage &stage) {
      if (stage.isBeforeAllRegions())
        spans[op].first = ++position;
      spans[op].last = position;
      if (auto wait = dyn_cast<WaitOp>(op); wait && wait.getPending() == 0)
        drains.push_back(op);
    });
  }

  Lifetime of(Operation *owner) const {
    auto buffer = dyn_cast<AllocOp>(owner);
    if (!buffer)
      return isInStep(owner) ? spans.at(owner) : Lifetime();
    if (!isPrivateToTiles(buffer))
      return {};
    Lifetime life{INT_MAX, 0};
    SmallVector<Operation *> users(buffer->getUsers());
    while (!users.empty()) {
      Operation *user = users.pop_back_val();
      if (isa<SlotOp>(user)) {
        llvm::append_range(users, user->getUsers());
        continue;
      }
      if (!isInStep(user))
        return {};
      if (isAsyncCopy(user))
        life.last = std::max(life.last, drainAfter(user));
      // Contents may be carried round any loop that the buffer was made outside of.
      Operation *holder = user;
      for (Operation *op = user; !op->isAncestor(buffer); op = op->getParentOp())
        if (isa<LoopLikeOpInterface>(op))
          holder = op;
      life = {std::min(life.first, spans.at(holder).first),
              std::max(life.last, spans.at(holder).last)};
    }
    return life;
  }

private:
  /// Program order says nothing about code that different warps run side by side.
  bool isInStep(Operation *op) const { return convergence(values, op->getBlock()) == Scope::Cta; }

  int drainAfter(Operation *copy) const {
    for (Operation *drain : drains)
      if (spans.at(drain).first > spans.at(copy).last &&
          drain->getBlock()->findAncestorOpInBlock(*copy))
        return spans.at(drain).last;
    return INT_MAX;
  }

  ValueAnalysis &values;
  DenseMap<Operation *, Lifetime> spans;
  SmallVector<Operation *> drains;
};

int64_t alignmentOf(Operation *owner) {
  auto buffer = dyn_cast<AllocOp>(owner);
  bool isSwizzled = buffer && buffer.getLayout() && buffer.getLayout()->getValue().swizzle();
  if (isSwizzled)
    return kSwizzleAlignment;
  return sharedBytesOf(owner) % kLineAlignment ? kVectorAlignment : kLineAlignment;
}

} // namespace

bool TileAccess::isShared() const {
  return isWorkgroupMemory(cast<BaseMemRefType>(root.getType()));
}

AllocOp allocationOf(Value memory) {
  auto slot = memory.getDefiningOp<SlotOp>();
  return (slot ? slot.getRing() : memory).getDefiningOp<AllocOp>();
}

bool isPrivateToTiles(AllocOp buffer) {
  return llvm::all_of(buffer->getUsers(), [](Operation *user) {
    return isa<SlotOp>(user) ? llvm::all_of(user->getUsers(), llvm::IsaPred<TileOp>)
                             : isa<TileOp>(user);
  });
}

int64_t bytesOf(AllocOp buffer) {
  int64_t bytes = elementBytes(buffer.getType().getElementType());
  ArrayRef<int64_t> shape = buffer.getType().getShape();
  if (LayoutAttr layout = buffer.getLayoutAttr()) {
    bytes *= layout.getValue().footprint();
    shape = shape.drop_back(layout.getValue().rank());
  }
  // Far past any limit, but safe to add up.
  for (int64_t extent : shape)
    bytes = std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(bytes, extent), 1LL << 48);
  return bytes;
}

SmallVector<TileAccess> accessesOf(Operation *op) {
  SmallVector<TileAccess> accesses;
  auto declared = dyn_cast<MemoryEffectOpInterface>(op);
  if (op->hasTrait<SelfOrdering>() ||
      (!declared && op->hasTrait<OpTrait::HasRecursiveMemoryEffects>()))
    return accesses;
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (declared)
    declared.getEffects(effects);
  for (Value operand : op->getOperands()) {
    if (!isa<BaseMemRefType>(operand.getType()))
      continue;
    bool reads = !declared, writes = !declared;
    for (const MemoryEffects::EffectInstance &effect : effects)
      if (effect.getValue() ? effect.getValue() == operand
                            : !isa<observe::TraceResource>(effect.getResource())) {
        reads |= isa<MemoryEffects::Read>(effect.getEffect());
        writes |= isa<MemoryEffects::Write>(effect.getEffect());
      }
    if (reads || writes)
      accesses.push_back({rootOf(operand), writes, operand});
  }
  return accesses;
}

bool writesWorkgroupMemory(Operation *op) {
  return llvm::any_of(accessesOf(op),
                      [](const TileAccess &access) { return access.writes && access.isShared(); });
}

bool isRepeatable(Operation *op, ArrayRef<Value> written) {
  auto isStable = [&](const TileAccess &access) {
    return llvm::none_of(written, [&](Value other) { return mayOverlap(access.memory, other); });
  };
  return !isa<TileOp>(op) && (isMemoryEffectFree(op) || (hasSingleEffect<MemoryEffects::Read>(op) &&
                                                         llvm::all_of(accessesOf(op), isStable)));
}

void assumeDisjointArguments(gpu::GPUFuncOp kernel) {
  kernel.walk([&](Operation *op) {
    for (const TileAccess &access : accessesOf(op))
      for (BlockArgument argument : kernel.getArguments().take_front(kernel.getNumArguments()))
        if (access.writes && mayOverlap(access.memory, argument) &&
            !overlapIfArgumentsDo(access.memory, argument))
          kernel.setArgAttr(argument.getArgNumber(), kDisjointAttr,
                            UnitAttr::get(op->getContext()));
  });
}

int64_t sharedBytesOf(Operation *op) {
  if (auto buffer = dyn_cast<AllocOp>(op))
    return bytesOf(buffer);
  auto scratch = op->getAttrOfType<IntegerAttr>(TileDialect::kScratch);
  return scratch ? scratch.getInt() : 0;
}

int64_t sharedBytesAvailable(gpu::GPUFuncOp kernel, const Target &target) {
  return target.maxSharedBytes - llvm::alignTo(staticSharedBytes(kernel), kSwizzleAlignment);
}

Packing packBuffers(gpu::GPUFuncOp kernel, ValueAnalysis &values,
                    const DenseMap<Operation *, int64_t> &copies) {
  struct Piece {
    Operation *owner;
    int64_t bytes;
    Lifetime life;
    size_t number;
    int64_t offset = 0;
  };
  Lifetimes lifetimes(kernel, values);
  SmallVector<Piece> pieces;
  kernel.walk([&](Operation *op) {
    if (int64_t bytes = sharedBytesOf(op))
      pieces.push_back({op, bytes * copies.lookup_or(op, 1), lifetimes.of(op), pieces.size()});
  });

  // First fit, largest first.
  std::ranges::sort(pieces, {},
                    [](const Piece &piece) { return std::pair(-piece.bytes, piece.number); });
  Packing packing;
  for (auto [placed, piece] : llvm::enumerate(pieces)) {
    for (bool moved = true; std::exchange(moved, false);)
      for (const Piece &other : ArrayRef(pieces).take_front(placed))
        if (piece.life.overlaps(other.life) && piece.offset < other.offset + other.bytes &&
            other.offset < piece.offset + piece.bytes) {
          piece.offset = llvm::alignTo(other.offset + other.bytes, alignmentOf(piece.owner));
          moved = true;
        }
    packing.offsets[piece.owner] = piece.offset;
    HEDDLE_ASSERT(piece.offset % alignmentOf(piece.owner) == 0, "a buffer is misaligned");
    packing.bytes = std::max(packing.bytes, piece.offset + piece.bytes);
  }
  return packing;
}

} // namespace heddle::tile
