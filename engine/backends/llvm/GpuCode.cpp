#include "backends/llvm/GpuCode.h"

#include "backends/llvm/Divisions.h"
#include "backends/llvm/Expansions.h"
#include "backends/llvm/Lowering.h"
#include "dialects/Diagnostics.h"
#include "strings/Text.h"

#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/IR/TypeUtilities.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr unsigned kWorkgroupSpace = AddressSpaces().workgroup;

/// Without a handler, LLVM ends the process at its first error.
struct ErrorCollector : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo &diagnostic) override {
    if (diagnostic.getSeverity() == llvm::DS_Error && first.empty()) {
      llvm::raw_string_ostream out(first);
      llvm::DiagnosticPrinterRawOStream printer(out);
      diagnostic.print(printer);
    }
    return true;
  }
  std::string first;
};

/// Turns .loc directives into comments that name the file and line, where those change.
std::string markLines(StringRef assembly, StringRef comment) {
  llvm::Regex fileDirective(R"re(^\.file[[:space:]]+([0-9]+) +("([^"]*)" +)?"([^"]*)")re");
  llvm::Regex locDirective(R"(^\.loc[[:space:]]+([0-9]+) +([0-9]+))");
  SmallVector<StringRef> lines, match;
  assembly.split(lines, '\n');
  std::map<StringRef, std::string> files;
  for (StringRef line : lines)
    if (fileDirective.match(line.trim(), &match))
      files[match[1]] = match[3].empty() || match[3] == "." || match[4].starts_with("/")
                            ? match[4].str()
                            : (match[3] + "/" + match[4]).str();
  std::string marked, lastPlace;
  for (StringRef line : lines) {
    if (!locDirective.match(line.trim(), &match)) {
      bool isDebugLabel = line.starts_with("$L__tmp") || line.starts_with(".Ltmp");
      if (!isDebugLabel && !fileDirective.match(line.trim()))
        marked += (line + "\n").str();
    } else if (std::string place = files[match[1]] + ":" + match[2].str();
               match[2] != "0" && place != lastPlace) {
      marked += ("\t" + comment + " " + place + "\n").str();
      lastPlace = place;
    }
  }
  return marked;
}

/// LLVM would abort for want of a library to call.
void refuseWideFloats(Operation *op) {
  using namespace LLVM;
  if (!isa<FAddOp, FSubOp, FMulOp, FDivOp, FRemOp, FMAOp, FCmpOp, SqrtOp, FPExtOp, FPTruncOp,
           FPToSIOp, FPToUIOp, SIToFPOp, UIToFPOp>(op))
    return;
  for (Value value : {op->getOperand(0), Value(op->getResult(0))})
    if (Type type = getElementTypeOrSelf(value); type.isF80() || type.isF128())
      throw Error(Code::Unsupported, llvm::formatv("no GPU computes with {0}", type),
                  sourceRange(op->getLoc()));
}

} // namespace

GpuCode::GpuCode(StringRef triple, StringRef chip, StringRef features)
    : context(std::make_unique<llvm::LLVMContext>()) {
  std::string problem;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), problem);
  if (!target)
    throw Error(Code::Internal, problem);
  llvm::TargetOptions options;
  options.MCOptions.AsmVerbose = true;
  machine.reset(target->createTargetMachine(llvm::Triple(triple), chip, features, options,
                                            llvm::Reloc::PIC_, std::nullopt,
                                            llvm::CodeGenOptLevel::Aggressive));
  context->setDiagnosticHandler(std::make_unique<ErrorCollector>());
}

GpuCode::GpuCode(GpuCode &&) noexcept = default;
GpuCode::~GpuCode() = default;

void GpuCode::translate(gpu::GPUModuleOp kernels, bool keepLines) {
  MLIRContext *mlirContext = kernels.getContext();
  kernels.walk(refuseWideFloats);
  if (keepLines) {
    PassManager passes(mlirContext);
    passes.addPass(
        LLVM::createDIScopeForLLVMFuncOpPass({LLVM::DIEmissionKind::DebugDirectivesOnly}));
    DiagnosticCollector(mlirContext, Code::Internal).require(passes.run(kernels->getParentOp()));
  }
  kernels->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(mlirContext, machine->createDataLayout().getStringRepresentation()));
  freezeDivisors(kernels);
  translated = translateToLlvm(kernels, *context, Math::Native);
  translated->setTargetTriple(machine->getTargetTriple());
  for (auto function : kernels.getOps<LLVM::LLVMFuncOp>())
    if (!function.isExternal() && !gpu::GPUDialect::isKernel(function))
      if (llvm::Function *helper = translated->getFunction(function.getName());
          !helper->hasKernelCallingConv())
        helper->setLinkage(llvm::GlobalValue::InternalLinkage);
  for (llvm::Function &function : *translated)
    defineDivisions(function);
  // Any function may hold a barrier. LLVM drops the attribute where it sees none.
  for (llvm::Function &function : *translated)
    if (!function.isDeclaration())
      function.setConvergent();
}

