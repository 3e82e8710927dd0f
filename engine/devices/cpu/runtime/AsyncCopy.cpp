#include "devices/cpu/runtime/AsyncCopy.h"

#include "devices/cpu/runtime/Cluster.h"
#include "strings/Text.h"

#include <algorithm>

namespace heddle::cpu {

AsyncWork::Copies &AsyncWork::copiesOf(Thread &thread) {
  if (copies.empty())
    copies.resize(thread.cluster().threads.size());
  return copies[thread.indexInCluster];
}

void AsyncWork::copy(Thread &thread, std::byte *to, uint32_t bytes, const std::byte *from,
                     uint32_t bytesRead) {
  thread.requireShared(to, bytes, "an asynchronous copy");
  thread.requireAligned(to, bytes, "the destination of an asynchronous copy");
  if (bytesRead)
    thread.requireAligned(from, bytes, "the source of an asynchronous copy");
  if (bytesRead > bytes)
    thread.fail(Code::OutOfBounds, concat("asks an asynchronous copy of ", bytes, " bytes to read ",
                                          int32_t(bytesRead)));
  thread.cluster().notify(&Observer::copyIssued, thread, to, bytes, from, bytesRead);
  Copies &own = copiesOf(thread);
  Copy &copy = own.inFlight.emplace_back(Copy{to, {}, bytes, thread.site(), own.committedGroups});
  if (bytesRead == 16)
    std::memcpy(copy.data.data(), from, 16);
  else if (bytesRead)
    std::memcpy(copy.data.data(), from, bytesRead);
}

void AsyncWork::deliver(Thread &thread, std::byte *to, std::span<const std::byte> data) {
  thread.requireShared(to, data.size(), "a copy to LDS");
  thread.cluster().notify(&Observer::copyIssued, thread, to, data.size(), nullptr, 0);
  Copies &own = copiesOf(thread);
  Copy &copy = own.inFlight.emplace_back(
      Copy{to, {}, uint32_t(data.size()), thread.site(), own.committedGroups});
  std::ranges::copy(data, copy.data.begin());
}

void AsyncWork::commitCopies(Thread &thread) { ++copiesOf(thread).committedGroups; }

void AsyncWork::landCopies(Thread &thread, std::optional<uint32_t> pending) {
  Copies &own = copiesOf(thread);
  auto copy = own.inFlight.begin();
  for (; copy != own.inFlight.end(); ++copy) {
    if (pending && own.committedGroups - copy->group <= *pending)
      break;
    if (copy->bytes == 16)
      std::memcpy(copy->to, copy->data.data(), 16);
    else
      std::memcpy(copy->to, copy->data.data(), copy->bytes);
    thread.cluster().notify(&Observer::copyLanded, thread, copy->to, copy->bytes, copy->site);
  }
  own.inFlight.erase(own.inFlight.begin(), copy);
}

void AsyncWork::Queue::commit(Cluster &cluster) {
  cluster.notify(&Observer::committed, open.end);
  committed.push_back(std::exchange(open, {}));
}

void AsyncWork::Queue::complete(size_t pending) {
  while (committed.size() > pending) {
    for (const auto &action : committed.front().actions)
      action();
    retired = committed.front().end;
    committed.erase(committed.begin());
  }
}

void AsyncWork::finish(Cluster &cluster) {
  for (auto &[owner, each] : queues) {
    each.commit(cluster);
    each.complete(0);
  }
  queues.clear();
}

} // namespace heddle::cpu
