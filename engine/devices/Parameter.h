// What a caller has to know about the parameters of a function, and the variables that it uses.
#pragma once

#include "support/Diagnostic.h"
#include "support/ElementType.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace heddle {

struct Parameter {
  /// Whether an array with these strides, which count elements, can be passed as it lies.
  bool describes(std::span<const int64_t> shape, std::span<const int64_t> given) const;

  /// As MLIR prints it.
  std::string typeText;
  ElementType elementType = ElementType::F32;
  bool isBuffer = false;
  bool isTensor = false;
  /// It takes an array of any shape, as all the memory from its lowest element to its highest.
  bool isPointer = false;
  /// It takes any strides but for those in `strides`. Otherwise it is dense and row-major.
  bool isStrided = false;
  /// By axis, with ShapedType::kDynamic where the type leaves one open. Empty if it is unranked.
  std::vector<int64_t> strides;
  /// Who may touch a buffer's elements. That decides where the caller has to keep it: in device
  /// memory, in host memory, or in host memory that is registered with the device.
  bool usedOnHost = false;
  bool usedOnDevice = false;
  bool mayBeWritten = false;
};

struct Signature {
  bool isKernel = false;
  std::vector<Parameter> parameters;
  SourceRange site;
};

/// A mutable global. See lowering/host/Variables.h.
struct Variable {
  /// "n", or "m::n" for one of the gpu.module @m.
  std::string name;
  size_t bytes = 0;
  /// Only kernels touch it.
  bool isOnDevice = false;
  bool mayBeWritten = true;
  /// Its type has a pointer or a memref in it; that, or an integer that is as wide.
  bool holdsPointers = false, mayHoldAddresses = false;
};

} // namespace heddle
