#include "devices/cpu/runtime/Mbarrier.h"

#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/runtime/TensorMap.h"
#include "strings/Text.h"

namespace heddle::cpu {
namespace {

constexpr int32_t kMostArrivals = (1 << 20) - 1;

} // namespace

void Transfer::land(Cluster &cluster) const {
  for (size_t done = 0; done < data->size(); done += 16)
    std::memcpy(swizzled(to + done, swizzle), data->data() + done, 16);
  cluster.notify(&Observer::asyncLanded, to, data->size());
}

Mbarrier &Mbarrier::at(Thread &thread, void *address, bool initializes) {
  thread.requireShared(address, 8, "an mbarrier op");
  thread.requireAligned(address, 8, "an mbarrier op");
  thread.cluster().notify(&Observer::usedMbarrier, thread, static_cast<std::byte *>(address),
                          initializes);
  Mbarrier &barrier = thread.cluster().mbarriers[address];
  barrier.offset = *thread.cluster().sharedOffset(address);
  return barrier;
}

void Mbarrier::initialize(Thread &thread, int32_t count) {
  if (count < 1 || count > kMostArrivals)
    thread.fail(Code::Fault, concat("initialises an mbarrier for ", count,
                                    " arrivals; the count has to be from 1 to ", kMostArrivals));
  Cluster &cluster = thread.cluster();
  initialized = true;
  expectedArrivals = pendingArrivals = count;
  pendingBytes = phase = 0;
  for (Thread *waiter : std::exchange(waiters, {}))
    cluster.wake(*waiter);
  // Programs let all threads initialise one barrier and go straight on. That works on a GPU, where
  // they do it at about the same time.
  cluster.progress();
  cluster.yield(thread);
}

void Mbarrier::awaitInitialization(Thread &thread) {
  if (initialized)
    return;
  waiters.push_back(&thread);
  thread.cluster().wait(thread, *this);
}

void Mbarrier::advanceIfComplete(Thread &thread) {
  if (pendingArrivals > 0 || pendingBytes > bytesInFlight || (pendingBytes < 0 && !bytesInFlight))
    return;
  Cluster &cluster = thread.cluster();
  if (bytesInFlight > pendingBytes && sender) {
    SiteId current = std::exchange(sender->registers.site, senderSite);
    cluster.notify(&Observer::misused, *sender, Code::AsyncHazard,
                   concat("starts copies of ", bytesInFlight,
                          " bytes in a phase that expects only ", pendingBytes,
                          ", so the mbarrier can open before they have landed"));
    sender->registers.site = current;
  }
  finish(cluster);
  pendingBytes = 0;
  pendingArrivals = expectedArrivals;
  ++phase;
  cluster.notify(&Observer::advanced, this, true);
  for (Thread *waiter : waiters) {
    cluster.notify(&Observer::acquired, laneOf(*waiter), this);
    cluster.wake(*waiter);
  }
  waiters.clear();
}

void Mbarrier::finish(Cluster &cluster) {
  for (const Transfer &transfer : inFlight)
    transfer.land(cluster);
  inFlight.clear();
  bytesInFlight = 0;
}

uint64_t Mbarrier::arrive(Thread &thread, int32_t count, int32_t bytes, bool drop, bool isRelaxed) {
  expect(thread, bytes);
  if (count > pendingArrivals || count < 1)
    thread.fail(Code::Fault, concat("arrives ", counted(count, "time"), " at ", describe()));
  uint64_t state = phase;
  if (isRelaxed)
    thread.cluster().notify(&Observer::arrivedRelaxed, laneOf(thread), this, MemoryScope::Block);
  else
    thread.cluster().notify(&Observer::released, laneOf(thread), this, Fences{});
  pendingArrivals -= count;
  if (drop)
    expectedArrivals -= count;
  if (!waiters.empty() || inFlight.empty())
    advanceIfComplete(thread);
  return state;
}

void Mbarrier::expect(Thread &thread, int64_t bytes, int32_t arrivals) {
  awaitInitialization(thread);
  advanceIfComplete(thread);
  thread.cluster().progress();
  pendingBytes += bytes;
  pendingArrivals += arrivals;
  if (bytes < 0)
    advanceIfComplete(thread);
}

void Mbarrier::receive(Thread &thread, Transfer transfer) {
  expect(thread, 0);
  thread.cluster().notify(&Observer::asyncAccess, thread, this, transfer.to, transfer.data->size(),
                          AsyncAccess::Write);
  sender = &thread;
  senderSite = thread.site();
  bytesInFlight += transfer.data->size();
  inFlight.push_back(std::move(transfer));
  if (!waiters.empty())
    advanceIfComplete(thread);
}

bool Mbarrier::test(Thread &thread, uint64_t parity, bool isRelaxed) {
  awaitInitialization(thread);
  if (!hasEnded(parity))
    advanceIfComplete(thread);
  if (!hasEnded(parity)) {
    thread.cluster().yield(thread, this);
    return false;
  }
  if (isRelaxed)
    thread.cluster().notify(&Observer::waitedRelaxed, thread, this);
  else
    thread.cluster().notify(&Observer::acquired, laneOf(thread), this);
  return true;
}

void Mbarrier::wait(Thread &thread, uint64_t parity) {
  awaitInitialization(thread);
  if (!hasEnded(parity))
    advanceIfComplete(thread);
  if (hasEnded(parity))
    return thread.cluster().notify(&Observer::acquired, laneOf(thread), this);
  waiters.push_back(&thread);
  thread.cluster().wait(thread, *this);
}

std::string Mbarrier::describe() const {
  std::string name = concat("the mbarrier at byte ", offset, " of workgroup memory");
  if (!initialized)
    return name + ", which is not initialised";
  return concat(name, ", whose phase ", phase, " lacks ", pendingArrivals, " of ", expectedArrivals,
                " arrivals and ", pendingBytes - bytesInFlight, " bytes");
}

} // namespace heddle::cpu
