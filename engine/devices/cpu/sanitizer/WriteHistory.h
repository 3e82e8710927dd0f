// Who wrote what in the last few sanitized launches, so that a wrong result can be traced.
#pragma once

#include "devices/cpu/sanitizer/Sanitizer.h"

#include <deque>

namespace heddle::cpu {

class WriteHistory {
public:
  struct Write {
    std::string kernel;
    Coordinates block;
    /// The position in its block.
    int thread;
    SourceRange site;
  };

  void add(const Job &job, Sanitizer &&sanitizer);
  /// Nothing if no thread is known to have written the byte, or if TMA did.
  std::optional<Write> lastWrite(const void *address);

private:
  struct Launch {
    /// Only its name and sites.
    Program program;
    Coordinates grid, block, cluster;
    std::vector<Timeline::Turn> turns;
    Shadow shadow;
  };
  std::deque<Launch> launches;
};

} // namespace heddle::cpu
