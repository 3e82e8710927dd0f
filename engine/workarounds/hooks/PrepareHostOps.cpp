// gpu-to-llvm converts most ops only if they are async and have one dependency, which is their
// stream. It leaves the others as they are, and succeeds.
#include "workarounds/hooks/Steps.h"

using namespace mlir;

namespace heddle {
namespace {

void putOnOneStream(gpu::AsyncOpInterface op, IRRewriter &rewriter) {
  bool blocks = !op.getAsyncToken();
  SmallVector<Value> dependencies(op.getAsyncDependencies());
  rewriter.setInsertionPoint(op);
  Type token = rewriter.getType<gpu::AsyncTokenType>();
  Value stream = gpu::WaitOp::create(rewriter, op.getLoc(), token, dependencies).getAsyncToken();

  // Every such op has its dependencies first, and its token last.
  OperationState state(op.getLoc(), op->getName(), stream, op->getResultTypes(), op->getAttrs());
  state.addOperands(op->getOperands().drop_front(dependencies.size()));
  if (blocks)
    state.addTypes(token);
  StringRef segmentsName = gpu::AllocOp::getOperandSegmentSizeAttr();
  if (auto segments = op->getAttrOfType<DenseI32ArrayAttr>(segmentsName)) {
    SmallVector<int32_t> sizes(segments.asArrayRef());
    sizes.front() = 1;
    state.attributes.set(segmentsName, rewriter.getDenseI32ArrayAttr(sizes));
  }
  Operation *async = rewriter.create(state);
  if (blocks)
    gpu::WaitOp::create(rewriter, op.getLoc(), Type(), async->getResults().back());
  rewriter.replaceOp(op, async->getResults().drop_back(blocks));
}

} // namespace

void prepareHostOps(const UpstreamPass &pass) {
  IRRewriter rewriter(pass.op->getContext());
  pass.op->walk([&](gpu::AsyncOpInterface op) {
    auto alloc = dyn_cast<gpu::AllocOp>(*op);
    if (isa<gpu::WaitOp, gpu::LaunchOp, gpu::LaunchFuncOp>(*op) || (alloc && alloc.getHostShared()))
      return;
    if (!op.getAsyncToken() || op.getAsyncDependencies().size() != 1)
      putOnOneStream(op, rewriter);
  });
}

} // namespace heddle
