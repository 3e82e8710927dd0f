#include "session/caller/History.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <mutex>
#include <set>
#include <unordered_map>

namespace heddle {

struct History::Shared {
  /// One module may be read on any thread while another grows.
  std::recursive_mutex mutex;
  std::vector<std::shared_ptr<const Entry>> entries;
  /// The indices of the entries under each key, and each other heading.
  std::unordered_map<std::string, std::vector<size_t>> index;

  std::span<const size_t> under(const std::string &heading, size_t count) const {
    auto found = index.find(heading);
    if (found == index.end())
      return {};
    return {found->second.begin(), std::ranges::lower_bound(found->second, count)};
  }
};

void History::append(std::shared_ptr<const Entry> entry) {
  std::set<std::string> headings(entry->keys.begin(), entry->keys.end());
  for (const std::string &key : entry->uses)
    headings.insert("uses " + key);
  for (const Symbol &symbol : entry->symbols)
    headings.insert({"has " + symbol.name, "has " + std::string(symbol.shortName())});
  headings.insert(
      {"all", entry->isAlwaysNeeded ? "needed" : "all", entry->hasOwnKernels ? "kernels" : "all"});
  for (const std::string &heading : headings)
    shared->index[heading].push_back(count);
  shared->entries.push_back(std::move(entry));
  ++count;
}

History History::with(Definitions definitions) const {
  History longer = *this;
  std::unique_lock<std::recursive_mutex> lock;
  if (shared)
    lock = std::unique_lock(shared->mutex);
  if (!shared || shared->entries.size() > count) {
    longer.shared = std::make_shared<Shared>();
    for (longer.count = 0; longer.count < count;)
      longer.append(shared->entries[longer.count]);
  }
  for (Definition &definition : definitions) {
    SharedText text = SharedText::of(std::exchange(definition.text, {}));
    Entries replaced;
    for (const std::string &key : definition.keys)
      if (const Entry *old = longer.find(key))
        replaced.push_back(old);
    auto entry = std::make_shared<Entry>(std::move(definition), text, longer.count, longer.count);
    longer.append(entry);
    // To replace only a part of an entry, it has to be loaded after that.
    if (!replaced.empty() &&
        llvm::none_of(replaced, [&](const Entry *old) { return longer.isLive(*old); }))
      entry->position = replaced.front()->position;
  }
  return longer;
}

const History::Entry *History::find(const std::string &key) const {
  std::scoped_lock lock(shared->mutex);
  std::span<const size_t> indices = shared->under(key, count);
  return indices.empty() ? nullptr : shared->entries[indices.back()].get();
}

bool History::isLive(const Entry &entry) const {
  return entry.keys.empty() ||
         llvm::any_of(entry.keys, [&](const std::string &key) { return find(key) == &entry; });
}

History::Entries History::filed(const std::string &heading, size_t most) const {
  std::scoped_lock lock(shared->mutex);
  Entries live;
  for (size_t index : shared->under(heading, count)) {
    if (live.size() == most)
      break;
    if (isLive(*shared->entries[index]))
      live.push_back(shared->entries[index].get());
  }
  return live;
}

History::Entries History::all() const { return filed("all"); }

History::Entries History::background() const {
  Entries entries = filed("needed");
  llvm::append_range(entries, filed("kernels", /*most=*/1));
  return entries;
}

} // namespace heddle
