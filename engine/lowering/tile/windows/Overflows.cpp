#include "lowering/tile/Shapes.h"
#include "lowering/tile/windows/Steps.h"

#include "dialects/observe/Observe.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tile {

void checkOverflows(Operation *kernel, Polynomials &algebra) {
  auto check = [&](Operation *op, Value index, Value mask) {
    KernelBuilder b(op->getLoc(), op);
    ArrayRef<int64_t> shape = shapeOf(index);
    Axes axes = llvm::to_vector<4>(llvm::seq<int64_t>(shape.size()));
    Value exact = castIntegers(b, algebra.build(b, algebra.of(index), shape, axes), b.getI64Type());
    Value wrapped = castIntegers(b, index, b.getI64Type());
    Value differs = b.both(b.make<arith::CmpIOp>(arith::CmpIPredicate::ne, exact, wrapped), mask);
    observe::OverflowOp::create(b, b.select(differs, exact, b.zero(exact.getType())));
  };
  kernel->walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<GatherOp, ScatterOp, AtomicOp, AtomicCasOp>([&](auto access) {
          if (access.getUnchecked() && access.getIndices().size() == 1)
            check(op, access.getIndices().front(), access.getMask());
        })
        .Case([&](memref::LoadOp load) {
          if (load.getIndices().size() == 1 && !load.getMemRefType().getMemorySpace())
            check(op, load.getIndices().front(), nullptr);
        });
  });
}

} // namespace heddle::tile
