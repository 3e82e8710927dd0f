// From the core dialects to LLVM IR. Host code, the CPU device and the NVIDIA, AMD and Intel back
// ends all take these steps, and differ only in the patterns that they add. All throw Error.
#pragma once

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Transforms/DialectConversion.h"

#include "mlir/Pass/Pass.h"
#include "llvm/IR/Module.h"

namespace llvm {
class PassInstrumentationCallbacks;
class TargetMachine;
} // namespace llvm

namespace heddle {

/// A builtin.module that holds only a copy of `kernels`, for a back end to lower in place.
mlir::OwningOpRef<mlir::ModuleOp> cloneKernels(mlir::gpu::GPUModuleOp kernels);

/// Does not verify what the pass leaves: host code launches kernels that are not in its module.
void runPass(mlir::Operation *module, std::unique_ptr<mlir::Pass> pass);

/// Removes the unrealized conversion casts that undo each other.
void reconcileCasts(mlir::Operation *module);

/// What computes sin, exp and the like.
enum class Math : uint8_t {
  /// The C library, which the JIT provides.
  Libm,
  /// libclc, which translateToLlvm links in, so that every target gets the same results.
  Portable,
  /// The target's own instructions: such math ops are left as they are.
  Native,
};

/// Rewrites the ops of a builtin.module or gpu.module that have no direct LLVM counterpart. What
/// is left of the core dialects is scf, cf, func, arith, exact math ops, loads and stores of
/// scalars and 1-D vectors, and memref casts. No arithmetic on floats under 16 bits is left.
void expandCoreOps(mlir::Operation *module, Math math);

/// LLVM's numbers for the gpu dialect's address spaces.
struct AddressSpaces {
  unsigned global = 1;
  unsigned workgroup = 3;
  unsigned threadPrivate = 5;
  /// Puts memrefs of every space, numbered ones too, in space 0.
  bool flat = false;
};

/// An index has 64 bits, a memref is MLIR's descriptor, and a named barrier is an i32.
class CoreTypeConverter : public mlir::LLVMTypeConverter {
public:
  CoreTypeConverter(mlir::MLIRContext *context, AddressSpaces spaces);
  CoreTypeConverter(const mlir::LowerToLLVMOptions &options, mlir::MLIRContext *context,
                    AddressSpaces spaces);
};

using AddPatterns = llvm::function_ref<void(mlir::RewritePatternSet &, mlir::ConversionTarget &)>;

/// Converts an expanded module to the LLVM dialect. `addPatterns` covers what is not core: gpu and
/// vendor ops, cf.assert and vector.print. An op that is left over is an error, which says that
/// `where` (such as "target sm_80") cannot express it.
void convertToLlvm(mlir::Operation *module, mlir::LLVMTypeConverter &converter,
                   AddPatterns addPatterns, llvm::StringRef where = "this device");

/// Translates a converted module, and links in the portable math functions that it calls.
std::unique_ptr<llvm::Module> translateToLlvm(mlir::Operation *module, llvm::LLVMContext &context,
                                              Math math = Math::Portable);

/// Gives the module the machine's triple and data layout, and runs LLVM's pipeline for `level`, 0
/// to 3.
void optimize(llvm::Module &module, llvm::TargetMachine &machine, int level,
              llvm::PassInstrumentationCallbacks *callbacks = nullptr);

/// Runs passes, named as for `opt`, on the functions that are wanted, with no target in mind.
void runFunctionPasses(llvm::Module &module,
                       llvm::function_ref<bool(const llvm::Function &)> isWanted,
                       llvm::StringRef pipeline);

} // namespace heddle
