#include "session/worker/DiskCache.h"

#include "session/protocol/Frames.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

namespace heddle {
namespace {

constexpr uint64_t kDiskBytes = uint64_t(1) << 30;
constexpr size_t kMemoryBytes = 64 << 20;
/// llvm::pruneCache touches only files whose names start so.
constexpr std::string_view kPrefix = "llvmcache-";

std::string hashOf(llvm::StringRef bytes) {
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

/// The version alone would not tell two builds of a changed compiler apart.
std::string buildStamp() {
  Dl_info library{};
  struct stat file{};
  if (dladdr(reinterpret_cast<void *>(&cachedBytes), &library))
    stat(library.dli_fname, &file);
  return concat(greeting(), " ", file.st_size, " ", file.st_mtim.tv_sec, " ", file.st_mtim.tv_nsec);
}

/// Taken at the start, in case the library is replaced while this process runs.
const std::string kBuildStamp = buildStamp();

std::string readEntry(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false,
                                          /*IsVolatile=*/true);
  if (!file)
    return "";
  auto [hash, contents] = (*file)->getBuffer().split('\n');
  return hash == hashOf(contents) ? contents.str() : "";
}

void writeEntry(const std::string &folder, const std::string &path, const std::string &contents) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  std::string draft = concat(path, ".", getpid());
  std::ofstream file(draft, std::ios::binary);
  file << hashOf(contents) << '\n' << contents;
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0)
    std::remove(draft.c_str());
  llvm::CachePruningPolicy policy;
  policy.Expiration = std::chrono::days(30);
  policy.MaxSizeBytes = kDiskBytes;
  llvm::pruneCache(folder, policy);
}

} // namespace

std::string cachedBytes(const std::string &folder, const std::string &key,
                        const std::function<std::string()> &make) {
  static std::map<std::string, std::string> recent;
  static size_t recentBytes = 0;
  std::string name = hashOf(kBuildStamp + key);
  std::string path = concat(folder, "/", kPrefix, name);
  std::string entry = recent.contains(name) ? recent.at(name)
                      : folder.empty()      ? ""
                                            : readEntry(path);
  if (entry.empty()) {
    entry = make();
    if (!folder.empty() && !caughtCrashes())
      writeEntry(folder, path, entry);
  }
  if (recentBytes > kMemoryBytes) {
    recent.clear();
    recentBytes = 0;
  }
  recentBytes += recent.emplace(name, entry).second ? entry.size() : 0;
  return entry;
}

} // namespace heddle
