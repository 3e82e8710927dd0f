// A contraction with a scale for each block of 32, on scaled MFMAs. Its factors are never widened:
// each tile is read in the instruction's layout, with the axes (row or column, block, place in it).
#include "lowering/iree/Instructions.h"
#include "lowering/tensor/kernels/Fragments.h"
#include "lowering/tensor/kernels/LoopTile.h"
#include "lowering/tile/dispatch/MmaPlan.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

class ScaledKernel {
public:
  ScaledKernel(const Plan &plan, Kernel &kernel)
      : plan(plan), schedule(plan.schedule), matmul(*plan.contraction), kernel(kernel), b(kernel.b),
        instruction(*schedule.intrinsic),
        deep(schedule.tile[schedule.depth] * kScaleBlock / instruction.k) {
    int64_t warps = schedule.threads() / instruction.subgroupSize;
    split = {&instruction,
             {schedule.warpRows, schedule.warpColumns, /*mFirst=*/true,
              warps / (schedule.warpRows * schedule.warpColumns)},
             schedule.tile[schedule.row] / schedule.warpRows / instruction.m,
             schedule.tile[schedule.column] / schedule.warpColumns / instruction.n};
  }

  void emit(const Point &origin) {
    Intrinsic issued =
        schedule.isColumnMajor ? withColumnMajorAccumulator(instruction) : instruction;
    tile::MmaPlan ofSums = split;
    ofSums.intrinsic = &issued;
    LoopTile result(kernel, origin, {schedule.row, schedule.column},
                    tile::LayoutAttr::get(b.getContext(), ofSums.c()));
    Loops loops = matmul.blocks();
    llvm::erase_if(loops,
                   [&](int loop) { return plan.nest.extent(loop) == 1 && loop != schedule.depth; });
    Steps steps(kernel, loops);
    auto step = [&](Value counter, ValueRange acc) {
      Point point = steps.at(origin, counter);
      std::array operands{load(matmul.lhs.operand, instruction.a(), point, /*isLeft=*/true),
                          load(matmul.rhs.operand, instruction.b(), point, /*isLeft=*/false),
                          load(matmul.lhs.scale, instruction.aScale(), point, /*isLeft=*/true),
                          load(matmul.rhs.scale, instruction.bScale(), point, /*isLeft=*/false),
                          toRegisters(b, acc.front(), {split.down, split.across})};
      Value next = iree::issueInstructions(b, instruction, schedule.isColumnMajor,
                                           iree::matmulMaps(b.getContext(), true), operands);
      return Steps::Values{fromRegisters(b, next, acc.front().getType())};
    };
    Value zeros = result.constant(b.getF32FloatAttr(0));
    result.finishAccumulator(plan.group, steps.loop(zeros, step).getResult(0));
  }

private:
  /// Indexed by the instruction along the row or column, then that along the depth.
  Value load(OpOperand *operand, const IntrinsicOperand &part, const Point &point, bool isLeft) {
    Layout layout = part.nested->toLayout(instruction.subgroupSize);
    Loops axes{schedule.depth};
    if (layout.rank() == 3)
      axes.push_back(matmul.withinBlock);
    axes.insert(isLeft ? axes.begin() : axes.end(), isLeft ? schedule.row : schedule.column);
    int own = isLeft ? 0 : layout.rank() - 1;
    int64_t count = isLeft ? split.down : split.across;
    layout = layout.repeat(Axis::Register, isLeft, deep).repeat(Axis::Register, own, count);
    layout = split.grid.spread(layout, isLeft ? own : Digit::kNoDim, isLeft ? Digit::kNoDim : own);

    LoopTile::Window from =
        LoopTile(kernel, point, axes).window(plan.group.members.front().read(*operand));
    auto order = llvm::map_to_vector(
        from.loops, [&](int loop) -> int64_t { return llvm::find(axes, loop) - axes.begin(); });
    Value tile = kernel.loadTile(from.memory, from.indices,
                                 tileType(layout.permute(order), getElementTypeOrSelf(from.memory)),
                                 schedule.promotes(operand));
    return toRegisters(b, tile, {count, deep});
  }

  const Plan &plan;
  const Schedule &schedule;
  const Contraction &matmul;
  Kernel &kernel;
  KernelBuilder &b;
  const Intrinsic &instruction;
  /// Instructions along the depth in one step.
  int64_t deep;
  tile::MmaPlan split;
};

} // namespace

void emitScaledMatmul(const Plan &plan, Kernel &kernel) {
  kernel.launch({plan.schedule.row, plan.schedule.column},
                [&](const Point &origin) { ScaledKernel(plan, kernel).emit(origin); });
}

} // namespace heddle::tensors
