// What a variant may know about one tile op, and ask for while implementing it.
#pragma once

#include "lowering/KernelBuilder.h"
#include "lowering/tile/analysis/Teams.h"

#include <list>

namespace heddle::tile {

/// What lasts from op to op while one kernel is lowered.
struct KernelState {
  KernelState(mlir::gpu::GPUFuncOp kernel, const Target &target);

  mlir::gpu::GPUFuncOp kernel;
  const Target &target;
  Extent3 blockSize;
  ValueAnalysis values;
  /// Whether the accumulators of a loop, on NVIDIA, leave hardly a register for anything else.
  bool isCramped = false;
  /// Values at the kernel's start, by a key that holds everything that determines them.
  llvm::StringMap<mlir::Value> cache;
  /// The last op of the code at the kernel's start.
  mlir::Operation *prologueEnd = nullptr;
};

/// Whether tile buffers are carved out of one block of bytes. SPIR-V's memory has types, so there
/// each is a variable of its own, and nothing is swizzled, shared or accessed as a vector.
bool hasUntypedMemory(const Target &target);

/// The 32-bit registers that a tile takes in each thread; 0 for any other type.
int64_t registersOf(mlir::Type tile);

/// This thread's number in a block of that size.
Index linearThreadId(KernelBuilder &builder, const Extent3 &blockSize);

/// The blocks of a cluster, once tile-prepare has found an op that is `by cluster`.
Extent3 clusterSizeOf(mlir::gpu::GPUFuncOp kernel);

llvm::SmallVector<mlir::gpu::LaunchFuncOp> launchesOf(mlir::gpu::GPUFuncOp kernel);

/// One attempt at one op. Everything that a variant builds stays aside until `commit`, so an
/// attempt that declines leaves no trace.
class DispatchContext {
public:
  DispatchContext(KernelState &state, TileOp op);
  ~DispatchContext();

  const Target &target() const { return state.target; }
  Scope scope() const { return teamScope; }
  const Extent3 &blockSize() const { return state.blockSize; }
  /// Of one team. A single thread is one warp of one lane.
  int64_t blocks() const;
  int64_t threads() const { return blocks() * state.values.teamSize(teamScope); }
  int64_t lanes() const { return std::min<int64_t>(threads() / blocks(), target().subgroupSize); }
  int64_t warps() const { return threads() / lanes(); }
  /// How many such teams a block has.
  int64_t teams() const { return llvm::divideCeil(state.values.teamSize(Scope::Cta), threads()); }
  TeamViews views() const { return viewTeams(state.values, op->getBlock(), teamScope); }
  /// How many of them the conditions around the op let through.
  int64_t runningTeams() const;
  /// A thread's registers, less those of the tiles that the loop around the op carries.
  int64_t spareRegisters() const;
  Range rangeOf(mlir::Value index) const { return state.values.rangeOf(index); }
  int64_t multipleOf(mlir::Value index) const { return state.values.multipleOf(index); }

  /// Inserts where the op is.
  KernelBuilder builder;

  /// The same 32-bit number, up to `mask`. LLVM moves nothing that is computed from it out of a
  /// loop, as it otherwise would even to spill it.
  Index keptInLoop(Index number, int64_t mask);
  bool isCramped() const { return state.isCramped; }

  /// Places in the team, and the team's place in the block.
  Index thread();
  Index lane() { return thread() % lanes(); }
  Index warp() { return warps() == 1 ? 0 : thread() / lanes(); }
  Index team();
  Index runningTeam();

  /// This thread's share of a register tile, as a flat vector in the order of its layout.
  mlir::Value registers(mlir::Value tile);
  void barrier();

  /// A tile.alloc as one row of elements.
  mlir::Value storageOf(AllocOp buffer);
  /// The workgroup memory that the variant reserved: `count` elements for each running team.
  mlir::Value scratch(mlir::Type element, int64_t count);
  /// The bytes for each team that a variant should keep to, if it has the choice.
  int64_t scratchBudget() const;
  /// Memory of this thread's own, which every op that asks for this type shares.
  mlir::Value privateBuffer(mlir::VectorType contents);

  /// Builds a value once, at the start of the kernel. Later calls with this key get that value.
  mlir::Value atKernelStart(const llvm::Twine &key, llvm::function_ref<mlir::Value()> build);
  /// The same straight after `defined` is, and so outside any loop that it is.
  mlir::Value afterDefinition(mlir::Value defined, const llvm::Twine &key,
                              llvm::function_ref<mlir::Value()> build);
  /// The same on the host, before each launch, which passes the value to the kernel. `build` gets
  /// the launch's own values for the kernel's arguments. Null if no host code launches the kernel.
  mlir::Value onHost(const llvm::Twine &key,
                     llvm::function_ref<mlir::Value(mlir::ValueRange)> build);

  /// For an op with several results: `return context.give(results)`.
  mlir::Value give(llvm::ArrayRef<mlir::Value> results) {
    laterResults.assign(results.begin() + 1, results.end());
    return results.front();
  }
  llvm::SmallVector<mlir::Value> laterResults;

  /// Gives up, from inside a generator: `return context.decline("why")`.
  mlir::Value decline(std::string reason);
  const std::optional<std::string> &declined() const { return refusal; }

  /// Puts what was built into the kernel, before the op.
  void commit();

private:
  /// Code that is to go somewhere else than before the op.
  struct Aside {
    /// What it follows in the kernel, or else the launch that it precedes.
    mlir::Value defined;
    mlir::gpu::LaunchFuncOp launch;
    mlir::Block code;
    mlir::Value result;
  };

  mlir::Value cached(llvm::StringRef key) const;
  void buildAside(Aside &aside, llvm::function_ref<mlir::Value()> build);
  Index threadInBlock();
  mlir::Value sharedView(mlir::Operation *owner, mlir::MemRefType type);

  KernelState &state;
  mlir::Operation *op;
  Scope teamScope;
  /// The prologue's arguments stand for the values that come from the host.
  mlir::Block prologue, body;
  std::list<Aside> asides;
  llvm::StringMap<mlir::Value> newlyCached;
  std::optional<std::string> refusal;
};

} // namespace heddle::tile