void GpuCode::replaceMath(StringRef name,
                          function_ref<llvm::Value *(llvm::IRBuilderBase &, llvm::Value *)> build) {
  llvm::Function *function = translated->getFunction(concat("_Z", name.size(), name.str(), "f"));
  if (!function)
    return;
  for (llvm::User *user : llvm::make_early_inc_range(function->users())) {
    auto *call = cast<llvm::CallInst>(user);
    llvm::IRBuilder<> builder(call);
    builder.setFastMathFlags(call->getFastMathFlags());
    if (llvm::Value *result = build(builder, call->getArgOperand(0))) {
      call->replaceAllUsesWith(result);
      call->eraseFromParent();
    }
  }
  if (function->use_empty())
    function->eraseFromParent();
}

void GpuCode::finish(llvm::PassInstrumentationCallbacks *callbacks) {
  linkPortableMath(*translated);
  optimize(*translated, *machine, 3, callbacks);
}

void GpuCode::simplify() { optimize(*translated, *machine, 1); }

std::string GpuCode::llvmText() const { return llvm::formatv("{0}", *translated); }

std::string GpuCode::assembly() {
  bool hasLines = !translated->debug_compile_units().empty();
  std::string text = generate(llvm::CodeGenFileType::AssemblyFile);
  return hasLines ? markLines(text, machine->getTargetTriple().isNVPTX() ? "//" : ";") : text;
}

std::string GpuCode::object() { return generate(llvm::CodeGenFileType::ObjectFile); }

std::string GpuCode::generate(llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream out(bytes);
  {
    llvm::legacy::PassManager passes;
    if (machine->addPassesToEmitFile(passes, out, nullptr, type))
      throw Error(Code::Internal, "LLVM cannot write that kind of file for this target");
    passes.run(*translated);
  }
  const auto *errors = static_cast<const ErrorCollector *>(context->getDiagHandlerPtr());
  if (!errors->first.empty())
    throw Error(Code::Unsupported, concat("the code generator for ", machine->getTargetCPU().str(),
                                          " refused the kernel: ", errors->first));
  return std::string(bytes);
}

void refuseExternalCalls(gpu::GPUModuleOp kernels, ArrayRef<StringRef> provided) {
  kernels.walk([&](CallOpInterface call) {
    auto callee = dyn_cast_or_null<FunctionOpInterface>(call.resolveCallable());
    if (callee && callee.isExternal() && !callee.getName().starts_with("llvm.") &&
        !llvm::is_contained(provided, callee.getName()))
      throw Error(
          Code::ExternalFunction,
          concat("a kernel cannot call the external function '", callee.getName().str(), "'"),
          sourceRange(call.getLoc()));
  });
}

void placePrivateMemory(gpu::GPUModuleOp kernels, unsigned space) {
  for (auto function : kernels.getOps<gpu::GPUFuncOp>()) {
    Block &entry = function.front();
    OpBuilder builder = OpBuilder::atBlockBegin(&entry);
    for (BlockArgument buffer : function.getPrivateAttributions())
      buffer.replaceAllUsesWith(
          memref::AllocaOp::create(builder, buffer.getLoc(), cast<MemRefType>(buffer.getType())));
    entry.eraseArguments(function.getFirstPrivateAttributionIndex(),
                         function.getNumPrivateAttributions());
    function.removePrivateAttribAttrsAttr();
  }
  kernels.walk([&](memref::AllocaOp alloca) {
    OpBuilder builder(alloca);
    MemRefType declared = alloca.getType();
    MemRefType placed =
        MemRefType::Builder(declared).setMemorySpace(builder.getI64IntegerAttr(space));
    if (placed == declared)
      return;
    builder.setInsertionPointAfter(alloca);
    alloca.getResult().setType(placed);
    auto cast = memref::MemorySpaceCastOp::create(builder, alloca.getLoc(), declared, alloca);
    alloca.getResult().replaceAllUsesExcept(cast, cast);
  });
}

void aliasDynamicSharedMemory(llvm::Module &module, unsigned alignment) {
  for (llvm::GlobalVariable &global : module.globals()) {
    if (global.getAddressSpace() != kWorkgroupSpace || !global.getValueType()->isArrayTy() ||
        module.getDataLayout().getTypeAllocSize(global.getValueType()) != 0)
      continue;
    global.setInitializer(nullptr);
    global.setLinkage(llvm::GlobalValue::ExternalLinkage);
    global.setAlignment(llvm::Align(alignment));
  }
}

} // namespace heddle
