#include "backends/xe/Xe.h"

#include "backends/Backend.h"
#include "backends/xe/Narrow.h"
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/ThreadBuilder.h"

#include "mlir/Conversion/GPUToLLVMSPV/GPUToLLVMSPVPass.h"
#include "mlir/Conversion/XeVMToLLVM/XeVMToLLVM.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

namespace heddle {
namespace {

// OpenCL's address spaces.
constexpr unsigned kPrivateSpace = 0, kGlobalSpace = 1, kConstantSpace = 2, kGenericSpace = 4;
constexpr int kLocalAndGlobalFence = 3;

MemRefType inSpace(Type type, unsigned space) {
  return MemRefType::Builder(cast<MemRefType>(type))
      .setMemorySpace(IntegerAttr::get(IntegerType::get(type.getContext(), 64), space));
}

/// Gives a generic memref the space where it really is, and casts it back for its users.
void placeInGlobalMemory(Value memref) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  if (!type || type != inSpace(type, kGenericSpace))
    return;
  OpBuilder builder(memref.getContext());
  builder.setInsertionPointAfterValue(memref);
  memref.setType(inSpace(type, kGlobalSpace));
  auto cast = memref::MemorySpaceCastOp::create(builder, memref.getLoc(), type, memref);
  memref.replaceAllUsesExcept(cast, cast);
}

/// Space 0 is private in OpenCL. A memref that names no space may be anywhere, so it is generic.
void assignAddressSpaces(gpu::GPUModuleOp kernels) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](MemRefType type) -> Type {
    auto number = dyn_cast_or_null<IntegerAttr>(type.getMemorySpace());
    return !type.getMemorySpace() || (number && number.getInt() == 5) ? inSpace(type, kGenericSpace)
                                                                      : type;
  });
  replacer.recursivelyReplaceElementsIn(kernels, true, false, true);
  kernels.walk([](memref::GetGlobalOp use) { placeInGlobalMemory(use.getResult()); });
  for (auto global : kernels.getOps<memref::GlobalOp>())
    if (global.getType() == inSpace(global.getType(), kGenericSpace))
      global.setType(inSpace(global.getType(), kGlobalSpace));
  for (auto kernel : kernels.getOps<gpu::GPUFuncOp>()) {
    if (!kernel.isKernel())
      continue;
    ValueRange arguments = kernel.getArguments().take_front(kernel.getNumArguments());
    llvm::for_each(arguments, placeInGlobalMemory);
    kernel.setFunctionType(FunctionType::get(kernel.getContext(), arguments.getTypes(), {}));
  }
  placePrivateMemory(kernels, kPrivateSpace);
}

/// Upstream has no ballot, scoped barrier or printf, and only shuffles of a whole subgroup.
class BuiltinCalls {
public:
  BuiltinCalls(Operation *op, const Target &target)
      : b(op, target), kernels(op->getParentOfType<gpu::GPUModuleOp>()) {}

  SmallVector<Value> lower(gpu::ShuffleOp op) {
    auto [source, valid] = b.shuffleSource(op);
    Type type = op.getValue().getType();
    return {call(type.isF32() ? "_Z17sub_group_shufflefj" : "_Z17sub_group_shuffleij", type,
                 {op.getValue(), source}),
            valid};
  }

  SmallVector<Value> lower(BallotOp op) {
    Value words = call("_Z16sub_group_balloti", VectorType::get(4, b.getI32Type()),
                       {b.resize(op.getPredicate(), b.getI32Type())});
    return {b.resize(vector::ExtractOp::create(b, words, 0), op.getType())};
  }

  SmallVector<Value> lower(ScopedBarrierOp op) {
    call(op.getScope() == BarrierScope::Subgroup ? "_Z17sub_group_barrierj" : "_Z7barrierj", {},
         {b.i32(kLocalAndGlobalFence)});
    return {};
  }

  SmallVector<Value> lower(gpu::BarrierOp) {
    call("_Z7barrierj", {}, {b.i32(kLocalAndGlobalFence)});
    return {};
  }

  SmallVector<Value> lower(gpu::PrintfOp op) {
    std::string format = op.getFormat().str() + '\0';
    OpBuilder detached(b.getContext());
    auto text = LLVM::GlobalOp::create(detached, b.getLoc(),
                                       LLVM::LLVMArrayType::get(b.getI8Type(), format.size()),
                                       /*isConstant=*/true, LLVM::Linkage::Internal, "format",
                                       b.getStringAttr(format), /*alignment=*/1, kConstantSpace);
    SymbolTable(kernels).insert(text, kernels.getBody()->begin());
    SmallVector<Value> operands = {LLVM::AddressOfOp::create(b, text)};
    llvm::append_range(operands, op.getArgs());
    call("_Z6printfPU3AS2Kcz", b.getI32Type(), operands, op.getArgs().size());
    return {};
  }

  SmallVector<Value> lower(memref::PrefetchOp) { return {}; }

