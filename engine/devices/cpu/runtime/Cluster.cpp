#include "devices/cpu/runtime/Cluster.h"

#include "strings/Text.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace heddle::cpu {
namespace {

constexpr size_t kStackBytes = 192 << 10;
/// Added to a whole number of pages, so that the stacks' tops do not all share one cache set.
constexpr size_t kStackStagger = 17 * 64;
/// After this many turns of nothing but polling, something outside the pollers gets a chance.
constexpr int64_t kPatientRounds = 16;
constexpr int64_t kHopelessRounds = 1 << 12;
constexpr size_t kMostNotes = 32;

/// Counts progress() on this core, where all clusters run that could be waiting for each other.
thread_local uint64_t changes = 0;

const struct : Waitable {
  std::string describe() const override { return "memory that no thread is left to change"; }
} polledMemory;

size_t wholePages(size_t bytes) {
  static const size_t page = sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

void runThread(void *argument) {
  Thread &thread = *static_cast<Thread *>(argument);
  const Job &job = thread.cluster().job;
  job.program.entry(&thread, job.arguments);
  thread.cluster().exit(thread);
}

} // namespace

Barrier &Block::barrier(int64_t number) {
  Barrier &found = barriers[number];
  found.scope = subgroups;
  return found;
}

Cluster::Cluster(const Job &job) : job(job), blocks(volume(job.cluster)) {
  const Program &program = job.program;
  size_t blockThreads = program.runsWholeBlock ? 1 : volume(job.block);
  size_t blockSubgroups = (blockThreads + program.subgroupSize - 1) / program.subgroupSize;
  subgroups.resize(blocks.size() * blockSubgroups);
  barrier.scope = subgroups;

  size_t usable = wholePages(job.sharedBytes());
  if (usable >= TensorMemory::kOffset)
    throw Error(Code::SharedMemoryLimit,
                concat("kernel '", program.kernel, "' needs ", job.sharedBytes(),
                       " bytes of workgroup memory, which no target has"),
                program.sites[0]);
  shared = Pages(blocks.size() * kSharedWindowBytes);
  size_t threadBytes = sizeof(Thread) + program.threadTrailerBytes;
  size_t slot = wholePages(kStackBytes + program.privateBytes + threadBytes) + kStackStagger;
  stacks = Pages((blocks.size() * blockThreads + 1) * slot);
  auto createThread = [&](size_t position) {
    std::byte *bottom = stacks.data() + position * slot;
    auto *thread = new (bottom + slot - threadBytes) Thread;
    thread->stackBottom = bottom;
    return thread;
  };
  Thread *spare = createThread(blocks.size() * blockThreads);

  for (size_t rank = 0; rank < blocks.size(); ++rank) {
    Block &block = blocks[rank];
    size_t window = rank * kSharedWindowBytes;
    size_t end = TensorMemory::kOffset + (program.ctaGroup ? TensorMemory::kBytes : 0);
    shared.forbid(window + usable, TensorMemory::kOffset - usable);
    shared.forbid(window + end, kSharedWindowBytes - end);
    block.registers = {.size = job.block,
                       .gridSize = job.grid,
                       .clusterCount = job.clusterCount(),
                       .idInCluster = pointAt(rank, job.cluster),
                       .clusterSize = job.cluster,
                       .rank = int32_t(rank),
                       .dynamicSharedBytes = int32_t(job.dynamicSharedBytes),
                       .shared = shared.data() + rank * kSharedWindowBytes,
                       .clusterShared = shared.data()};
    block.subgroups = std::span(subgroups).subspan(rank * blockSubgroups, blockSubgroups);
    for (size_t position = 0; position < blockThreads; ++position) {
      int lane = position % program.subgroupSize;
      Subgroup &subgroup = block.subgroups[position / program.subgroupSize];
      if (lane == 0) {
        subgroup = {&block, this, int(position / program.subgroupSize)};
        subgroup.threads.fill(spare);
      }
      Thread *thread = createThread(threads.size());
      thread->registers = {&block.registers, pointAt(position, job.block), lane, int32_t(position)};
      thread->subgroup = &subgroup;
      thread->indexInCluster = threads.size();
      subgroup.present |= laneBit(lane);
      subgroup.threads[lane] = thread;
      threads.push_back(thread);
    }
  }
}

void Cluster::start(int64_t clusterIndex) {
  index = clusterIndex;
  Coordinates clusterId = pointAt(index, blocks.front().registers.clusterCount);
  for (Block &block : blocks) {
    block.registers.clusterId = clusterId;
    for (int axis = 0; axis < 3; ++axis)
      block.registers.id[axis] =
          clusterId[axis] * job.cluster[axis] + block.registers.idInCluster[axis];
    for (auto &[number, each] : block.barriers)
      each.arrivals.clear();
    // What the last block on this core left behind must not show. A GPU that has run nothing yet
    // has zeros here too.
    std::memset(block.registers.shared, 0, job.sharedBytes());
    if (job.program.ctaGroup)
      block.tensorMemory.start(block.registers.shared);
  }
  for (Subgroup &subgroup : subgroups)
    subgroup.live = subgroup.ready = subgroup.present;
  for (Thread *thread : threads) {
    thread->registers.site = 0;
    thread->waitsFor = nullptr;
    prepareFiber(thread->fiber, thread->stackBottom, reinterpret_cast<std::byte *>(thread),
                 runThread, thread);
  }
  liveThreads = threads.size();
  barrier.arrivals.clear();
  if (!mbarriers.empty())
    mbarriers.clear();
  polled.clear();
  pollingRounds = lastHopefulRound = 0;
  notify(&Observer::started);
}

Cluster::Status Cluster::run() {
  Status status;
  try {
    status = schedule();
  } catch (const Error &) {
    status = Status::Failed;
  }
  if (status == Status::Failed)
    notify(&Observer::failed);
  return status;
}

Cluster::Status Cluster::schedule() {
  notify(&Observer::resumed);
  while (liveThreads && !aborted) {
    if (Subgroup *subgroup = findReady(0)) {
      resume(scheduler, *subgroup);
      if (lastTrap.signal)
        failure = describeTrap(*running);
      running = nullptr;
    } else if (std::ranges::any_of(observers, &Observer::stalled)) {
      continue;
    } else if (resumeYielded()) {
      if (++pollingRounds % kPatientRounds != 0 || forceReconvergence())
        continue;
      // A thread that failed an assertion may be the one that the others poll for.
      return failure ? Status::Failed : Status::Spinning;
    } else if (!forceReconvergence()) {
      if (!failure)
        failure = describeDeadlock();
      break;
    }
  }
  for (const Block &block : blocks)
    if (auto leak = block.tensorMemory.leak(); leak && !failure)
      failure =
          diagnostic(Code::Fault, leak->first,
                     concat("block ", toText(block.registers.id), " ends, and has not freed these ",
                            leak->second, " columns of tensor memory"));
  if (failure)
    return Status::Failed;
  asyncWork.finish(*this);
  notify(&Observer::finished);
  return failure ? Status::Failed : Status::Finished;
}

Subgroup *Cluster::findReady(size_t from) {
  for (size_t step = 0; step < subgroups.size(); ++step, ++from) {
    if (from == subgroups.size())
      from = 0;
    Subgroup &subgroup = subgroups[from];
    if (subgroup.ready)
      return &subgroup;
  }
  return nullptr;
}

void Cluster::suspendSubgroup(Thread &thread) {
  Subgroup &own = *thread.subgroup;
  while (!own.ready && !own.gatherings.empty() && reconverge(own, false)) {
  }
  if (Subgroup *next = findReady(&own - subgroups.data()))
    resume(thread.fiber, *next);
  else
    switchFiber(thread.fiber, scheduler);
}

bool Cluster::forceReconvergence() {
  bool any = false;
  for (Subgroup &subgroup : subgroups)
    any |= reconverge(subgroup, true);
  return any;
}

bool Cluster::resumeYielded() {
  bool any = false;
  bool mayEndByItself = false;
  for (Subgroup &subgroup : subgroups)
    for (int lane : EachLane{subgroup.yielded}) {
      any = true;
      mayEndByItself |= !subgroup.threads[lane]->waitsFor;
    }
  if (mayEndByItself)
    progress();
  if (std::exchange(changesSeen, changes) != changes)
    lastHopefulRound = pollingRounds;
  if (!any || pollingRounds - lastHopefulRound > kHopelessRounds)
    return false;
  for (Subgroup &subgroup : subgroups)
    subgroup.ready |= std::exchange(subgroup.yielded, 0);
  return true;
}

void Cluster::progress() { ++changes; }

void Cluster::wait(Thread &thread, const Waitable &reason) {
  thread.waitsFor = &reason;
  thread.subgroup->away |= laneBit(thread.lane());
  suspend(thread);
  thread.subgroup->away &= ~laneBit(thread.lane());
}

void Cluster::wake(Thread &thread) {
  thread.waitsFor = nullptr;
  thread.subgroup->ready |= laneBit(thread.lane());
}

void Cluster::yield(Thread &thread, const Waitable *reason) {
  LaneMask own = laneBit(thread.lane());
  thread.waitsFor = reason;
  thread.subgroup->yielded |= own;
  thread.subgroup->away |= own;
  suspend(thread);
  thread.subgroup->away &= ~own;
  thread.waitsFor = nullptr;
}

void Cluster::poll(Thread &thread, const void *address, uint64_t value, bool onlyPolls) {
  polled.resize(threads.size());
  auto &recent = polled[thread.indexInCluster];
  uint64_t hash = reinterpret_cast<uintptr_t>(address) * 0x9E3779B97F4A7C15 + value;
  if (std::ranges::find(recent, hash) != recent.end())
    return yield(thread, onlyPolls ? &polledMemory : nullptr);
  progress();
  std::shift_right(recent.begin(), recent.end(), 1);
  recent[0] = hash;
}

void Cluster::exit(Thread &thread) {
  Subgroup &subgroup = *thread.subgroup;
  asyncWork.waitForCopies(thread, std::nullopt);
  subgroup.live &= ~laneBit(thread.lane());
  --liveThreads;
  if (!subgroup.live) {
    for (auto &[number, each] : subgroup.block->barriers)
      each.completeIfFull();
    barrier.completeIfFull();
  }
  suspend(thread);
  __builtin_unreachable();
}

void Cluster::failAssertion(Thread &thread, std::string message) {
  const SourceRange &range = job.program.sites[thread.site()];
  if (!failure)
    failure = {.code = Code::Assertion, .message = std::move(message), .range = range};
  else if (failure->notes.size() < kMostNotes)
    failure->notes.push_back({std::move(message), range});
  // It stays live, so that no barrier lets the others run on without it.
  thread.subgroup->away |= laneBit(thread.lane());
  suspend(thread);
  __builtin_unreachable();
}

void Cluster::abort(Diagnostic error) {
  if (!failure)
    failure = std::move(error);
  aborted = true;
  // The scheduler runs some emulation on its own stack, below which no generated code lies.
  if (!running)
    throw Error({*failure});
  Fiber abandoned;
  switchFiber(abandoned, scheduler);
  __builtin_unreachable();
}

void Cluster::trap(const Trap &signal) {
  if (!running)
    return;
  lastTrap = signal;
  aborted = true;
  Fiber abandoned;
  switchFiber(abandoned, scheduler);
}

std::byte *Cluster::mapShared(Thread &thread, const void *address, uint32_t rank) {
  if (rank >= blocks.size())
    thread.fail(Code::OutOfBounds,
                concat("addresses the block of rank ", rank, " in a cluster of ", blocks.size()));
  thread.requireShared(address, 0, "a cluster-wide op");
  return blocks[rank].registers.shared + *sharedOffset(address);
}

Diagnostic Cluster::diagnostic(Code code, SiteId site, const std::string &message) const {
  return {.code = code,
          .message = concat("in kernel '", job.program.kernel, "', ", message),
          .range = job.program.sites[site]};
}

Diagnostic Cluster::describeDeadlock() const {
  struct Group {
    const Block *block;
    SiteId site;
    const Waitable *reason;
    std::vector<int> threads;
  };
  std::vector<Group> groups;
  for (const Thread *thread : threads) {
    bool live = thread->subgroup->live & laneBit(thread->lane());
    Group own{&thread->block(), live ? thread->site() : 0, live ? thread->waitsFor : nullptr};
    auto group = std::ranges::find_if(groups, [&](const Group &other) {
      return other.block == own.block && other.site == own.site && other.reason == own.reason;
    });
    (group == groups.end() ? groups.emplace_back(own) : *group)
        .threads.push_back(thread->registers.index);
  }
  auto waiting = std::ranges::find_if(groups, [](const Group &group) { return group.site != 0; });

  Diagnostic deadlock = diagnostic(Code::Deadlock, waiting == groups.end() ? 0 : waiting->site,
                                   "every remaining thread waits for one that will never come");
  groups.resize(std::min(groups.size(), kMostNotes));
  for (const Group &group : groups) {
    bool one = group.threads.size() == 1;
    std::string who = concat(one ? "thread " : "threads ", toRanges(group.threads), " of block ",
                             toText(group.block->registers.id));
    if (!group.site)
      deadlock.notes.push_back({who + (one ? " has" : " have") + " returned", {}});
    else
      deadlock.notes.push_back(
          {concat(who, one ? " waits" : " wait", " here for ",
                  group.reason ? group.reason->describe() : "the other lanes of the subgroup"),
           job.program.sites[group.site]});
  }
  return deadlock;
}

Diagnostic Cluster::describeTrap(const Thread &thread) const {
  SiteId site = job.program.siteOfInstruction(lastTrap.instruction).value_or(thread.site());
  auto error = [&](Code code, const std::string &what) {
    return diagnostic(code, site, concat(thread.name(), " ", what));
  };
  if (lastTrap.signal != SIGSEGV && lastTrap.signal != SIGBUS)
    return error(Code::Fault, "traps");
  if (std::optional<size_t> offset = sharedOffset(lastTrap.address))
    return error(Code::OutOfBounds, concat("touches byte ", *offset,
                                           " of workgroup memory, which has ", job.sharedBytes()));
  Diagnostic fault = error(Code::Fault, "touches an address that is not mapped, or not aligned");
  if (observers.empty())
    fault.notes.push_back({"--sanitize names the element, and finds smaller overruns too", {}});
  return fault;
}

} // namespace heddle::cpu
