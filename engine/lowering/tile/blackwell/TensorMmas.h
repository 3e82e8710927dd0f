// All the MMAs of a kernel that use tcgen05: their columns of tensor memory, and how they are
// handed between the team and the thread that issues them.
//
// An accumulator that a loop only adds to stays in tensor memory. With a warp to issue it, and two
// sets of columns, a matmul is
//
//     issuer, for each block of the grid:          team, for each block of the grid:
//       claim a slot of the accumulator
//       for k: acquire A and B; issue; signal
//       signal                                       acquire; tmem_load; release; store C
//
// If the team has to store something first, such as an A from registers, it goes first instead:
//
//       claim; issue; signal                         tmem_store; release; acquire; tmem_load
//
// With no such warp, one of the team's threads issues between a barrier and the acquire.
#pragma once

#include "lowering/tile/blackwell/Tcgen05Plan.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace heddle::tile {

class TensorMmas {
public:
  /// The `delegated` ones have a warp to issue them.
  explicit TensorMmas(KernelState &state, llvm::ArrayRef<MmaOp> delegated = {});
  bool empty() const { return all.empty(); }
  /// Whether the team has nothing to do with them but take their results.
  bool allRunAhead() const { return llvm::all_of(all, std::mem_fn(&Mma::canRunAhead)); }

  /// The first for all threads of the kernel, before everything else. The second for the team,
  /// after.
  void open(KernelBuilder &b);
  void close(KernelBuilder &b) const;

  /// An issuer's share of `mma`, before and after it repeats `op`.
  void issueBefore(KernelBuilder &b, MmaOp mma, mlir::Operation *op);
  void issueAfter(KernelBuilder &b, MmaOp mma, mlir::Operation *op, const mlir::IRMapping &mapping);

  /// Replaces each by the team's share.
  void rewriteForTeam();

private:
  struct Mma {
    /// What the team stores for each issue.
    llvm::SmallVector<std::pair<mlir::Value, Layout>, 3> operands() const;
    int64_t accumulatorColumns() const;
    /// Across which the accumulator stays in tensor memory.
    mlir::Operation *span() const { return loop ? loop.getOperation() : op.getOperation(); }
    /// Around which the team and the issuer meet.
    mlir::Operation *meeting() const {
      return isDelegated && operands().empty() ? span() : op.getOperation();
    }
    bool startsAtZero() const;
    bool canRunAhead() const { return isDelegated && operands().empty() && startsAtZero(); }

    mutable MmaOp op;
    Tcgen05Plan plan;
    bool isDelegated = false;
    mutable mlir::scf::ForOp loop;
    /// The sets of columns that its accumulator has to itself. With none it shares them.
    int64_t slots = 0;
    int64_t accumulator = 0, firstOperand = 0;
    mlir::Value pipe;
    /// In the issuer.
    Index slot;
  };

  Mma &find(MmaOp op);
  /// Returns how many are in use.
  int64_t placeColumns();
  mlir::Value address(KernelBuilder &b, Index column) const {
    return b.value(b.index(base) + column);
  }
  void issue(KernelBuilder &b, const Mma &mma, Scope scope, const mlir::IRMapping &mapping) const;
  void rewrite(Mma &mma);

  KernelState &state;
  llvm::SmallVector<Mma> all;
  int64_t columns = 0;
  mlir::Value base, word;
};

} // namespace heddle::tile
