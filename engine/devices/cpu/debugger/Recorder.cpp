#include "devices/cpu/debugger/Recorder.h"

#include "devices/cpu/runtime/Collective.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

struct Parked : Waitable {
  std::string describe() const override { return "the debugger"; }
} const parked;

thread_local Recorder *running = nullptr;

Extent3 widen(const Coordinates &point) { return {point[0], point[1], point[2]}; }

bool isLive(const Thread &thread) { return thread.subgroup->live & laneBit(thread.lane()); }

} // namespace

Recorder::Recorder(Replay &replay, Cluster &cluster, int64_t launched)
    : replay(replay), cluster(cluster), launched(launched) {
  for (Address address : replay.watched)
    watched.push_back(replay.pointerTo(address));
}

Recorder &Recorder::of(Thread &thread) {
  return static_cast<Recorder &>(*thread.cluster().observers.back());
}

void Recorder::started() {
  serial = launched + cluster.index;
  hasEvent = false;
  std::vector<Extent3> blocks;
  for (const Block &block : cluster.blocks)
    blocks.push_back(widen(block.registers.id));
  const Job &job = cluster.job;
  trace = nullptr;
  if (serial >= replay.first && replay.traces(serial, job.program.kernel, blocks)) {
    trace = std::make_shared<Trace>(Trace{serial, job.program.kernel, blocks, widen(job.block),
                                          widen(job.grid), job.program.subgroupSize});
    for (size_t rank = 0; job.program.ctaGroup && rank < blocks.size(); ++rank)
      trace->tensorMemories.push_back(
          addressOf(cluster.blocks[rank].registers.shared + TensorMemory::kOffset));
    progress.assign(cluster.threads.size(), {});
    recordedBytes = 0;
    issuers.clear();
  }
  for (Block &block : cluster.blocks)
    block.registers.hooks =
        (trace ? kTraces : 0) | (trace || !watched.empty() ? kWatchesStores : 0);
}

void Recorder::resumed() {
  running = this;
  if (serial >= replay.end)
    stop();
}

void Recorder::stop() {
  replay.hasStopped = true;
  cluster.abort({.code = Code::Interrupted, .message = "the debugger has stopped the run"});
}

void Recorder::conclude() {
  finishWrite();
  for (auto &[address, contents] : trace->snapshots)
    std::memcpy(contents.data(), replay.pointerTo(address), contents.size());
  if (std::shared_ptr<Trace> done = std::exchange(trace, nullptr); replay.keeps(*done))
    replay.kept = done;
}

void Recorder::finished() {
  if (trace)
    conclude();
  else if (hasEvent && replay.stopsAtEvents && serial >= replay.first)
    replay.event = serial;
  if (replay.kept || replay.event == serial)
    stop();
}

void Recorder::failed() {
  if (cluster.failure->code == Code::Interrupted)
    return;
  if (!trace) {
    std::lock_guard lock(replay.mutex);
    replay.event = std::min(replay.event.value_or(serial), serial);
    return;
  }
  // The culprit faulted, failed its assertion, or waits in vain.
  auto culprit = std::ranges::max_element(cluster.threads, {}, [&](const Thread *thread) {
    const Progress &own = progress[thread->indexInCluster];
    bool isStuck = isLive(*thread) && own.parkedAt == kRunning && own.moment >= 0;
    return std::tuple(isStuck, cluster.job.program.sites[thread->site()] == cluster.failure->range,
                      !(thread->subgroup->ready & laneBit(thread->lane())));
  });
  int thread = (*culprit)->indexInCluster, moment = progress[thread].moment;
  if (moment >= 0) {
    std::vector<bool> alone(progress.size());
    alone[thread] = true;
    beginMoment(trace->moments[moment].statement, std::move(alone));
    trace->findings.push_back({int(trace->moments.size() - 1), thread, *cluster.failure});
  }
  conclude();
}

void Recorder::noteFinding(const Diagnostic &finding) {
  running->hasEvent = true;
  if (!running->trace || running->trace->moments.empty())
    return;
  const Thread *thread = running->cluster.runningThread();
  int number = thread ? thread->indexInCluster : 0;
  running->trace->findings.push_back(
      {std::max(running->progress[number].moment, 0), number, finding});
}

