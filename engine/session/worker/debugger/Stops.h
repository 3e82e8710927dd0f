// The moments of a trace at which the debugger stops by itself.
#pragma once

#include "session/protocol/DebugRequests.h"
#include "session/worker/debugger/Condition.h"

namespace heddle::debugger {

struct Hit {
  int moment = 0, thread = 0;
  /// The frame to show.
  size_t depth = SIZE_MAX;
  std::string reason, message;
  std::vector<int> breakpoints;
  Diagnostics findings;
};

/// How many of a visible moment's frames were on their lines already, when the thread last ran.
size_t unchangedDepth(const View &view);

class Stops {
public:
  struct Line {
    int number;
    SourceRange site;
    Condition condition;
  };
  struct Watch {
    int number;
    std::string name;
    Address address;
    ElementType type;
    Condition condition;
  };

  /// Whether only a trace can tell that a cluster has no stop.
  bool needsTrace(const Source &source, const std::string &kernel,
                  std::span<const Extent3> blocks) const;
  /// Among the moments from `begin` up to `end`: the first, or else the last.
  std::optional<Hit> find(const View &view, int begin, int end, bool isForward) const;

  std::vector<Line> lines;
  std::vector<Watch> watches;
  bool atNotFinite = false;

private:
  std::optional<Hit> at(const View &view) const;
  std::optional<Hit> atLine(const View &view) const;
  std::optional<Hit> atWatch(const View &view) const;
};

} // namespace heddle::debugger
