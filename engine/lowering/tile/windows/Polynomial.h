// The indices of an unchecked access, as sums of products. Its promise that nothing overflows lets
// them be multiplied out, however they were spelt. For a 128x64 tile, with i and j its two iotas,
//
//     (pid * 128 + i) * stride + j + k * 64      is      128 pid stride + stride i + j + 64 k
//
// A factor is an iota, or any value that is not a sum or a product: here pid, stride and k. A
// factor that is a tile, such as rows that were loaded, runs along some of the access's axes.
#pragma once

#include "lowering/KernelBuilder.h"

#include <map>

namespace heddle::tile {

using Axes = llvm::SmallVector<int64_t, 4>;

struct Factor {
  /// Null for an iota.
  mlir::Value value;
  Axes axes;

  bool operator==(const Factor &) const = default;
};

/// The numbers of its factors, in rising order.
using Term = llvm::SmallVector<int, 3>;

struct Polynomial {
  Polynomial(int64_t constant = 0, const Term &term = {}) { add(term, constant); }

  void add(const Term &term, int64_t coefficient);
  std::optional<int64_t> constant() const;
  /// The terms for which `keeps` holds.
  Polynomial filter(llvm::function_ref<bool(const Term &)> keeps) const;

  friend Polynomial operator+(Polynomial left, const Polynomial &right);
  friend Polynomial operator*(const Polynomial &left, const Polynomial &right);
  friend Polynomial operator-(const Polynomial &left, const Polynomial &right) {
    return left + right * -1;
  }
  bool operator==(const Polynomial &) const = default;

  /// No coefficient is zero.
  std::map<Term, int64_t> terms;
};

/// One of the conditions that a mask is the AND of.
struct Conjunct {
  /// The i1 or the tile of them.
  Factor condition;
  /// If it only compares the iota of `axis` with a scalar: iota < bound, or else iota >= bound.
  std::optional<int64_t> axis;
  bool isUpper = false;
  Polynomial bound;
};

/// Numbers the factors of one kernel. It may add scalar ops to loops, and erases nothing.
class Polynomials {
public:
  /// `axes` says along which axis of the access each axis of the value runs.
  Polynomial of(mlir::Value integer, const Axes &axes);
  Polynomial of(mlir::Value integer);
  Polynomial of(const Factor &factor);
  /// `mask` may be null.
  llvm::SmallVector<Conjunct> conjunctsOf(mlir::Value mask);

  const Factor &operator[](int number) const { return factors[number]; }
  /// Whether a factor of it runs along that axis, or without one, along any.
  bool varies(const Term &term, std::optional<int64_t> axis = std::nullopt) const;
  /// What the iota of `axis` is multiplied by. Nothing unless those terms are all that runs along
  /// the axis, and the multiplier is a scalar.
  std::optional<Polynomial> strideAlong(const Polynomial &sum, int64_t axis) const;
  bool isNonNegative(const Polynomial &sum);

  /// An index, or with a shape, a tile of i64 whose axes are the access's `axes`.
  mlir::Value build(KernelBuilder &b, const Polynomial &sum, llvm::ArrayRef<int64_t> shape = {},
                    const Axes &axes = {});

private:
  Polynomial expand(mlir::Value integer, const Axes &axes);
  std::optional<Polynomial> closedForm(mlir::BlockArgument carried);
  void split(mlir::Value mask, const Axes &axes, llvm::SmallVector<Conjunct> &all);
  bool isNonNegative(mlir::Value integer);

  std::deque<Factor> factors;
  std::map<std::pair<void *, Axes>, Polynomial> expanded;
  llvm::DenseMap<mlir::Value, bool> signs;
  llvm::DenseMap<mlir::Operation *, mlir::Value> trips;
};

/// Lays a value whose axes are `from` out in a tile whose axes are `to`.
mlir::Value spreadOver(KernelBuilder &b, const Factor &from, llvm::ArrayRef<int64_t> shape,
                       const Axes &to);

} // namespace heddle::tile
