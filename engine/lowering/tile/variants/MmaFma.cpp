#include "dialects/tile/Hopper.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/MmaPlan.h"
#include "lowering/tile/dispatch/Spill.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Splits the threads so that each one's block of the result is as square as it can be, which
/// needs the fewest loads for its multiplications.
Layout blockedLayout(const Shape &shape, int64_t lanes, int64_t warps, const Shape &runs = {1, 1}) {
  Layout layout = Layout(LayoutParts{.shape = {1, 1}})
                      .repeat(Axis::Register, 1, runs[1])
                      .repeat(Axis::Register, 0, runs[0]);
  auto left = [&](int dim) { return shape[dim] / layout.shape()[dim]; };
  for (auto [axis, count] : {std::pair(Axis::Lane, lanes), std::pair(Axis::Warp, warps)}) {
    Shape split{1, 1};
    for (int64_t factor = 2; factor <= count; ++factor)
      while (count % factor == 0) {
        auto room = [&](int dim) {
          return left(dim) / split[dim] % factor ? 0 : left(dim) / split[dim] * runs[dim];
        };
        int dim = room(0) > room(1) ? 0 : 1;
        if (!room(dim))
          break;
        split[dim] *= factor;
        count /= factor;
      }
    layout = layout.repeat(axis, 1, split[1]).repeat(axis, 0, split[0]).replicate(axis, count);
  }
  return layout.repeat(Axis::Register, 1, left(1)).repeat(Axis::Register, 0, left(0));
}

/// The elements that one load of an operand takes at most.
constexpr int64_t kRun = 4;

/// With `depth` neighbours along `dim`, which has extent 1, in consecutive registers.
Layout deepened(const Layout &layout, int dim, int64_t depth) {
  LayoutParts parts = layout.parts();
  parts.shape[dim] = depth;
  parts.registers.insert(parts.registers.begin(), {depth, dim, 1});
  return Layout(parts);
}

/// With no matrix unit: for each k, a column of A times a row of B, on whole vectors of registers.
/// It can accumulate in any layout.
struct MmaFma : VariantOf<MmaOp> {
  MmaFma() : VariantOf("fma", 0, Reach::Cluster) {}

  void check(MmaOp op, const DispatchContext &, Predicates &require) const override {
    require("no intrinsic or grid of warps is asked for", !op.getIntrinsic() && !op.getWarps());
    require("there are no scales", op.getScales().empty());
    require("the sum is a float or a signless integer",
            op.getType().getElementType().isSignlessIntOrFloat());
    require("the operands are floats or integers",
            getElementTypeOrSelf(op.getA()).isIntOrFloat() &&
                getElementTypeOrSelf(op.getB()).isIntOrFloat());
  }

  std::optional<LayoutNeeds> layouts(MmaOp op, const DispatchContext &context,
                                     const LayoutWishes &wishes) const override {
    Shape shape = op.getType().getShape();
    Layout acc = blockedLayout(shape, context.lanes(), context.warps());
    // Along an axis that is contiguous in its operand, a thread takes neighbours.
    auto runAlong = [&](int dim, bool isContiguous) {
      return isContiguous ? std::gcd(kRun, acc.slice(1 - dim).size(Axis::Register)) : 1;
    };
    acc = blockedLayout(shape, context.lanes(), context.warps(),
                        {runAlong(0, op.getTransposeA()), runAlong(1, !op.getTransposeB())});
    auto longestFirst = [](Axis, int, int64_t left, int64_t) { return -double(left); };
    if (wishes.result)
      acc = *wishes.result;
    else if (wishes.mayPad)
      acc = cheaperOf(acc, paddedLayout(shape, 1, context.lanes(), context.warps(), longestFirst));
    return LayoutNeeds{{std::nullopt, std::nullopt, acc}, acc};
  }

  Value generate(MmaOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getType());
    Type element = op.getType().getElementType();
    bool isSmall = layout.size(Axis::Register) <= 64 && elementBytes(element) <= 4;
    int64_t depth = isSmall && context.target().isNvidia() ? std::gcd(kRun, op.getK()) : 1;
    // `depth` steps of an operand, or twice as many of int4, with each element repeated for every
    // sum that takes it.
    auto fetch = [&](Value operand, int depthDim, bool transposed, Index k) {
      Layout line = layout.slice(depthDim).insertDim(depthDim);
      bool runsAlongDepth = depthDim ^ transposed;
      Layout steps = asStored(runsAlongDepth ? deepened(line, depthDim, depth)
                                             : line.repeat(Axis::Register, depthDim, depth),
                              transposed);
      Indices offset(2);
      offset[runsAlongDepth] = k;
      Window part = Window(context, operand).part(offset, steps.shape());
      SmallVector<Value> elements = readFragment(context, part, steps), lines;
      int64_t length = line.size(Axis::Register);
      for (int64_t step = 0; step < depth; ++step) {
        Value own = b.pack(llvm::map_to_vector(llvm::seq(length), [&](int64_t reg) {
          return elements[runsAlongDepth ? reg * depth + step : step * length + reg];
        }));
        op.getInt4() ? llvm::append_range(lines, b.nibbles(own)) : lines.push_back(own);
      }
      for (Value &each : lines)
        each = pickRegisters(b, b.convert(each, element), line, layout);
      return lines;
    };
    SmallVector<Value> bounds = b.values({0, op.getK(), depth});
    auto step = [&](OpBuilder &, Location, Value k, ValueRange carried) {
      auto columns = fetch(op.getA(), 1, op.getTransposeA(), b.index(k));
      auto rows = fetch(op.getB(), 0, op.getTransposeB(), b.index(k));
      Value acc = carried.front();
      for (auto [left, right] : llvm::zip(columns, rows))
        acc = isa<FloatType>(element)
                  ? Value(math::FmaOp::create(b, left, right, acc))
                  : arith::AddIOp::create(b, arith::MulIOp::create(b, left, right), acc);
      scf::YieldOp::create(b, acc);
    };
    Value initial = context.registers(op.getAccumulator());
    auto loop = scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], initial, step);
    // The loads of one step then run during the one before, and their addresses are constants.
    if (depth > 1 && op->getParentOfType<gpu::GPUFuncOp>()->hasAttr(kTeamThreads))
      unrollIfShort(loop);
    return loop.getResult(0);
  }
};

const Register<MmaFma> mmaFma;

} // namespace
} // namespace heddle::tile
