// The calls that CUDA's driver and HIP have in common, under different names. Each returns 0 or an
// error number, and the two agree on those too.
#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle {

struct DriverApi {
  int (*init)(unsigned flags);
  int (*getDeviceCount)(int *count);
  int (*getDeviceName)(char *name, int length, int device);
  int (*synchronize)();

  int (*unloadModule)(void *module);
  int (*getFunction)(void **function, void *module, const char *name);
  int (*getFunctionAttribute)(int *value, int attribute, void *function);
  int (*launch)(void *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                unsigned blockY, unsigned blockZ, unsigned sharedBytes, void *stream,
                void **arguments, void **extra);

  int (*allocate)(void **address, size_t bytes);
  int (*free)(void *address);
  /// Both null before ROCm 5.2.
  int (*allocateInStream)(void **address, size_t bytes, void *stream);
  int (*freeInStream)(void *address, void *stream);
  int (*allocateOnHost)(void **address, size_t bytes, unsigned flags);
  int (*freeOnHost)(void *address);
  int (*registerHost)(void *address, size_t bytes, unsigned flags);
  int (*unregisterHost)(void *address);
  int (*getDevicePointer)(void **onDevice, void *onHost, unsigned flags);
  int (*fill8)(void *address, uint8_t value, size_t count, void *stream);
  int (*fill16)(void *address, uint16_t value, size_t count, void *stream);
  int (*fill32)(void *address, uint32_t value, size_t count, void *stream);

  int (*createStream)(void **stream, unsigned flags);
  int (*destroyStream)(void *stream);
  int (*synchronizeStream)(void *stream);
  int (*getCaptureStatus)(void *stream, int *status);
  int (*streamWaitEvent)(void *stream, void *event, unsigned flags);
  int (*createEvent)(void **event, unsigned flags);
  int (*destroyEvent)(void *event);
  int (*recordEvent)(void *event, void *stream);
  int (*synchronizeEvent)(void *event);
  int (*elapsedMilliseconds)(float *time, void *start, void *stop);

  static constexpr unsigned kMappedHostMemory = 2;
  static constexpr int kSharedBytesAttribute = 1;
  static constexpr int kRegistersAttribute = 4;
};

} // namespace heddle