  /// Upstream's would multiply in twice the width, which may be 128 bits.
  SmallVector<Value> multiplyExtended(Operation *op, StringRef highHalf) {
    Value left = op->getOperand(0), right = op->getOperand(1);
    return {arith::MulIOp::create(b, left, right), call(highHalf, left.getType(), {left, right})};
  }
  SmallVector<Value> lower(arith::MulSIExtendedOp op) {
    return multiplyExtended(op, "_Z6mul_hill");
  }
  SmallVector<Value> lower(arith::MulUIExtendedOp op) {
    return multiplyExtended(op, "_Z6mul_himm");
  }

private:
  /// With `extras`, the function is variadic and that many operands are beyond its parameters.
  Value call(StringRef name, Type result, ArrayRef<Value> operands,
             std::optional<size_t> extras = {}) {
    auto function = kernels.lookupSymbol<LLVM::LLVMFuncOp>(name);
    if (!function) {
      OpBuilder top = OpBuilder::atBlockBegin(kernels.getBody());
      auto type = LLVM::LLVMFunctionType::get(
          result ? result : b.getType<LLVM::LLVMVoidType>(),
          llvm::to_vector(ValueRange(operands.drop_back(extras.value_or(0))).getTypes()),
          extras.has_value());
      function = LLVM::LLVMFuncOp::create(top, b.getLoc(), name, type);
      function.setConvergent(true);
    }
    auto op = LLVM::CallOp::create(b, function, operands);
    return result ? op.getResult() : Value();
  }

  ThreadBuilder b;
  gpu::GPUModuleOp kernels;
};

void followCallingConvention(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (function.getCallingConv() != llvm::CallingConv::SPIR_KERNEL && !function.isIntrinsic()) {
      function.setCallingConv(llvm::CallingConv::SPIR_FUNC);
      for (llvm::User *user : function.users())
        if (auto *call = dyn_cast<llvm::CallInst>(user))
          call->setCallingConv(llvm::CallingConv::SPIR_FUNC);
    }
  }
}

const struct XeBackend : Backend {
  XeBackend() : Backend(TargetKind::Xe, {"llvm", "spirv"}) {}

  std::string emit(gpu::GPUModuleOp kernels, const Target &target, StringRef format,
                   bool lineMarkers) const override {
    GpuCode code = compileForXe(kernels, target);
    return format == "llvm" ? code.llvmText() : code.object();
  }
} backend;

} // namespace

void convertToXevm(gpu::GPUModuleOp kernels, const Target &target, bool takesBarePointers) {
  MLIRContext *context = kernels.getContext();
  context->loadDialect<LLVM::LLVMDialect>();
  refuseExternalCalls(kernels, {});
  // The math library's names are OpenCL's, so unlinked they become its instructions.
  expandCoreOps(kernels, Math::Portable);
  splitVectorsIntoScalars(kernels);
  refuseOddSizes(kernels);
  assignAddressSpaces(kernels);
  IRRewriter rewriter(context);
  kernels.walk([&](Operation *op) {
    if (isa<memref::AllocOp>(op))
      throw Error(Code::Unsupported, "target xe has no heap for kernels; use memref.alloca",
                  sourceRange(op->getLoc()));
    if (auto cells = dyn_cast<memref::AllocaOp>(op); cells && !cells.getType().hasStaticShape())
      throw Error(Code::Unsupported, "target xe needs constant sizes for memref.alloca",
                  sourceRange(op->getLoc()));
    auto replace = [&](auto typed) {
      rewriter.replaceOp(op, BuiltinCalls(op, target).lower(typed));
    };
    TypeSwitch<Operation *>(op)
        .Case<gpu::ShuffleOp, BallotOp, ScopedBarrierOp, gpu::BarrierOp, gpu::PrintfOp,
              memref::PrefetchOp>(replace)
        .Case<arith::MulSIExtendedOp, arith::MulUIExtendedOp>([&](auto product) {
          if (product.getLhs().getType().isInteger(64))
            replace(product);
        });
  });
  LowerToLLVMOptions options(context);
  options.useBarePtrCallConv = takesBarePointers;
  CoreTypeConverter converter(options, context,
                              {.global = kGlobalSpace, .threadPrivate = kPrivateSpace});
  carryBfloatAsBits(converter);
  auto addPatterns = [&](RewritePatternSet &patterns, ConversionTarget &legal) {
    populateGpuToLLVMSPVConversionPatterns(converter, patterns);
    populateXeVMToLLVMConversionPatterns(legal, patterns);
  };
  convertToLlvm(kernels, converter, addPatterns, "target " + target.name);
  for (auto function : kernels.getOps<LLVM::LLVMFuncOp>())
    if (gpu::GPUDialect::isKernel(function))
      function.setIntelReqdSubGroupSize(target.subgroupSize);
}

GpuCode translateForXe(gpu::GPUModuleOp kernels) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    LLVMInitializeSPIRVAsmPrinter();
  });
  GpuCode code("spirv64v1.4-unknown-unknown", "", "");
  code.translate(kernels, /*keepLines=*/false);
  followCallingConvention(code.module());
  accessWholeBytes(code.module());
  code.simplify();
  return code;
}

GpuCode compileForXe(gpu::GPUModuleOp source, const Target &target) {
  OwningOpRef<ModuleOp> holder = cloneKernels(source);
  auto kernels = cast<gpu::GPUModuleOp>(holder->getBody()->front());
  convertToXevm(kernels, target, /*takesBarePointers=*/false);
  return translateForXe(kernels);
}

} // namespace heddle
