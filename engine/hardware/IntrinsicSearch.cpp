#include "hardware/IntrinsicSearch.h"

#include "strings/Text.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace heddle {
namespace {

/// The words of a name that tell instructions apart, run together.
std::string essence(std::string_view name) {
  static constexpr std::string_view kFixedWords[] = {"v",   "sync",   "async", "aligned", "row",
                                                     "col", "shared", "m8n8",  "b16",     "1k"};
  std::string lower = toLower(name), result;
  for (size_t begin = 0, end; begin < lower.size(); begin = end + 1) {
    end = std::min(lower.find_first_of("._- ", begin), lower.size());
    std::string_view word(&lower[begin], end - begin);
    if (!std::ranges::count(kFixedWords, word))
      result += word;
  }
  return result;
}

double typeDistance(ElementType x, ElementType y) {
  if (x == y)
    return 0;
  // The two fp8 families have the same roles under different biases.
  if (epsilon(x) == epsilon(y) && bitWidth(x) == bitWidth(y))
    return 1;
  return 2 + 4 * (isFloat(x) != isFloat(y)) + std::abs(std::log2(1.0 * bitWidth(x) / bitWidth(y)));
}

double distance(const MmaSignature &x, const MmaSignature &y) {
  auto ratio = [](int a, int b) { return std::abs(std::log2(std::max(a, 1) / double(b))); };
  return 100 * (typeDistance(x.a, y.a) + typeDistance(x.b, y.b)) + 20 * typeDistance(x.c, y.c) +
         ratio(x.m, y.m) + ratio(x.n, y.n) + ratio(x.k, y.k);
}

template <typename Named>
std::string listNames(const std::vector<const Named *> &items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i)
    text += (i == 0 ? "" : i + 1 == items.size() ? " and " : ", ") + items[i]->name;
  return text;
}

} // namespace

std::vector<const Intrinsic *> matchIntrinsics(std::string_view query) {
  if (const Intrinsic *exact = intrinsicNamed(query))
    return {exact};
  std::string wanted = essence(query);
  std::vector<const Intrinsic *> matches;
  for (const Intrinsic &entry : allIntrinsics()) {
    bool ownsMnemonic = !entry.base && !entry.variantOf;
    if (wanted == essence(entry.name) || (ownsMnemonic && wanted == essence(entry.mnemonic)))
      matches.push_back(&entry);
  }
  // A name stands for one intrinsic, even where it reads like the mnemonic of several.
  for (const Intrinsic *match : matches)
    if (toLower(match->name) == toLower(query))
      return {match};
  return matches;
}

const Intrinsic &findIntrinsic(std::string_view query, const Target *target) {
  std::vector<const Intrinsic *> matches = matchIntrinsics(query);
  if (matches.empty()) {
    std::string hint = suggestIntrinsic(query);
    throw Error(Code::UnknownName,
                concat("no intrinsic is named '", query, "'",
                       hint.empty() ? "; `heddle list intrinsics` shows them" : hint));
  }
  for (const Intrinsic *match : matches)
    if (target && match->runsOn(*target))
      return *match;
  return *matches.front();
}

std::string suggestIntrinsic(std::string_view query, std::optional<Family> family) {
  std::vector<std::string> names;
  for (const Intrinsic &entry : allIntrinsics()) {
    if (family && entry.family != family)
      continue;
    names.push_back(entry.name);
    if (!family)
      names.push_back(entry.mnemonic);
  }
  return didYouMean(query, names);
}

std::vector<const Intrinsic *> nearestMmas(const Target &target, const MmaSignature &wanted) {
  std::vector<std::pair<double, const Intrinsic *>> ranked;
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.isProduct() && entry.family != Family::NvWmma && entry.subgroups && !entry.base &&
        entry.runsOn(target))
      ranked.emplace_back(distance(wanted, signatureOf(entry)), &entry);
  std::ranges::sort(ranked);
  std::vector<const Intrinsic *> nearest;
  for (auto [score, entry] : ranked)
    if (nearest.size() < 3 && score < ranked.front().first + 100)
      nearest.push_back(entry);
  return nearest;
}

std::string suggestMmas(const Target &target, const MmaSignature &wanted) {
  std::vector<const Intrinsic *> nearest = nearestMmas(target, wanted);
  if (nearest.empty())
    return concat("; Heddle knows no matrix instructions of ", target.name);
  return concat("; the nearest on ", target.name, nearest.size() == 1 ? " is " : " are ",
                listNames(nearest));
}

std::string explainMissingIntrinsic(const Intrinsic &intrinsic, const Target &target) {
  return concat(target.name, " does not have ", intrinsic.name, ", which is on ",
                listNames(intrinsic.targets),
                intrinsic.isProduct() ? suggestMmas(target, signatureOf(intrinsic)) : "");
}

} // namespace heddle
