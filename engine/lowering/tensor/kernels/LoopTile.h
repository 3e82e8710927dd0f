// A part of the iteration space that is computed at once: a register tile along one or two loops,
// or along none a single scalar. Operands and bodies are handled alike in all three.
#pragma once

#include "lowering/tensor/kernels/Kernel.h"

#include "mlir/IR/IRMapping.h"

namespace heddle::tensors {

class LoopTile {
public:
  /// The tiles are as long as the schedule says, and have the `layout`, if there is one.
  LoopTile(Kernel &kernel, Point origin, llvm::ArrayRef<int> axes, mlir::Attribute layout = {});

  llvm::ArrayRef<int64_t> shape() const { return lengths; }
  mlir::Type typeOf(mlir::Type element) const;
  mlir::Value splat(mlir::Value scalar);
  mlir::Value constant(mlir::TypedAttr scalar);
  /// Between float types, or between signed integer types.
  mlir::Value convert(mlir::Value value, mlir::Type element);
  /// With denormals replaced as the schedule says.
  mlir::Value flush(mlir::Value value);
  /// Each element's index along a loop.
  mlir::Value indexAlong(int loop);
  /// `value`, but `outside` where a loop has run past its end.
  mlir::Value mask(mlir::Value value, int loop, mlir::TypedAttr outside);

  /// The loop tile's place in an operand that uses at least one of its axes.
  struct Window {
    mlir::Value memory;
    Point indices;
    /// Of the axes that the operand uses, in the order in which it stores them.
    Loops loops;
    llvm::SmallVector<int64_t, 2> shape;
    /// Whether that is not the loop tile's order.
    bool isTransposed = false;
  };
  Window window(const IndexedOperand &access);
  mlir::Value read(const IndexedOperand &access, bool isPromoted = false);
  void write(mlir::Value value, const IndexedOperand &access);

  /// Computes a value of a body that works on tiles. `values` holds the body's arguments, or
  /// `member` says where to read them.
  mlir::Value evaluate(mlir::Value value, mlir::Block &body, mlir::IRMapping &values,
                       const Member *member = nullptr);
  mlir::Value evaluate(mlir::Value value, const Member &member);
  /// All that a member yields. `outputs` stands in for its outputs' elements, if it is not empty.
  Steps::Values apply(const Member &member, mlir::ValueRange outputs = {});

  /// Has reads of an array of the group give this value.
  void define(mlir::Value array, mlir::Value value) { computed[array] = value; }
  /// If set, is asked for an array before memory is, and may answer null.
  std::function<mlir::Value(LoopTile &, mlir::Value array)> supply;

  /// What an output holds before the kernel.
  mlir::Value start(const Group &group, const Member &member, int output);
  mlir::Value start(const Group &group, int output) {
    return start(group, group.members.front(), output);
  }
  /// Given the root's results, computes the rest of the group and stores what has to be stored.
  void finish(const Group &group, mlir::ValueRange results);
  /// The same from a matmul's accumulator, to which the output's start is yet to be added.
  void finishAccumulator(const Group &group, mlir::Value acc);

private:
  mlir::Value load(const IndexedOperand &access, bool isPromoted);
  std::pair<mlir::Value, Point> element(const IndexedOperand &access);
  Steps::Values applyToScalars(const Member &member, mlir::IRMapping &values);
  mlir::Value flushAround(mlir::Operation *op);

  Kernel &kernel;
  KernelBuilder &b;
  Point origin;
  Loops axes;
  llvm::SmallVector<int64_t, 2> lengths;
  mlir::Attribute layout;
  /// Whether the root is done.
  bool isFinishing = false;
  /// What the group has computed so far, by the tensor or memref that it belongs to.
  llvm::DenseMap<mlir::Value, mlir::Value> computed;
  llvm::DenseMap<std::pair<mlir::Value, mlir::AffineMap>, mlir::Value> loaded;
};

/// The layout that a schedule's thread tiles, lanes and warps give to a loop tile. Null if it has
/// none.
mlir::Attribute threadLayout(Kernel &kernel, llvm::ArrayRef<int> axes, const Target &target);

} // namespace heddle::tensors
