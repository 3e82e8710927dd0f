// Writes kernels, and the host code that launches them, as plain arithmetic:
//
//     Index row = b.index(lane) / 4 + 8;      %0 = arith.divui %lane, %c4
//     b.value(row * 2 + 1);                   %1 = arith.muli %0, %c2
//                                             %2 = arith.addi %1, %c17
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace heddle {

class KernelBuilder;

/// A run-time index plus a constant. The constant stays apart for as long as it can, so that the
/// accesses of an unrolled loop share one address and differ in their immediate offsets.
/// Division, remainder and comparison are unsigned.
class Index {
public:
  Index(int64_t constant = 0) : fixed(constant) {}
  Index(KernelBuilder &builder, mlir::Value value);

  bool isConstant() const { return !varying; }
  int64_t constant() const { return fixed; }

  friend Index operator+(Index left, Index right);
  friend Index operator-(Index left, Index right);
  friend Index operator*(Index left, Index right);
  friend Index operator/(Index left, Index right);
  friend Index operator%(Index left, Index right);
  friend Index operator&(Index left, int64_t mask);
  friend Index operator^(Index left, Index right);
  Index &operator+=(Index right) { return *this = *this + right; }
  /// Divides it by `base`, and returns the remainder.
  Index takeDigit(Index base);

private:
  friend class KernelBuilder;
  template <typename Op>
  static Index apply(Index left, Index right);

  KernelBuilder *builder = nullptr;
  mlir::Value varying;
  int64_t fixed = 0;
};

using Indices = llvm::SmallVector<Index, 3>;

/// An i1, or null for one that is known to hold.
using Condition = mlir::Value;

class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  template <typename Op>
  mlir::Value make(auto... arguments) {
    return createOrFold<Op>(arguments...);
  }
  /// Any other op of two indices, such as arith::MinSIOp.
  template <typename Op>
  Index apply(Index left, Index right) {
    mlir::Value first = value(left);
    return index(make<Op>(first, value(right)));
  }
  /// Of a loop with signed bounds.
  Index tripCount(mlir::Value lower, mlir::Value upper, mlir::Value step);
  /// The number of a thread or block among `sizes`, from its gpu::ThreadIdOp or the like.
  template <typename IdOp>
  Index linearId(llvm::ArrayRef<Index> sizes) {
    Index id;
    for (auto axis : {mlir::gpu::Dimension::z, mlir::gpu::Dimension::y, mlir::gpu::Dimension::x})
      if (Index size = sizes[int(axis)]; !size.isConstant() || size.constant() > 1) {
        id = id * size;
        id += index(IdOp::create(*this, axis));
      }
    return id;
  }

  mlir::Value value(Index index);
  llvm::SmallVector<mlir::Value> values(llvm::ArrayRef<Index> indices);
  Index index(mlir::Value value) { return {*this, value}; }
  mlir::Value i32(Index index);
  mlir::Value zero(mlir::Type type);
  /// A cast that type conversion will remove, as between signed and signless integers.
  mlir::Value reinterpret(mlir::Value value, mlir::Type type);

  Condition less(Index left, Index right);
  Condition equal(Index left, Index right);
  Condition both(Condition left, Condition right);

  mlir::Value select(Condition condition, mlir::Value then, mlir::Value otherwise);
  void when(Condition condition, llvm::function_ref<void()> then,
            llvm::function_ref<void()> otherwise = nullptr);
  mlir::Value choose(Condition condition, llvm::function_ref<mlir::Value()> then,
                     llvm::function_ref<mlir::Value()> otherwise);
  /// A loop that stays a loop.
  void loop(Index begin, Index end, int64_t step, llvm::function_ref<void(Index)> body);

  /// Between a flat vector and its elements. Canonicalization cancels the two.
  llvm::SmallVector<mlir::Value> unpack(mlir::Value vector);
  mlir::Value pack(llvm::ArrayRef<mlir::Value> elements);
  /// Consecutive elements as vectors of one type, whose integers may have lost their sign.
  llvm::SmallVector<mlir::Value> split(llvm::ArrayRef<mlir::Value> elements, mlir::VectorType type);
  /// Elements of 8 to 32 bits, packed into i32s.
  llvm::SmallVector<mlir::Value> words(llvm::ArrayRef<mlir::Value> elements);

  /// A scalar or a vector in another float type, or another integer type.
  mlir::Value convert(mlir::Value value, mlir::Type element);
  /// Between any scalar and the signless integer of its width.
  mlir::Value toBits(mlir::Value value);
  mlir::Value fromBits(mlir::Value bits, mlir::Type type);
  /// The low and the high halves of a vector of bytes, each as signed bytes.
  std::array<mlir::Value, 2> nibbles(mlir::Value bytes);
};

} // namespace heddle
