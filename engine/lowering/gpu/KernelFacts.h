// What can be read off a kernel without running it.
#pragma once

#include "hardware/Target.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace heddle {

/// On a gpu.func: the dynamic workgroup memory that each launch gets besides what it asks for.
constexpr llvm::StringLiteral kReservedSharedBytesAttr = "heddle.reserved_shared_bytes";

/// On what gpu-expand-ops makes of an id or size with an upper_bound: the index stays below this.
constexpr llvm::StringLiteral kPromisedBelowAttr = "heddle.below";

/// On a copy to LDS: the kernel's own waits cover it, so LLVM is to add none before it reads LDS.
constexpr llvm::StringLiteral kCountedAttr = "heddle.counted";

/// The distance between neighbours in a memref. Types narrower than a byte take a byte each.
int64_t elementBytes(mlir::Type element);

/// Whether the memory space is #gpu.address_space<workgroup>, or its number, 3.
bool isWorkgroupMemory(mlir::BaseMemRefType type);

/// Visits the ops of a kernel or gpu.launch, and those of the functions that it calls.
void walkWithCallees(mlir::Operation *kernel, llvm::function_ref<void(mlir::Operation *)> visit);

/// The workgroup memory of a kernel or gpu.launch, apart from the dynamic part.
int64_t staticSharedBytes(mlir::Operation *kernel);

/// A kernel's known_block_size, known_grid_size or known_cluster_size, in either spelling.
std::optional<Extent3> promisedSize(mlir::Operation *kernel, llvm::StringRef name);

} // namespace heddle
