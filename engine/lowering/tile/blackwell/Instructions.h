// What the variants that emit tcgen05 instructions share.
#pragma once

#include "lowering/tile/dispatch/Variant.h"
#include "lowering/tile/hopper/Hardware.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace heddle::tile {

template <typename Op>
struct Tcgen05Variant : VariantOf<Op> {
  Tcgen05Variant() : VariantOf<Op>("tcgen05", 0) {}

  void check(Op, const DispatchContext &context, Predicates &require) const override {
    require("the target has tcgen05", context.target().features.tcgen05);
  }
};

inline mlir::Value tensorPointer(KernelBuilder &b, Index address) {
  constexpr unsigned kTensorSpace = 6;
  return mlir::LLVM::IntToPtrOp::create(b, b.getType<mlir::LLVM::LLVMPointerType>(kTensorSpace),
                                        b.i32(address));
}

/// The PTX manual asks for one on each side of a hand-over between threads.
inline void fenceTensorMemory(KernelBuilder &b, mlir::NVVM::Tcgen05FenceKind side) {
  mlir::NVVM::Tcgen05FenceOp::create(b, side);
}

/// Its number in the whole block, producers included.
inline Index warpOf(DispatchContext &context) {
  KernelBuilder &b = context.builder;
  return b.index(context.atKernelStart("warp of block", [&] {
    return uniformWarp(b, b.value(linearThreadId(b, context.blockSize())));
  }));
}

} // namespace heddle::tile
