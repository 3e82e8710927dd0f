// A program's kernels on one device: loads them when first wanted, checks and makes launches.
#pragma once

#include "devices/Executable.h"
#include "devices/host/KernelSummary.h"
#include "devices/host/SpecializedLaunch.h"

#include <map>

namespace heddle {

struct LoadedKernel {
  std::string name;
  /// Null until it is compiled.
  Kernel *kernel = nullptr;
  mlir::Operation *container = nullptr;
  /// The faster kernel that most launches can take, if there is one.
  LoadedKernel *specialized = nullptr;
  /// Set if this one is persistent.
  std::optional<LaunchSpecializer> specializer;
  /// Null for a kernel of a gpu.binary, of which nothing else below is known either.
  mlir::Operation *function = nullptr;
  KernelSummary summary;
  int64_t reservedSharedBytes = 0;
  /// The sizes of its block, its grid and its cluster, where it names them.
  std::array<std::optional<Extent3>, 3> promises;
  /// The arguments that may overlap no other.
  llvm::SmallVector<unsigned> disjoint;
};

class KernelTable {
public:
  KernelTable(mlir::ModuleOp program, Device &device, const LaunchListener &listener,
              const PartMakers &makers)
      : program(program), device(device), listener(listener), makers(makers) {}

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
  const PartMakers &makers;
  std::map<mlir::Operation *, mlir::OwningOpRef<mlir::ModuleOp>> finished;
  std::map<mlir::Operation *, std::unique_ptr<KernelModule>> modules;
  llvm::DenseMap<mlir::SymbolRefAttr, std::unique_ptr<LoadedKernel>> kernels;
};

} // namespace heddle
