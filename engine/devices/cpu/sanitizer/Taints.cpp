#include "devices/cpu/sanitizer/Checker.h"

#include <algorithm>
#include <cmath>

namespace heddle::cpu {
namespace {

/// The taints of bytes in a thread's Exchange.
Taint *taintsOf(const std::byte *values) {
  return reinterpret_cast<Taint *>(const_cast<std::byte *>(values)) + kExchangeToTaints;
}

} // namespace

void Checker::loadTaints(Thread &thread, const std::byte *address, Taint *taints, size_t bytes) {
  if (const Taint *stored = taintsAt(address))
    std::memcpy(taints, stored, bytes);
  else
    readGlobalTaints(address, taints, bytes);
  blameLoad(thread, address, taints, bytes);
}

void Checker::readGlobalTaints(const std::byte *address, Taint *taints, size_t bytes) {
  std::memset(taints, 0, bytes);
  for (const std::byte *word = wordOf(address); word < address + bytes;
       word += sizeof kUnwrittenWord) {
    if (loadAs<uint32_t>(word) != kUnwrittenWord || !sanitizer.allocations.isUnwritten(word))
        [[likely]]
      continue;
    for (const std::byte *byte = std::max(word, address);
         byte < std::min(word + sizeof kUnwrittenWord, address + bytes); ++byte) {
      if (sanitizer.shadow.pageOf(byte).lastWrite(byte).kind == AccessKind::None)
        taints[byte - address] = kUnwrittenTaint;
    }
  }
}

void Checker::noteCopiedTaints(const std::byte *from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += sizeof kUnwrittenWord)
    if (loadAs<uint32_t>(from + done) == kUnwrittenWord) [[unlikely]] {
      std::array<Taint, sizeof kUnwrittenWord> taints;
      readGlobalTaints(from + done, taints.data(), taints.size());
      copiesUnwritten |= combined(taints.data(), taints.size()) != 0;
    }
}

void Sanitizer::noteWrites() {
  shadow.forEach([&](const std::byte *begin, const ShadowPage &page) {
    if (!page.isAllocation || page.writes.empty())
      return;
    const std::byte *end = std::min(begin + ShadowPage::kBytes, page.validEnd);
    for (const std::byte *word = std::max(begin, page.validBegin); word < end;
         word += sizeof kUnwrittenWord)
      if (loadAs<uint32_t>(word) == kUnwrittenWord) [[unlikely]]
        for (const std::byte *byte = word; byte < word + sizeof kUnwrittenWord; ++byte)
          if (page.lastWrite(byte).kind != AccessKind::None)
            allocations.noteWrite(byte, 1);
  });
}

Taint Checker::blame(const Thread &thread, Undefined why, const std::byte *address) {
  auto origin = std::ranges::find(origins, thread.site(), &Origin::site);
  if (origin == origins.end()) {
    origin = origins.begin() + nextOrigin++ % origins.size();
    if (nextOrigin > origins.size())
      origin->earlier.insert(origin->site);
  }
  *origin = {why,
             thread.site(),
             cluster.index,
             Agent(thread.indexInCluster),
             address,
             elementOf(thread),
             std::move(origin->earlier)};
  return 1 << (origin - origins.begin());
}

void Checker::blameLoad(Thread &thread, const std::byte *address, Taint *taints, size_t bytes) {
  if (!(combined(taints, bytes) & kUnwrittenTaint))
    return;
  Taint blamed = blame(thread, Undefined::Load, address);
  for (Taint &taint : std::span(taints, bytes))
    if (taint & kUnwrittenTaint)
      taint = blamed;
}

void Checker::asyncLanded(std::byte *to, size_t bytes) {
  if (!isValidShared(*cluster.sharedOffset(to), bytes))
    return;
  // What was unwritten in global memory is still so.
  Taint *taints = taintsAt(to);
  std::memset(taints, 0, bytes);
  for (size_t done = 0; copiesUnwritten && done < bytes; done += sizeof kUnwrittenWord)
    if (loadAs<uint32_t>(to + done) == kUnwrittenWord)
      std::memset(taints + done, kUnwrittenTaint, sizeof kUnwrittenWord);
}

