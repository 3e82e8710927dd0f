// A contraction with a scale for each block of 32, on scaled MFMAs. Its factors are never widened:
// each tile is read in the instruction's layout, with the axes (row or column, block, place in it).
#include "lowering/iree/Instructions.h"
#include "lowering/tensor/kernels/Fragments.h"
#include "lowering/tensor/kernels/Patch.h"
#include "lowering/tile/dispatch/ProductPlan.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

class ScaledKernel {
public:
  ScaledKernel(const Plan &plan, Kernel &kernel)
      : plan(plan), schedule(plan.schedule), product(*plan.contraction), kernel(kernel),
        b(kernel.b), unit(*schedule.intrinsic),
        deep(schedule.tile[schedule.depth] * scaleBlock / unit.k) {
    int64_t warps = schedule.threads() / unit.subgroupSize;
    split = {&unit,
             {schedule.warpRows, schedule.warpColumns, /*mFirst=*/true,
              warps / (schedule.warpRows * schedule.warpColumns)},
             schedule.tile[schedule.row] / schedule.warpRows / unit.m,
             schedule.tile[schedule.column] / schedule.warpColumns / unit.n};
  }

  void emit(const Point &origin) {
    Intrinsic issued = schedule.isColumnMajor ? withColumnMajorSum(unit) : unit;
    tile::ProductPlan ofSums = split;
    ofSums.intrinsic = &issued;
    Patch result(kernel, origin, {schedule.row, schedule.column},
                 tile::LayoutAttr::get(b.getContext(), ofSums.c()));
    Loops loops = product.blocks();
    llvm::erase_if(loops,
                   [&](int loop) { return plan.nest.extent(loop) == 1 && loop != schedule.depth; });
    Steps steps(kernel, loops);
    auto step = [&](Value counter, ValueRange sums) {
      Point point = steps.at(origin, counter);
      std::array operands{load(product.lhs.operand, unit.a(), point, /*isLeft=*/true),
                          load(product.rhs.operand, unit.b(), point, /*isLeft=*/false),
                          load(product.lhs.scale, unit.aScale(), point, /*isLeft=*/true),
                          load(product.rhs.scale, unit.bScale(), point, /*isLeft=*/false),
                          toRegisters(b, sums.front(), {split.down, split.across})};
      Value next = iree::issueInstructions(b, unit, schedule.isColumnMajor,
                                           iree::productMaps(b.getContext(), true), operands);
      return Steps::Values{fromRegisters(b, next, sums.front().getType())};
    };
    Value zeros = result.constant(b.getF32FloatAttr(0));
    result.finishSums(plan.group, steps.loop(zeros, step).getResult(0));
  }

private:
  /// Indexed by the instruction along the row or column, then that along the depth.
  Value load(OpOperand *operand, const IntrinsicOperand &part, const Point &point, bool isLeft) {
    Layout layout = part.nested->toLayout(unit.subgroupSize);
    Loops axes{schedule.depth};
    if (layout.rank() == 3)
      axes.push_back(product.withinBlock);
    axes.insert(isLeft ? axes.begin() : axes.end(), isLeft ? schedule.row : schedule.column);
    int own = isLeft ? 0 : layout.rank() - 1;
    int64_t count = isLeft ? split.down : split.across;
    layout = layout.repeat(Axis::Register, isLeft, deep).repeat(Axis::Register, own, count);
    layout = split.grid.spread(layout, isLeft ? own : Digit::noDim, isLeft ? Digit::noDim : own);

    Patch::Window from =
        Patch(kernel, point, axes).window(plan.group.members.front().read(*operand));
    auto order = llvm::map_to_vector(
        from.loops, [&](int loop) -> int64_t { return llvm::find(axes, loop) - axes.begin(); });
    Value tile = kernel.loadTile(from.memory, from.indices,
                                 tileType(layout.permute(order), getElementTypeOrSelf(from.memory)),
                                 schedule.promotes(operand));
    return toRegisters(b, tile, {count, deep});
  }

  const Plan &plan;
  const Schedule &schedule;
  const Contraction &product;
  Kernel &kernel;
  ImplicitLocOpBuilder &b;
  const Intrinsic &unit;
  /// Instructions along the depth in one step.
  int64_t deep;
  tile::ProductPlan split;
};

} // namespace

void emitScaledProduct(const Plan &plan, Kernel &kernel) {
  kernel.launch({plan.schedule.row, plan.schedule.column},
                [&](const Point &origin) { ScaledKernel(plan, kernel).emit(origin); });
}

} // namespace heddle::tensors
