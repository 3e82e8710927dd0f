// The variants of the ops that move tiles between a producer and its readers.
#include "dialects/tile/Hopper.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/MatrixMoves.h"
#include "lowering/tile/dispatch/Variant.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/hopper/Pipe.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

using enum Pipe::Side;

Index clusterSize(KernelBuilder &b) {
  return b.index(gpu::ClusterDimBlocksOp::create(b, gpu::Dimension::x));
}

/// The cache policies that `createpolicy` would make for whole accesses.
constexpr int64_t kEvictNormally = 0x1000'0000'0000'0000, kEvictFirst = 0x12F0'0000'0000'0000;

/// TMA's coordinates have 32 bits. A tile that starts further out is moved to where it is still
/// wholly outside the array.
Indices clamped(KernelBuilder &b, ValueRange origin) {
  return llvm::map_to_vector<3>(origin, [&](Value index) {
    index = b.createOrFold<arith::MinSIOp>(index, b.value(kLargestTmaExtent));
    return b.index(b.createOrFold<arith::MaxSIOp>(index, b.value(-kLargestTmaExtent)));
  });
}

/// A box's corner as TMA takes it: innermost first.
SmallVector<Value> corner(KernelBuilder &b, Indices place, ArrayRef<Index> offset) {
  for (auto [index, step] : llvm::zip(llvm::reverse(place), llvm::reverse(offset)))
    index += step;
  return llvm::map_to_vector(llvm::reverse(place), [&](Index index) { return b.i32(index); });
}

template <typename Op>
struct PipeVariant : VariantOf<Op> {
  explicit PipeVariant(const char *name) : VariantOf<Op>(name, 0) {}

  void check(Op op, const DispatchContext &context, Predicates &require) const override {
    require("the target has TMA", context.target().features.tma);
    require("its memrefs are tile.allocs", llvm::all_of(op->getOperands(), [](Value operand) {
              return !isa<MemRefType>(operand.getType()) || sharedLayoutOf(operand);
            }));
  }
};

struct OpenPipe : PipeVariant<OpenPipeOp> {
  OpenPipe() : PipeVariant("mbarrier") {}

  Value generate(OpenPipeOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Pipe pipe(context, op.getPipe());
    for (int64_t slot = 0; slot < pipe.size(); ++slot) {
      NVVM::MBarrierInitOp::create(b, pipe.barrier(Full, slot), b.i32(1), Value());
      NVVM::MBarrierInitOp::create(b, pipe.barrier(Empty, slot), b.i32(b.index(op.getReaders())),
                                   Value());
    }
    return nullptr;
  }
};

struct Reserve : PipeVariant<ReserveOp> {
  Reserve() : PipeVariant("mbarrier") {}

  Value generate(ReserveOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Pipe pipe(context, op.getPipe());
    auto [slot, parity] = pipe.advance("reserve");
    pipe.wait(Empty, slot, parity ^ 1);
    NVVM::MBarrierArriveExpectTxOp::create(b, Type(), pipe.barrier(Full, slot),
                                           b.i32(op.getBytes()), NVVM::MemScopeKind::CTA, false,
                                           Value());
    return b.value(slot);
  }
};

struct Acquire : PipeVariant<AcquireOp> {
  Acquire() : PipeVariant("mbarrier") {}

  Value generate(AcquireOp op, DispatchContext &context) const override {
    Pipe pipe(context, op.getPipe());
    auto [slot, parity] = pipe.advance("acquire");
    pipe.wait(Full, slot, parity);
    return context.builder.value(slot);
  }
};

struct Release : PipeVariant<ReleaseOp> {
  Release() : PipeVariant("mbarrier") {}

  Value generate(ReleaseOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Pipe pipe(context, op.getPipe());
    Value barrier = pipe.barrier(Empty, pipe.advance("release").first);
    // A warpgroup's wgmmas end together, and read through TMA's own proxy. A warp's loads do
    // neither: without the fence, TMA refills the slot under those that are still queued.
    if (op.getThreads() == context.lanes() && !op->hasAttr(kFencedAttr)) {
      fenceAsyncProxy(b);
      BarrierOp::create(b, Scope::Warp);
    }
    Index member = context.thread() % op.getThreads();
    b.when(b.less(member, op.getMulticast() ? clusterSize(b) : 1), [&] {
      if (op.getMulticast())
        barrier =
            NVVM::MapaOp::create(b, b.getType<LLVM::LLVMPointerType>(7), barrier, b.i32(member));
      NVVM::MBarrierArriveOp::create(b, Type(), barrier, Value(), NVVM::MemScopeKind::CTA, false);
    });
    return nullptr;
  }
};

struct TmaLoad : PipeVariant<TmaLoadOp> {
  TmaLoad() : PipeVariant("tma") {}

