// The bank conflicts of a thread-level load or store.
#pragma once

#include "analysis/kernels/IndexedAccess.h"
#include "analysis/kernels/Launches.h"
#include "layout/Banks.h"

namespace heddle {

struct SharedAccess {
  mlir::Value memory;
  /// For each axis, what each lane of the first subgroup asks for, the first time round.
  std::vector<Samples> indices;
  llvm::BitVector lanes;
  int accessBytes;
  BankModel model;
  /// The file does not say how large the block is, so a full subgroup along x stands in.
  bool isAssumed;

  /// If the memory had this type. Nothing if its strides are not known.
  std::optional<BankConflicts> conflicts(mlir::MemRefType type) const;
};

/// Nothing unless the op is a load or store of workgroup memory, at addresses that can be told.
std::optional<SharedAccess> sharedAccessOf(mlir::Operation *op, Document &document,
                                           const Unit &unit);

/// The offset in elements of each sample of the indices, apart from a part that all have.
Samples offsetsIn(mlir::MemRefType type, llvm::ArrayRef<Samples> indices);

/// What the elements take, without any gaps between them. Nothing unless the shape is static.
std::optional<int64_t> bytesOfElements(mlir::MemRefType type);

/// "no bank conflict", or "a 4-way bank conflict".
std::string describeConflicts(const BankConflicts &conflicts);

} // namespace heddle
