// The variants that allocate tensor memory, and move tiles between it and registers.
#include "dialects/tile/TensorMemory.h"
#include "hardware/Intrinsic.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/blackwell/Instructions.h"
#include "lowering/tile/dispatch/Variant.h"
#include "lowering/tile/dispatch/Window.h"
#include "lowering/tile/hopper/Hardware.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kLaneStep = 1 << 16, kQuarter = 32;
/// More at a time would only make the registers harder to allocate.
constexpr int64_t kMostRegisters = 32;

/// A tile's words in registers, cut into the instructions that move them.
class CellMoves {
public:
  struct Move {
    NVVM::Tcgen05LdStShape shape;
    int64_t first, count;
    /// From the warp's own address.
    int64_t offset;
  };

  CellMoves(Value tile, const Layout &places)
      : layout(*layoutOf(tile.getType())), places(places),
        perWord(4 / elementBytes(getElementTypeOrSelf(tile))) {}

  /// False if some word is out of its warp's reach, or in no instruction's order.
  bool divide() {
    if (!places.isInTensorMemory() || places.shape() != layout.shape() || !perWord ||
        layout.size(Axis::Register) % perWord || layout.size(Axis::Warp) % 4)
      return false;
    for (int64_t warp = 0; warp < layout.size(Axis::Warp); ++warp) {
      int64_t lanes = places.copies() > 1 ? 0 : warp % 4 * kQuarter * kLaneStep;
      if (warp % 4 == 0)
        groups.push_back(addressOf(0, 0, warp));
      if (addressOf(0, 0, warp) != groups.back() + lanes || groups.back() >= kQuarter * kLaneStep)
        return false;
    }
    for (int64_t word = 0; word < layout.size(Axis::Register) / perWord; word += moves.back().count)
      if (!addLongestAt(word))
        return false;
    return true;
  }

  /// Of the first word in this warp's first lane.
  Index warpOffset(KernelBuilder &b, Index warp) const {
    Value offset = b.value(0);
    for (auto [group, own] : llvm::enumerate(groups))
      if (own)
        offset = b.select(b.equal(warp / 4, group), b.value(own), offset);
    return warp % 4 * (kQuarter * kLaneStep) + b.index(offset);
  }
  bool isSameInAllWarpgroups() const { return groups.size() > 1 && llvm::all_equal(groups); }

  SmallVector<Move> moves;

private:
  int64_t addressOf(int64_t word, int64_t lane, int64_t warp = 0) const {
    Place place = places.owner(layout.apply({word * perWord, lane, warp}));
    return place.lane * kLaneStep + place.reg / perWord;
  }

  bool addLongestAt(int64_t first) {
    int64_t words = layout.size(Axis::Register) / perWord, start = addressOf(first, 0);
    for (const Intrinsic &entry : llvm::reverse(allIntrinsics())) {
      if (entry.family != Family::Tcgen05Ld || StringRef(entry.name).contains("16x32bx2"))
        continue;
      const Layout &cells = *entry.operands[0].layout;
      auto fits = [&](int64_t word, int64_t lane) {
        Coordinates cell = cells.apply({word, lane});
        return addressOf(first + word, lane) == start + cell[0] * kLaneStep + cell[1];
      };
      int64_t count = cells.size(Axis::Register);
      if (count > std::min(kMostRegisters, words - first) ||
          !llvm::all_of(llvm::seq(kQuarter), [&](int64_t lane) { return fits(0, lane); }) ||
          !llvm::all_of(llvm::seq(count), [&](int64_t word) { return fits(word, 0); }))
        continue;
      StringRef shape = StringRef(entry.name).rsplit('_').first.rsplit('_').second;
      moves.push_back(
          {*NVVM::symbolizeTcgen05LdStShape(("shape_" + shape).str()), first, count, start});
      return true;
    }
    return false;
  }

  Layout layout, places;
  int64_t perWord;
  /// The address of each warpgroup's first word.
  SmallVector<int64_t> groups;
};

constexpr const char *kOutOfReach = "no tcgen05.ld or tcgen05.st has the tile's layout";

