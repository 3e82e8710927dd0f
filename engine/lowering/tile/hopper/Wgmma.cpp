// The "wgmma" variant of tile.mma.
#include "dialects/ptx/PtxDialect.h"
#include "dialects/tile/Hopper.h"
#include "hardware/Accumulation.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/matrix/EmitMatrixInstruction.h"
#include "lowering/tile/dispatch/MmaPlan.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/hopper/OperandDescriptors.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Wgmma : VariantOf<MmaOp> {
  Wgmma() : VariantOf("wgmma", 20) {}

  /// ptxas refuses an instruction that does not fit in the registers that a thread starts with.
  /// Those are shared with a producer's warpgroup, if the kernel gets one. Partial sums have to
  /// fit beside the whole accumulator, once the producer has handed over its registers.
  static std::vector<const Intrinsic *> unitsThatFit(MmaOp op, const DispatchContext &context) {
    constexpr int64_t kRegisterFile = 65536, kBesideAccumulator = 32, kProducer = 24,
                      kAddressable = 255, kNarrowest = 32;
    int64_t threads = context.threads() * context.teams();
    int64_t atStart = kRegisterFile / (threads + kWarpgroup) / 8 * 8;
    int64_t spare =
        std::min((kRegisterFile - kProducer * kWarpgroup) / threads / 8 * 8, kAddressable) -
        op.getType().getNumElements() / context.threads();
    // With no producer, the threads hold the addresses of their own copies too.
    if (!op->getParentOfType<gpu::GPUFuncOp>()->hasAttr(kTeamThreads))
      spare -= kBesideAccumulator;
    std::vector<const Intrinsic *> units = intrinsicsFor(op, context.target(), true);
    std::erase_if(units, [&](const Intrinsic *instruction) {
      int64_t needed = instruction->n * bitWidth(instruction->c().type) / 64 + kBesideAccumulator;
      return needed > atStart ||
             (needed > spare && instruction->n > kNarrowest && !op.getIntrinsic() &&
              promotesPartialSums(op, *instruction, context.target()));
    });
    return units;
  }

  static std::optional<MmaPlan> plan(MmaOp op, const DispatchContext &context,
                                     std::optional<Layout> acc) {
    std::vector<const Intrinsic *> units = unitsThatFit(op, context);
    // With N contiguous, each instruction has to start on a slab.
    if (int64_t width = *slabWidthOf(op.getB()); !op.getTransposeB())
      std::erase_if(units, [&](const Intrinsic *instruction) { return instruction->n % width; });
    // Whole rows make the widest instructions, which read A the fewest times.
    return planMma(op, context, units, {std::move(acc), /*wholeRows=*/true});
  }

  void check(MmaOp op, const DispatchContext &context, Predicates &require) const override {
    if (!require("the target has wgmma", context.target().features.wgmma))
      return;
    bool inRegisters = isa<TensorType>(op.getA().getType());
    bool isDepthContiguous = op.getTransposeB() && (inRegisters || !op.getTransposeA());
    require("it takes these types", !intrinsicsFor(op, context.target(), true).empty());
    require("the team is made of whole warpgroups", context.warps() % 4 == 0);
    require("B is in a swizzled tile.alloc", slabWidthOf(op.getB()).has_value());
    require("A is in one too, or in registers", inRegisters || slabWidthOf(op.getA()));
    require("the operands have 16 bits, or K contiguous",
            isDepthContiguous || elementBytes(getElementTypeOrSelf(op.getB())) == 2);
    if (!require.unmet.empty() ||
        !require("the instruction's accumulators fit in the registers of a block of this size",
                 !unitsThatFit(op, context).empty()))
      return;
    auto chosen = plan(op, context, layoutOf(op.getType()));
    if (require("the instruction and the warpgroups divide the tile",
                chosen && chosen->grid.copies == 1))
      require.plan = chosen->describe();
  }

  std::optional<LayoutNeeds> layouts(MmaOp op, const DispatchContext &context,
                                     const LayoutWishes &wishes) const override {
    MmaPlan chosen = *plan(op, context, wishes.result);
    return LayoutNeeds{
        {asStored(chosen.a(op.getK()), op.getTransposeA()), std::nullopt, chosen.c()}, chosen.c()};
  }

  Value generate(MmaOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    MmaPlan chosen = *plan(op, context, layoutOf(op.getType()));
    const Intrinsic &instruction = *chosen.intrinsic;
    // No other op touches such an accumulator, so it needs no pins, which take long to compile.
    bool staysInFlight = op->getParentOp()->hasAttr(kAccumulatorsInFlight);
    auto pinned = [&](Value tile, const IntrinsicOperand &operand) {
      SmallVector<Value> parts =
          b.split(b.unpack(context.registers(tile)), fragmentType(b.getContext(), operand));
      for (Value &part : parts)
        part = staysInFlight ? part : ptx::PinOp::create(b, part);
      return parts;
    };

    const WarpGrid &grid = chosen.grid;
    Index group = b.index(context.atKernelStart("warp of " + stringifyScope(context.scope()), [&] {
      return uniformWarp(b, b.value(context.thread()));
    })) / 4;
    Index row = (grid.mFirst ? group / grid.columns : group) % grid.rows;
    Index column = (grid.mFirst ? group : group / grid.rows) % grid.columns;
    OperandDescriptors right(context, Family::Wgmma, op.getB(), op.getTransposeB(), column,
                             chosen.across * instruction.n);
    std::optional<OperandDescriptors> left;
    SmallVector<Value> registers;
    if (isa<TensorType>(op.getA().getType()))
      registers = pinned(op.getA(), instruction.a());
    else
      left.emplace(context, Family::Wgmma, op.getA(), !op.getTransposeA(), row,
                   chosen.down * instruction.m);

    // The first step can overwrite the accumulators, which saves clearing them.
    SmallVector<Value> acc(chosen.down * chosen.across);
    if (!matchPattern(op.getAccumulator(), m_PosZeroFloat()) &&
        !matchPattern(op.getAccumulator(), m_Zero()))
      acc = pinned(op.getAccumulator(), instruction.c());

    int64_t depth = op.getK() / instruction.k;
    auto issue = [&](int64_t index, int64_t begin, int64_t end, Value sum) {
      int64_t down = index / chosen.across, across = index % chosen.across;
      // The operands come first, since the back end compiles an unbroken run much sooner.
      SmallVector<std::pair<Value, Value>> steps;
      for (int64_t step = begin; step < end; ++step) {
        Value a = left ? left->at(down * instruction.m, step * instruction.k)
                       : registers[step * chosen.down + down];
        steps.emplace_back(a, right.at(across * instruction.n, step * instruction.k));
      }
      for (auto [first, second] : steps)
        sum = ptx::WgmmaOp::create(b, fragmentType(b.getContext(), instruction.c()),
                                   instruction.name, first, second, sum, left && op.getTransposeA(),
                                   !op.getTransposeB());
      return sum;
    };
    auto joined = [&] {
      SmallVector<Value> elements;
      for (Value sum : acc)
        llvm::append_range(elements, b.unpack(sum));
      return b.pack(elements);
    };

    if (promotesPartialSums(op, instruction, context.target())) {
      // While one warpgroup adds, another has the tensor cores.
      int64_t interval = kPromotionInterval / instruction.k;
      for (int64_t step = 0; step < depth; step += interval)
        for (auto [index, sum] : llvm::enumerate(acc)) {
          NVVM::WgmmaFenceAlignedOp::create(b);
          Value partial = issue(index, step, std::min(step + interval, depth), nullptr);
          NVVM::WgmmaGroupSyncAlignedOp::create(b);
          NVVM::WgmmaWaitGroupSyncOp::create(b, 0);
          partial = ptx::PinOp::create(b, partial);
          // The pin frees the registers of the partial sums before the next instruction needs them.
          sum = sum ? ptx::PinOp::create(b, arith::AddFOp::create(b, sum, partial)) : partial;
        }
      return joined();
    }

    NVVM::WgmmaFenceAlignedOp::create(b);
    for (auto [index, sum] : llvm::enumerate(acc))
      sum = issue(index, 0, depth, sum);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    Value result = joined();
    if (op->hasAttr(kAsyncMma))
      return result;
    NVVM::WgmmaWaitGroupSyncOp::create(b, 0);
    return ptx::PinOp::create(b, result);
  }
};

struct Await : VariantOf<AwaitOp> {
  Await() : VariantOf("wgmma", 0) {}

  void check(AwaitOp, const DispatchContext &context, Predicates &require) const override {
    require("the target has wgmma", context.target().features.wgmma);
  }

  Value generate(AwaitOp op, DispatchContext &context) const override {
    NVVM::WgmmaWaitGroupSyncOp::create(context.builder, op.getPending());
    Value sum = context.registers(op.getSum());
    return op->getParentOp()->hasAttr(kAccumulatorsInFlight)
               ? sum
               : ptx::PinOp::create(context.builder, sum);
  }
};

const Register<Wgmma> wgmma;
const Register<Await> await;

} // namespace
} // namespace heddle::tile
