#include "lowering/tile/dispatch/MmaPlan.h"

#include "dialects/ElementTypes.h"
#include "hardware/Accumulation.h"
#include "strings/Text.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {

Layout WarpGrid::spread(Layout part, int rowDim, int columnDim) const {
  std::pair<int, int64_t> sides[] = {{rowDim, rows}, {columnDim, columns}};
  if (mFirst)
    std::swap(sides[0], sides[1]);
  for (auto [dim, count] : sides)
    part = dim == Digit::kNoDim ? part.replicate(Axis::Warp, count)
                                : part.repeat(Axis::Warp, dim, count);
  return part.replicate(Axis::Warp, copies);
}

Layout MmaPlan::a(int64_t depth) const {
  Layout part = intrinsic->a().layout->repeat(Axis::Register, 0, down);
  return grid.spread(part.repeat(Axis::Register, 1, depth / intrinsic->k), 0, Digit::kNoDim);
}

Layout MmaPlan::b(int64_t depth) const {
  Layout part = intrinsic->b().layout->repeat(Axis::Register, 1, across);
  return grid.spread(part.repeat(Axis::Register, 0, depth / intrinsic->k), Digit::kNoDim, 1);
}

Layout MmaPlan::c() const {
  Layout part = intrinsic->c().layout->repeat(Axis::Register, 1, across);
  return grid.spread(part.repeat(Axis::Register, 0, down), 0, 1);
}

std::string MmaPlan::describe() const {
  return concat(grid.rows, "x", grid.columns, intrinsic->subgroups > 1 ? " warpgroups" : " warps",
                ", each with ", down, "x", across, " of ", intrinsic->name);
}

std::vector<const Intrinsic *> intrinsicsFor(const Target &target, Type left, Type right, Type sum,
                                             bool allowsTf32) {
  auto a = toElementType(left), b = toElementType(right), c = toElementType(sum);
  if (!a || !b || !c)
    return {};
  std::vector<const Intrinsic *> found = mmasFor(target, *a, *b, *c);
  if (found.empty() && allowsTf32 && a == ElementType::F32 && b == ElementType::F32)
    return mmasFor(target, ElementType::TF32, ElementType::TF32, *c);
  return found;
}

bool isOrdinary(const Intrinsic &intrinsic) {
  return intrinsic.family != Family::VirtualMfma && !intrinsic.isScaled();
}

std::vector<const Intrinsic *> intrinsicsFor(MmaOp op, const Target &target, bool warpgroupWide) {
  // Only operands in registers can be taken apart.
  if (op.getInt4() && warpgroupWide)
    return {};
  std::vector<const Intrinsic *> found =
      intrinsicsFor(target, getElementTypeOrSelf(op.getA()), getElementTypeOrSelf(op.getB()),
                    op.getType().getElementType(), op.getTf32());
  std::erase_if(found, [&](const Intrinsic *each) {
    bool isWanted =
        op.getIntrinsic() ? op.getIntrinsic()->equals_insensitive(each->name) : isOrdinary(*each);
    return !isWanted || (each->subgroups > 1) != warpgroupWide;
  });
  return found;
}

bool promotesPartialSums(MmaOp op, const Intrinsic &instruction, const Target &target) {
  bool isOneInterval =
      op.getK() <= kPromotionInterval && matchPattern(op.getAccumulator(), m_AnyZeroFloat());
  return accumulatesNarrowly(instruction, target) && !op.getFastAccum() && !isOneInterval;
}

std::optional<MmaPlan> planMma(MmaOp op, const DispatchContext &context,
                               ArrayRef<const Intrinsic *> intrinsics, const LayoutWishes &wishes) {
  // Lower is better, and earlier counts for more.
  auto cost = [&](const MmaPlan &plan) {
    const Intrinsic &instruction = *plan.intrinsic;
    int64_t operandRows = plan.down * instruction.m + plan.across * instruction.n;
    return std::tuple(wishes.result && plan.c() != *wishes.result, plan.grid.copies,
                      wishes.wholeRows ? plan.grid.columns : 1, operandRows, -instruction.k,
                      -instruction.m * instruction.n, plan.grid.columns);
  };
  std::optional<MmaPlan> best;
  for (const Intrinsic *instruction : intrinsics) {
    if (op.getK() % instruction->k || context.lanes() != instruction->subgroupSize ||
        context.warps() % instruction->subgroups)
      continue;
    int64_t units = context.warps() / instruction->subgroups;
    for (int64_t rows = 1; rows <= units; ++rows)
      for (int64_t columns = 1; rows * columns <= units; ++columns) {
        if (units % (rows * columns) || op.getM() % (rows * instruction->m) ||
            op.getN() % (columns * instruction->n))
          continue;
        if (op.getWarps() && *op.getWarps() != ArrayRef{rows * instruction->subgroups, columns})
          continue;
        MmaPlan plan{instruction,
                     {rows, columns, op.getMFirst(), units / (rows * columns)},
                     op.getM() / (rows * instruction->m),
                     op.getN() / (columns * instruction->n)};
        if (!best || cost(plan) < cost(*best))
          best = plan;
      }
  }
  return best;
}

} // namespace heddle::tile
