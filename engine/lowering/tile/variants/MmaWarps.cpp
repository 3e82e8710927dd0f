#include "lowering/matrix/EmitMatrixInstruction.h"
#include "lowering/tile/cdna/TransposingReads.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/MatrixMoves.h"
#include "lowering/tile/dispatch/MmaPlan.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// One operand, a step along K at a time.
class OperandSteps {
public:
  /// `step` is the layout of one step as it is stored, with K along `depthAxis`.
  OperandSteps(DispatchContext &context, Value operand, Layout step, int depthAxis)
      : context(context), step(std::move(step)), depthAxis(depthAxis) {
    auto type = cast<ShapedType>(operand.getType());
    if (isa<TensorType>(type)) {
      registers = context.builder.unpack(context.registers(operand));
      return;
    }
    window.emplace(context, operand);
    const TargetFeatures &has = context.target().features;
    if (!hasWholeSharedRuns(context, operand, {}, type.getShape()))
      return;
    if (has.ldmatrix && isMadeOfMatrices(this->step, type.getElementType()))
      load = loadMatrices;
    else if (has.transposingReads && suitsTransposingReads(this->step, type.getElementType()))
      load = readTransposed;
  }

  /// A vector for each instruction.
  SmallVector<Value> fetch(int64_t number, const IntrinsicOperand &operand) {
    KernelBuilder &b = context.builder;
    SmallVector<Value> elements;
    if (window) {
      Indices offset(2);
      offset[depthAxis] = number * step.shape()[depthAxis];
      Window part = window->part(offset, step.shape());
      elements = load ? load(context, part, step) : readFragment(context, part, step);
    } else {
      int64_t count = step.size(Axis::Register);
      llvm::append_range(elements, ArrayRef(registers).slice(number * count, count));
    }
    VectorType type = fragmentType(b.getContext(), operand);
    if (bitWidth(operand.type) != 4 || !isFloat(operand.type) ||
        !elements[0].getType().isInteger(8))
      return b.split(elements, type);
    return llvm::map_to_vector(
        b.split(elements, VectorType::get(operand.length() / 2, b.getI8Type())),
        [&](Value bytes) -> Value { return vector::BitCastOp::create(b, type, bytes); });
  }

private:
  DispatchContext &context;
  Layout step;
  int depthAxis;
  SmallVector<Value> registers;
  std::optional<Window> window;
  decltype(&loadMatrices) load = nullptr;
};

/// The mma.sync that reads the same registers as `bytes` does, as twice as many 4-bit values.
const Intrinsic *int4FormOf(const Intrinsic &bytes) {
  using enum ElementType;
  if (bytes.family != Family::MmaSync)
    return nullptr;
  return lookUpIntrinsic(Family::MmaSync, {bytes.m, bytes.n, 2 * bytes.k, I4, I4, I32});
}

Value multiply(KernelBuilder &b, const Intrinsic &instruction, bool isInt4,
               MatrixOperands operands) {
  if (!isInt4)
    return emitMatrixInstruction(b, b.getLoc(), instruction, operands);
  Value left = operands.a, right = operands.b, sum = operands.c;
  if (const Intrinsic *narrow = int4FormOf(instruction)) {
    left = vector::BitCastOp::create(b, fragmentType(b.getContext(), narrow->a()), left);
    right = vector::BitCastOp::create(b, fragmentType(b.getContext(), narrow->b()), right);
    return emitMatrixInstruction(b, b.getLoc(), *narrow, {left, right, sum});
  }
  // The order along K does not matter, so the even values can go first, and then the odd ones.
  std::array rows = b.nibbles(left), columns = b.nibbles(right);
  for (int half : {0, 1})
    sum = emitMatrixInstruction(b, b.getLoc(), instruction, {rows[half], columns[half], sum});
  return sum;
}

/// The matrix instructions that one warp issues from its registers: mma.sync, MFMA and WMMA.
struct MmaWarps : VariantOf<MmaOp> {
  MmaWarps() : VariantOf("warp_mma", 10, Reach::Cluster) {}

  static std::optional<MmaPlan> plan(MmaOp op, const DispatchContext &context,
                                     const LayoutWishes &wishes) {
    return planMma(op, context, intrinsicsFor(op, context.target(), false), wishes);
  }

  void check(MmaOp op, const DispatchContext &context, Predicates &require) const override {
    if (!require(op.getIntrinsic() ? "the target has this intrinsic, and it takes these types"
                                   : "the target has a matrix instruction for these types",
                 !intrinsicsFor(op, context.target(), false).empty()) ||
        !require("the team is made of whole warps",
                 context.lanes() == context.target().subgroupSize))
      return;
    auto chosen = plan(op, context, {layoutOf(op.getType())});
    if (!require("the instruction and the grid of warps divide the tile", chosen.has_value()))
      return;
    if (const Intrinsic *narrow = int4FormOf(*chosen->intrinsic); narrow && op.getInt4())
      chosen->intrinsic = narrow;
    require.plan = chosen->describe();
  }

  std::optional<LayoutNeeds> layouts(MmaOp op, const DispatchContext &context,
                                     const LayoutWishes &wishes) const override {
    MmaPlan chosen = *plan(op, context, wishes);
    LayoutNeeds needs{{asStored(chosen.a(op.getK()), op.getTransposeA()),
                       asStored(chosen.b(op.getK()), op.getTransposeB()), chosen.c()},
                      chosen.c()};
    for (size_t side = 0; side < op.getScales().size(); ++side)
      needs.operands.push_back(chosen.scales(side, op.getK()));
    return needs;
  }

  Value generate(MmaOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    MmaPlan chosen = *plan(op, context, {layoutOf(op.getType())});
    const Intrinsic &instruction = *chosen.intrinsic;
    OperandSteps left(context, op.getA(),
                      asStored(chosen.a(chosen.stepDepth()), op.getTransposeA()),
                      !op.getTransposeA());
    OperandSteps right(context, op.getB(),
                       asStored(chosen.b(chosen.stepDepth()), op.getTransposeB()),
                       op.getTransposeB());
    SmallVector<Value> acc = b.split(b.unpack(context.registers(op.getAccumulator())),
                                     fragmentType(b.getContext(), instruction.c()));
    // After each instruction, since longer runs would need a second set of accumulators.
    bool promotes = promotesPartialSums(op, instruction, context.target());
    std::array<SmallVector<Value>, 2> scales;
    for (auto [side, tile] : llvm::enumerate(op.getScales()))
      scales[side] = b.split(b.unpack(context.registers(tile)),
                             fragmentType(b.getContext(), instruction.operands[3 + side]));
    for (int64_t step = 0; step < op.getK() / chosen.stepDepth(); ++step) {
      SmallVector<Value> rows = left.fetch(step, instruction.a()),
                         columns = right.fetch(step, instruction.b());
      for (auto [index, sum] : llvm::enumerate(acc)) {
        int64_t row = index / chosen.across, column = index % chosen.across;
        MatrixOperands operands{rows[row], columns[column], promotes ? b.zero(sum.getType()) : sum};
        if (!op.getScales().empty()) {
          operands.aScale = scales[0][step * chosen.down + row];
          operands.bScale = scales[1][step * chosen.across + column];
        }
        Value next = multiply(b, instruction, op.getInt4(), operands);
        sum = promotes ? arith::AddFOp::create(b, sum, next) : next;
      }
    }
    SmallVector<Value> elements;
    for (Value sum : acc)
      llvm::append_range(elements, b.unpack(sum));
    return b.pack(elements);
  }
};

const Register<MmaWarps> mmaWarps;

} // namespace
} // namespace heddle::tile
