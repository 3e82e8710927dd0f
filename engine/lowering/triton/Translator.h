// Writes a tile kernel, op by op, from a Triton kernel. A value of Triton's becomes a few parts:
//
//     tensor<128x1xf32>            tensor<128xf32>: axes of extent 1 are left out
//     tensor<1xf32>                f32
//     tensor<128x!tt.ptr<f32>>     the argument that it points into, and tensor<128xi64> offsets
//     a block pointer              that argument, an offset, and sizes, strides and indices
//     a descriptor                 the same, with its padding in place of the indices
//
// Each access is an unchecked gather or scatter. Nothing here tries to be fast: tile-find-windows
// sees to that.
#pragma once

#include "dialects/tile/Tile.h"
#include "dialects/triton/Triton.h"
#include "lowering/tile/Shapes.h"
#include "lowering/triton/ToTiles.h"

namespace heddle::tt {

using Parts = llvm::SmallVector<mlir::Value, 4>;
using Extents = llvm::SmallVector<int64_t, 4>;
using tile::castFloats, tile::castIntegers, tile::constantOf, tile::reshaped, tile::tileType,
    tile::uniformOf;

/// Without the axes of extent 1.
Extents squeezed(llvm::ArrayRef<int64_t> shape);
/// What is left of the number of an axis then.
int64_t squeezedAxis(llvm::ArrayRef<int64_t> shape, int64_t axis);

class Translator {
public:
  Translator(FuncOp kernel, const Target &target, TranslationOptions options);

  /// Of a number or a tensor of them. Null for null.
  mlir::Value operator[](mlir::Value original) const;
  /// The same with all of its axes.
  mlir::Value whole(mlir::Value original);
  Parts partsOf(mlir::ValueRange originals) const;
  llvm::SmallVector<mlir::Type> typesOf(mlir::TypeRange originals) const;
  mlir::Type typeOf(mlir::Value original) const { return typesOf(original.getType()).front(); }
  mlir::Value squeeze(mlir::Value tile) { return reshaped(b, tile, squeezed(tile::shapeOf(tile))); }

  void define(mlir::ValueRange originals, mlir::ValueRange parts);
  /// At the builder's place. Gives the parts of what the block's last op takes.
  Parts translateBody(mlir::Block &block, mlir::ValueRange arguments);
  /// Into a new block of `target`, which `end` is to give its terminator.
  void translateRegion(mlir::Region &source, mlir::Region &target,
                       llvm::function_ref<void(mlir::Operation *last, Parts operands)> end);
  /// The place in the user's own Python, through the calls that are being inlined.
  mlir::Location locate(mlir::Location location) const;

  /// Reports that the op in hand cannot run. Nothing more is translated then.
  Parts refuse(const llvm::Twine &reason);
  bool hasFailed() const { return failed; }

  KernelBuilder b;
  FuncOp kernel;
  const Target &target;
  const TranslationOptions options;
  /// The calls that are being inlined, with their places.
  llvm::SmallVector<std::pair<FuncOp, mlir::Location>> calls;

private:
  void translate(mlir::Operation &op);

  /// Pointees that tt.bitcast turns into one another. Their arguments are memrefs of bytes.
  llvm::DenseSet<mlir::Type> recast;
  llvm::DenseMap<mlir::Value, Parts> translated;
  bool failed = false;
};

/// Defined at namespace scope, says how an op is translated: `rule` gives its results' parts.
struct Rule {
  template <typename Op>
  Rule(Parts (*rule)(Op, Translator &)) {
    all()[Op::getOperationName()] = [rule](mlir::Operation *op, Translator &t) {
      return rule(mlir::cast<Op>(op), t);
    };
  }
  static llvm::StringMap<std::function<Parts(mlir::Operation *, Translator &)>> &all();
};

/// For the ops of arith and math, and any other that works on each element alone.
Parts translateElementwise(mlir::Operation *op, Translator &t);

} // namespace heddle::tt
