// Stands in for NVIDIA's driver, with two cards, and holds Heddle to the real one's rules:
//
// - Work needs a current context, and a module or a function belongs to the one that loaded it.
// - The cards are in exclusive-process mode.
// - Waiting, cuMemAlloc and unloading fail during a capture, and spoil it.
//
// Device memory is host memory, and kernels do not run. With CUDA_STAND_IN_LOG, each call of every
// process is a line of that file: the process, the card, the name and some arguments. The file
// CUDA_STAND_IN_PTX gets the modules, and CUDA_STAND_IN_MAJOR changes the cards' generation.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { kOk, kInvalid, kUnavailable = 46, kNoContext = 201, kBadHandle = 400, kCapturing = 900 };

static int cards[] = {0, 1}, logFile = -1, isSpoiled;
static void *capturedStream;
static _Thread_local int *contexts[8];
static _Thread_local int depth;
static struct {
  char *start;
  size_t bytes;
} blocks[4096];
static size_t blockCount;

static int *current(void) { return depth ? contexts[depth - 1] : NULL; }

#define RECORD(format, ...)                                                                        \
  (logFile < 0 || dprintf(logFile, "%d %d %s " format "\n", getpid(), current() ? *current() : -1, \
                          __func__, __VA_ARGS__),                                                  \
   current() ? kOk : kNoContext)
#define UNLESS_CAPTURING(status) (capturedStream ? (isSpoiled = 1, kCapturing) : (status))

// The test's own handles on the capture. Ending it tells whether it was spoiled.
void standInBeginCapture(void *stream) { capturedStream = stream, isSpoiled = 0; }
int standInEndCapture(void) { return capturedStream = NULL, isSpoiled; }

// With these in its table for DLPack, PyTorch for CPUs says that its tensors are on a card.
int (*standInRealDescribe)(void *tensor, int *description);
int standInCard;
int standInDescribe(void *tensor, int *description) {
  enum { kDeviceType = 2, kDeviceIndex, kCuda = 2 };
  int status = standInRealDescribe(tensor, description);
  return description[kDeviceType] = kCuda, description[kDeviceIndex] = standInCard, status;
}
int standInStream(int type, int card, size_t *stream) { return *stream = 77, kOk; }

int cuInit(unsigned flags) {
  const char *path = getenv("CUDA_STAND_IN_LOG");
  if (path && logFile < 0)
    logFile = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  return kOk;
}

int cuGetErrorString(int status, const char **text) { return *text = "the stand-in refused", kOk; }
int cuDriverGetVersion(int *version) { return *version = 12000, kOk; }
int cuDeviceGetCount(int *count) { return *count = 2, kOk; }
int cuDeviceGet(int *card, int index) { return *card = index, kOk; }
int cuDeviceGetName(char *name, int size, int card) {
  return snprintf(name, size, "Stand-in"), kOk;
}

/// Card 0 is an H100. Card 1 is too, but has the shared memory of a desktop card.
int cuDeviceGetAttribute(int *value, int attribute, int card) {
  enum { kSms = 16, kMajor = 75, kMinor = 76, kSharedBytes = 97 };
  const char *major = getenv("CUDA_STAND_IN_MAJOR");
  *value = attribute == kSms           ? 132
           : attribute == kMajor       ? (major ? (int)strtol(major, NULL, 10) : 9)
           : attribute == kSharedBytes ? (card ? 99 : 227) << 10
                                       : 0;
  return *value || attribute == kMinor ? kOk : kInvalid;
}

int cuDevicePrimaryCtxRetain(int **context, int card) {
  struct flock lock = {.l_type = F_WRLCK, .l_start = card, .l_len = 1};
  if (logFile >= 0)
    dprintf(logFile, "%d %d %s\n", getpid(), card, __func__);
  *context = &cards[card];
  return logFile < 0 || fcntl(logFile, F_SETLK, &lock) == 0 ? kOk : kUnavailable;
}

int cuDevicePrimaryCtxRelease_v2(int card) { return kOk; }
int cuCtxGetCurrent(int **context) { return *context = current(), kOk; }
int cuCtxPushCurrent_v2(int *context) { return contexts[depth++] = context, kOk; }
int cuCtxPopCurrent_v2(int **context) { return *context = contexts[--depth], kOk; }
int cuCtxSetLimit(int limit, size_t value) { return kOk; }
int cuCtxSynchronize(void) { return UNLESS_CAPTURING(RECORD("%s", "")); }
int cuStreamSynchronize(void *stream) { return UNLESS_CAPTURING(RECORD("%zu", (size_t)stream)); }

int cuStreamIsCapturing(void *stream, int *status) {
  return *status = capturedStream && stream == capturedStream, kOk;
}

