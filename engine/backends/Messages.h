// gpu.printf and cf.assert, for targets that have neither without a vendor's library.
//
// Each such op gets a number, and becomes code that appends that number and its arguments to a
// global array of 32-bit words. Word 0 counts the words that threads have claimed. After a launch
// the device reads the array back, and formats the records on the host.
#pragma once

#include "support/Diagnostic.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

constexpr llvm::StringLiteral kMessageArray = "heddle_messages";
constexpr int64_t kMessageWords = 1 << 20;

struct Messages {
  /// Rewrites the ops. `endThread`, if given, builds what follows a failed assertion.
  static Messages extract(mlir::gpu::GPUModuleOp kernels,
                          llvm::function_ref<void(mlir::OpBuilder &, mlir::Location)> endThread);

  bool empty() const { return sites.empty(); }

  /// Prints the records, which follow the count in `words`. Throws if one is a failed assertion.
  void replay(std::span<const uint32_t> words) const;

  struct Site {
    std::string format;
    std::optional<Diagnostic> failure;
  };
  std::vector<Site> sites;
};

} // namespace heddle
