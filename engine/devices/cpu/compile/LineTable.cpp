#include "devices/cpu/compile/LineTable.h"

#include "devices/cpu/compile/Conventions.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ObjectFile.h"

using namespace mlir;

namespace heddle::cpu {

void numberSites(ModuleOp module, Compilation &compilation) {
  MLIRContext *context = module.getContext();
  auto name = StringAttr::get(context, "sites");
  auto file = LLVM::DIFileAttr::get(context, name, "");
  auto distinct = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  auto unit =
      LLVM::DICompileUnitAttr::get(distinct(), llvm::dwarf::DW_LANG_C, file, name,
                                   /*isOptimized=*/true, LLVM::DIEmissionKind::LineTablesOnly);
  auto numbered = [&](Location location) -> Location {
    return FileLineColLoc::get(name, compilation.siteOf(location) + 1, 0);
  };
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (function.isExternal()) {
      function->setLoc(UnknownLoc::get(context));
      continue;
    }
    function.walk([&](Operation *op) { op->setLoc(numbered(op->getLoc())); });
    function.walk([&](mlir::Block *block) {
      for (BlockArgument argument : block->getArguments())
        argument.setLoc(numbered(argument.getLoc()));
    });
    auto subprogram = LLVM::DISubprogramAttr::get(
        context, distinct(), unit, file, function.getNameAttr(), function.getNameAttr(), file, 1, 1,
        LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
        LLVM::DISubroutineTypeAttr::get(context, llvm::dwarf::DW_CC_normal, {}), {}, {});
    function->setLoc(FusedLoc::get({function.getLoc()}, subprogram, context));
  }
}

void keepingSitesOfAccesses(llvm::Module &module, function_ref<void()> optimize) {
  auto forEachAccess = [&](auto visit) {
    for (llvm::Function &function : module)
      for (llvm::Instruction &instruction : llvm::instructions(function))
        if (isUserFunction(function) && MemoryOperation::of(instruction))
          visit(instruction);
  };
  forEachAccess([](llvm::Instruction &access) {
    access.addAnnotationMetadata(std::to_string(siteOf(access)));
  });
  optimize();
  forEachAccess([&](llvm::Instruction &access) {
    if (access.getDebugLoc() && access.getDebugLoc().getLine())
      return;
    SiteId site = 0;
    if (llvm::MDNode *notes = access.getMetadata(llvm::LLVMContext::MD_annotation))
      llvm::to_integer(cast<llvm::MDString>(notes->getOperand(0))->getString(), site);
    access.setDebugLoc(llvm::DILocation::get(module.getContext(), site + 1, 0,
                                             access.getFunction()->getSubprogram()));
  });
  // A load may become part of the instruction that uses it, or of a broadcast.
  forEachAccess([](llvm::Instruction &access) {
    for (llvm::Instruction *value = &access; value->hasOneUse();) {
      value = value->user_back();
      if (value->mayHaveSideEffects() || value->mayReadFromMemory() || value->isIntDivRem())
        break;
      value->setDebugLoc(access.getDebugLoc());
      if (!isa<llvm::InsertElementInst, llvm::CastInst>(value))
        break;
    }
  });
}

std::optional<SiteId> findSite(llvm::MemoryBufferRef buffer, const void *entry,
                               const void *instruction) {
  auto object = llvm::cantFail(llvm::object::ObjectFile::createObjectFile(buffer));
  for (const llvm::object::SymbolRef &symbol : object->symbols()) {
    if (llvm::cantFail(symbol.getName()) != kEntryFunctionName)
      continue;
    llvm::object::SectionRef section = *llvm::cantFail(symbol.getSection());
    uint64_t offset = llvm::cantFail(symbol.getValue()) + reinterpret_cast<uintptr_t>(instruction) -
                      reinterpret_cast<uintptr_t>(entry);
    if (offset >= section.getSize())
      return std::nullopt;
    auto line =
        llvm::DWARFContext::create(*object)->getLineInfoForAddress({offset, section.getIndex()});
    return line && line->Line ? line->Line - 1 : 0;
  }
  return std::nullopt;
}

} // namespace heddle::cpu
