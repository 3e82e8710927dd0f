#include "devices/cuda/CudaApi.h"

#include "devices/driver/SharedLibrary.h"
#include "support/Diagnostic.h"

namespace heddle {
namespace {

CudaApi load() {
  SharedLibrary cuda("NVIDIA's driver", {"libcuda.so.1"});
  CudaApi api{{
      .init = cuda["cuInit"],
      .getDeviceCount = cuda["cuDeviceGetCount"],
      .getDeviceName = cuda["cuDeviceGetName"],
      .synchronize = cuda["cuCtxSynchronize"],
      .unloadModule = cuda["cuModuleUnload"],
      .getFunction = cuda["cuModuleGetFunction"],
      .getFunctionAttribute = cuda["cuFuncGetAttribute"],
      .launch = cuda["cuLaunchKernel"],
      .allocate = cuda["cuMemAlloc_v2"],
      .free = cuda["cuMemFree_v2"],
      .allocateInStream = cuda["cuMemAllocAsync"],
      .freeInStream = cuda["cuMemFreeAsync"],
      .allocateOnHost = cuda["cuMemHostAlloc"],
      .freeOnHost = cuda["cuMemFreeHost"],
      .registerHost = cuda["cuMemHostRegister_v2"],
      .unregisterHost = cuda["cuMemHostUnregister"],
      .getDevicePointer = cuda["cuMemHostGetDevicePointer_v2"],
      .fill8 = cuda["cuMemsetD8Async"],
      .fill16 = cuda["cuMemsetD16Async"],
      .fill32 = cuda["cuMemsetD32Async"],
      .createStream = cuda["cuStreamCreate"],
      .destroyStream = cuda["cuStreamDestroy_v2"],
      .synchronizeStream = cuda["cuStreamSynchronize"],
      .getCaptureStatus = cuda["cuStreamIsCapturing"],
      .streamWaitEvent = cuda["cuStreamWaitEvent"],
      .createEvent = cuda["cuEventCreate"],
      .destroyEvent = cuda["cuEventDestroy_v2"],
      .recordEvent = cuda["cuEventRecord"],
      .synchronizeEvent = cuda["cuEventSynchronize"],
      .elapsedMilliseconds = cuda["cuEventElapsedTime"],
  }};
  api.getErrorString = cuda["cuGetErrorString"];
  api.getDriverVersion = cuda["cuDriverGetVersion"];
  api.getDevice = cuda["cuDeviceGet"];
  api.getDeviceAttribute = cuda["cuDeviceGetAttribute"];
  api.retainPrimaryContext = cuda["cuDevicePrimaryCtxRetain"];
  api.getCurrentContext = cuda["cuCtxGetCurrent"];
  api.pushContext = cuda["cuCtxPushCurrent_v2"];
  api.popContext = cuda["cuCtxPopCurrent_v2"];
  api.setLimit = cuda["cuCtxSetLimit"];
  api.loadModule = cuda["cuModuleLoadDataEx"];
  api.setFunctionAttribute = cuda["cuFuncSetAttribute"];
  api.launchWithConfig = cuda["cuLaunchKernelEx"];
  api.copy = cuda["cuMemcpyAsync"];
  api.getPointerAttributes = cuda["cuPointerGetAttributes"];
  api.encodeTensorMap = cuda["cuTensorMapEncodeTiled"];

  if (int status = api.init(0)) {
    const char *text = nullptr;
    api.getErrorString(status, &text);
    throw Error(Code::Device,
                std::string("NVIDIA's driver does not start: ") + (text ? text : "?"));
  }
  return api;
}

} // namespace

const CudaApi &cudaApi() {
  static const CudaApi api = load();
  return api;
}

} // namespace heddle
