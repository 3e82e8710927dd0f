// What the files of ops share.
#pragma once

#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace heddle::iree {

template <typename... Ops>
void addThoseOf(mlir::Dialect &dialect) {
  auto add = [&]<typename Op>() {
    if (Op::getOperationName().split('.').first == dialect.getNamespace())
      mlir::RegisteredOperationName::insert<Op>(dialect);
  };
  (add.template operator()<Ops>(), ...);
}

inline void addBufferEffects(mlir::Operation *op,
                             llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects) {
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<mlir::BaseMemRefType>)) {
    effects.emplace_back(mlir::MemoryEffects::Read::get());
    effects.emplace_back(mlir::MemoryEffects::Write::get());
  }
}

/// One list of types, which stands for both operands and results.
inline mlir::ParseResult parseSameTypes(mlir::OpAsmParser &parser,
                                        llvm::SmallVectorImpl<mlir::Type> &operands,
                                        llvm::SmallVectorImpl<mlir::Type> &results) {
  mlir::ParseResult parsed = parser.parseTypeList(operands);
  results = operands;
  return parsed;
}

inline void printSameTypes(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::TypeRange operands,
                           mlir::TypeRange) {
  printer << operands;
}

} // namespace heddle::iree
