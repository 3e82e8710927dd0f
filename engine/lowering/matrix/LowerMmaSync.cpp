#include "lowering/matrix/LowerMmaSync.h"

#include "dialects/ptx/PtxDialect.h"
#include "lowering/matrix/EmitMatrixInstruction.h"
#include "lowering/matrix/RecognizeIntrinsic.h"
#include "lowering/matrix/Registers.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/IR/Intrinsics.h"

using namespace mlir;

namespace heddle {
namespace {

/// LLVM keeps only those types of the mnemonic that tell its instructions apart.
std::string llvmName(const Intrinsic &mma) {
  SmallVector<StringRef> words;
  StringRef(mma.mnemonic).split(words, '.');
  StringRef shape = words[3], a = words[7], b = words[8], c = words[9];
  SmallVector<StringRef> types{a};
  if (mma.a().type == ElementType::F16)
    types = {c, c};
  else if (a.starts_with("e"))
    types = {c, a, b, c};
  else if (a != b)
    types = {a, b};
  return "llvm.nvvm.mma." + shape.str() + ".row.col." + llvm::join(types, ".");
}

/// Inputs other than f16 and f64 go in as i32 words.
Value asLlvmTakesIt(ImplicitLocOpBuilder &builder, Value fragment,
                    const IntrinsicOperand &operand) {
  Value flat = builder.createOrFold<vector::ShapeCastOp>(
      fragmentType(builder.getContext(), operand), fragment);
  if (operand.name == "C" || operand.type == ElementType::F16 || operand.type == ElementType::F64)
    return flat;
  int64_t words = operand.length() * bitWidth(operand.type) / 32;
  return vector::BitCastOp::create(builder, VectorType::get(words, builder.getI32Type()), flat);
}

void lower(Operation *op, const Intrinsic &mma) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  SmallVector<Value> arguments;
  for (auto [fragment, operand] : llvm::zip(op->getOperands(), mma.operands))
    llvm::append_range(arguments, toRegisters(builder, asLlvmTakesIt(builder, fragment, operand)));

  VectorType acc = fragmentType(op->getContext(), mma.c());
  Value result = LLVM::CallIntrinsicOp::create(builder, registersType(acc),
                                               builder.getStringAttr(llvmName(mma)), arguments)
                     .getResult(0);
  Value flat = fromRegisters(builder, result, acc);
  op->getResult(0).replaceAllUsesWith(
      builder.createOrFold<vector::ShapeCastOp>(op->getResult(0).getType(), flat));
  op->erase();
}

/// For a fragment of one register, the op gives a struct and LLVM's intrinsic does not.
void lowerIfOneRegister(NVVM::WMMALoadOp op) {
  auto type = dyn_cast<LLVM::LLVMStructType>(op.getType());
  if (!type || type.getBody().size() != 1)
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  StringRef name = llvm::Intrinsic::getBaseName(NVVM::WMMALoadOp::getIntrinsicID(
      op.getM(), op.getN(), op.getK(), op.getLayout(), op.getEltype(), op.getFrag()));
  Value word = LLVM::CallIntrinsicOp::create(builder, type.getBody().front(),
                                             builder.getStringAttr(name), op->getOperands())
                   .getResult(0);
  Value empty = LLVM::PoisonOp::create(builder, type);
  op.replaceAllUsesWith(
      Value(LLVM::InsertValueOp::create(builder, empty, word, ArrayRef<int64_t>{0})));
  op.erase();
}

struct LowerMmaSync : PassWrapper<LowerMmaSync, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerMmaSync)

  StringRef getArgument() const override { return "lower-mma-sync"; }
  StringRef getDescription() const override {
    return "Lower the mma.sync forms that upstream's NVVM conversion lacks";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    getOperation()->walk(lowerIfOneRegister);
    getOperation()->walk([](Operation *op) {
      const Intrinsic *mma =
          isa<ptx::MmaOp, nvgpu::MmaSyncOp>(op) ? recognizeIntrinsic(op) : nullptr;
      if (mma && (isa<ptx::MmaOp>(op) || mma->a().type == ElementType::BF16 ||
                  (mma->a().type == ElementType::F64 && mma->m == 16)))
        lower(op, *mma);
    });
  }
};

PassRegistration<LowerMmaSync> registration;

} // namespace

std::unique_ptr<Pass> createLowerMmaSyncPass() { return std::make_unique<LowerMmaSync>(); }

} // namespace heddle
