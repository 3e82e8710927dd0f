// Rewrites of a function's linalg ops that come before its kernels are made. They touch only ops
// with kPlacedAttr, so an op with a config keeps the loops that its config speaks of.
#pragma once

#include "lowering/tensor/Placement.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/PatternMatch.h"

namespace heddle {
struct Target;
}

namespace heddle::tensors {

inline bool isPlaced(mlir::Operation *op) { return op && op->hasAttr(kPlacedAttr); }

/// The linalg ops that take the place of placed ones are placed too.
struct PlaceNewOps : mlir::RewriterBase::Listener {
  void notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) override {
    if (mlir::isa<mlir::linalg::LinalgOp>(op))
      op->setAttr(kPlacedAttr, mlir::UnitAttr::get(op->getContext()));
  }
};

/// Moves reshapes out of the way, and producers into the ops that read them.
void fuseProducers(mlir::func::FuncOp function);

/// Has slices read where they lie, and pads and concatenations written in place by their parts.
void viewSlices(mlir::func::FuncOp function);

/// Where a reduction has too few outputs to fill the GPU, blocks each take a part of it. A second
/// kernel joins the parts, in a fixed order.
void splitReductions(mlir::func::FuncOp function, const Target &target);

} // namespace heddle::tensors
