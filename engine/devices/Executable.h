// A program that is ready to run on one device: its host code JIT-compiled, its kernels loaded.
#pragma once

#include "backends/host/HostCode.h"
#include "devices/Device.h"
#include "devices/Parameter.h"

#include "mlir/IR/BuiltinOps.h"

#include <variant>

namespace heddle {

class Heap;

/// Strides count elements. Types narrower than a byte take a byte each.
struct Buffer {
  ElementType type = ElementType::F32;
  void *data = nullptr;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  /// Set on results: keeps the memory alive.
  std::shared_ptr<void> owner;
  /// A result that the device has handed over to its caller.
  bool isOnDevice = false;
};

/// An index is an I64.
struct Scalar {
  ElementType type = ElementType::I64;
  uint64_t bits = 0;
};

using Argument = std::variant<Scalar, Buffer>;

/// A buffer's elements become dense.
Result copyOut(const Argument &result);

using LaunchListener = std::function<void(std::string_view kernel, const SourceRange &site)>;

class Executable {
public:
  virtual ~Executable() = default;

  /// Of a host function, or of a kernel named "kernel" or "module::kernel".
  virtual const Signature &signature(std::string_view name) = 0;

  /// Compiles now what the first call would, or only its host code, and runs nothing.
  virtual void prepare(std::string_view name, bool withKernels) = 0;

  /// The marked globals that a function or kernel uses. It cannot run before they are bound.
  virtual const std::vector<Variable> &variables(std::string_view name) = 0;
  /// Says where they lie for the next calls. Returns what has to be kept, besides this object, for
  /// as long as one of them may point into the code.
  virtual std::shared_ptr<void> bind(std::string_view name,
                                     llvm::function_ref<void *(const Variable &)> addressOf) = 0;
  /// Its pointers to variables are to where those were last bound.
  virtual const void *initialValue(std::string_view name, const Variable &variable) = 0;

  /// Checks the arguments against the types, and calls a host function. Its kernels may still be
  /// running afterwards. Buffers among the results are in host memory, unless it can hand them
  /// over.
  virtual std::vector<Argument> call(std::string_view name,
                                     std::span<const Argument> arguments) = 0;
  /// The same for a kernel.
  virtual void launch(std::string_view name, const Launch &launch,
                      std::span<const Argument> arguments) = 0;

  /// What a host function was compiled to.
  virtual const HostCode &hostCode(std::string_view name) = 0;

  /// The kernels that the last call or launch ran, by name.
  virtual std::vector<std::pair<std::string, KernelResources>> lastKernels() const = 0;

  /// If set, hears of each launch, and gets an empty name once the host has waited for it.
  LaunchListener onLaunch;
};

/// How an executable gets the parts that are made when first wanted. Another process may make them.
struct PartMakers {
  std::function<HostCode(mlir::ModuleOp program, llvm::ArrayRef<std::string> entries)> hostCode;
  /// Does what finishLowering does.
  std::function<mlir::OwningOpRef<mlir::ModuleOp>(mlir::gpu::GPUModuleOp)> finishedKernels;

  using HostCompiler = std::function<HostObject(mlir::ModuleOp, llvm::ArrayRef<std::string>)>;
  static PartMakers inThisProcess(const Target &target, HostCompiler compile = compileHostCode);
};

/// Takes a program from lowerForRunning. The device and the program's context must outlive the
/// result.
std::unique_ptr<Executable> loadExecutable(mlir::OwningOpRef<mlir::ModuleOp> lowered,
                                           Device &device, PartMakers makers,
                                           std::shared_ptr<Heap> heap);

/// The same, from any level.
std::unique_ptr<Executable> compileExecutable(mlir::OwningOpRef<mlir::ModuleOp> program,
                                              Device &device);

} // namespace heddle
