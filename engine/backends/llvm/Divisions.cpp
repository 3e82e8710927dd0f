#include "backends/llvm/Divisions.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

namespace heddle {
namespace {

bool isSigned(const Instruction &division) {
  return division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
}

bool isSafe(const Instruction &division) {
  const Value *divisor = division.getOperand(1);
  const DataLayout &layout = division.getDataLayout();
  if (const auto *constant = dyn_cast<Constant>(divisor);
      constant && (isa<UndefValue>(constant) || constant->containsUndefOrPoisonElement()))
    return false;
  return isKnownNonZero(divisor, layout) &&
         (!isSigned(division) || !computeKnownBits(divisor, layout).Zero.isZero());
}

/// The new divisor does not depend on the dividend, so its reciprocal can still leave a loop.
void define(Instruction &division, MarkDivision mark) {
  IRBuilder<> b(&division);
  Type *type = division.getType();
  Value *dividend = division.getOperand(0), *divisor = b.CreateFreeze(division.getOperand(1));
  Value *isZero = b.CreateIsNull(divisor);
  Value *negates = isSigned(division) ? b.CreateICmpEQ(divisor, Constant::getAllOnesValue(type))
                                      : ConstantInt::getFalse(isZero->getType());
  Value *safe = b.CreateSelect(b.CreateOr(isZero, negates), ConstantInt::get(type, 1), divisor);
  Value *result = b.CreateBinOp(Instruction::BinaryOps(division.getOpcode()), dividend, safe);
  if (division.getOpcode() == Instruction::SDiv)
    result = b.CreateSelect(negates, b.CreateNeg(dividend), result);
  if (mark) {
    Value *least = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    Value *overflows = b.CreateAnd(negates, b.CreateICmpEQ(b.CreateFreeze(dividend), least));
    result = mark(b, result, b.CreateOr(isZero, overflows));
  }
  division.replaceAllUsesWith(result);
  division.eraseFromParent();
}

} // namespace

void freezeDivisors(mlir::Operation *module) {
  using namespace mlir::LLVM;
  module->walk([](mlir::Operation *op) {
    if (!isa<SDivOp, UDivOp, SRemOp, URemOp>(op))
      return;
    if (APInt known;
        matchPattern(op->getOperand(1), mlir::m_ConstantInt(&known)) && known.isStrictlyPositive())
      return;
    mlir::OpBuilder builder(op);
    op->setOperand(1, FreezeOp::create(builder, op->getLoc(), op->getOperand(1)));
  });
}

void defineDivisions(Function &function, MarkDivision mark) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (!instruction.isIntDivRem())
      continue;
    // A freeze would hide from the optimiser that the divisor is a power of two.
    if (auto *frozen = dyn_cast<FreezeInst>(instruction.getOperand(1)))
      instruction.setOperand(1, frozen->getOperand(0));
    if (!isSafe(instruction))
      define(instruction, mark);
  }
}

} // namespace heddle
