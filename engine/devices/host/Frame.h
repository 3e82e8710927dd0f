// The run-time values of the op that host code is executing.
#pragma once

#include "backends/host/HostCode.h"
#include "devices/host/MemrefView.h"

#include <cstring>

namespace heddle {

class Frame {
public:
  Frame(const RuntimeCall &call, int64_t *slots) : call(call), slots(slots) {}

  mlir::Operation *op() const { return call.op; }
  const SourceRange &site() const { return call.site; }

  /// Where an operand or a result of the op lies.
  int64_t *at(mlir::Value value) const {
    auto operands = call.op->getOperands();
    size_t position = llvm::find(operands, value) - operands.begin();
    if (position == operands.size())
      position += llvm::cast<mlir::OpResult>(value).getResultNumber();
    return slots + call.slots[position];
  }

  template <typename T>
  T get(mlir::Value operand) const {
    T value;
    std::memcpy(static_cast<void *>(&value), at(operand), sizeof(T)); // NOLINT(bugprone-sizeof-*)
    return value;
  }
  /// An index, or an integer of up to 64 bits taken as signed.
  int64_t integer(mlir::Value operand) const {
    mlir::Type type = operand.getType();
    return llvm::SignExtend64(*at(operand), type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  }
  MemrefView memref(mlir::Value operand) const {
    return MemrefView::read(llvm::cast<mlir::BaseMemRefType>(operand.getType()), at(operand));
  }

  template <typename T>
  void set(mlir::Value result, T value) const {
    static_assert(sizeof(T) <= sizeof(int64_t));
    std::memcpy(at(result), static_cast<void *>(&value), sizeof(T)); // NOLINT(bugprone-sizeof-*)
  }
  void set(mlir::Value result, const MemrefView &view) const {
    llvm::copy(view.slots(), at(result));
  }

private:
  const RuntimeCall &call;
  int64_t *slots;
};

} // namespace heddle