void Recorder::reach(Thread &thread, int statement) {
  Recorder &recorder = of(thread);
  recorder.finishWrite();
  recorder.progress[thread.indexInCluster].parkedAt = statement;
  thread.cluster().wait(thread, parked);
}

void Recorder::beginMoment(int statement, std::vector<bool> threads) {
  Trace::Moment moment{statement};
  for (const Thread *thread : cluster.threads) {
    const Progress &own = progress[thread->indexInCluster];
    if (!isLive(*thread) || own.parkedAt == statement ||
        (own.parkedAt == kRunning && own.moment < 0))
      continue;
    Trace::Wait wait{own.parkedAt};
    if (own.parkedAt == kRunning)
      wait = {trace->moments[own.moment].statement,
              thread->waitsFor ? thread->waitsFor->describe() : "the other lanes"};
    auto same = std::ranges::find_if(moment.waits, [&](const Trace::Wait &other) {
      return other.statement == wait.statement && other.reason == wait.reason;
    });
    (same == moment.waits.end() ? moment.waits.emplace_back(wait) : *same)
        .threads.push_back(thread->indexInCluster);
    recordedBytes += sizeof(int);
  }
  bool areSame = !trace->moments.empty() && *trace->moments.back().threads == threads;
  moment.threads = areSame ? trace->moments.back().threads
                           : std::make_shared<std::vector<bool>>(std::move(threads));
  for (const auto &[address, barrier] : cluster.mbarriers)
    recordedBytes +=
        moment.barriers.emplace_back(addressOf(address), barrier.describe()).second.size();
  std::ranges::sort(moment.barriers);
  trace->moments.push_back(std::move(moment));
  recordedBytes += sizeof moment;
}

bool Recorder::stalled() {
  if (!trace)
    return false;
  // As an unsigned number, kRunning is the greatest.
  int statement = std::ranges::min(progress, {}, [](Progress each) {
                    return unsigned(each.parkedAt);
                  }).parkedAt;
  if (statement == kRunning)
    return false;
  finishWrite();
  if (recordedBytes + trace->journal.size() + trace->writes.size() * sizeof(Trace::Write) >
      replay.byteLimit) {
    trace->isCut = true;
    conclude();
    stop();
  }
  std::vector<bool> threads(progress.size());
  for (size_t number = 0; number < progress.size(); ++number)
    threads[number] = progress[number].parkedAt == statement;
  beginMoment(statement, std::move(threads));
  for (Thread *thread : cluster.threads)
    if (Progress &own = progress[thread->indexInCluster]; own.parkedAt == statement) {
      own = {int(trace->moments.size() - 1)};
      cluster.wake(*thread);
    }
  return true;
}

std::byte *Recorder::slotFor(Thread &thread, const ValueSite *site) {
  Recorder &recorder = of(thread);
  size_t number = thread.indexInCluster, threads = recorder.progress.size();
  Trace::Record &record = recorder.trace->values[site->number][recorder.progress[number].moment];
  if (record.has.empty()) {
    record = {site->bytes, std::string(site->bytes * threads, 0), std::vector<bool>(threads),
              site->layout ? &*site->layout : nullptr};
    recorder.recordedBytes += sizeof record + record.data.size();
  }
  record.has[number] = true;
  return reinterpret_cast<std::byte *>(&record.data[number * site->bytes]);
}

Address Recorder::addressOf(const void *pointer) const {
  auto *at = static_cast<const std::byte *>(pointer);
  if (size_t offset = at - cluster.shared.data(); offset < cluster.shared.size())
    return Address(kSharedRegion) << kRegionShift | offset;
  if (size_t offset = at - cluster.stacks.data(); offset < cluster.stacks.size())
    return Address(kPrivateRegion) << kRegionShift | offset;
  return replay.addressOf(pointer);
}