void Checker::movedRows(CollectiveLanes &lanes, const RowMove &move) {
  std::array<std::array<Taint, RowMove::kRowBytes>, RowMove::kLanes> loaded;
  std::array<Taint *, RowMove::kLanes> rows;
  Taint any = 0;
  movesRows[lanes.first().site()] = true;
  for (int row = 0; row < move.rows; ++row) {
    Thread &thread = lanes.thread(row);
    auto *address = loadAs<const std::byte *>(lanes.input(row));
    reportTaint(thread, combined(taintsOf(lanes.input(row)), sizeof address), TaintUse::Address);
    track(thread,
          recordOf(thread.indexInCluster, thread.site(),
                   move.isStore ? AccessKind::Write : AccessKind::Read),
          address, RowMove::kRowBytes);
    rows[row] = taintsAt(address);
    if (move.isStore)
      continue;
    std::memcpy(loaded[row].data(), rows[row], RowMove::kRowBytes);
    rows[row] = loaded[row].data();
    blameLoad(thread, address, rows[row], RowMove::kRowBytes);
    any |= combined(rows[row], RowMove::kRowBytes);
  }
  if (!move.isStore && !any)
    return;

  size_t perLane = move.pieces.size() / RowMove::kLanes;
  for (size_t index = 0; index < move.pieces.size(); ++index) {
    Taint *memory = rows[move.pieces[index].row] + move.pieces[index].byte;
    Taint *registers =
        taintsOf(move.registersOf(lanes, index / perLane)) + index % perLane * move.pieceBytes;
    std::memcpy(move.isStore ? memory : registers, move.isStore ? registers : memory,
                move.pieceBytes);
  }
}

/// Runs the op again with other bytes in place of the tainted ones, and taints what changes. That
/// is exact for a shuffle, and keeps the padding rows of an MMA away from the real ones.
void Checker::propagateByTrial(const Collective &op, CollectiveLanes &lanes, Taint taint) {
  size_t size = op.outputOffset + op.outputBytes;
  std::vector<std::byte> original(kMaxLanes * size);
  for (int lane : lanes)
    std::memcpy(&original[lane * size], lanes.input(lane), size);
  for (std::byte trial : {std::byte{0}, std::byte{1}}) {
    for (int lane : lanes)
      for (size_t byte = 0; byte < op.inputBytes; ++byte)
        if (taintsOf(lanes.input(lane))[byte])
          lanes.input(lane)[byte] = trial;
    op.run(lanes);
    for (int lane : lanes)
      for (size_t byte = op.outputOffset; byte < size; ++byte)
        if (lanes.input(lane)[byte] != original[lane * size + byte])
          taintsOf(lanes.input(lane))[byte] = taint;
  }
  for (int lane : lanes)
    std::memcpy(lanes.input(lane), &original[lane * size], size);
}

void Checker::executed(const Collective &op, CollectiveLanes &lanes) {
  if (!op.outputBytes || op.kind == Collective::Kind::Barrier)
    return;
  // Saved, since propagate() runs the op again, which may mark more lanes.
  LaneMask unsourced = lanes.unsourced;
  propagate(op, lanes);
  for (int lane : EachLane{unsourced})
    std::memset(taintsOf(lanes.output(lane)), blame(lanes.thread(lane), Undefined::Shuffle),
                sizeof(uint32_t));
}

void Checker::propagate(const Collective &op, CollectiveLanes &lanes) {
  Taint taint = operandTaint;
  for (int lane : lanes)
    taint |= combined(taintsOf(lanes.input(lane)), op.inputBytes);
  if (!taint)
    return;
  if (op.kind == Collective::Kind::Pure)
    return propagateByTrial(op, lanes, taint);
  // An MMA of shared memory cannot be tried again. But what is unwritten there is a NaN, which
  // spreads to just the accumulators that it goes into.
  if (op.operations)
    for (int lane : lanes)
      for (size_t byte = 0; byte < op.outputBytes; byte += sizeof(float))
        if (std::isnan(loadAs<float>(lanes.output(lane) + byte)))
          std::memset(taintsOf(lanes.output(lane)) + byte, taint, sizeof(float));
}

Taint blameDivision(Thread &thread, SiteId site, bool isUndefined) {
  if (!isUndefined)
    return 0;
  thread.registers.site = site;
  return Checker::of(thread).blame(thread, Undefined::Division);
}

int64_t maskedValue(Thread &) { return 0; }

Taint blameMask(Thread &thread, SiteId site) {
  thread.registers.site = site;
  return Checker::of(thread).blame(thread, Undefined::Mask);
}

void markUnwritten(Thread &thread, std::byte *privateMemory, size_t bytes) {
  std::memset(Checker::of(thread).taintsAt(privateMemory), kUnwrittenTaint, bytes);
}

void reportTaint(Thread &thread, SiteId site, Taint taint, TaintUse use) {
  thread.registers.site = site;
  Checker::of(thread).reportTaint(thread, taint, use);
}

} // namespace heddle::cpu
