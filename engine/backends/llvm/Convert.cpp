#include "backends/llvm/Expansions.h"
#include "dialects/Context.h"
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Target/LLVMIR/Export.h"

using namespace mlir;

namespace heddle {
namespace {

const DialectRegistration translations(registerAllToLLVMIRTranslations);

void populateCorePatterns(const LLVMTypeConverter &converter, RewritePatternSet &patterns) {
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateAtomicLoopPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
}

/// The first op that did not convert. A cast is blamed only if there is no other.
Operation *findLeftover(Operation *module, const ConversionTarget &target) {
  Operation *leftover = nullptr;
  module->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == module || target.isLegal(op))
      return WalkResult::advance();
    leftover = op;
    return isa<UnrealizedConversionCastOp>(op) ? WalkResult::advance() : WalkResult::interrupt();
  });
  return leftover;
}

/// The LLVM dialect's verifiers let other types by in places, and its translation crashes on them.
WalkResult refuseForeignTypes(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  // An attribute of an nvvm op may name a format such as fp8.
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (auto type = dyn_cast<TypeAttr>(attribute.getValue());
        type && isa<LLVM::LLVMDialect>(op->getDialect()))
      types.push_back(type.getValue());
  for (Type type : types)
    if (!LLVM::isCompatibleType(type))
      return emitError(op->getLoc(), Code::Unsupported)
             << "'" << op->getName() << "' has the type " << type << ", which LLVM lacks";
  return WalkResult::advance();
}

} // namespace

OwningOpRef<ModuleOp> cloneKernels(gpu::GPUModuleOp kernels) {
  OwningOpRef<ModuleOp> holder = ModuleOp::create(kernels.getLoc());
  holder->push_back(kernels->clone());
  return holder;
}

void runPass(Operation *module, std::unique_ptr<Pass> pass) {
  PassManager passes(module->getName());
  passes.enableVerifier(false);
  passes.addPass(std::move(pass));
  DiagnosticCollector diagnostics(module->getContext(), Code::Unsupported);
  diagnostics.require(passes.run(module));
}

void reconcileCasts(Operation *module) {
  SmallVector<UnrealizedConversionCastOp> casts;
  module->walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);
}

CoreTypeConverter::CoreTypeConverter(MLIRContext *context, AddressSpaces spaces)
    : CoreTypeConverter(LowerToLLVMOptions(context), context, spaces) {}

CoreTypeConverter::CoreTypeConverter(const LowerToLLVMOptions &options, MLIRContext *context,
                                     AddressSpaces spaces)
    : LLVMTypeConverter(context, options) {
  auto numbered = [context](unsigned space) {
    return IntegerAttr::get(IntegerType::get(context, 64), space);
  };
  addTypeAttributeConversion([=](BaseMemRefType, gpu::AddressSpaceAttr space) {
    return numbered(space.getValue() == gpu::AddressSpace::Global      ? spaces.global
                    : space.getValue() == gpu::AddressSpace::Workgroup ? spaces.workgroup
                                                                       : spaces.threadPrivate);
  });
  if (spaces.flat)
    addTypeAttributeConversion([=](BaseMemRefType, Attribute) { return numbered(0); });
  addConversion([context](NamedBarrierType) -> Type { return IntegerType::get(context, 32); });
  // As upstream lowers nvgpu's types, for those that are arguments of a function or a block.
  addConversion(
      [=](nvgpu::TensorMapDescriptorType) { return LLVM::LLVMPointerType::get(context); });
  addConversion([=](nvgpu::DeviceAsyncTokenType) { return IntegerType::get(context, 32); });
  addConversion([=](nvgpu::MBarrierTokenType) { return IntegerType::get(context, 64); });
  addConversion(
      [=](nvgpu::WarpgroupMatrixDescriptorType) { return IntegerType::get(context, 64); });
  addConversion([this, context](nvgpu::MBarrierGroupType group) {
    return convertType(nvgpu::getMBarrierMemrefType(context, group));
  });
}

void convertToLlvm(Operation *module, LLVMTypeConverter &converter, AddPatterns addPatterns,
                   StringRef where) {
  MLIRContext *context = module->getContext();
  context->loadDialect<cf::ControlFlowDialect, LLVM::LLVMDialect>();
  DiagnosticCollector diagnostics(context, Code::Unsupported);

  RewritePatternSet branches(context);
  populateSCFToControlFlowConversionPatterns(branches);
  ConversionTarget unstructured(*context);
  // Not their terminators, which outlive the first of the two steps that scf.parallel takes.
  unstructured.addIllegalOp<scf::ExecuteRegionOp, scf::ForallOp, scf::ForOp, scf::IfOp,
                            scf::IndexSwitchOp, scf::ParallelOp, scf::WhileOp>();
  unstructured.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  diagnostics.require(applyPartialConversion(module, unstructured, std::move(branches)));

  RewritePatternSet patterns(context);
  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<ModuleOp, gpu::GPUModuleOp>();
  populateCorePatterns(converter, patterns);
  addPatterns(patterns, target);
  diagnostics.require(applyPartialConversion(module, target, std::move(patterns)));

  reconcileCasts(module);

  if (Operation *leftover = findLeftover(module, target)) {
    InFlightDiagnostic error = emitError(leftover->getLoc(), Code::Unsupported);
    error << where << " cannot express ";
    if (isa<UnrealizedConversionCastOp>(leftover))
      error << "a cast from " << leftover->getOperandTypes() << " to "
            << leftover->getResultTypes();
    else if (leftover->getNumResults())
      error << "'" << leftover->getName() << "' with a result of type "
            << leftover->getResult(0).getType();
    else
      error << "'" << leftover->getName() << "'";
    error.report();
    diagnostics.require(failure());
  }
  diagnostics.require(failure(module->walk(refuseForeignTypes).wasInterrupted()));
  diagnostics.require(verify(module));
}

std::unique_ptr<llvm::Module> translateToLlvm(Operation *module, llvm::LLVMContext &context,
                                              Math math) {
  DiagnosticCollector diagnostics(module->getContext(), Code::Unsupported);
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(module, context, "heddle");
  diagnostics.require(success(translated != nullptr));
  if (math == Math::Portable)
    linkPortableMath(*translated);
  return translated;
}

} // namespace heddle
