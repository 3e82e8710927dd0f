#include "backends/llvm/Expansions.h"
#include "support/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"

namespace heddle {
namespace {

// clang-format off
alignas(4) constexpr unsigned char kBitcode[] = {
#embed <PortableMath.bc>
};
// clang-format on

} // namespace

void linkPortableMath(llvm::Module &module) {
  llvm::SmallVector<std::string> wanted;
  for (llvm::Function &function : module)
    if (function.isDeclaration() && function.getName().starts_with("_Z"))
      wanted.push_back(function.getName().str());
  if (wanted.empty())
    return;

  llvm::MemoryBufferRef buffer(llvm::toStringRef(llvm::ArrayRef(kBitcode)), "libclc");
  auto library = llvm::cantFail(llvm::getLazyBitcodeModule(buffer, module.getContext()));
  llvm::cantFail(library->materializeMetadata());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  for (llvm::NamedMDNode &node : llvm::make_early_inc_range(library->named_metadata()))
    node.eraseFromParent();
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded))
    throw Error(Code::Internal, "the math library did not link");

  for (const std::string &name : wanted) {
    llvm::Function *function = module.getFunction(name);
    if (function->isDeclaration())
      continue;
    function->setLinkage(llvm::GlobalValue::InternalLinkage);
    function->removeFnAttr("target-features");
    function->removeFnAttr("frame-pointer");
    // OpenCL lets a division be inexact, and then results would depend on the target.
    for (llvm::BasicBlock &block : *function)
      for (llvm::Instruction &instruction : block)
        instruction.setMetadata(llvm::LLVMContext::MD_fpmath, nullptr);
  }
}

} // namespace heddle
