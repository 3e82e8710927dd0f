// AMD's copies to LDS, and its transposing loads from there.
#pragma once

#include "devices/cpu/compile/Emitter.h"

namespace heddle::cpu {

/// Lands the thread's copies, but for those of the wave's last `leaving` instructions.
void landCopiesToLds(Emitter &emit, uint32_t leaving);

/// LLVM waits for all copies at a fence, and before a wave touches LDS unless the kernel counts its
/// own waits.
void addWaitsAsLlvmDoes(mlir::ModuleOp module, Compilation &compilation,
                        const mlir::LLVMTypeConverter &converter);

} // namespace heddle::cpu
