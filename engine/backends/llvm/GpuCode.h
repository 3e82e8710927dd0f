// What the back ends that go through an LLVM GPU target have in common. All throw Error.
#pragma once

#include "backends/llvm/Lowering.h"

#include "mlir/Pass/Pass.h"

#include "llvm/Support/CodeGen.h"

namespace heddle {

/// A gpu.module in LLVM IR, with the machine that it is for.
class GpuCode {
public:
  /// The target has to be initialized.
  GpuCode(llvm::StringRef triple, llvm::StringRef chip, llvm::StringRef features);
  GpuCode(GpuCode &&) noexcept;
  ~GpuCode();

  /// Translates kernels that are in the LLVM dialect. With `keepLines`, assembly is interleaved
  /// with the file and line that it came from.
  void translate(mlir::gpu::GPUModuleOp kernels, bool keepLines);

  /// Replaces each call of a portable f32 math function, such as "exp", by what `build` returns
  /// for its argument, unless that is null. The builder has the call's fast-math flags.
  void replaceMath(llvm::StringRef name,
                   llvm::function_ref<llvm::Value *(llvm::IRBuilderBase &, llvm::Value *)> build);

  /// Links in the math functions that are still called, and optimizes.
  void finish(llvm::PassInstrumentationCallbacks *callbacks = nullptr);
  /// Instead of that, only inlines and tidies up, for a driver that optimizes by itself.
  void simplify();

  std::string llvmText() const;
  /// These two change the module, so one of them may be called, once.
  std::string assembly();
  std::string object();

  llvm::Module &module() { return *translated; }

private:
  std::string generate(llvm::CodeGenFileType type);

  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> translated;
};

/// Throws if kernels call a function without a body that is not among `provided`.
void refuseExternalCalls(mlir::gpu::GPUModuleOp kernels, llvm::ArrayRef<llvm::StringRef> provided);

/// Makes each private attribution an alloca, and each alloca one in address space `space`.
void placePrivateMemory(mlir::gpu::GPUModuleOp kernels, unsigned space);

/// Makes all of the module's zero-sized workgroup globals stand for dynamic workgroup memory.
void aliasDynamicSharedMemory(llvm::Module &module, unsigned alignment);

} // namespace heddle
