// A group of ops as a program of its own, on arrays that stay on the device.
#pragma once

#include "devices/Executable.h"
#include "lowering/tensor/schedule/Schedule.h"

namespace heddle::tuner {

struct ArraySpec {
  ElementType type = ElementType::F32;
  std::vector<int64_t> shape, strides;
  bool isWritten = false;

  /// From the first element to the last, with any gaps.
  int64_t length() const;
};

/// The function @trial takes the arrays.
struct Harness {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<ArraySpec> arrays;
};

/// Throws unless it is an #iree_codegen.compilation_info.
mlir::Attribute parseCandidate(const std::string &candidate, mlir::MLIRContext *context);

/// The root's loops get the `extents`. Its config is `candidate`, or if that is empty its own.
Harness makeHarness(const tensors::Group &group, llvm::ArrayRef<int64_t> extents,
                    const std::string &candidate);

/// The same for one op that is not linalg's. Its last operands are outputs.
Harness makeHarness(mlir::Operation *op, llvm::ArrayRef<tensors::IndexedOperand> operands,
                    size_t outputs, llvm::ArrayRef<int64_t> extents, const std::string &candidate);

} // namespace heddle::tuner