  Value generate(TmaLoadOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Window target(context, op.getTarget());
    if (!boxOfBuffer(op.getTarget()) || op.getBox().size() != target.shape().size() ||
        llvm::any_of(op.getBox(), [](int64_t side) { return side <= 0; }) ||
        !computeShapeRatio(target.shape(), op.getBox()) ||
        op.getIndices().size() < op.getBox().size())
      return context.decline("its boxes do not make up the tile");
    SmallVector<Indices> boxes;
    for (SmallVector<int64_t> offset : StaticTileOffsetRange(target.shape(), op.getBox()))
      boxes.emplace_back(offset.begin(), offset.end());
    bool isShared = !matchPattern(op.getShared(), m_Zero());
    if (isShared && boxes.size() % 2)
      return context.decline("an odd number of boxes cannot be shared");
    Value barrier = Pipe(context, op.getPipe()).barrier(Full, b.index(op.getSlot()));
    Value policy = b.select(op.getLast(), arith::ConstantIntOp::create(b, kEvictFirst, 64),
                            arith::ConstantIntOp::create(b, kEvictNormally, 64));

    Indices origin = clamped(b, op.getIndices());
    auto fetch = [&](ArrayRef<Indices> some, Value receivers) {
      for (const Indices &box : some) {
        // On sm_120 a copy to the cluster's window is a call. Hopper's drivers may know no other.
        bool staysInBlock = !receivers && context.target().generation >= 100;
        Value place = target.sharedPointer(box);
        if (!staysInBlock)
          place = LLVM::AddrSpaceCastOp::create(b, b.getType<LLVM::LLVMPointerType>(7), place);
        NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
            b, place, op.getMap(), corner(b, origin, box), barrier, ValueRange(), receivers, policy,
            NVVM::TMALoadMode::TILE, staysInBlock, nullptr, Value());
      }
    };
    auto fetchHalf = [&] {
      Index member = b.index(gpu::ClusterBlockIdOp::create(b, gpu::Dimension::x)) & 1;
      SmallVector<Indices> mine(ArrayRef(boxes).take_front(boxes.size() / 2));
      for (Indices &box : mine)
        for (auto [index, half] : llvm::zip(box, boxes[mine.size()]))
          index += member * half.constant();
      fetch(mine, arith::ConstantIntOp::create(b, 0b11, 16));
    };
    if (isShared)
      b.when(op.getShared(), fetchHalf, [&] { fetch(boxes, nullptr); });
    else
      fetch(boxes, nullptr);
    return nullptr;
  }
};

struct TmaStore : PipeVariant<TmaStoreOp> {
  TmaStore() : PipeVariant("tma") {}

  Value generate(TmaStoreOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Window staging(context, op.getStaging());
    Layout layout = *layoutOf(op.getValue().getType());
    std::optional<Layout> box = boxOfWarp(layout, staging.elementType());
    int64_t depth = box ? staging.shape()[0] / context.warps() / box->shape()[0] : 0;
    if (depth < 2 || op.getIndices().size() < 2 ||
        staging.shape() != ArrayRef{depth * context.warps() * box->shape()[0], box->shape()[1]})
      return context.decline("the staging buffer does not hold two or more of each warp's boxes");
    SmallVector<Value> registers = b.unpack(context.registers(op.getValue()));
    int64_t count = box->size(Axis::Register), boxes = registers.size() / count;
    // TMA takes its operands from registers that the whole warp shares.
    Index warp = b.index(uniformWarp(b, b.value(context.thread())));
    Indices origin = clamped(b, op.getIndices()), part(2);
    advance(part, layout.digits(Axis::Warp), warp);
    Condition leads = b.equal(context.lane(), 0);

    auto bufferOf = [&](int64_t number) {
      return staging.part({(warp * depth + number % depth) * box->shape()[0], 0}, box->shape());
    };
    auto fill = [&](int64_t number) {
      ArrayRef<Value> mine = ArrayRef(registers).slice(number * count, count);
      if (elementBytes(staging.elementType()) == 2)
        storeMatrices(context, bufferOf(number), *box, mine);
      else
        writeFragment(context, bufferOf(number), *box, b.pack(mine));
    };
    auto send = [&](int64_t number) {
      Coordinates offset = layout.apply({number * count});
      Value from = bufferOf(number).sharedPointer({0, 0});
      auto to = corner(b, origin, {part[0] + offset[0], part[1] + offset[1]});
      if (op.getAdds())
        NVVM::CpAsyncBulkTensorReduceOp::create(b, op.getMap(), from, NVVM::TMAReduxKind::ADD,
                                                NVVM::TMAStoreMode::TILE, to, Value());
      else
        NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(b, op.getMap(), from, to, Value(),
                                                           NVVM::TMAStoreMode::TILE, Value());
    };
    // A fence takes some 200 cycles, so boxes go two at a time if no buffer has to be waited for.
    int64_t batch = boxes == depth && boxes % 2 == 0 ? 2 : 1;
    for (int64_t first = 0; first < boxes; first += batch) {
      // Unless the boxes fill whole rounds, the next tile's first ones have the last ones' buffers.
      int pending = first == 0 && boxes % depth ? 0 : depth / batch - 1;
      b.when(leads, [&] { NVVM::CpAsyncBulkWaitGroupOp::create(b, pending, b.getUnitAttr()); });
      BarrierOp::create(b, Scope::Warp);
      llvm::for_each(llvm::seq(first, first + batch), fill);
      fenceAsyncProxy(b);
      BarrierOp::create(b, Scope::Warp);
      b.when(leads, [&] {
        llvm::for_each(llvm::seq(first, first + batch), send);
        NVVM::CpAsyncBulkCommitGroupOp::create(b);
      });
    }
    return nullptr;
  }
};

/// The team of a specialised kernel leaves the producers out.
struct TeamBarrier : VariantOf<BarrierOp> {
  TeamBarrier() : VariantOf("consumers", 20) {}

  void check(BarrierOp op, const DispatchContext &context, Predicates &require) const override {
    require("the team is the consumers of a warp-specialised kernel",
            op.getScope() != Scope::Warp && context.teams() == 1 &&
                op->getParentOfType<gpu::GPUFuncOp>()->hasAttr(kTeamThreads));
  }

  Value generate(BarrierOp, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    NVVM::BarrierOp::create(b, Type(), b.i32(kTeamBarrier), b.i32(context.threads()), nullptr,
                            Value());
    return nullptr;
  }
};

const Register<OpenPipe> openPipe;
const Register<Reserve> reserve;
const Register<Acquire> acquire;
const Register<Release> release;
const Register<TmaLoad> tmaLoad;
const Register<TmaStore> tmaStore;
const Register<TeamBarrier> teamBarrier;

} // namespace
} // namespace heddle::tile
