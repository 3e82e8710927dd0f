#include "lowering/tile/blackwell/Tcgen05Plan.h"

#include "dialects/Search.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/MmaPlan.h"
#include "lowering/tile/hopper/Hardware.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kLanes = 128, kColumns = 512, kStrip = 16, kWidest = 256;

int64_t perCell(Value tile) { return 4 / elementBytes(getElementTypeOrSelf(tile)); }

/// Warpgroups take other rows as far as there are any, and then other columns.
int64_t groupsAcross(const Tcgen05Plan &plan) {
  return plan.warpgroups / std::gcd(plan.warpgroups, plan.rows / (4 * kStrip));
}

/// The widest instruction that divides the tile, and starts on a slab of a B with N contiguous.
const Intrinsic *instructionFor(MmaOp op, const Target &target) {
  int64_t m = op.getM() % kLanes ? kLanes / 2 : kLanes;
  int64_t unit = std::max<int64_t>(op.getScales().empty() ? 16 : kLanes,
                                   op.getTransposeB() ? 1 : *slabWidthOf(op.getB()));
  for (const Intrinsic &listed : allIntrinsics())
    if (listed.family == Family::Tcgen05Mma && listed.m == m && listed.blocks == 1 &&
        listed.runsOn(target))
      for (int64_t n = kWidest; n > 0; n -= unit)
        if (op.getN() % n == 0) {
          if (const Intrinsic *narrower = withWidth(listed, n); suits(*narrower, op))
            return narrower;
          if (!op.getIntrinsic())
            break;
        }
  return nullptr;
}

struct Tcgen05 : VariantOf<MmaOp> {
  Tcgen05() : VariantOf("tcgen05", 30) {}

  void check(MmaOp op, const DispatchContext &context, Predicates &require) const override {
    if (std::optional<Tcgen05Plan> plan = Tcgen05Plan::of(op, context, require))
      require.plan = concat(op.getM() / plan->instruction->m, "x", op.getN() / plan->instruction->n,
                            " of ", plan->instruction->name, ", in tensor memory");
  }

  std::optional<LayoutNeeds> layouts(MmaOp op, const DispatchContext &context,
                                     const LayoutWishes &) const override {
    Predicates require;
    Tcgen05Plan plan = *Tcgen05Plan::of(op, context, require);
    Layout accumulator = plan.inRegisters(op.getN(), 2);
    LayoutNeeds needs{{std::nullopt, std::nullopt, accumulator}, accumulator};
    if (isa<TensorType>(op.getA().getType()))
      needs.operands[0] = plan.inRegisters(op.getK(), perCell(op.getA()));
    for (Value scales : op.getScales())
      needs.operands.push_back(plan.scalesInRegisters(scales));
    return needs;
  }

  Value generate(MmaOp, DispatchContext &context) const override {
    return context.decline("tile-use-tensor-memory has to run first");
  }
};

const Register<Tcgen05> tcgen05;

} // namespace

std::optional<Tcgen05Plan> Tcgen05Plan::of(MmaOp op, const DispatchContext &context,
                                           Predicates &require) {
  if (!require("the target has tcgen05", context.target().features.tcgen05))
    return std::nullopt;
  bool inRegisters = isa<TensorType>(op.getA().getType());
  bool isDepthContiguous = op.getTransposeB() && !op.getTransposeA();
  require("the team is a block of whole warpgroups",
          context.scope() == Scope::Cta && context.threads() % kWarpgroup == 0);
  require("the kernel has no tcgen05 ops of its own",
          !holds(op->getParentOfType<gpu::GPUFuncOp>(), [](Operation *other) {
            return other->getName().getStringRef().starts_with("nvvm.tcgen05");
          }));
  require("no grid of warps is asked for", !op.getWarps());
  require("the sum has 32 bits, and the operands are no int4",
          op.getType().getElementTypeBitWidth() == 32 && !op.getInt4());
  require("M is 64, or a multiple of 128", op.getM() == kLanes / 2 || op.getM() % kLanes == 0);
  require("B is in a swizzled tile.alloc", slabWidthOf(op.getB()).has_value());
  require("A is in one too, or untransposed in registers",
          inRegisters ? !op.getTransposeA() : slabWidthOf(op.getA()).has_value());
  require("tf32 and fp4 operands have K contiguous",
          isDepthContiguous || (perCell(op.getB()) > 1 && op.packingOf(op.getB()) == 1));
  if (!require.unmet.empty())
    return std::nullopt;

  Tcgen05Plan plan{instructionFor(op, context.target()), op.getM(), context.threads() / kWarpgroup};
  if (!require("an instruction takes these types, and its N divides the tile's", plan.instruction))
    return std::nullopt;
  int64_t across = groupsAcross(plan), blocks = op.getM() / plan.instruction->m;
  require("the instruction and the warpgroups divide the tile",
          op.getK() * op.packingOf(op.getA()) % plan.instruction->k == 0 &&
              op.getN() % (8 * across) == 0 &&
              (!inRegisters || op.getK() % (4 * perCell(op.getA()) * across) == 0) &&
              (op.getScales().empty() || shapeOf(op.getScales()[0])[1] % 4 == 0));
  int64_t columns = llvm::alignTo(blocks * op.getN(), 32) +
                    (inRegisters ? llvm::alignTo(blocks * op.getK() / perCell(op.getA()), 32) : 0);
  for (Value scales : op.getScales())
    columns += llvm::alignTo(llvm::product_of(shapeOf(scales)) / kLanes, 32);
  require("it fits in the 512 columns of tensor memory", columns <= kColumns);
  return require.unmet.empty() ? std::optional(plan) : std::nullopt;
}

Layout Tcgen05Plan::inRegisters(int64_t columns, int64_t run) const {
  int64_t m = instruction->m, across = groupsAcross(*this), own = columns / across;
  LayoutParts parts{.shape = {rows, columns},
                    .registers = {{run, 1, 1}, {2, 0, 8}, {own / (4 * run), 1, 4 * run}},
                    .lanes = {{4, 1, run}, {8, 0, 1}},
                    .warps = {{4, 0, m / 4}}};
  int64_t left = warpgroups / across;
  for (Digit strips : {Digit{m / (4 * kStrip), 0, kStrip}, Digit{rows / m, 0, m}}) {
    int64_t shared = std::gcd(left, strips.extent);
    left /= shared;
    parts.warps.push_back({shared, 0, strips.stride});
    parts.registers.push_back({strips.extent / shared, 0, strips.stride * shared});
  }
  parts.warps.push_back({across, 1, own});
  return Layout(std::move(parts));
}

Layout Tcgen05Plan::inTensorMemory(int64_t columns) const {
  return accumulatorInTensorMemory(instruction->m, columns, 1)
      .repeat(Axis::Register, 0, rows / instruction->m);
}

Layout Tcgen05Plan::scalesInRegisters(Value scales) const {
  LayoutParts parts = scalesInTensorMemory(shapeOf(scales)[0], shapeOf(scales)[1]).parts();
  parts.inTensorMemory = false;
  parts.lanes.pop_back();
  parts.warps = {Digit::copies(4 * warpgroups)};
  return Layout(std::move(parts));
}

int64_t columnsOf(const Layout &places, Type element) {
  return llvm::alignTo(places.size(Axis::Register) * elementBytes(element) / 4, 32);
}

bool usesTcgen05(Operation *op, KernelState &state) {
  auto mma = dyn_cast<MmaOp>(op);
  const Variant *variant = mma && state.target.features.tcgen05 ? variantFor(mma, state) : nullptr;
  return variant && variant->name == "tcgen05";
}

} // namespace heddle::tile
