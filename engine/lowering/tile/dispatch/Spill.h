// A thread's share of a tile is a vector, and code on it is unrolled. No GPU has registers for over
// 256 elements, and LLVM's time grows far faster than such a vector's length. So a longer one is
// spilled: it lives in the thread's private memory, and code on it is a loop.
//
// A variant that reads through Registers and builds with `tabulate` gets either form:
//
//     Registers source(b, vector);
//     Value reversed = tabulate(b, type, [&](Index reg) { return source[reg * -1 + last]; });
#pragma once

#include "lowering/KernelBuilder.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

constexpr bool isSpilled(int64_t registers) { return registers > 256; }

/// The elements of a vector. An index that is not a constant goes through private memory.
class Registers {
public:
  Registers(KernelBuilder &builder, mlir::Value vector);
  mlir::Value operator[](Index reg) const;

private:
  KernelBuilder &builder;
  mlir::Value memory;
  llvm::SmallVector<mlir::Value> elements;
};

/// Goes from 0 to `count` by `step`: unrolled, or in a loop if that many are spilled.
void forEachRegister(KernelBuilder &b, int64_t count, int64_t step,
                     llvm::function_ref<void(Index)> body);

/// The vector whose `step` elements from each register on are what `run` gives.
mlir::Value tabulate(KernelBuilder &b, mlir::VectorType type, int64_t step,
                     llvm::function_ref<llvm::SmallVector<mlir::Value>(Index)> run);
mlir::Value tabulate(KernelBuilder &b, mlir::VectorType type,
                     llvm::function_ref<mlir::Value(Index)> element);
/// The same in a loop, however short the vector is.
mlir::Value tabulateInLoop(KernelBuilder &b, mlir::VectorType type, int64_t step,
                           llvm::function_ref<llvm::SmallVector<mlir::Value>(Index)> run);

/// Once no tile is left: gives each spilled vector a buffer, and makes loops of the ops on them.
void spillLongVectors(mlir::gpu::GPUFuncOp kernel);

/// ptxas would unroll it too, but only LLVM then folds its addresses into a few.
void unrollIfShort(mlir::scf::ForOp loop);

} // namespace heddle::tile
