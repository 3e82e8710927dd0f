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

/// With `packing` neighbouring columns in one element.
static Layout packed(const Layout &layout, int64_t packing) {
  return layout.reshape({layout.shape()[0], layout.shape()[1] / packing, packing})->slice(2);
}

Layout MmaPlan::a(int64_t depth) const {
  Layout part = packed(*intrinsic->a().layout, packing).repeat(Axis::Register, 0, down);
  return grid.spread(part.repeat(Axis::Register, 1, depth / stepDepth()), 0, Digit::kNoDim);
}

Layout MmaPlan::b(int64_t depth) const {
  Layout part = packed(intrinsic->b().layout->transposed(), packing)
                    .transposed()
                    .repeat(Axis::Register, 1, across);
  return grid.spread(part.repeat(Axis::Register, 0, depth / stepDepth()), Digit::kNoDim, 1);
}

Layout MmaPlan::scales(int side, int64_t depth) const {
  Layout part = side ? intrinsic->bScale().layout->transposed() : *intrinsic->aScale().layout;
  part = part.repeat(Axis::Register, 0, side ? across : down)
             .repeat(Axis::Register, 1, depth / stepDepth());
  return grid.spread(part, side ? Digit::kNoDim : 0, side ? 0 : Digit::kNoDim);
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
  return intrinsic.family != Family::VirtualMfma && !intrinsic.hasScales();
}

bool suits(const Intrinsic &instruction, MmaOp op) {
  auto takes = [&](const IntrinsicOperand &operand, Value value) {
    std::optional<ElementType> type = toElementType(getElementTypeOrSelf(value));
    if (op.packingOf(value) > 1)
      return operand.type == ElementType::F4E2M1FN && !operand.takesByte;
    return operand.type == type ||
           (operand.type == ElementType::TF32 && type == ElementType::F32 && op.getTf32());
  };
  if (!instruction.isProduct() || !takes(instruction.a(), op.getA()) ||
      !takes(instruction.b(), op.getB()) || !takes(instruction.c(), op.getAccumulator()) ||
      (op.getIntrinsic() && !op.getIntrinsic()->equals_insensitive(instruction.name)))
    return false;
  if (op.getScales().empty())
    return isOrdinary(instruction) ||
           (op.getIntrinsic() && (instruction.isScaledMfma() || !instruction.hasScales()));
  return instruction.hasScales() && takes(instruction.aScale(), op.getScales().front()) &&
         instruction.scaleBlock() == op.getScaleBlock() &&
         op.packingOf(op.getA()) == op.packingOf(op.getB());
}

std::vector<const Intrinsic *> intrinsicsFor(MmaOp op, const Target &target, bool warpgroupWide) {
  // Only operands in registers can be taken apart.
  if (op.getInt4() && warpgroupWide)
    return {};
  std::vector<const Intrinsic *> found;
  for (const Intrinsic &each : allIntrinsics())
    if (each.subgroups && (each.subgroups > 1) == warpgroupWide && suits(each, op) &&
        each.c().layout && each.runsOn(target))
      found.push_back(&each);
  // tf32 only stands in for missing f32 instructions.
  auto isTf32 = [](const Intrinsic *each) { return each->a().type == ElementType::TF32; };
  if (llvm::any_of(found, isTf32) &&
      !mmasFor(target, ElementType::F32, ElementType::F32, ElementType::F32).empty())
    std::erase_if(found, isTf32);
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
    int64_t packing = op.packingOf(op.getA());
    if (op.getK() * packing % instruction->k || context.lanes() != instruction->subgroupSize ||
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
                     op.getN() / (columns * instruction->n),
                     packing};
        if (!best || cost(plan) < cost(*best))
          best = plan;
      }
  }
  return best;
}

} // namespace heddle::tile
