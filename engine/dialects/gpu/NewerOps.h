// What the gpu dialect gained after MLIR 22: ballot, named and scoped barriers, constant memory.
// All of it is added to upstream's dialect whenever that is loaded.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

/// !gpu.named_barrier
class NamedBarrierType
    : public mlir::Type::TypeBase<NamedBarrierType, mlir::Type, mlir::TypeStorage> {
public:
  using Base::Base;
  static constexpr llvm::StringLiteral name = "gpu.named_barrier";
};

/// #gpu.address_space<constant>
class ConstantSpaceAttr
    : public mlir::Attribute::AttrBase<ConstantSpaceAttr, mlir::Attribute, mlir::AttributeStorage> {
public:
  using Base::Base;
  static constexpr llvm::StringLiteral name = "gpu.constant_address_space";
};

enum class BarrierScope : uint8_t { Subgroup, Workgroup, Cluster };

/// A unit attribute on a gpu.shuffle or gpu.ballot in code that may be divergent. Only the lanes
/// that reach the op together take part, and they wait for no others.
constexpr llvm::StringLiteral kActiveLanesAttr = "active_lanes";

} // namespace heddle

#define GET_OP_CLASSES
#include "dialects/gpu/NewerOps.h.inc"
