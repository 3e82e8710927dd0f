#include "devices/cpu/compile/Compiler.h"

#include "backends/llvm/Atomics.h"
#include "backends/llvm/Divisions.h"
#include "backends/llvm/Lowering.h"
#include "devices/cpu/compile/Conventions.h"
#include "devices/cpu/compile/Extract.h"
#include "devices/cpu/compile/LineTable.h"
#include "devices/cpu/compile/Scheduling.h"
#include "devices/cpu/compile/SharedMemory.h"
#include "devices/cpu/debugger/Instrument.h"
#include "devices/cpu/loops/IndependentThreads.h"
#include "devices/cpu/loops/ThreadLoops.h"
#include "devices/cpu/ops/AmdBuffers.h"
#include "devices/cpu/ops/AmdMemory.h"
#include "devices/cpu/ops/VectorAtomics.h"
#include "devices/cpu/profiler/Instrument.h"
#include "devices/cpu/runtime/Traps.h"
#include "devices/cpu/sanitizer/Instrument.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "hardware/Target.h"
#include "strings/Text.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Pass/PassManager.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

class KernelTypeConverter : public CoreTypeConverter {
public:
  explicit KernelTypeConverter(MLIRContext *context)
      : CoreTypeConverter(context, {.threadPrivate = 0}) {
    addTypeAttributeConversion([](BaseMemRefType, IntegerAttr space) {
      return space.getInt() == AddressSpaces().threadPrivate ? IntegerAttr::get(space.getType(), 0)
                                                             : space;
    });
    addTypeAttributeConversion([](BaseMemRefType, amdgpu::AddressSpaceAttr space) {
      return Builder(space.getContext()).getI64IntegerAttr(AddressSpaces().global);
    });
  }
};

void refuseExternalFunctions(ModuleOp module) {
  for (auto function : module.getOps<FunctionOpInterface>())
    if (function.isExternal())
      throw Error(
          Code::ExternalFunction,
          concat("a kernel cannot call '", function.getName().str(), "', which has no body"),
          sourceRange(function.getLoc()));
}

void lowerToLlvmDialect(ModuleOp module, Compilation &compilation) {
  MLIRContext *context = module.getContext();
  KernelTypeConverter converter(context);
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  LLVM::LLVMFuncOp::create(
      builder, module.getLoc(), kThreadFunctionName,
      LLVM::LLVMFunctionType::get(LLVM::LLVMPointerType::get(context, registerSpace), {}));

  if (compilation.sanitize) {
    checkIndices(module, compilation, converter);
    trackRoutes(module, compilation, converter);
    if (compilation.target.isNvidia())
      fenceAtomicUpdates(module);
  }
  addWaitsAsLlvmDoes(module, compilation, converter);
  Emulations::apply(module, compilation, converter, /*leavesNvgpu=*/true);
  // A GPU gets these through the same pass, so what it makes of them is tested here too.
  if (holdsDialect(module, "nvgpu")) {
    runPass(module, createConvertNVGPUToNVVMPass());
    Emulations::apply(module, compilation, converter, /*leavesNvgpu=*/false);
  }
  expandCoreOps(module, Math::Portable);
  checkFatBuffers(module, compilation, converter);
  convertToLlvm(
      module, converter, [](RewritePatternSet &, ConversionTarget &) {}, "the CPU device");
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (llvm::is_contained<StringRef>({"malloc", "aligned_alloc", "free", "memrefCopy"},
                                      function.getName()) &&
        function.isExternal())
      throw Error(Code::Unsupported, "the CPU device has no heap for kernels to allocate from",
                  compilation.program.sites[0]);
  placeSharedMemory(module, compilation, converter);
  numberSites(module, compilation);
}

