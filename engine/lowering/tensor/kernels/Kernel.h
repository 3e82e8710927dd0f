// One gpu.launch while it is being written, with the host code that it needs before it.
#pragma once

#include "lowering/KernelBuilder.h"
#include "lowering/tensor/schedule/Schedule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tensors {

/// An index for each loop of the nest.
using Point = llvm::SmallVector<mlir::Value>;

class Kernel {
public:
  /// The launch goes before `place`, and takes its name and its location from `root`.
  Kernel(const Nest &nest, const Schedule &schedule, const Target &target, mlir::Operation *place,
         mlir::Operation *root);

  /// Writes the launch, with a block for each tile of the parallel loops. `body` gets the tile's
  /// first point. It covers the tile along the loops of `spanned`, and is repeated along the rest.
  void launch(llvm::ArrayRef<int> spanned, llvm::function_ref<void(const Point &)> body);

  mlir::Value extent(int loop) const { return extents[loop]; }
  mlir::Value unmergedExtent(int loop) const { return measured[loop]; }
  /// The tiles that it takes to cover a loop and its padding.
  Index tileCount(int loop);
  /// This thread's number in its block.
  Index thread();
  /// One inside the other, from `point` for `lengths[loop]` steps each but not past the extent.
  void loopOver(llvm::ArrayRef<int> loops, llvm::ArrayRef<int64_t> lengths, const Point &point,
                llvm::function_ref<void(const Point &)> body);

  /// A memref itself, or the memory of a tensor.
  mlir::Value memoryOf(mlir::Value array);
  /// Has the kernel read a copy of the array instead.
  void substitute(mlir::Value array, mlir::Value copy) { memories[array] = copy; }
  /// Finds memory for a tensor that the kernel computes, which has the shape of `init`.
  void allocateResult(mlir::Value result, mlir::Value init);
  /// Once the launch is written, gives the uses of such a result its memory.
  void replaceResult(mlir::Value result);
  /// A linear access as a memref whose axes are `loops`. Any other loop stays at zero.
  /// Those that are `apart` have the extents that they had before any were merged.
  mlir::Value view(const IndexedOperand &access, llvm::ArrayRef<int> loops,
                   llvm::ArrayRef<int> apart = {});
  /// An uninitialized tile in workgroup memory.
  mlir::Value buffer(llvm::ArrayRef<int64_t> shape, mlir::Type element);
  /// Into registers, and if it `isPromoted` through such a buffer.
  mlir::Value loadTile(mlir::Value memory, mlir::ValueRange indices, mlir::RankedTensorType type,
                       bool isPromoted);

  const Nest &nest;
  const Schedule &schedule;
  const Target &target;
  /// Inside the launch.
  KernelBuilder b;

private:
  Loops gridLoops() const;
  /// Leaves the builder inside a launch of so many blocks along x and perhaps y, and returns the
  /// block's numbers. Where a count may be over the target's limit, the host launches the grid in
  /// parts, and so not at all if it is empty.
  Indices enterGrid(llvm::ArrayRef<Index> counts);
  /// Leaves the builder inside the new scf.for, and returns its counter.
  mlir::Value enterLoop(int loop, mlir::Value start, int64_t length, int64_t step);

  KernelBuilder host;
  mlir::Operation *place;
  std::string name;
  mlir::gpu::LaunchOp launchOp;
  llvm::SmallVector<mlir::Value> measured, extents;
  llvm::DenseMap<mlir::Value, mlir::Value> memories;
  /// Copies of results that the kernel makes needless.
  llvm::SmallVector<mlir::Operation *> stores;
};

/// The tiles of some reduction loops, counted by one scf.for so that it can be pipelined.
class Steps {
public:
  Steps(Kernel &kernel, llvm::ArrayRef<int> loops);

  using Values = llvm::SmallVector<mlir::Value>;
  /// `body` takes the loop's counter and what is carried, and gives what to carry on.
  mlir::scf::ForOp loop(mlir::ValueRange initial,
                        llvm::function_ref<Values(mlir::Value, mlir::ValueRange)> body);
  /// The point of the counter's step.
  Point at(Point point, mlir::Value counter);

private:
  Kernel &kernel;
  Loops loops;
  int64_t stride = 1;
};

// One for each strategy.
void emitMatmul(const Plan &plan, const Target &target, Kernel &kernel);
void emitScaledMatmul(const Plan &plan, Kernel &kernel);
void emitTiles(const Plan &plan, const Target &target, Kernel &kernel);
void emitThreads(const Plan &plan, Kernel &kernel);

/// Launches a kernel of Strategy::Threads, and calls `body` for a point of its parallel loops.
/// Neighbouring threads differ in the last of `order`.
void launchThreads(Kernel &kernel, llvm::ArrayRef<int> order,
                   llvm::function_ref<void(const Point &)> body);

/// Copies a region of scalars into the kernel, and gives what it yields.
Steps::Values applyRegion(Kernel &kernel, mlir::Region &region, mlir::ValueRange arguments);

// Each of these replaces one of IREE's ops with a kernel.
/// iree_linalg_ext.attention and online_attention.
mlir::LogicalResult replaceAttention(mlir::Operation *op, const Target &target);
/// An iree_codegen.inner_tiled of a data-tiled kind.
mlir::LogicalResult replaceDataTiled(mlir::Operation *op, const Target &target);
/// iree_linalg_ext.scatter, gather and map_scatter.
mlir::LogicalResult replaceIndexedCopy(mlir::Operation *op, const Target &target);
mlir::LogicalResult replaceScan(mlir::Operation *op, const Target &target);
mlir::LogicalResult replaceSort(mlir::Operation *op, const Target &target);

} // namespace heddle::tensors
