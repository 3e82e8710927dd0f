// Stands in for libamdhip64 on a machine with no AMD card, and writes each call to standard error.
// It is compiled against HIP's own header, so its prototypes and constants are the real ones.
// Device memory is host memory, and kernels do not run.
#include <hip/hip_runtime_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORD(format, ...) (fprintf(stderr, "%s " format "\n", __func__, __VA_ARGS__), hipSuccess)

static size_t handles;
static unsigned messages[1 << 20];

static void *newHandle(void) { return (void *)++handles; } // NOLINT(performance-no-int-to-ptr)

static void fill(void *to, const void *value, size_t size, size_t count) {
  for (size_t index = 0; index < count; ++index)
    memcpy((char *)to + index * size, value, size);
}

hipError_t hipInit(unsigned flags) { return RECORD("%u", flags); }
const char *hipGetErrorString(hipError_t error) { return "the stand-in refused"; }
hipError_t hipGetLastError(void) { return RECORD("%s", ""); }
hipError_t hipGetDeviceCount(int *count) { return *count = 1, hipSuccess; }
hipError_t hipGetDevice(int *device) { return *device = 0, hipSuccess; }
hipError_t hipSetDevice(int device) { return RECORD("%d", device); }
hipError_t hipDeviceSynchronize(void) { return RECORD("%s", ""); }

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device) {
  return snprintf(name, length, "Stand-in"), hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  *properties = (hipDeviceProp_t){.name = "gfx stand-in", .gcnArchName = "gfx942:sramecc+:xnack-"};
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
  *value = 304;
  return attribute == hipDeviceAttributeMultiprocessorCount ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  const unsigned char *elf = image;
  *module = newHandle();
  return RECORD("%.3s type=%d machine=%d", elf + 1, elf[16], elf[18]);
}

hipError_t hipModuleUnload(hipModule_t module) { return RECORD("%zu", (size_t)module); }

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  *function = newHandle();
  return RECORD("%s", name);
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *bytes, hipModule_t module,
                              const char *name) {
  *address = messages;
  *bytes = sizeof(messages);
  return RECORD("%s", name);
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  *value = attribute == HIP_FUNC_ATTRIBUTE_NUM_REGS ? 24 : 0;
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX, unsigned gridY,
                                 unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,
                                 unsigned sharedBytes, hipStream_t stream, void **arguments,
                                 void **extra) {
  // Plays a kernel whose first gpu.printf prints 42: the count of words, the site, the argument.
  const unsigned record[] = {2, 1, 42};
  memcpy(messages, record, sizeof(record));
  return RECORD("grid=%u,%u,%u block=%u,%u,%u shared=%u stream=%zu", gridX, gridY, gridZ, blockX,
                blockY, blockZ, sharedBytes, (size_t)stream);
}

hipError_t hipMalloc(void **address, size_t bytes) {
  *address = calloc(1, bytes);
  return *address ? RECORD("%zu", bytes) : hipErrorOutOfMemory;
}

hipError_t hipHostMalloc(void **address, size_t bytes, unsigned flags) {
  *address = calloc(1, bytes);
  return RECORD("%zu mapped=%d", bytes, flags == hipHostMallocMapped);
}

hipError_t hipFree(void *address) { return free(address), RECORD("%s", ""); }
hipError_t hipHostFree(void *address) { return free(address), RECORD("%s", ""); }
hipError_t hipHostUnregister(void *address) { return RECORD("%s", ""); }

hipError_t hipHostRegister(void *address, size_t bytes, unsigned flags) {
  return RECORD("%zu mapped=%d", bytes, flags == hipHostRegisterMapped);
}

hipError_t hipHostGetDevicePointer(void **onDevice, void *onHost, unsigned flags) {
  return *onDevice = onHost, hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *bytes, hipDeviceptr_t address) {
  return hipErrorInvalidDevicePointer;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  memmove(to, from, bytes);
  return RECORD("%zu inferred=%d stream=%zu", bytes, kind == hipMemcpyDefault, (size_t)stream);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count,
                            hipStream_t stream) {
  return fill(to, &value, sizeof(value), count), RECORD("%u x%zu", value, count);
}

hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count,
                             hipStream_t stream) {
  return fill(to, &value, sizeof(value), count), RECORD("%u x%zu", value, count);
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return fill(to, &value, sizeof(value), count), RECORD("%d x%zu", value, count);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  *stream = newHandle();
  return RECORD("%zu blocking=%d", (size_t)*stream, flags == hipStreamDefault);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return RECORD("stream=%zu event=%zu", (size_t)stream, (size_t)event);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  return *event = newHandle(), hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return RECORD("event=%zu stream=%zu", (size_t)event, (size_t)stream);
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
  return *milliseconds = 1, hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) { return hipSuccess; }
hipError_t hipEventDestroy(hipEvent_t event) { return hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t event) { return RECORD("event=%zu", (size_t)event); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return RECORD("%zu", (size_t)stream); }

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
  return *status = hipStreamCaptureStatusNone, hipSuccess;
}