/// `void entry(Thread *, void **arguments)`, with the kernel and all that it calls inlined.
llvm::Function *createEntry(llvm::Function &kernel, Program &program) {
  llvm::IRBuilder<> builder(kernel.getContext());
  auto *type = llvm::FunctionType::get(
      builder.getVoidTy(), {builder.getPtrTy(registerSpace), builder.getPtrTy()}, false);
  auto *entry = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, kEntryFunctionName,
                                       kernel.getParent());
  entry->setSubprogram(llvm::MDNode::replaceWithDistinct(kernel.getSubprogram()->clone()));
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  builder.SetCurrentDebugLocation(
      llvm::DILocation::get(kernel.getContext(), 1, 0, entry->getSubprogram()));

  // In the register space, these loads are not the program's own.
  llvm::Type *pointer = builder.getPtrTy(registerSpace);
  auto load = [&](llvm::Type *loaded, llvm::Value *address) {
    llvm::LoadInst *value = builder.CreateAlignedLoad(loaded, address, llvm::Align(1));
    value->setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(kernel.getContext(), {}));
    return value;
  };
  llvm::Value *table = builder.CreateAddrSpaceCast(entry->getArg(1), pointer);
  llvm::SmallVector<llvm::Value *> arguments;
  for (llvm::Argument &parameter : kernel.args()) {
    llvm::Value *address =
        load(pointer, builder.CreateConstGEP1_64(pointer, table, parameter.getArgNo()));
    program.argumentBytes.push_back(kernel.getDataLayout().getTypeStoreSize(
        parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType()));
    arguments.push_back(parameter.hasByValAttr()
                            ? builder.CreateAddrSpaceCast(address, parameter.getType())
                            : load(parameter.getType(), address));
  }
  kernel.setAttributes({});
  kernel.setCallingConv(llvm::CallingConv::C);
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  return entry;
}

void inlineUserFunctions(llvm::Function &entry) {
  struct Call {
    llvm::CallBase *instruction;
    /// The functions that it was inlined from. Calling one of them again is recursion.
    llvm::SmallVector<llvm::Function *> callers;
  };
  std::vector<Call> calls{{cast<llvm::CallBase>(entry.front().getTerminator()->getPrevNode())}};
  while (!calls.empty()) {
    Call call = std::move(calls.back());
    calls.pop_back();
    llvm::Function *callee = call.instruction->getCalledFunction();
    llvm::InlineFunctionInfo inlined;
    if (!callee || !isUserFunction(*callee) || llvm::is_contained(call.callers, callee) ||
        !llvm::InlineFunction(*call.instruction, inlined, false, nullptr, /*InsertLifetime=*/false)
             .isSuccess())
      continue;
    call.callers.push_back(callee);
    for (llvm::CallBase *inner : inlined.InlinedCallSites)
      calls.push_back({inner, call.callers});
  }

  for (bool erased = true; std::exchange(erased, false);)
    for (llvm::Function &function : llvm::make_early_inc_range(*entry.getParent())) {
      if (&function == &entry || function.isDeclaration())
        continue;
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      if (function.use_empty()) {
        function.eraseFromParent();
        erased = true;
      }
    }
}

void passThreadAsArgument(llvm::Function &entry) {
  if (llvm::Function *function = entry.getParent()->getFunction(kThreadFunctionName))
    for (llvm::User *user : llvm::make_early_inc_range(function->users()))
      if (auto *call = cast<llvm::Instruction>(user); call->getFunction() == &entry) {
        call->replaceAllUsesWith(entry.getArg(0));
        call->eraseFromParent();
      }
}

/// Points the module at the globals that exist, and returns the names of those that it brings.
std::vector<std::string> shareGlobals(llvm::Module &module, const GlobalAddresses &globals) {
  std::vector<std::string> added;
  for (llvm::GlobalVariable &global : llvm::make_early_inc_range(module.globals())) {
    if (!global.hasInitializer())
      global.setInitializer(llvm::Constant::getNullValue(global.getValueType()));
    if (global.isConstant())
      continue;
    if (void *address = globals.lookup(global.getName())) {
      global.replaceAllUsesWith(llvm::ConstantExpr::getPointerCast(
          addressConstant(module.getContext(), address), global.getType()));
      global.eraseFromParent();
    } else {
      global.setLinkage(llvm::GlobalValue::ExternalLinkage);
      added.push_back(global.getName().str());
    }
  }
  return added;
}

