// What a variant may know about one tile op, and ask for while implementing it.
#pragma once

#include "lowering/tile/analysis/Bounds.h"
#include "lowering/tile/analysis/Threads.h"
#include "lowering/tile/dispatch/Builder.h"

namespace heddle::tile {

/// What lasts from op to op while one kernel is lowered.
struct KernelState {
  KernelState(mlir::gpu::GPUFuncOp kernel, const Target &target)
      : kernel(kernel), target(target), threads(kernel, target) {}

  mlir::gpu::GPUFuncOp kernel;
  const Target &target;
  ThreadAnalysis threads;
  /// Made when it is first needed.
  std::optional<BoundsAnalysis> bounds;
  /// Values at the kernel's start, by a key that holds everything that determines them.
  llvm::StringMap<mlir::Value> cache;
  /// The last op of the code at the kernel's start.
  mlir::Operation *prologueEnd = nullptr;
};

/// Whether tile buffers are carved out of one block of bytes. SPIR-V's memory has types, so there
/// each is a variable of its own, and nothing is swizzled, shared or accessed as a vector.
bool hasUntypedMemory(const Target &target);

/// One attempt at one op. Everything that a variant builds stays aside until `commit`, so an
/// attempt that declines leaves no trace.
class DispatchContext {
public:
  DispatchContext(KernelState &state, TileOp op);
  ~DispatchContext();

  const Target &target() const { return state.target; }
  Scope scope() const { return teamScope; }
  const Extent3 &blockSize() const { return state.threads.blockSize(); }
  /// Of one team. A single thread is one warp of one lane.
  int64_t threads() const { return state.threads.teamSize(teamScope); }
  int64_t lanes() const { return std::min<int64_t>(threads(), target().subgroupSize); }
  int64_t warps() const { return threads() / lanes(); }
  /// How many such teams a block has.
  int64_t teams() const { return llvm::divideCeil(state.threads.teamSize(Scope::Cta), threads()); }
  TeamViews views() const { return state.threads.views(op->getBlock(), teamScope); }
  Range rangeOf(mlir::Value index) const;

  /// Inserts where the op is.
  Builder builder;

  /// Places in the team, and the team's place in the block.
  Index thread();
  Index lane() { return thread() % lanes(); }
  Index warp() { return warps() == 1 ? 0 : thread() / lanes(); }
  Index team();

  /// This thread's share of a register tile, as a flat vector in the order of its layout.
  mlir::Value registers(mlir::Value tile);
  void barrier();

  /// A tile.alloc as one row of elements.
  mlir::Value storageOf(AllocOp buffer);
  /// The workgroup memory that the variant reserved: `count` elements for each team in turn.
  mlir::Value scratch(mlir::Type element, int64_t count);
  /// Memory of this thread's own, which every op that asks for this type shares.
  mlir::Value privateBuffer(mlir::VectorType contents);

  /// Builds a value once, at the start of the kernel. Later calls with this key get that value.
  mlir::Value atKernelStart(const llvm::Twine &key, llvm::function_ref<mlir::Value()> build);

  /// Gives up, from inside a generator: `return context.decline("why")`.
  mlir::Value decline(std::string reason);
  const std::optional<std::string> &declined() const { return refusal; }

  /// Puts what was built into the kernel, before the op.
  void commit();

private:
  Index threadInBlock();
  mlir::Value sharedView(mlir::Operation *owner, mlir::MemRefType type);

  KernelState &state;
  mlir::Operation *op;
  Scope teamScope;
  mlir::Block prologue, body;
  llvm::StringMap<mlir::Value> newlyCached;
  std::optional<std::string> refusal;
};

} // namespace heddle::tile
