#include "layout/Banks.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace heddle {
namespace {

constexpr int kWidestAccessBits = 128;

void accumulate(BankConflicts &total, const BankConflicts &part) {
  total.ways = std::max(total.ways, part.ways);
  total.passes += part.passes;
  total.idealPasses += part.idealPasses;
}

/// The elements in one instruction of one lane.
int64_t vectorLength(const Layout &fragment, const Layout &shared, int elementBits) {
  if (!shared.isShared())
    return 1;
  int dim = shared.digits(Axis::Offset).front().dim;
  return std::gcd(std::gcd(fragment.contiguousRun(dim), shared.contiguousRun(dim)),
                  int64_t(std::bit_floor(unsigned(std::max(kWidestAccessBits / elementBits, 1)))));
}

/// An access with its offsets worked out once, so that many rearrangements can be tried.
class WarpAccess {
public:
  WarpAccess(const Layout &fragment, const Layout &plain, int64_t length, int elementBits)
      : lanes(fragment.size(Axis::Lane)), length(length), elementBits(elementBits) {
    for (int64_t warp = 0; warp < fragment.size(Axis::Warp); ++warp)
      for (int64_t reg = 0; reg < fragment.size(Axis::Register); reg += length)
        for (int64_t lane = 0; lane < lanes; ++lane)
          offsets.push_back(plain.offsetOf(fragment.apply({reg, lane, warp})));
  }

  BankConflicts conflicts(const Layout &shared, BankModel model, bool stopAtFirst = false) const {
    BankConflicts total{.accessBits = int(length * elementBits)};
    std::vector<int64_t> addresses(lanes);
    for (size_t first = 0; first < offsets.size() && !(stopAtFirst && total.ways > 1);
         first += lanes) {
      for (int64_t lane = 0; lane < lanes; ++lane)
        addresses[lane] =
            shared.padding()(shared.swizzle()(offsets[first + lane])) * elementBits / 8;
      accumulate(total, conflictsOfInstruction(addresses, (total.accessBits + 7) / 8, model));
    }
    return total;
  }

private:
  int64_t lanes, length;
  int elementBits;
  std::vector<int64_t> offsets;
};

} // namespace

BankConflicts conflictsOfInstruction(std::span<const int64_t> addresses, int accessBytes,
                                     BankModel model) {
  BankConflicts total{.accessBits = accessBytes * 8};
  size_t group =
      std::max(model.banks * model.bankBytes / std::max(accessBytes, model.bankBytes), 1);
  std::vector<int64_t> words, wordsInBank(model.banks);
  for (size_t first = 0; first < addresses.size(); first += group) {
    words.clear();
    for (int64_t address : addresses.subspan(first, std::min(group, addresses.size() - first)))
      if (address >= 0)
        for (int64_t word = address / model.bankBytes;
             word * model.bankBytes < address + accessBytes; ++word)
          words.push_back(word);
    if (words.empty())
      continue;
    std::ranges::sort(words);
    std::ranges::fill(wordsInBank, 0);
    for (size_t i = 0; i < words.size(); ++i)
      wordsInBank[words[i] % model.banks] += i == 0 || words[i] != words[i - 1];
    int64_t passes = std::ranges::max(wordsInBank);
    accumulate(total, {.ways = passes, .passes = passes, .idealPasses = 1});
  }
  return total;
}

BankConflicts conflictsOfAccess(const Layout &fragment, const Layout &shared, int elementBits,
                                BankModel model) {
  return WarpAccess(fragment, *shared.with({}), vectorLength(fragment, shared, elementBits),
                    elementBits)
      .conflicts(shared, model);
}

ConflictRemedies findRemedies(std::span<const Layout> fragments, const Layout &shared,
                              int elementBits, BankModel model) {
  Layout plain = *shared.with({});
  std::vector<WarpAccess> accesses;
  int64_t run = 1;
  for (const Layout &fragment : fragments) {
    int64_t length = vectorLength(fragment, plain, elementBits);
    accesses.emplace_back(fragment, plain, length, elementBits);
    run = std::max(run, length);
  }
  auto cures = [&](const std::optional<Layout> &candidate) {
    return candidate && std::ranges::all_of(accesses, [&](const WarpAccess &access) {
             return access.conflicts(*candidate, model, /*stopAtFirst=*/true).ways == 1;
           });
  };
  if (cures(plain))
    return {plain, plain};

  // Only the bits of an offset that choose a bank are worth changing.
  int64_t bankRow = model.banks * model.bankBytes * 8 / elementBits;
  int lowest = std::countr_zero(uint64_t(run)), bankBits = std::bit_width(uint64_t(bankRow - 1));
  int offsetBits = std::bit_width(uint64_t(plain.footprint() - 1));
  ConflictRemedies remedies;
  for (int bits = 1; bits <= bankBits && !remedies.swizzled; ++bits)
    for (int base = bankBits - bits; base >= lowest && !remedies.swizzled; --base)
      for (int shift = bits; base + shift < offsetBits && !remedies.swizzled; ++shift)
        if (auto candidate = plain.with({bits, base, shift}); cures(candidate))
          remedies.swizzled = candidate;

  int64_t row = plain.digits(Axis::Offset).front().extent;
  for (int64_t amount = run; amount < bankRow && !remedies.padded; amount += run)
    if (auto candidate = plain.with({}, {row, amount}); cures(candidate))
      remedies.padded = candidate;
  return remedies;
}

} // namespace heddle