void load(llvm::Module &module, CompiledKernel &compiled, GlobalAddresses &globals) {
  std::vector<std::string> added = shareGlobals(module, globals);
  std::string problem;
  if (llvm::raw_string_ostream out(problem); llvm::verifyModule(module, &out))
    throw Error(Code::Internal, "the CPU device made invalid LLVM IR: " + problem,
                compiled.program.sites[0]);

  Jit &jit = compiled.jit;
  // Between two calls of the runtime there is little for the costlier passes to find.
  int level = compiled.program.runsWholeBlock ? 3 : 1;
  keepingSitesOfAccesses(module, [&] { optimize(module, jit.machine(), level); });
  jit.machine().setOptLevel(*llvm::CodeGenOpt::getLevel(level));
  std::shared_ptr<llvm::MemoryBuffer> object =
      llvm::cantFail(llvm::orc::SimpleCompiler(jit.machine())(module));
  jit.define(kThreadFunctionName, runningThread);
  jit.addObject(object->getBuffer());

  auto *entry = jit.lookup<void(Thread *, void **)>(kEntryFunctionName);
  compiled.program.entry = entry;
  compiled.program.siteOfInstruction = [object, entry](const void *instruction) {
    return findSite(*object, reinterpret_cast<const void *>(entry), instruction);
  };
  for (const std::string &name : added)
    globals[name] = jit.lookup(name);
}

} // namespace

std::unique_ptr<CompiledKernel>
compileKernel(FunctionOpInterface kernel, const CompileOptions &options, GlobalAddresses &globals) {
  auto compiled = std::make_unique<CompiledKernel>();
  Program &program = compiled->program;
  program.kernel = kernel.getName();
  program.sites = {sourceRange(kernel.getLoc())};
  program.subgroupSize = options.target.subgroupSize;
  Compilation compilation(program, options.target, options.sanitize, options.profile);

  kernel.getContext()
      ->loadDialect<arith::ArithDialect, func::FuncDialect, LLVM::LLVMDialect,
                    memref::MemRefDialect, scf::SCFDialect, vector::VectorDialect>();
  OwningOpRef<ModuleOp> source = extractKernel(kernel);
  refuseExternalFunctions(*source);
  runPass(*source, createLowerAffinePass());
  splitVectorAtomics(*source);
  if (auto function = source->lookupSymbol<func::FuncOp>(program.kernel);
      function && options.loopOver)
    program.runsWholeBlock = loopOverThreads(function, *options.loopOver, program.subgroupSize);
  lowerToLlvmDialect(*source, compilation);

  freezeDivisors(*source);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translateToLlvm(*source, context);
  module->setDataLayout(compiled->jit.machine().createDataLayout());
  for (llvm::Function &function : *module)
    if (isUserFunction(function))
      defineDivisions(function, options.sanitize ? markDivision : nullptr);
  llvm::Function &entry = *createEntry(*module->getFunction(program.kernel), program);
  inlineUserFunctions(entry);
  // Observers see a masked access as the plain ones that it comes to.
  runFunctionPasses(*module, isUserFunction,
                    options.sanitize || options.profile || options.debug
                        ? "instsimplify,scalarize-masked-mem-intrin"
                        : "instsimplify");
  declareThreadsIndependent(*module);
  addSchedulingPoints(*module, compilation);
  if (options.profile)
    addCounters(*module, compilation);
  addReconvergence(*module, compilation);
  if (options.sanitize)
    checkAccesses(*module, compilation);
  if (options.debug)
    watchStores(*module);
  passThreadAsArgument(entry);
  load(*module, *compiled, globals);
  return compiled;
}

} // namespace heddle::cpu
