// Every op that multiplies fragments in registers, run from the catalogue's layouts.
#include "devices/cpu/matrix/MatrixOps.h"

#include "hardware/Accumulation.h"
#include "lowering/matrix/RecognizeIntrinsic.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// An op's operands in the order that MmaEmulator reads, and its modifiers.
struct Issue {
  SmallVector<Value> operands;
  MmaModifiers modifiers;
};

Value chosenScale(Emitter &emit, Value scales, int64_t index) {
  if (!isa<VectorType>(scales.getType()))
    return scales;
  return vector::ExtractOp::create(emit.builder, scales, index);
}

/// The scales are the bytes from the byte selector on, in the lanes of each four that the thread
/// selector names: two for A, and one for B.
Issue issueOf(NVVM::MmaBlockScaleOp op, const Intrinsic &intrinsic, Emitter &emit) {
  Issue issue{op->getOperands().drop_back(6), {.hasScales = true}};
  for (int side : {0, 1}) {
    ValueRange own = op->getOperands().take_back(6).slice(3 * side, 3);
    APInt selector;
    if (!matchPattern(own[2], m_ConstantInt(&selector)) || selector.uge(side ? 4 : 2))
      emit.unsupported("with a thread selector that is no constant, or is out of range");
    issue.modifiers.scaleLanes[side] = side ? 0x1111'1111u << selector.getZExtValue()
                                            : 0x3333'3333u << 2 * selector.getZExtValue();
    Value bits =
        arith::MulIOp::create(emit.builder, emit.cast(own[1], own[0].getType()), emit.constant(8));
    issue.operands.push_back(
        emit.cast(arith::ShRUIOp::create(emit.builder, own[0], bits),
                  emit.builder.getIntegerType(8 * intrinsic.aScale().length())));
  }
  return issue;
}

Issue issueOf(Operation *op, const Intrinsic &intrinsic, Emitter &emit) {
  if (auto scaled = dyn_cast<NVVM::MmaBlockScaleOp>(op))
    return issueOf(scaled, intrinsic, emit);
  Issue issue{op->getOperands()};
  MmaModifiers &modifiers = issue.modifiers;
  if (auto mfma = dyn_cast<amdgpu::MFMAOp>(op)) {
    if (mfma.getCbsz() || mfma.getAbid() || mfma.getBlgp() != amdgpu::MFMAPermB::none)
      emit.unsupported("with cbsz, abid or blgp");
    modifiers = {
        .negateA = mfma.getNegateA(), .negateB = mfma.getNegateB(), .negateC = mfma.getNegateC()};
  } else if (auto scaled = dyn_cast<amdgpu::ScaledMFMAOp>(op)) {
    issue.operands[3] = chosenScale(emit, scaled.getScalesA(), scaled.getScalesIdxA());
    issue.operands[4] = chosenScale(emit, scaled.getScalesB(), scaled.getScalesIdxB());
    modifiers.hasScales = true;
  } else if (auto wmma = dyn_cast<amdgpu::WMMAOp>(op)) {
    // A type with a sign outranks the flag, as in upstream's lowering.
    auto isUnsigned = [](Value input, bool flag) {
      Type type = getElementTypeOrSelf(input);
      return type.isUnsignedInteger() || (flag && !type.isSignedInteger());
    };
    modifiers = {.saturates = wmma.getClamp(),
                 .unsignedA = isUnsigned(wmma.getSourceA(), wmma.getUnsignedA()),
                 .unsignedB = isUnsigned(wmma.getSourceB(), wmma.getUnsignedB()),
                 .half = int(wmma.getSubwordOffset())};
  } else if (auto mma = dyn_cast<NVVM::MmaOp>(op)) {
    modifiers.saturates = mma.getIntOverflowBehavior() == NVVM::MMAIntOverflow::satfinite;
  } else if (isa<nvgpu::MmaSyncOp>(op)) {
    modifiers.saturates = true;
  } else if (op->getName().getDialectNamespace() == "rocdl") {
    bool isPlain = intrinsic.family == Family::Mfma &&
                   !op->getName().getStringRef().contains("scale") &&
                   llvm::all_of(op->getOperands().drop_front(3),
                                [](Value modifier) { return matchPattern(modifier, m_Zero()); });
    if (!isPlain)
      emit.unsupported("directly; the amdgpu op for it does run");
    issue.operands.truncate(3);
  }
  return issue;
}

bool emulateMma(Operation *op, Emitter &emit) {
  const Intrinsic *intrinsic = recognizeIntrinsic(op, &emit.target);
  if (!intrinsic || !intrinsic->isProduct() || !intrinsic->b().layout)
    return false;
  Issue issue = issueOf(op, *intrinsic, emit);
  issue.modifiers.accumulatesNarrowly = accumulatesNarrowly(*intrinsic, emit.target);
  emit.replace(emit.collective(describeMma(emit, *intrinsic, issue.modifiers), issue.operands,
                               op->getResultTypes()));
  return true;
}

const EmulationRegistration registration([](Emulations &table) { table.addFamily(emulateMma); });

} // namespace

Collective describeMma(Emitter &emit, const Intrinsic &intrinsic, MmaModifiers modifiers) {
  const MmaEmulator *mma = emit.compilation.keep(MmaEmulator(intrinsic, modifiers));
  auto run = [mma, count = intrinsic.subgroupSize](CollectiveLanes &lanes) {
    // The absence of a lane is reported elsewhere. Here it gives zeros, and its accumulators are
    // dropped.
    static constexpr std::byte kZeros[256]{};
    std::byte dropped[256];
    std::array<const std::byte *, MmaEmulator::kMaxLanes> inputs;
    std::array<std::byte *, MmaEmulator::kMaxLanes> outputs;
    std::fill_n(inputs.begin(), count, std::data(kZeros));
    std::fill_n(outputs.begin(), count, std::data(dropped));
    for (int lane : lanes) {
      inputs[lane] = lanes.input(lane);
      outputs[lane] = lanes.output(lane);
    }
    mma->run(inputs.data(), outputs.data());
  };
  return {.run = run, .operations = 2 * intrinsic.m * intrinsic.n * intrinsic.k};
}

} // namespace heddle::cpu
