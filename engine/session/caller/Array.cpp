#include "session/caller/Array.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <locale>
#include <sys/mman.h>
#include <unistd.h>

namespace heddle {
namespace {

constexpr size_t kMaxRank = 32;
constexpr size_t kMaxBytes = size_t(512) << 30;
constexpr size_t kMebibyte = 1 << 20;

/// The number after `key` in one of the kernel's files, in bytes.
size_t kernelFigure(const char *path, std::string_view key, size_t unit) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; word != key && file >> word;)
    continue;
  size_t figure = 0;
  return file >> figure ? figure * unit : SIZE_MAX;
}

/// Linux would grant the memory, and kill the process when it is touched.
void checkRoom(size_t bytes, size_t bytesInUse) {
  if (bytes < 16 * kMebibyte)
    return;
  size_t total = std::min({kernelFigure("/proc/meminfo", "MemTotal:", 1024),
                           kernelFigure("/sys/fs/cgroup/memory.max", "", 1),
                           kernelFigure("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1)});
  size_t room = std::min(kernelFigure("/proc/meminfo", "MemAvailable:", 1024),
                         total - std::min(total, bytesInUse));
  if (bytes > room)
    throw Error(Code::OutOfMemory, concat("the array needs ", bytes / kMebibyte, " MiB, but only ",
                                          room / kMebibyte, " MiB are free"));
}

} // namespace

std::vector<int64_t> rowMajorStrides(const std::vector<int64_t> &shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

SharedMemory::SharedMemory()
    : file(ownDescriptor(memfd_create("heddle-arrays", MFD_CLOEXEC), "start a session")) {}

SharedMemory::Range SharedMemory::allocate(size_t bytes) {
  checkRoom(bytes, *bytesInUse);
  size_t size = llvm::alignTo(std::max<size_t>(bytes, 1), getpagesize());
  void *data = MAP_FAILED;
  if (ftruncate(file.get(), end + size) == 0)
    data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), end);
  if (data == MAP_FAILED)
    throw Error(Code::OutOfMemory, concat("cannot allocate ", bytes, " bytes: ", strerror(errno)));
  *bytesInUse += size;
  auto release = [size, inUse = bytesInUse, owner = getpid()](std::byte *data) {
    // A forked child shares the file, and must not punch holes in its parent's arrays.
    if (getpid() == owner)
      madvise(data, size, MADV_REMOVE);
    munmap(data, size);
    *inUse -= size;
  };
  return {{static_cast<std::byte *>(data), release}, std::exchange(end, end + size)};
}

Array::Array(ElementType type, std::vector<int64_t> extents)
    : type(type), shape(std::move(extents)) {
  if (shape.size() > kMaxRank)
    throw Error(Code::InputLimit, concat("an array has at most ", kMaxRank, " axes"));
  // Strides are products of the other axes, so an empty axis excuses nothing.
  size_t span = storageBytes(type);
  for (int64_t extent : shape) {
    if (extent < 0)
      throw Error(Code::Argument, concat("an array cannot have ", extent, " elements on an axis"));
    if (__builtin_mul_overflow(span, std::max<int64_t>(extent, 1), &span) || span > kMaxBytes)
      throw Error(Code::InputLimit,
                  concat(description(), " is over the limit of ", kMaxBytes >> 30, " GiB"));
    count *= extent;
  }
  strides = rowMajorStrides(shape);
}

std::string Array::description() const {
  if (!name.empty())
    return "'" + name + "'";
  return concat("an array of ", join(shape, "x"), shape.empty() ? "" : "x", typeName(type));
}

} // namespace heddle
