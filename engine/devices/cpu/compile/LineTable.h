// Carries sites from MLIR's locations through LLVM, as line numbers, to the machine code.
#pragma once

#include "devices/cpu/compile/Emitter.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

namespace heddle::cpu {

/// Replaces the locations of a module in the LLVM dialect.
void numberSites(mlir::ModuleOp module, Compilation &compilation);

/// Sees to it that a machine instruction that faults has the site of its access, whatever
/// `optimize` hoists and the code generator folds.
void keepingSitesOfAccesses(llvm::Module &module, llvm::function_ref<void()> optimize);

/// The site of an instruction of `object`, whose entry function was loaded at `entry`.
std::optional<SiteId> findSite(llvm::MemoryBufferRef object, const void *entry,
                               const void *instruction);

} // namespace heddle::cpu
