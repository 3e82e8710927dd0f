#include "devices/cpu/sanitizer/Records.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

/// A code is read with one 8-byte load, and may start at any bit of a byte.
constexpr int kMostBits = 57;

uint64_t lowBits(uint64_t value, int bits) { return value & ((uint64_t{1} << bits) - 1); }
int bitsFor(uint64_t largest) { return std::bit_width(largest); }

} // namespace

std::unique_ptr<PackedRecords> PackedRecords::suitedTo(std::span<const AccessRecord> examples,
                                                       size_t cells, const PackedRecords *before) {
  auto packed = std::make_unique<PackedRecords>();
  Moment earliest = ~Moment{0}, latest = 0;
  Agent highest = 0;
  for (AccessRecord record : examples) {
    if (record.kind == AccessKind::None)
      continue;
    packed->useOf(record);
    earliest = std::min(earliest, record.time);
    latest = std::max(latest, record.time);
    highest |= record.agent;
  }
  packed->earliest = std::min(earliest, latest);
  // Narrow fields get some room to grow, so that a page is packed only a few times.
  packed->useBits = std::max(1, bitsFor(packed->uses.size() - 1));
  packed->agentBits = std::max(8, (bitsFor(highest) + 1) / 2 * 2);
  int leastTimeBits =
      before ? before->timeBits + (latest - before->earliest >= uint64_t{1} << before->timeBits)
             : 8;
  int neededTimeBits = bitsFor(latest - packed->earliest);
  packed->timeBits = std::max({leastTimeBits, neededTimeBits, std::min(neededTimeBits + 2, 16)});
  if (packed->bits() > kMostBits)
    return nullptr;
  packed->codes.resize(cells * packed->bits() / 8 + sizeof(uint64_t));
  return packed;
}

size_t PackedRecords::useOf(AccessRecord record) {
  for (size_t use = 0; use < uses.size(); ++use)
    if (uses[use].site == record.site && uses[use].kind == record.kind)
      return use;
  uses.push_back(record);
  return uses.size() - 1;
}

AccessRecord PackedRecords::get(size_t cell) const {
  size_t position = cell * bits();
  uint64_t code = lowBits(loadAs<uint64_t>(&codes[position / 8]) >> position % 8, bits());
  if (!code)
    return {};
  AccessRecord record = uses[lowBits(code, useBits)];
  record.agent = lowBits(code >> useBits, agentBits);
  record.time = earliest + (code >> (useBits + agentBits));
  return record;
}

bool PackedRecords::trySet(size_t cell, AccessRecord record) {
  uint64_t code = 0;
  if (record.kind != AccessKind::None) {
    uint64_t use = useOf(record), agent = record.agent, age = uint64_t{record.time} - earliest;
    if (use >> useBits || agent >> agentBits || age >> timeBits)
      return false;
    code = (age << agentBits | agent) << useBits | use;
  }
  size_t position = cell * bits();
  std::byte *word = &codes[position / 8];
  uint64_t field = lowBits(~uint64_t{0}, bits()) << position % 8;
  storeAs(word, (loadAs<uint64_t>(word) & ~field) | code << position % 8);
  return true;
}

void Records::growToSet(size_t cell, AccessRecord record, const Format &format) {
  if (record.kind == AccessKind::None)
    return;
  if (!packed && format.packs) {
    packed = PackedRecords::suitedTo({&record, 1}, format.cells, nullptr);
    packed->trySet(cell, record);
    return;
  }
  std::unique_ptr<AccessRecord[]> records = unpack(0, format);
  records[cell] = record;
  assign(std::move(records), format);
}

void Records::split(int shift, const Format &format) {
  if (!empty())
    assign(unpack(shift, format), format);
}

std::unique_ptr<AccessRecord[]> Records::unpack(int shift, const Format &format) const {
  auto records = std::make_unique<AccessRecord[]>(format.cells);
  if (!empty())
    for (size_t cell = 0; cell < format.cells; ++cell)
      records[cell] = get(cell >> shift);
  return records;
}

void Records::assign(std::unique_ptr<AccessRecord[]> records, const Format &format) {
  std::span all(records.get(), format.cells);
  packed = format.packs ? PackedRecords::suitedTo(all, all.size(), packed.get()) : nullptr;
  for (size_t cell = 0; packed && cell < all.size(); ++cell)
    if (all[cell].kind != AccessKind::None)
      packed->trySet(cell, all[cell]);
  plain = packed ? nullptr : std::move(records);
}

} // namespace heddle::cpu