struct Load : Tcgen05Variant<TmemLoadOp> {
  Value generate(TmemLoadOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    CellMoves cells(op, op.getPlaces().getValue());
    if (op.getType().getElementTypeBitWidth() != 32 || !cells.divide())
      return context.decline(kOutOfReach);
    Index own = b.index(op.getAddress()) + cells.warpOffset(b, warpOf(context));
    fenceTensorMemory(b, NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
    SmallVector<Value> words;
    for (const CellMoves::Move &move : cells.moves) {
      Type type =
          move.count > 1 ? VectorType::get(move.count, b.getI32Type()) : Type(b.getI32Type());
      Value loaded = NVVM::Tcgen05LdOp::create(b, type, false, move.shape,
                                               tensorPointer(b, own + move.offset), Value());
      words.append(move.count > 1 ? b.unpack(loaded) : SmallVector{loaded});
    }
    NVVM::Tcgen05WaitOp::create(b, NVVM::Tcgen05WaitKind::LOAD);
    fenceTensorMemory(b, NVVM::Tcgen05FenceKind::BEFORE_THREAD_SYNC);
    for (Value &word : words)
      word = b.fromBits(word, op.getType().getElementType());
    return b.pack(words);
  }
};

struct Store : Tcgen05Variant<TmemStoreOp> {
  Value generate(TmemStoreOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    CellMoves cells(op.getValue(), op.getPlaces().getValue());
    if (!cells.divide())
      return context.decline(kOutOfReach);
    Index warp = warpOf(context), own = b.index(op.getAddress()) + cells.warpOffset(b, warp);
    SmallVector<Value> words = b.words(b.unpack(context.registers(op.getValue())));
    b.when(cells.isSameInAllWarpgroups() ? b.less(warp, 4) : nullptr, [&] {
      fenceTensorMemory(b, NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
      for (const CellMoves::Move &move : cells.moves) {
        Value stored = move.count > 1 ? b.pack(ArrayRef(words).slice(move.first, move.count))
                                      : words[move.first];
        NVVM::Tcgen05StOp::create(b, false, move.shape, tensorPointer(b, own + move.offset), stored,
                                  Value());
      }
      NVVM::Tcgen05WaitOp::create(b, NVVM::Tcgen05WaitKind::STORE);
      fenceTensorMemory(b, NVVM::Tcgen05FenceKind::BEFORE_THREAD_SYNC);
    });
    return nullptr;
  }
};

struct Alloc : Tcgen05Variant<TmemAllocOp> {
  Value generate(TmemAllocOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    if (!sharedLayoutOf(op.getWord()) || shapeOf(op.getWord()).size() != 1)
      return context.decline("its word is no tile.alloc of one axis");
    Window word(context, op.getWord());
    b.when(b.equal(warpOf(context), 0), [&] {
      NVVM::Tcgen05AllocOp::create(b, word.sharedPointer({0}), b.i32(op.getColumns()));
      // Or else the SM starts no other block until this one ends.
      NVVM::Tcgen05RelinquishAllocPermitOp::create(b);
    });
    // With the producers, whom the team's own barrier leaves out.
    fenceTensorMemory(b, NVVM::Tcgen05FenceKind::BEFORE_THREAD_SYNC);
    gpu::BarrierOp::create(b);
    fenceTensorMemory(b, NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
    return arith::IndexCastUIOp::create(b, b.getIndexType(), b.unpack(word.read({0}, 1)).front());
  }
};

struct Dealloc : Tcgen05Variant<TmemDeallocOp> {
  Value generate(TmemDeallocOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    context.barrier();
    b.when(b.equal(warpOf(context), 0), [&] {
      fenceTensorMemory(b, NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
      NVVM::Tcgen05DeallocOp::create(b, tensorPointer(b, b.index(op.getAddress())),
                                     b.i32(op.getColumns()));
    });
    return nullptr;
  }
};

const Register<Load> load;
const Register<Store> store;
const Register<Alloc> alloc;
const Register<Dealloc> dealloc;

} // namespace
} // namespace heddle::tile
