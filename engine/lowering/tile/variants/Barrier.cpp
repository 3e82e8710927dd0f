#include "lowering/tile/dispatch/Variant.h"

#include "dialects/gpu/NewerOps.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// gpu.barrier, for a cluster, a block or a warp.
struct PortableBarrier : VariantOf<BarrierOp> {
  PortableBarrier() : VariantOf("gpu", 10, Reach::Cluster) {}

  void check(BarrierOp, const DispatchContext &context, Predicates &require) const override {
    require("the team is the cluster, the block, a warp or a thread",
            context.teams() == 1 || context.warps() == 1);
  }

  Value generate(BarrierOp, DispatchContext &context) const override {
    auto scoped = [&](BarrierScope scope) {
      ScopedBarrierOp::create(context.builder, Value(), ArrayAttr(), uint32_t(scope));
    };
    if (context.blocks() > 1)
      scoped(BarrierScope::Cluster);
    else if (context.teams() == 1)
      gpu::BarrierOp::create(context.builder);
    else if (context.threads() > 1)
      scoped(BarrierScope::Subgroup);
    return nullptr;
  }
};

/// One of NVIDIA's 16 numbered barriers for each team. They are taken from the top, since programs
/// that number their own begin at the bottom.
struct NumberedBarrier : VariantOf<BarrierOp> {
  NumberedBarrier() : VariantOf("numbered", 0) {}

  void check(BarrierOp, const DispatchContext &context, Predicates &require) const override {
    require("the target is NVIDIA's", context.target().isNvidia());
    require("the team is a warpgroup", context.scope() == Scope::Warpgroup);
  }

  Value generate(BarrierOp, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Value number = b.i32(context.team() + (16 - context.teams()));
    NVVM::BarrierOp::create(b, Type(), number, b.i32(context.threads()), nullptr, Value());
    return nullptr;
  }
};

const Register<PortableBarrier> portableBarrier;
const Register<NumberedBarrier> numberedBarrier;

} // namespace
} // namespace heddle::tile
