#include "support/Files.h"

#include "support/Library.h"
#include "support/Strings.h"

#include <cstring>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace repl {
namespace {

/// The engine's limit for a text. It also stops an endless pipe before that fills the memory.
constexpr size_t kMaxTextBytes = size_t(1) << 28;

using File = std::unique_ptr<std::FILE, decltype(&std::fclose)>;

[[noreturn]] void fail(const char *verb, const std::string &path) {
  throw Failure("file", concat("cannot ", verb, " '", path, "': ", std::strerror(errno)));
}

bool writeAll(std::FILE *file, const std::vector<std::string_view> &pieces) {
  for (std::string_view piece : pieces)
    if (std::fwrite(piece.data(), 1, piece.size(), file) != piece.size())
      return false;
  return std::fflush(file) == 0;
}

fs::path userFolder(const char *variable, const char *underHome) {
  if (const char *folder = std::getenv(variable); folder && *folder == '/')
    return fs::path(folder) / "heddle";
  const char *home = std::getenv("HOME");
  return home && *home ? fs::path(home) / underHome / "heddle" : fs::path();
}

} // namespace

std::string readFile(const std::string &path) {
  File owned(path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"), std::fclose);
  std::FILE *file = path == "-" ? stdin : owned.get();
  struct stat status{};
  if (!file || fstat(fileno(file), &status) != 0)
    fail("read", path);
  auto checkSize = [&](size_t size) {
    if (size > kMaxTextBytes)
      throw Failure("input-limit",
                    concat("'", path, "' is longer than the limit of ", byteSize(kMaxTextBytes)));
  };
  checkSize(status.st_size);
  std::string contents;
  contents.reserve(status.st_size);
  char buffer[1 << 16];
  while (size_t size = std::fread(buffer, 1, sizeof buffer, file)) {
    checkSize(contents.size() + size);
    contents.append(buffer, size);
  }
  if (std::ferror(file))
    fail("read", path);
  return contents;
}

std::string readInputLine() {
  std::string line;
  for (int c = 0; c != '\n' && (c = getchar_unlocked()) != EOF;) {
    line += char(c);
    if (line.size() > kMaxTextBytes)
      throw Failure("input-limit", concat("a line is longer than ", byteSize(kMaxTextBytes)));
  }
  return line;
}

MappedFile::MappedFile(const std::string &path) {
  File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0)
    fail("read", path);
  if (!S_ISREG(status.st_mode))
    throw Failure("file", concat("cannot read '", path, "': it is not a regular file"));
  if (status.st_size == 0)
    return;
  void *start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (start == MAP_FAILED)
    fail("read", path);
  bytes = {static_cast<const char *>(start), size_t(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes.empty())
    munmap(const_cast<char *>(bytes.data()), bytes.size());
}

Draft::Draft(const std::string &path, const std::vector<std::string_view> &pieces) : path(path) {
  struct stat old{};
  bool exists = stat(path.c_str(), &old) == 0;
  if (path == "-" || (exists && !S_ISREG(old.st_mode))) {
    File device(path == "-" ? nullptr : std::fopen(path.c_str(), "wbe"), std::fclose);
    if ((path != "-" && !device) || !writeAll(device ? device.get() : stdout, pieces))
      fail("write", path);
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0)
    fail("write", path);
  // A link is written through, not replaced.
  destination = exists ? fs::canonical(path).string() : path;
  // The destination's own name may already be as long as a name can be.
  temporary = fs::path(destination).replace_filename(concat(".heddle-", std::random_device()()));
  File file(std::fopen(temporary.c_str(), "wbxe"), std::fclose);
  if (!file)
    fail("write", path);
  if (exists)
    fchmod(fileno(file.get()), old.st_mode & 07777);
  if (!writeAll(file.get(), pieces) || fsync(fileno(file.get())) != 0) {
    int cause = errno;
    unlink(temporary.c_str());
    errno = cause;
    fail("write", path);
  }
}

Draft::~Draft() {
  if (!temporary.empty())
    unlink(temporary.c_str());
}

void Draft::commit() {
  if (!temporary.empty() && std::rename(temporary.c_str(), destination.c_str()) != 0)
    fail("write", path);
  temporary.clear();
}

void writeFile(const std::string &path, const std::vector<std::string_view> &pieces) {
  Draft(path, pieces).commit();
}

std::string expandHome(std::string_view path) {
  const char *home = std::getenv("HOME");
  return home && path.starts_with("~/") ? concat(home, path.substr(1)) : std::string(path);
}

fs::path cacheFolder() { return userFolder("XDG_CACHE_HOME", ".cache"); }

fs::path stateFolder() { return userFolder("XDG_STATE_HOME", ".local/state"); }

} // namespace repl
