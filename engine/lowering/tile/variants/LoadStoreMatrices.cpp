// Between a tile.alloc and registers, four 8x8 matrices to an instruction.
#include "lowering/tile/dispatch/MatrixMoves.h"
#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

void checkMove(const DispatchContext &context, Predicates &require, RankedTensorType tile,
               Value memory, ValueRange origin) {
  require("the layout is made of 8x8 matrices",
          !isPadded(tile) && isMadeOfMatrices(*layoutOf(tile), tile.getElementType()));
  require("the tile is known to be aligned and inside a tile.alloc",
          hasWholeSharedRuns(context, memory, origin, tile.getShape()));
}

struct LoadMatrices : VariantOf<LoadOp> {
  LoadMatrices() : VariantOf("ldmatrix", 10, Reach::Cluster) {}

  void check(LoadOp op, const DispatchContext &context, Predicates &require) const override {
    require("the target has ldmatrix", context.target().features.ldmatrix);
    checkMove(context, require, op.getType(), op.getSource(), op.getIndices());
  }

  Value generate(LoadOp op, DispatchContext &context) const override {
    Window window(context, op.getSource(), op.getIndices(), op.getType().getShape());
    return context.builder.pack(loadMatrices(context, window, *layoutOf(op.getType())));
  }
};

struct StoreMatrices : VariantOf<StoreOp> {
  StoreMatrices() : VariantOf("stmatrix", 10, Reach::Cluster) {}

  void check(StoreOp op, const DispatchContext &context, Predicates &require) const override {
    RankedTensorType type = op.getValue().getType();
    require("the target has stmatrix", context.target().features.stmatrix);
    require("no two threads hold one element", layoutOf(type)->copies() == 1);
    checkMove(context, require, type, op.getTarget(), op.getIndices());
  }

  Value generate(StoreOp op, DispatchContext &context) const override {
    RankedTensorType type = op.getValue().getType();
    Window window(context, op.getTarget(), op.getIndices(), type.getShape());
    storeMatrices(context, window, *layoutOf(type),
                  context.builder.unpack(context.registers(op.getValue())));
    return nullptr;
  }
};

const Register<LoadMatrices> ldmatrix;
const Register<StoreMatrices> stmatrix;

} // namespace
} // namespace heddle::tile
