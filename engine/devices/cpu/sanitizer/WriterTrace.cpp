#include "devices/cpu/sanitizer/WriterTrace.h"

#include "devices/cpu/runtime/Cluster.h"

namespace heddle::cpu {

class WriterTrace::Tracer final : public Observer {
public:
  Tracer(WriterTrace &trace, Cluster &cluster, const KernelSites &kernel)
      : trace(trace), cluster(cluster), kernel(kernel) {}

  void started() override {
    firstBlock = trace.blocks.size();
    for (const Block &block : cluster.blocks)
      trace.blocks.push_back({&kernel, block.registers.id});
  }
  void stored(Thread &thread, const std::byte *address, size_t bytes) override {
    trace.set(address, bytes, writer(thread, thread.site()));
  }
  void copyLanded(Thread &thread, std::byte *to, size_t bytes, SiteId site) override {
    trace.set(to, bytes, writer(thread, site));
  }
  void asyncAccess(Thread &thread, const void *, const std::byte *address, size_t bytes,
                   AsyncAccess access) override {
    if (access == AsyncAccess::Write && cluster.sharedOffset(address))
      stored(thread, address, bytes);
  }
  void copiedOut(Thread &thread, const std::byte *to, const std::byte *from,
                 size_t bytes) override {
    trace.copy(to, from, bytes, firstBlock, writer(thread, thread.site()));
  }
  void movedRows(CollectiveLanes &lanes, const RowMove &move) override {
    if (!move.isStore)
      return;
    size_t perLane = move.pieces.size() / RowMove::kLanes;
    for (size_t index = 0; index < move.pieces.size(); ++index) {
      RowMove::Piece piece = move.pieces[index];
      stored(lanes.thread(index / perLane),
             loadAs<const std::byte *>(lanes.input(piece.row)) + piece.byte, move.pieceBytes);
    }
  }

private:
  AccessRecord writer(const Thread &thread, SiteId site) const {
    return AccessRecord::of(firstBlock + thread.block().registers.rank, thread.registers.index,
                            site, AccessKind::Write);
  }

  WriterTrace &trace;
  Cluster &cluster;
  const KernelSites &kernel;
  size_t firstBlock = 0;
};

void WriterTrace::observe(Cluster &cluster) {
  const Program &program = cluster.job.program;
  auto known = std::ranges::find_if(kernels, [&](const auto &kernel) {
    return kernel->name == program.kernel && kernel->sites == program.sites;
  });
  if (known == kernels.end())
    known = kernels.emplace(known, new KernelSites{program.kernel, program.sites});
  cluster.observers.push_back(std::make_unique<Tracer>(*this, cluster, **known));
}

void WriterTrace::overwrite(const void *to, const void *from, size_t bytes) {
  const auto *begin = static_cast<const std::byte *>(to);
  if (from)
    copy(begin, static_cast<const std::byte *>(from), bytes, 0, {});
  else
    set(begin, bytes, {});
}

std::optional<WriterTrace::Write> WriterTrace::lastWrite(const void *address) {
  AccessRecord writer = shadow.pageOf(address).lastWrite(address);
  if (writer.kind == AccessKind::None)
    return std::nullopt;
  const TracedBlock &block = blocks[writer.time];
  return Write{block.kernel->name, block.id, int(writer.agent), block.kernel->sites[writer.site]};
}

void WriterTrace::set(const std::byte *address, size_t bytes, AccessRecord writer) {
  forEachPage(address, bytes, [&](const std::byte *at, size_t part) {
    shadow.pageOf(at).setLastWrite(at, part, writer);
    return true;
  });
}

void WriterTrace::copy(const std::byte *to, const std::byte *from, size_t bytes, size_t firstBlock,
                       AccessRecord otherwise) {
  for (size_t done = 0, part; done < bytes; done += part) {
    const ShadowPage &page = shadow.pageOf(from + done);
    size_t cellBytes = size_t{1} << page.cellShift;
    part = std::min(bytes - done, cellBytes - ShadowPage::offsetOf(from + done) % cellBytes);
    AccessRecord writer = page.lastWrite(from + done);
    set(to + done, part,
        writer.kind != AccessKind::None && writer.time >= firstBlock ? writer : otherwise);
  }
}

} // namespace heddle::cpu
