// The variants that start tcgen05's MMAs, and tell a pipe when they are complete.
#include "dialects/tile/TensorMemory.h"
#include "hardware/Descriptors.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/blackwell/Instructions.h"
#include "lowering/tile/hopper/OperandDescriptors.h"
#include "lowering/tile/hopper/Pipe.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr auto kOneBlock = NVVM::CTAGroupKind::CTA_1;
/// Every instruction takes this many bytes of each row of A.
constexpr int64_t kStepBytes = 32;

void byOneThread(DispatchContext &context, function_ref<void()> body) {
  KernelBuilder &b = context.builder;
  if (context.scope() == Scope::Thread)
    return body();
  b.when(b.equal(warpOf(context), 0),
         [&] { b.when(NVVM::ElectSyncOp::create(b, b.getI1Type(), Value()), body); });
}

class Issuer {
public:
  Issuer(IssueOp op, const Intrinsic &instruction, DispatchContext &context)
      : op(op), instruction(instruction), b(context.builder), rows(op.getRows()),
        columns(shapeOf(op.getB())[!op.getTransposeB()]),
        stepDepth(kStepBytes / elementBytes(getElementTypeOrSelf(op.getB()))),
        steps(shapeOf(op.getB())[op.getTransposeB()] / stepDepth),
        right(context, Family::Tcgen05Mma, op.getB(), op.getTransposeB()) {
    if (!op.getA().getType().isIndex())
      left.emplace(context, Family::Tcgen05Mma, op.getA(), !op.getTransposeA());
  }

  void run() {
    fenceTensorMemory(b, NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
    for (int64_t row = 0; row < rows; row += instruction.m)
      for (int64_t column = 0; column < columns; column += instruction.n)
        for (int64_t step = 0; step < steps; ++step)
          issue(row, column, step);
  }

private:
  void issue(int64_t row, int64_t column, int64_t step) {
    int64_t block = row / instruction.m;
    Value d = tensorPointer(b, b.index(op.getAccumulator()) + (block * columns + column));
    Value a = left ? left->at(row, step * stepDepth)
                   : tensorPointer(b, b.index(op.getA()) + (block * steps + step) * kStepBytes / 4);
    Value descriptorOfB = right.at(column, step * stepDepth);
    Value adds = step ? Value(arith::ConstantIntOp::create(b, 1, 1)) : op.getAccumulates();
    InstructionDescriptor word = InstructionDescriptor::of(instruction);
    word.transposesA = op.getTransposeA();
    word.transposesB = !op.getTransposeB();
    auto encoded = [&] { return arith::ConstantIntOp::create(b, int32_t(word.encode()), 32); };
    const char *kind = kindName(word.kind);
    constexpr auto kNoReuse = NVVM::Tcgen05MMACollectorOp::DISCARD;
    if (!instruction.hasScales()) {
      NVVM::Tcgen05MMAOp::create(b, *NVVM::symbolizeTcgen05MMAKind(kind), kOneBlock, kNoReuse,
                                 false, d, a, descriptorOfB, encoded(), adds, Value(), Value());
      return;
    }
    // Each four scales of a row have a cell, and each 32 rows a column.
    int64_t first = step * instruction.k / instruction.scaleBlock();
    word.firstScaleA = word.firstScaleB = first % 4;
    Value ofA = tensorPointer(b, b.index(op.getScales()[0]) + (first / 4 * rows + row) / 32);
    Value ofB = tensorPointer(b, b.index(op.getScales()[1]) + (first / 4 * columns + column) / 32);
    NVVM::Tcgen05MMABlockScaleOp::create(b, *NVVM::symbolizeMMABlockScaleKind(kind), kOneBlock,
                                         instruction.scaleBlock() == kScaleBlock
                                             ? NVVM::Tcgen05MMABlockScale::BLOCK32
                                             : NVVM::Tcgen05MMABlockScale::BLOCK16,
                                         kNoReuse, d, a, descriptorOfB, encoded(), adds, ofA, ofB);
  }

  IssueOp op;
  const Intrinsic &instruction;
  KernelBuilder &b;
  int64_t rows, columns, stepDepth, steps;
  std::optional<OperandDescriptors> left;
  OperandDescriptors right;
};

struct Issue : Tcgen05Variant<IssueOp> {
  Value generate(IssueOp op, DispatchContext &context) const override {
    const Intrinsic *instruction = intrinsicNamed(op.getIntrinsic());
    if (!instruction || instruction->family != Family::Tcgen05Mma ||
        op.getScales().size() != (instruction->hasScales() ? 2 : 0) || op.getRows() > 512)
      return context.decline("it names no tcgen05.mma that takes these operands");
    if (!slabWidthOf(op.getB()) || (!op.getA().getType().isIndex() && !slabWidthOf(op.getA())))
      return context.decline("its buffers are not swizzled");
    byOneThread(context, [&] { Issuer(op, *instruction, context).run(); });
    return nullptr;
  }
};

struct Signal : Tcgen05Variant<SignalOp> {
  Value generate(SignalOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    if (!sharedLayoutOf(op.getPipe()))
      return context.decline("its pipe is no tile.alloc");
    Pipe pipe(context, op.getPipe());
    Value barrier = op.getReleases() ? pipe.barrier(Pipe::Empty, pipe.advance("release").first)
                                     : pipe.barrier(Pipe::Full, pipe.advance("signal").first);
    auto commit = [&](Value receivers) {
      NVVM::Tcgen05CommitOp::create(b, barrier, receivers, kOneBlock);
    };
    byOneThread(context, [&] {
      if (!op.getMulticast())
        return commit(nullptr);
      b.when(
          b.equal(b.index(gpu::ClusterDimBlocksOp::create(b, gpu::Dimension::x)), 2),
          [&] { commit(arith::ConstantIntOp::create(b, 0b11, 16)); }, [&] { commit(nullptr); });
    });
    return nullptr;
  }
};

struct Claim : Tcgen05Variant<ClaimOp> {
  Value generate(ClaimOp op, DispatchContext &context) const override {
    if (!sharedLayoutOf(op.getPipe()))
      return context.decline("its pipe is no tile.alloc");
    Pipe pipe(context, op.getPipe());
    auto [slot, parity] = pipe.advance("claim");
    pipe.wait(Pipe::Empty, slot, parity ^ int64_t{op.getAhead()});
    return context.builder.value(slot);
  }
};

const Register<Issue> issue;
const Register<Signal> signal;
const Register<Claim> claim;

} // namespace
} // namespace heddle::tile
