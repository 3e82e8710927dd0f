// The debugger's observer: it keeps a traced cluster in step, and writes its Trace.
#pragma once

#include "devices/Replay.h"
#include "devices/cpu/runtime/Cluster.h"

namespace heddle::cpu {

/// The bits of BlockRegisters::hooks. A block with neither runs at full speed.
constexpr int32_t kTraces = 1, kWatchesStores = 2;

/// One observe.value of the kernel.
struct ValueSite {
  int number = 0;
  size_t bytes = 0;
  std::optional<Layout> layout;
  /// Of a memref.
  int64_t elementBytes = 0;
};

class Recorder final : public Observer {
public:
  /// `launched` is the serial number of the launch's first cluster.
  Recorder(Replay &replay, Cluster &cluster, int64_t launched);

  // What a kernel calls.
  static void reach(Thread &thread, int statement);
  /// Where the thread is to put the value.
  static std::byte *slotFor(Thread &thread, const ValueSite *site);
  /// After a memref has been put there.
  static void noteMemref(Thread &thread, const ValueSite *site, std::byte *slot);
  static void willStore(Thread &thread, std::byte *address, size_t bytes);

  /// For the sanitizer, which runs on one core.
  static void noteFinding(const Diagnostic &finding);

  void started() override;
  void resumed() override;
  void finished() override;
  void failed() override;
  bool stalled() override;

  void copyIssued(Thread &thread, std::byte *to, size_t, const std::byte *, size_t) override;
  void copyLanded(Thread &, std::byte *to, size_t bytes, SiteId) override { land(to, bytes); }
  void asyncAccess(Thread &thread, const void *, const std::byte *address, size_t bytes,
                   AsyncAccess access) override;
  void asyncLanded(std::byte *to, size_t bytes) override { land(to, bytes); }
  void movedRows(CollectiveLanes &lanes, const RowMove &move) override;
  void storing(Thread &thread, std::byte *address, size_t bytes) override {
    willStore(thread, address, bytes);
  }
  void tensorAccess(Thread &thread, const void *, std::span<uint32_t> cells,
                    TensorAccess access) override;

private:
  static constexpr int kRunning = -1;
  struct Progress {
    /// The moment that let it go, and the statement at which it now waits for the next.
    int moment = -1, parkedAt = kRunning;
  };

  static Recorder &of(Thread &thread);
  Address addressOf(const void *pointer) const;
  void noteWrite(int thread, int cause, const std::byte *address, size_t bytes);
  void land(std::byte *to, size_t bytes);
  void finishWrite();
  void beginMoment(int statement, std::vector<bool> threads);
  /// Hands the trace over, and ends the run if that is wanted.
  void conclude();
  void stop();

  Replay &replay;
  Cluster &cluster;
  const int64_t launched;
  int64_t serial = 0;
  std::vector<const std::byte *> watched;
  bool hasEvent = false;

  /// Null unless this cluster is traced. The rest is only for one that is.
  std::shared_ptr<Trace> trace;
  std::vector<Progress> progress;
  size_t recordedBytes = 0;
  /// The last write, if its new bytes have yet to be read from there.
  const std::byte *unfinished = nullptr;
  /// Who asked for each asynchronous write, and when.
  std::map<const std::byte *, std::pair<int, int>> issuers;
};

} // namespace heddle::cpu
