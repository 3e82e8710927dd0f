#include "backends/nvidia/FuseLogic.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace heddle {
namespace {

/// lop3 takes a truth table, which is the function applied to these.
constexpr int kA = 0xF0, kB = 0xCC, kC = 0xAA;

void fuse(Instruction &last) {
  Value *word = nullptr;
  ConstantInt *mask = nullptr, *bits = nullptr;
  auto masked = m_OneUse(m_And(m_Value(word), m_ConstantInt(mask)));
  bool flips = match(&last, m_Xor(masked, m_ConstantInt(bits)));
  Type *type = last.getType();
  if (!(flips || match(&last, m_Or(masked, m_ConstantInt(bits)))) || !type->isIntegerTy(32) ||
      !all_of(last.users(), IsaPred<BitCastInst>))
    return;
  auto *lop3 = InlineAsm::get(
      FunctionType::get(type, {type, type, type}, false),
      formatv("lop3.b32 $0, $1, $2, $3, {0};", flips ? (kA & kB) ^ kC : (kA & kB) | kC).str(),
      "=r,r,n,n", /*hasSideEffects=*/false);
  CallInst *fused = IRBuilder<>(&last).CreateCall(lop3, {word, mask, bits});
  fused->setDoesNotAccessMemory();
  auto *first = cast<Instruction>(last.getOperand(0));
  last.replaceAllUsesWith(fused);
  last.eraseFromParent();
  first->eraseFromParent();
}

} // namespace

void fuseLogic(Module &module) {
  for (Function &function : module) {
    SmallVector<Instruction *> candidates;
    for (Instruction &instruction : instructions(function))
      if (is_contained({Instruction::Xor, Instruction::Or}, instruction.getOpcode()))
        candidates.push_back(&instruction);
    for (Instruction *candidate : candidates)
      fuse(*candidate);
  }
}

} // namespace heddle