int cuModuleLoadDataEx(int **module, const char *ptx, unsigned count, int *options, void **values) {
  const char *path = getenv("CUDA_STAND_IN_PTX");
  FILE *file = path ? fopen(path, "a") : NULL;
  if (file && (fputs(ptx, file) < 0 || fclose(file)))
    abort();
  *module = current();
  return RECORD("%.12s", strstr(ptx, ".version"));
}

int cuModuleUnload(int *module) {
  return module == current() ? UNLESS_CAPTURING(RECORD("%s", "")) : kBadHandle;
}

int cuModuleGetFunction(int **function, int *module, const char *name) {
  return *function = module, RECORD("%s", name);
}

int cuFuncGetAttribute(int *value, int attribute, void *function) { return *value = 0, kOk; }
int cuFuncSetAttribute(void *function, int attribute, int value) { return kOk; }

int cuLaunchKernel(int *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                   unsigned blockY, unsigned blockZ, unsigned sharedBytes, void *stream,
                   void **arguments, void **extra) {
  return function == current() ? RECORD("stream=%zu", (size_t)stream) : kBadHandle;
}

int cuLaunchKernelEx(const unsigned *config, int *function, void **arguments, void **extra) {
  void *stream = NULL;
  memcpy((void *)&stream, config + 8, sizeof stream);
  return cuLaunchKernel(function, 0, 0, 0, 0, 0, 0, 0, stream, arguments, extra);
}

int cuTensorMapEncodeTiled(void *map) { return kOk; }

static void *allocate(size_t bytes) {
  size_t slot = blockCount++ % (sizeof blocks / sizeof *blocks);
  blocks[slot].bytes = bytes;
  return blocks[slot].start = aligned_alloc(256, (bytes + 255) / 256 * 256);
}

static void release(void *address) {
  for (size_t slot = 0; slot < sizeof blocks / sizeof *blocks; ++slot)
    if (blocks[slot].start == address)
      blocks[slot].bytes = 0;
  free(address);
}

int cuMemAlloc_v2(void **address, size_t bytes) {
  return UNLESS_CAPTURING((*address = allocate(bytes), RECORD("%zu", bytes)));
}

int cuMemFree_v2(void *address) { return UNLESS_CAPTURING((release(address), RECORD("%s", ""))); }

int cuMemAllocAsync(void **address, size_t bytes, void *stream) {
  return *address = allocate(bytes), RECORD("stream=%zu", (size_t)stream);
}

int cuMemFreeAsync(void *address, void *stream) {
  return release(address), RECORD("stream=%zu", (size_t)stream);
}

int cuPointerGetAttributes(unsigned count, int *attributes, void **values, const char *address) {
  enum { kDeviceMemory = 2 };
  for (size_t slot = 0; slot < sizeof blocks / sizeof *blocks; ++slot)
    if (address >= blocks[slot].start && address < blocks[slot].start + blocks[slot].bytes)
      *(unsigned *)values[0] = kDeviceMemory;
  return kOk;
}

int cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  return cuMemAlloc_v2(address, bytes);
}

int cuMemFreeHost(void *address) { return cuMemFree_v2(address); }
int cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags) { return RECORD("%s", ""); }
int cuMemHostUnregister(void *address) { return RECORD("%s", ""); }

int cuMemHostGetDevicePointer_v2(void **onDevice, void *onHost, unsigned flags) {
  return *onDevice = onHost, kOk;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) {
  return memmove(to, from, bytes), RECORD("%zu", bytes);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FILL(name, Word)                                                                           \
  int name(Word *to, Word value, size_t count, void *stream) {                                     \
    for (size_t index = 0; index < count; ++index)                                                 \
      to[index] = value;                                                                           \
    return RECORD("%zu", count);                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
FILL(cuMemsetD8Async, uint8_t)
FILL(cuMemsetD16Async, uint16_t)
FILL(cuMemsetD32Async, uint32_t)

int cuStreamCreate(void **stream, unsigned flags) { return *stream = cards, kOk; }
int cuStreamDestroy_v2(void *stream) { return kOk; }
int cuStreamWaitEvent(void *stream, void *event, unsigned flags) { return kOk; }
int cuEventCreate(void **event, unsigned flags) { return *event = cards, kOk; }
int cuEventDestroy_v2(void *event) { return kOk; }
int cuEventRecord(void *event, void *stream) { return RECORD("stream=%zu", (size_t)stream); }
int cuEventSynchronize(void *event) { return UNLESS_CAPTURING(RECORD("%s", "")); }
int cuEventElapsedTime(float *time, void *start, void *stop) { return *time = 1, kOk; }
