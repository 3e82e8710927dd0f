// The ops of IREE's dialects. CodegenOps.td and DispatchOps.td describe them.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/ParallelCombiningOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace heddle::iree {

struct DispatchTensorStorage;

/// `!iree_tensor_ext.dispatch.tensor<readonly:tensor<96xf32>>`: a binding, seen as a tensor.
class DispatchTensorType
    : public mlir::Type::TypeBase<DispatchTensorType, mlir::Type, DispatchTensorStorage> {
public:
  enum class Access : uint8_t { ReadOnly, ReadWrite, WriteOnly };
  using Base::Base;
  static constexpr llvm::StringLiteral name = "iree_tensor_ext.dispatch.tensor";

  Access getAccess() const;
  /// What is bound: a tensor, or else a scalar, which counts as a tensor of rank 0.
  mlir::RankedTensorType getTensorType() const;

  static mlir::Type parse(mlir::AsmParser &parser);
  void print(mlir::AsmPrinter &printer) const;
};

struct DispatchTensorStorage : mlir::TypeStorage {
  using KeyTy = std::pair<int, mlir::Type>;
  explicit DispatchTensorStorage(KeyTy key) : key(std::move(key)) {}
  bool operator==(const KeyTy &other) const { return key == other; }
  static DispatchTensorStorage *construct(mlir::TypeStorageAllocator &allocator, const KeyTy &key) {
    return new (allocator.allocate<DispatchTensorStorage>()) DispatchTensorStorage(key);
  }
  /// The access and the bound type.
  KeyTy key;
};

/// Registers the ops that belong to `dialect`.
void addCodegenOps(mlir::Dialect &dialect);
void addDispatchOps(mlir::Dialect &dialect);

} // namespace heddle::iree

#define GET_OP_CLASSES
#include "dialects/iree/ops/CodegenOps.h.inc"
#define GET_OP_CLASSES
#include "dialects/iree/ops/DispatchOps.h.inc"
