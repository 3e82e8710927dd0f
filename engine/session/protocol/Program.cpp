#include "session/protocol/Program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

#include <mutex>

namespace heddle {
namespace {

// Never destroyed, since a handle may outlive static objects.
auto &mutex = *new std::mutex;
auto &texts = *new std::map<Hash, std::weak_ptr<const std::string>>;

} // namespace

Hash hashOf(std::string_view bytes) {
  return std::bit_cast<Hash>(llvm::BLAKE3::hash<sizeof(Hash)>(llvm::arrayRefFromStringRef(bytes)));
}

std::shared_ptr<const std::string> SharedText::find(const Hash &hash) {
  std::scoped_lock lock(mutex);
  auto found = texts.find(hash);
  return found == texts.end() ? nullptr : found->second.lock();
}

SharedText SharedText::of(std::string text) {
  SharedText shared{hashOf(text)};
  auto release = [hash = shared.hash](const std::string *contents) {
    delete contents;
    std::scoped_lock lock(mutex);
    if (texts[hash].expired())
      texts.erase(hash);
  };
  std::scoped_lock lock(mutex);
  std::weak_ptr<const std::string> &known = texts[shared.hash];
  if (shared.contents = known.lock(); !shared.contents)
    known = shared.contents = {new std::string(std::move(text)), release};
  return shared;
}

} // namespace heddle
