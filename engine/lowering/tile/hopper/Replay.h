// Repeats a role's share of a kernel's ops and control flow, for one thread.
#pragma once

#include "lowering/tile/hopper/Plan.h"

#include "mlir/IR/IRMapping.h"

namespace heddle::tile {

class Replay {
public:
  Replay(KernelBuilder &builder, const Role &role) : b(builder), role(role) {}
  virtual ~Replay() = default;

  void replay(mlir::Operation *op);

protected:
  /// The role's own work, around each op of the blocks that it repeats.
  virtual void before(mlir::Operation *op) {}
  virtual void after(mlir::Operation *op) = 0;

  KernelBuilder &b;
  const Role &role;
  mlir::IRMapping mapping;

private:
  void replayAll(mlir::Block *from, mlir::Block *to);
  /// Of the values that a loop carries, those that the role needs.
  llvm::SmallVector<mlir::Value> needed(mlir::ValueRange carried) const;
  /// The role's own of the values that go to those.
  llvm::SmallVector<mlir::Value> passed(mlir::ValueRange values, mlir::ValueRange carried) const;
};

} // namespace heddle::tile
