#include "lowering/tile/hopper/Pipe.h"

#include "strings/Text.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tile {

std::pair<Index, Index> Pipe::advance(StringRef kind) const {
  Value counter = context.atKernelStart(concat(kind.str(), pipe.getAsOpaquePointer()), [&] {
    Value memory = memref::AllocaOp::create(b, MemRefType::get({}, b.getI32Type()));
    memref::StoreOp::create(b, b.i32(0), memory);
    return memory;
  });
  // The counter wraps after two passes over the ring, by a compare and a select in 32 bits.
  Value count = memref::LoadOp::create(b, counter),
        next = arith::AddIOp::create(b, count, b.i32(1));
  Value wraps = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, next, b.i32(2 * slots));
  memref::StoreOp::create(b, arith::SelectOp::create(b, wraps, b.i32(0), next), counter);
  auto widen = [&](Value narrow) {
    return b.index(arith::IndexCastUIOp::create(b, b.getIndexType(), narrow));
  };
  return {widen(arith::RemUIOp::create(b, count, b.i32(slots))),
          widen(arith::DivUIOp::create(b, count, b.i32(slots)))};
}

void Pipe::wait(Side side, Index slot, Index parity) const {
  // How long one try may sleep, in nanoseconds.
  constexpr int64_t kPatience = 10'000'000;
  NVVM::MBarrierTryWaitParityOp::create(b, barrier(side, slot), b.i32(parity), b.i32(kPatience));
}

} // namespace heddle::tile
