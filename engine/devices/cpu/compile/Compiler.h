// From one kernel of thread-level IR to machine code for the CPU device.
#pragma once

#include "backends/llvm/Jit.h"
#include "devices/cpu/runtime/Program.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

#include "llvm/ADT/StringMap.h"

namespace heddle {
struct Target;
}

namespace heddle::cpu {

struct CompileOptions {
  const Target &target;
  bool sanitize = false;
  bool profile = false;
  bool debug = false;
  /// If the kernel allows, compiles it for this one block size, as loops over the threads.
  std::optional<Coordinates> loopOver;
};

struct CompiledKernel {
  Jit jit;
  Program program;
};

/// The writable globals of a gpu.module. Each lives in the first compiled kernel that uses it.
using GlobalAddresses = llvm::StringMap<void *>;

std::unique_ptr<CompiledKernel> compileKernel(mlir::FunctionOpInterface kernel,
                                              const CompileOptions &options,
                                              GlobalAddresses &globals);

} // namespace heddle::cpu
