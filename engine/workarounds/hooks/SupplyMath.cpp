#include "backends/llvm/Lowering.h"
#include "workarounds/hooks/Steps.h"

#include "mlir/IR/TypeUtilities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

/// "tanh" for __nv_tanhf or __ocml_tanh_f32. Empty for a function of neither library.
StringRef stemOf(LLVM::LLVMFuncOp function) {
  StringRef name = function.getName();
  if (!function.isExternal() || function.getNumArguments() == 0)
    return {};
  if (name.consume_front("__ocml_"))
    return name.split('_').first;
  if (!name.consume_front("__nv_"))
    return {};
  name.consume_front("fast_");
  if (function.getArgumentTypes().front().isF32())
    name.consume_back("f");
  else if (name.starts_with("is"))
    name.consume_back("d");
  return name;
}

std::string opFor(StringRef stem) {
  return llvm::StringSwitch<std::string>(stem)
      .Case("abs", "math.absi")
      .Case("fabs", "math.absf")
      .Case("finite", "math.isfinite")
      .Case("fmax", "arith.maxnumf")
      .Case("fmin", "arith.minnumf")
      .Case("fmod", "arith.remf")
      .Case("pow", "math.powf")
      .Cases({"powi", "pown"}, "math.fpowi")
      .Case("rint", "math.roundeven")
      .Default("math." + stem.str());
}

Value build(ImplicitLocOpBuilder &b, OperationName name, ValueRange operands, Type type) {
  OperationState state(b.getLoc(), name, operands, type);
  return static_cast<OpBuilder &>(b).create(state)->getResult(0);
}

void define(LLVM::LLVMFuncOp function, OperationName name) {
  OpBuilder outside(function.getContext());
  auto b = ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), function.addEntryBlock(outside));
  function.setLinkage(LLVM::Linkage::Internal);
  SmallVector<Value> arguments(function.getArguments());
  if (name.getStringRef() == math::SincosOp::getOperationName()) {
    LLVM::StoreOp::create(b, math::SinOp::create(b, arguments[0]), arguments[1]);
    LLVM::StoreOp::create(b, math::CosOp::create(b, arguments[0]), arguments[2]);
    LLVM::ReturnOp::create(b, ValueRange());
    return;
  }
  Type type = function.getFunctionType().getReturnType();
  bool isTest = name.stripDialect().starts_with("is");
  Value result = build(b, name, arguments, isTest ? b.getI1Type() : type);
  LLVM::ReturnOp::create(b, isTest ? b.createOrFold<arith::ExtUIOp>(type, result) : result);
}

/// Returns whether it was one of the missing intrinsics.
bool raiseIntrinsic(Operation *op, MissingMath missing) {
  bool isExpOrLog = isa<LLVM::ExpOp, LLVM::Exp2Op, LLVM::LogOp, LLVM::Log2Op, LLVM::Log10Op>(op);
  if (isExpOrLog
          ? !missing.narrowExpAndLog && !getElementTypeOrSelf(op->getResult(0)).isF64()
          : !isa<LLVM::ACosOp, LLVM::ASinOp, LLVM::ATanOp, LLVM::ATan2Op, LLVM::CosOp, LLVM::CoshOp,
                 LLVM::PowOp, LLVM::SinOp, LLVM::SincosOp, LLVM::SinhOp, LLVM::TanOp, LLVM::TanhOp>(
                op))
    return false;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto compute = [&](StringRef stem) {
    return build(b, OperationName(opFor(stem), op->getContext()), op->getOperands(),
                 op->getOperand(0).getType());
  };
  Value result;
  if (isa<LLVM::SincosOp>(op)) {
    result = LLVM::PoisonOp::create(b, op->getResult(0).getType());
    for (int64_t part : {0, 1})
      result = LLVM::InsertValueOp::create(b, result, compute(part ? "cos" : "sin"),
                                           ArrayRef<int64_t>(part));
  } else {
    result = compute(op->getName().getStringRef().rsplit('.').second);
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
  return true;
}

} // namespace

void supplyMath(gpu::GPUModuleOp kernels, MissingMath missing) {
  MLIRContext *context = kernels.getContext();
  context->loadDialect<arith::ArithDialect, math::MathDialect>();
  bool hasMathOps = false;
  kernels.walk([&](Operation *op) { hasMathOps |= raiseIntrinsic(op, missing); });
  for (auto function : kernels.getOps<LLVM::LLVMFuncOp>())
    if (auto name = RegisteredOperationName::lookup(opFor(stemOf(function)), context);
        name && missing.vendorFunctions) {
      define(function, *name);
      hasMathOps = true;
    }
  if (!hasMathOps)
    return;
  expandCoreOps(kernels, Math::Portable);
  CoreTypeConverter converter(context, {});
  auto keepVendorOps = [](RewritePatternSet &, ConversionTarget &legal) {
    legal.addLegalDialect("nvvm", "rocdl");
  };
  convertToLlvm(kernels, converter, keepVendorOps, "a gpu.binary");
}

} // namespace heddle
