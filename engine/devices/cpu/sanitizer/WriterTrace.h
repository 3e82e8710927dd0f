// Which thread last wrote each byte, over any number of sanitized launches, so that a wrong result
// can be traced.
//
// A copy passes the writers on. So a byte that TMA stored belongs to the thread that put it into
// workgroup memory, and one that stmatrix put there to the lane whose register held it.
#pragma once

#include "devices/cpu/sanitizer/Shadow.h"

namespace heddle::cpu {

class WriterTrace {
public:
  struct Write {
    std::string kernel;
    Coordinates block;
    /// The position in its block.
    int thread;
    SourceRange site;
  };

  void observe(Cluster &cluster);
  /// For copies and fills by the host. `from` may be null.
  void overwrite(const void *to, const void *from, size_t bytes);
  /// Nothing if no thread wrote the byte.
  std::optional<Write> lastWrite(const void *address);

private:
  class Tracer;
  struct KernelSites {
    std::string name;
    std::vector<SourceRange> sites;
  };
  struct TracedBlock {
    const KernelSites *kernel;
    Coordinates id;
  };

  void set(const std::byte *address, size_t bytes, AccessRecord writer);
  /// Where `from` has no writer in `blocks` from `firstBlock` on, `otherwise` takes its place.
  void copy(const std::byte *to, const std::byte *from, size_t bytes, size_t firstBlock,
            AccessRecord otherwise);

  std::vector<std::unique_ptr<KernelSites>> kernels;
  /// In the order in which they started. A record's time is its block's position here.
  std::vector<TracedBlock> blocks;
  Shadow shadow{/*mayPack=*/false};
};

} // namespace heddle::cpu
