// Compiles LLVM IR for this machine's CPU, and loads it. Every method throws Error.
//
// The code sees none of the process's symbols. It can call what was given to define(), the C math
// library, and the helpers that LLVM itself emits calls to, such as memcpy and float conversions.
#pragma once

#include "llvm/IR/Module.h"

#include <memory>
#include <string_view>

namespace llvm {
class TargetMachine;
namespace orc {
class LLJIT;
}
} // namespace llvm

namespace heddle {

/// Optimizes a module, and returns it as an object file for a Jit.
std::string compileForHost(llvm::Module &module);

class Jit {
public:
  Jit();
  ~Jit();

  /// The CPU that the code is for, with all its features.
  llvm::TargetMachine &machine();

  void define(std::string_view name, const void *address);
  template <typename Result, typename... Parameters>
  void define(std::string_view name, Result (*function)(Parameters...)) {
    define(name, reinterpret_cast<const void *>(function));
  }

  /// Loads what `machine()` or compileForHost compiled.
  void addObject(llvm::StringRef object);

  /// The address of a function or global with external linkage. Valid as long as the Jit lives.
  template <typename T = void>
  T *lookup(std::string_view name) {
    return reinterpret_cast<T *>(address(name));
  }

private:
  void *address(std::string_view name);

  std::unique_ptr<llvm::TargetMachine> hostMachine;
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace heddle
