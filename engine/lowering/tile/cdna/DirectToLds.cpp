#include "lowering/tile/cdna/DirectToLds.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/Chunks.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Variant.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Each takes a register for its address.
constexpr int64_t kMostLoads = 16;
constexpr int64_t kLargestCount = 63, kBufferBytes = int64_t(1) << 30;

int64_t runOf(CopyOp op, const Target &target) {
  return target.features.directToLdsBytes / elementBytes(op.getSource().getType().getElementType());
}

/// The source from the tile's first element on, as a buffer with 32-bit offsets.
Value bufferFrom(KernelBuilder &b, CopyOp op, memref::ExtractStridedMetadataOp source) {
  Index start = b.index(source.getOffset());
  for (auto [index, stride] : llvm::zip(op.getSourceIndices(), source.getStrides()))
    start += b.index(index) * b.index(stride);
  MemRefType type = op.getSource().getType();
  auto flat =
      MemRefType::get({kBufferBytes / elementBytes(type.getElementType())}, type.getElementType(),
                      b.getAttr<StridedLayoutAttr>(ShapedType::kDynamic, ArrayRef<int64_t>{1}),
                      type.getMemorySpace());
  Value view =
      memref::ReinterpretCastOp::create(b, flat, source.getBaseBuffer(), b.value(start),
                                        ArrayRef<OpFoldResult>{b.getIndexAttr(flat.getDimSize(0))},
                                        ArrayRef<OpFoldResult>{b.getIndexAttr(1)});
  return amdgpu::FatRawBufferCastOp::create(b, view,
                                            arith::ConstantIntOp::create(b, kBufferBytes, 64),
                                            Value(), /*boundsCheck=*/true, /*resetOffset=*/true);
}

struct CopyDirect : VariantOf<CopyOp> {
  CopyDirect() : VariantOf("direct_to_lds", 20) {}

  void check(CopyOp op, const DispatchContext &context, Predicates &require) const override {
    if (require("the target has such copies", context.target().features.directToLdsBytes))
      require("tile-pipeline-loops has counted the waits for it", op->hasAttr(kCountedAttr));
  }

  Value generate(CopyOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    int64_t loads = directLoadsOf(op, context), run = runOf(op, context.target());
    if (!loads)
      return context.decline("it does not fill a tile.alloc in whole instructions");
    Window from(context, op.getSource(), op.getSourceIndices(), op.getTileShape());
    Window to(context, op.getTarget());
    Layout layout = *sharedLayoutOf(op.getTarget());
    auto source = memref::ExtractStridedMetadataOp::create(b, op.getSource());
    Index stride = b.index(source.getStrides().end()[-2]);
    int64_t outside = kBufferBytes / elementBytes(to.elementType());

    auto start = [&] {
      Value buffer = bufferFrom(b, op, source);
      auto [memory, first] = to.at({0, 0});
      const Swizzle &swizzle = layout.swizzle();
      for (int64_t load = 0; load < loads; ++load) {
        Index offset = (context.thread() + load * context.threads()) * run;
        Indices element(2);
        advance(element, layout.digits(Axis::Offset),
                offset ^ (offset / (int64_t(1) << swizzle.shift) & swizzle.mask()));
        Value place = b.select(from.holds(element), b.value(element[0] * stride + element[1]),
                               b.value(outside));
        Index ofWave = (context.warp() * context.lanes() + load * context.threads()) * run;
        amdgpu::GatherToLDSOp::create(b, buffer, place, memory, b.value(b.index(first[0]) + ofWave),
                                      VectorType::get(run, to.elementType()))
            ->setAttr(kCountedAttr, b.getUnitAttr());
      }
    };
    Condition isNear = b.less(stride, (outside - from.shape()[1]) / from.shape()[0]);
    b.when(b.both(from.allowsRuns(run), isNear), start, [&] {
      copyChunks(context, from, to, 1);
      waitForDirectLoads(b, 0);
    });
    return nullptr;
  }
};

/// The fences of gpu.barrier would wait for the copies too. A block has one cache, so its accesses
/// to global memory need no wait.
struct BareBarrier : VariantOf<BarrierOp> {
  BareBarrier() : VariantOf("s_barrier", 20) {}

  void check(BarrierOp op, const DispatchContext &, Predicates &require) const override {
    auto loop = op->getParentOfType<scf::ForOp>();
    while (loop && !loop->hasAttr(kCopiesInFlight))
      loop = loop->getParentOfType<scf::ForOp>();
    require("it is the block's, in a loop with copies to LDS in flight",
            loop && op.getScope() == Scope::Cta);
  }

  Value generate(BarrierOp, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    amdgpu::MemoryCounterWaitOp::create(b, nullptr, nullptr, nullptr, nullptr, nullptr).setDs(0);
    ROCDL::SBarrierOp::create(b);
    return nullptr;
  }
};

const Register<CopyDirect> copyDirect;
const Register<BareBarrier> bareBarrier;

} // namespace

int64_t directLoadsOf(Operation *op, const DispatchContext &context) {
  auto copy = dyn_cast<CopyOp>(op);
  if (!copy || (copy->hasAttr(TileDialect::kVariant)) || !copy.getTargetIndices().empty())
    return 0;
  std::optional<Layout> layout = sharedLayoutOf(copy.getTarget());
  MemRefType source = copy.getSource().getType();
  int64_t run = runOf(copy, context.target());
  if (!run || !layout || shapeOf(copy.getTarget()).size() != 2 || layout->padding() ||
      layout->hasFlips() || layout->contiguousRun(1) % run || !source.isLastDimUnitStride() ||
      source.getElementTypeBitWidth() % 8 || isWorkgroupMemory(source) ||
      isa_and_nonnull<amdgpu::AddressSpaceAttr>(source.getMemorySpace()) ||
      rootOf(copy.getSource()).getDefiningOp<memref::AllocaOp>() ||
      context.threads() % context.target().subgroupSize)
    return 0;
  // Sizes that are known, and odd, would send every copy the slow way.
  auto [strides, offset] = source.getStridesAndOffset();
  strides.back() = offset;
  strides.push_back(source.getShape().back());
  if (llvm::any_of(strides,
                   [&](int64_t count) { return ShapedType::isStatic(count) && count % run; }))
    return 0;
  int64_t each = run * context.threads(), loads = layout->elementCount() / each;
  return layout->elementCount() % each || loads > kMostLoads ? 0 : loads;
}

void waitForDirectLoads(KernelBuilder &b, int64_t leaving) {
  amdgpu::MemoryCounterWaitOp::create(b, nullptr, nullptr, nullptr, nullptr, nullptr)
      .setLoad(std::min(leaving, kLargestCount));
}

} // namespace heddle::tile
