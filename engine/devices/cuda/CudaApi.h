// The part of NVIDIA's driver API that Heddle uses, declared here so that it builds with no
// toolkit.
#pragma once

#include "devices/driver/DriverApi.h"

namespace heddle {

struct CudaLaunchAttribute {
  static constexpr int kClusterDimension = 4;
  int id;
  alignas(8) unsigned value[16];
};

struct CudaLaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void *stream;
  CudaLaunchAttribute *attributes;
  unsigned attributeCount;
};

struct CudaApi : DriverApi {
  int (*getErrorString)(int status, const char **text);
  int (*getDriverVersion)(int *version);
  int (*getDevice)(int *device, int ordinal);
  int (*getDeviceAttribute)(int *value, int attribute, int device);
  int (*retainPrimaryContext)(void **context, int device);
  int (*getCurrentContext)(void **context);
  int (*pushContext)(void *context);
  int (*popContext)(void **context);
  int (*setLimit)(int limit, size_t value);
  int (*loadModule)(void **module, const void *image, unsigned count, int *options, void **values);
  int (*setFunctionAttribute)(void *function, int attribute, int value);
  int (*launchWithConfig)(const CudaLaunchConfig *config, void *function, void **arguments,
                          void **extra);
  int (*copy)(void *to, const void *from, size_t bytes, void *stream);
  int (*getPointerAttributes)(unsigned count, int *attributes, void **values, const void *address);
  int (*encodeTensorMap)(void *map, int type, uint32_t rank, void *base, const uint64_t *extents,
                         const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
                         int interleave, int swizzle, int promotion, int fill);

  static constexpr int kSmCountAttribute = 16;
  static constexpr int kMajorVersionAttribute = 75;
  static constexpr int kMinorVersionAttribute = 76;
  static constexpr int kMostSharedBytesAttribute = 97;
  static constexpr int kPrintfBufferLimit = 1;
  static constexpr int kErrorLogOption = 5;
  static constexpr int kErrorLogSizeOption = 6;
  static constexpr int kMaxDynamicSharedAttribute = 8;
  static constexpr int kMemoryTypeAttribute = 2;
  static constexpr int kDevicePointerAttribute = 3;
  static constexpr unsigned kHostMemoryType = 1;
  static constexpr int kUnsupportedPtxVersion = 222;
};

/// Loads and initializes the driver. Throws if there is none.
const CudaApi &cudaApi();

} // namespace heddle
