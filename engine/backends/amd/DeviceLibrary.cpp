#include "backends/amd/DeviceLibrary.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/AMDGPUEmitPrintf.h"

namespace heddle {
namespace {

/// The hidden arguments begin with three i32 block counts and three i16 block sizes. The one at 72
/// points to the printf buffer: the bytes in use, the bytes in all, and then the records.
constexpr const char *kLibrary = R"(
define linkonce_odr hidden i64 @__ockl_get_num_groups(i32 %axis) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr i32, ptr addrspace(4) %hidden, i32 %axis
  %count = load i32, ptr addrspace(4) %at
  %wide = zext i32 %count to i64
  ret i64 %wide
}

define linkonce_odr hidden i64 @__ockl_get_local_size(i32 %axis) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr [6 x i16], ptr addrspace(4) %hidden, i32 1, i32 %axis
  %size = load i16, ptr addrspace(4) %at
  %wide = zext i16 %size to i64
  ret i64 %wide
}

define linkonce_odr hidden ptr addrspace(1) @__printf_alloc(i32 %bytes) {
start:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr i8, ptr addrspace(4) %hidden, i32 72
  %buffer = load ptr addrspace(1), ptr addrspace(4) %at
  %second = getelementptr i32, ptr addrspace(1) %buffer, i32 1
  %capacity = load i32, ptr addrspace(1) %second
  br label %look
look:
  %used = load atomic i32, ptr addrspace(1) %buffer syncscope("agent") monotonic, align 4
  %wanted = add i32 %used, %bytes
  %end = add i32 %wanted, 8
  %fits = icmp ule i32 %end, %capacity
  br i1 %fits, label %claim, label %full
claim:
  %swap = cmpxchg ptr addrspace(1) %buffer, i32 %used, i32 %wanted syncscope("agent") monotonic monotonic
  %won = extractvalue {i32, i1} %swap, 1
  br i1 %won, label %done, label %look
done:
  %first = add i32 %used, 8
  %record = getelementptr i8, ptr addrspace(1) %buffer, i32 %first
  ret ptr addrspace(1) %record
full:
  ret ptr addrspace(1) null
})";

void bufferPrintfCalls(llvm::Module &module) {
  llvm::Function *printf = module.getFunction("printf");
  if (!printf || !printf->isDeclaration())
    return;
  for (llvm::User *user : llvm::make_early_inc_range(printf->users())) {
    auto *call = llvm::dyn_cast<llvm::CallInst>(user);
    if (!call)
      return;
    // LLVM's helper adds blocks, and wants to begin at the end of one.
    llvm::BasicBlock *before = call->getParent(), *after = before->splitBasicBlock(call);
    before->getTerminator()->eraseFromParent();
    llvm::IRBuilder<> builder(before);
    llvm::SmallVector<llvm::Value *> arguments(call->args());
    call->replaceAllUsesWith(llvm::emitAMDGPUPrintfCall(builder, arguments, /*isBuffered=*/true));
    builder.CreateBr(after);
    call->eraseFromParent();
  }
  printf->eraseFromParent();
}

} // namespace

void defineAmdDeviceLibrary(llvm::Module &module) {
  bufferPrintfCalls(module);
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> functions =
      llvm::parseAssemblyString(kLibrary, problem, module.getContext());
  functions->setTargetTriple(module.getTargetTriple());
  functions->setDataLayout(module.getDataLayout());
  llvm::Linker::linkModules(module, std::move(functions), llvm::Linker::LinkOnlyNeeded);
}

} // namespace heddle
