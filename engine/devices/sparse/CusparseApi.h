// What the cuSPARSE and cuSPARSELt bindings share.
#pragma once

#include "devices/driver/DriverDevice.h"
#include "devices/driver/SharedLibrary.h"
#include "devices/sparse/SparseLibrary.h"

namespace heddle {

/// Calls the functions of one of NVIDIA's libraries by name, on one device.
class NvidiaLibrary {
public:
  NvidiaLibrary(DriverDevice &device, SharedLibrary library)
      : device(device), library(std::move(library)) {}

  /// The arguments' types make up the prototype, so each must be exactly the parameter's.
  template <typename... Arguments>
  int attempt(const char *name, Arguments... arguments) const {
    int (*function)(Arguments...) = library[name];
    return device.attempt([&] { return function(arguments...); });
  }
  template <typename... Arguments>
  void call(const char *name, Arguments... arguments) const {
    check(name, attempt(name, arguments...));
  }

  DriverDevice &device;

private:
  static void check(const char *name, int status);

  SharedLibrary library;
};

constexpr int kRowMajorOrder = 2;

/// The cudaDataType. Throws if there is none.
int cudaDataType(mlir::Type type);

/// cuSPARSELt, for products whose sparse matrix is 2:4.
class TwoOfFourLibrary {
public:
  explicit TwoOfFourLibrary(DriverDevice &device);
  ~TwoOfFourLibrary();
  std::vector<int64_t> bufferSizes(const SparseProduct &product);
  void multiply(const SparseProduct &product, llvm::ArrayRef<void *> buffers);

  /// Room for any of the library's opaque structs, in any release so far.
  struct alignas(64) Opaque {
    std::array<std::byte, 16384> bytes{};
  };

private:
  NvidiaLibrary library;
  Opaque handle;
};

} // namespace heddle
