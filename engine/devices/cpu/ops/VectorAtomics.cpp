#include "devices/cpu/ops/VectorAtomics.h"

#include "dialects/ptx/PtxDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

Value number(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIndexOp::create(b, value);
}

void requireAligned(ImplicitLocOpBuilder &b, ptx::RedOp op) {
  VectorType type = op.getValue().getType();
  int64_t bytes = type.getElementTypeBitWidth() / 8;
  auto memory = memref::ExtractStridedMetadataOp::create(b, op.getTarget());
  Value offset = memory.getOffset();
  for (auto [index, stride] : llvm::zip(op.getIndices(), memory.getStrides()))
    offset = arith::AddIOp::create(b, offset, arith::MulIOp::create(b, index, stride));
  Value address =
      arith::AddIOp::create(b, memref::ExtractAlignedPointerAsIndexOp::create(b, op.getTarget()),
                            arith::MulIOp::create(b, offset, number(b, bytes)));
  Value past = arith::RemUIOp::create(b, address, number(b, bytes * type.getNumElements()));
  cf::AssertOp::create(b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, past, number(b, 0)),
                       "the address of ptx.red is a multiple of its vector's size");
}

} // namespace

void splitVectorAtomics(ModuleOp module) {
  module.getContext()->loadDialect<cf::ControlFlowDialect>();
  module.walk([](ptx::RedOp op) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    requireAligned(b, op);
    SmallVector<Value> indices(op.getIndices());
    for (int64_t step = 0; step < op.getValue().getType().getNumElements(); ++step) {
      indices.back() = arith::AddIOp::create(b, op.getIndices().back(), number(b, step));
      memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::addf,
                                  vector::ExtractOp::create(b, op.getValue(), step), op.getTarget(),
                                  indices);
    }
    op.erase();
  });
}

} // namespace heddle::cpu
