#include "strings/Text.h"

#include <algorithm>
#include <numeric>

namespace heddle {
namespace {

/// Edits that turn one word into the other. Swapping two neighbours counts as one.
size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> older(to.size() + 1), old(to.size() + 1), row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (from[i - 1] != to[j - 1])});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

} // namespace

std::string counted(int64_t count, std::string_view noun) {
  bool hisses = noun.ends_with('s') || noun.ends_with("ch");
  return concat(count, " ", noun, count == 1 ? "" : hisses ? "es" : "s");
}

std::string toLower(std::string_view text) {
  std::string lower(text);
  for (char &c : lower)
    if (c >= 'A' && c <= 'Z')
      c += 'a' - 'A';
  return lower;
}

std::string nearestName(std::string_view name, const std::vector<std::string> &candidates) {
  std::string wanted = toLower(name), nearest;
  // Any letter is one edit away from any other.
  size_t limit = (name.size() < 2 ? 0 : std::max<size_t>(1, name.size() / 3)) + 1;
  for (const std::string &candidate : candidates) {
    if (wanted.size() >= candidate.size() + limit || candidate.size() >= wanted.size() + limit)
      continue;
    if (size_t distance = editDistance(wanted, toLower(candidate)); distance < limit) {
      limit = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string didYouMean(std::string_view name, const std::vector<std::string> &candidates) {
  std::string nearest = nearestName(name, candidates);
  if (nearest.empty() && name.size() >= 3)
    if (auto longer = std::ranges::find_if(
            candidates, [&](const std::string &candidate) { return candidate.starts_with(name); });
        longer != candidates.end())
      nearest = *longer;
  return nearest.empty() ? "" : "; did you mean '" + nearest + "'?";
}

} // namespace heddle
