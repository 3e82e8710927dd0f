#include "session/Parts.h"

#include <mutex>
#include <set>
#include <unordered_map>

namespace heddle {

struct Parts::Shared {
  void append(std::shared_ptr<const Part> part) {
    for (const Json &symbol : part->symbols)
      places["@" + symbol.at("name").get<std::string>()].push_back(list.size());
    for (const auto &alias : part->aliases.items())
      places[alias.key()].push_back(list.size());
    list.push_back(std::move(part));
  }

  /// One module may be read on any thread while another grows.
  std::mutex mutex;
  std::vector<std::shared_ptr<const Part>> list;
  /// The parts that define each name, which has its sigil.
  std::unordered_map<std::string, std::vector<size_t>> places;
};

Parts Parts::with(Part part) const {
  Parts longer = *this;
  std::unique_lock<std::mutex> lock;
  if (shared)
    lock = std::unique_lock(shared->mutex);
  if (!shared || shared->list.size() > count) {
    longer.shared = std::make_shared<Shared>();
    for (size_t index = 0; index < count; ++index)
      longer.shared->append(shared->list[index]);
  }
  longer.shared->append(std::make_shared<Part>(std::move(part)));
  ++longer.count;
  return longer;
}

std::optional<size_t> Parts::latestWith(const std::string &name) const {
  auto entry = shared->places.find(name);
  if (entry == shared->places.end() || entry->second.front() >= count)
    return std::nullopt;
  return std::ranges::lower_bound(entry->second, count)[-1];
}

std::vector<const Part *> Parts::all() const {
  std::lock_guard lock(shared->mutex);
  std::vector<const Part *> found(count);
  for (size_t index = 0; index < count; ++index)
    found[index] = shared->list[index].get();
  return found;
}

std::vector<const Part *> Parts::defining(const std::vector<std::string> &symbols) const {
  std::lock_guard lock(shared->mutex);
  std::set<size_t> indices{0};
  for (const std::string &symbol : symbols)
    indices.insert(latestWith("@" + symbol).value_or(0));
  std::vector<const Part *> found;
  for (size_t index : indices)
    found.push_back(shared->list[index].get());
  return found;
}

bool Parts::defines(const std::string &symbol) const {
  std::lock_guard lock(shared->mutex);
  return latestWith("@" + symbol).has_value();
}

const Json *Parts::findAlias(const std::string &name) const {
  std::lock_guard lock(shared->mutex);
  std::optional<size_t> index = latestWith(name);
  return index ? &shared->list[*index]->aliases.at(name) : nullptr;
}

} // namespace heddle