void Recorder::noteMemref(Thread &thread, const ValueSite *site, std::byte *slot) {
  Recorder &recorder = of(thread);
  Address address = recorder.addressOf(loadAs<const void *>(slot));
  storeAs(slot, address);
  // Only a memref that the kernel was given, or a global, is sure to be all there.
  if (address >> kRegionShift != kRawRegion || !site->elementBytes)
    return;
  size_t rank = site->bytes / sizeof(int64_t) / 2;
  int64_t last = 0;
  for (size_t axis = 1; axis <= rank; ++axis) {
    auto size = loadAs<int64_t>(slot + 8 * axis),
         stride = loadAs<int64_t>(slot + 8 * (rank + axis));
    if (size < 1 || stride < 0)
      return;
    last += (size - 1) * stride;
  }
  std::string &contents = recorder.trace->snapshots[address];
  contents.resize(std::max<size_t>(contents.size(), (last + 1) * site->elementBytes));
}

void Recorder::finishWrite() {
  if (const std::byte *address = std::exchange(unfinished, nullptr))
    trace->journal.append(reinterpret_cast<const char *>(address), trace->writes.back().bytes);
}

void Recorder::noteWrite(int thread, int cause, const std::byte *address, size_t bytes) {
  if (std::ranges::any_of(watched,
                          [&](const std::byte *each) { return size_t(each - address) < bytes; })) {
    hasEvent = true;
    std::lock_guard lock(replay.mutex);
    replay.writer = std::max(replay.writer.value_or(serial), serial);
  }
  if (!trace)
    return;
  finishWrite();
  Address place = addressOf(address);
  // Reading first faults where the store would, and leaves the trace whole.
  if (bytes)
    (void)*static_cast<const volatile std::byte *>(address + bytes - 1);
  trace->writes.push_back({place, uint32_t(bytes), int(trace->moments.size() - 1), cause, thread,
                           trace->journal.size()});
  unfinished = address;
  if (!isOwnedByBlock(place))
    finishWrite();
}

void Recorder::willStore(Thread &thread, std::byte *address, size_t bytes) {
  Recorder &recorder = of(thread);
  int number = thread.indexInCluster;
  recorder.noteWrite(number, recorder.trace ? recorder.progress[number].moment : 0, address, bytes);
}

void Recorder::copyIssued(Thread &thread, std::byte *to, size_t, const std::byte *, size_t) {
  if (trace)
    issuers[to] = {thread.indexInCluster, progress[thread.indexInCluster].moment};
}

void Recorder::asyncAccess(Thread &thread, const void *, const std::byte *address, size_t bytes,
                           AsyncAccess access) {
  if (access != AsyncAccess::Write && access != AsyncAccess::Reduce)
    return;
  auto *to = const_cast<std::byte *>(address);
  cluster.sharedOffset(address) ? copyIssued(thread, to, bytes, nullptr, 0)
                                : willStore(thread, to, bytes);
}

void Recorder::tensorAccess(Thread &thread, const void *, std::span<uint32_t> cells,
                            TensorAccess access) {
  if (!trace || access < TensorAccess::Store)
    return;
  willStore(thread, std::as_writable_bytes(cells).data(), cells.size_bytes());
  finishWrite();
}

void Recorder::land(std::byte *to, size_t bytes) {
  auto after = issuers.upper_bound(to);
  if (!trace || after == issuers.begin())
    return;
  auto [thread, cause] = std::prev(after)->second;
  noteWrite(thread, cause, to, bytes);
}

void Recorder::movedRows(CollectiveLanes &lanes, const RowMove &move) {
  if (!trace || !move.isStore)
    return;
  // The rows hold their new bytes only once all of them have been written.
  finishWrite();
  size_t perLane = move.pieces.size() / RowMove::kLanes;
  for (size_t index = 0; index < move.pieces.size(); ++index) {
    int lane = index / perLane;
    RowMove::Piece piece = move.pieces[index];
    willStore(lanes.thread(lane), loadAs<std::byte *>(lanes.input(piece.row)) + piece.byte,
              move.pieceBytes);
    unfinished = move.registersOf(lanes, lane) + index % perLane * move.pieceBytes;
  }
  finishWrite();
}

} // namespace heddle::cpu
