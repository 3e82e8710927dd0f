// Members that MLIR keeps for subclasses, and that Heddle has to call from outside.
//
// Each can go when its assertion fails, which means that it has become public.
#pragma once

#include "mlir/IR/Dialect.h"
#include "mlir/Pass/Pass.h"

namespace heddle {

struct OpenPass : mlir::Pass {
  using Pass::canScheduleOn;
  using Pass::signalPassFailure;
};

struct OpenDialect : mlir::Dialect {
  using Dialect::addAttributes;
  using Dialect::addOperations;
  using Dialect::addTypes;
};

template <typename Pass = mlir::Pass, typename Dialect = mlir::Dialect>
constexpr bool kAnyIsPublic =
    requires(Pass &pass) { pass.signalPassFailure(); } ||
    requires(Pass &pass, mlir::RegisteredOperationName name) { pass.canScheduleOn(name); } ||
    requires(Dialect &dialect) { dialect.template addOperations<>(); };
static_assert(!kAnyIsPublic<>);

inline bool canRunOn(const mlir::Pass &pass, mlir::Operation *op) {
  bool (mlir::Pass::*canScheduleOn)(mlir::RegisteredOperationName) const = &OpenPass::canScheduleOn;
  return op->isRegistered() && op->hasTrait<mlir::OpTrait::IsIsolatedFromAbove>() &&
         (pass.*canScheduleOn)(*op->getRegisteredInfo());
}

} // namespace heddle
