// A program's kernels on one device: loads them when first wanted, checks and makes launches.
#pragma once

#include "devices/Executable.h"
#include "devices/host/MemrefView.h"

#include <map>

namespace heddle {

/// A memref, or the address of any other value.
using KernelArgument = std::variant<MemrefView, void *>;

struct LoadedKernel {
  std::string name;
  /// Null until it is compiled.
  Kernel *kernel = nullptr;
  mlir::Operation *container = nullptr;
  /// The faster copy that most launches can take, if there is one.
  LoadedKernel *specialized = nullptr;
  /// Null for a kernel of a gpu.binary, of which nothing else below is known either.
  mlir::Operation *function = nullptr;
  Signature signature;
  int64_t staticSharedBytes = 0;
  int64_t reservedSharedBytes = 0;
  /// It prints or asserts, so the host notices when it runs.
  bool speaks = true;
};

class KernelTable {
public:
  KernelTable(mlir::ModuleOp program, Device &device, const LaunchListener &listener)
      : program(program), device(device), listener(listener) {}

  /// `name` is @module::@kernel.
  LoadedKernel &load(mlir::SymbolRefAttr name);

  /// Host memory that the device cannot reach is copied there and back, which waits for the
  /// kernel. Returns whether the host could tell if the kernel were still running.
  bool launch(LoadedKernel &kernel, Launch launch, std::vector<KernelArgument> arguments);

  /// Tells the listener that no kernel is running.
  void noteIdle() const;

  /// In the order of their first launch.
  llvm::SetVector<const LoadedKernel *> launched;

private:
  void compile(LoadedKernel &kernel);

  mlir::ModuleOp program;
  Device &device;
  const LaunchListener &listener;
  std::map<mlir::Operation *, std::unique_ptr<KernelModule>> modules;
  llvm::DenseMap<mlir::SymbolRefAttr, std::unique_ptr<LoadedKernel>> kernels;
};

} // namespace heddle
