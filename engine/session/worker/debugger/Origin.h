// Where a value came from: back through the ops that made it, and the memory that held it.
//
//     store to %out[5]  <-  %v = mulf  <-  %t = load %shared[5]  <-  store to %shared[5], thread 37
//
// The trace says which moment gave each value, and which wrote each byte. For a byte of global
// memory that another block wrote, one more run finds that block, and another traces it.
#pragma once

#include "session/protocol/DebugRequests.h"
#include "session/worker/debugger/Run.h"

namespace heddle::debugger {

/// An element of a value or of memory, as a thread saw it before a moment.
struct Lead {
  int64_t serial = 0;
  int moment = 0, thread = 0;
  /// Null for memory.
  mlir::Value value = nullptr;
  Coordinates element;
  Address address = 0;
  /// What memory is called, and what it was seen to hold.
  std::string name;
  std::optional<Number> number;
};

/// The serial number of the state after the call.
constexpr int64_t kEndOfCall = INT64_MAX;

class Origins {
public:
  explicit Origins(Run &run) : run(run) {}

  /// The chain from a lead, or on from a link, as far as it is worth reading.
  std::vector<request::Origin::Link> follow(const Lead &lead);
  std::vector<request::Origin::Link> follow(int64_t link);
  /// The moment and the thread of a link.
  const Lead &placeOf(int64_t link) const;

private:
  struct Step {
    request::Origin::Link link;
    Lead place;
    std::vector<Lead> sources;
    /// They are a few of many, so the user chooses.
    bool isSummary = false;
  };
  class Explainer;

  const Step &stepNumbered(int64_t link) const;
  Step resolve(const Lead &lead);
  void expand(size_t step, int depth, std::vector<request::Origin::Link> &chain);

  Run &run;
  std::deque<Step> steps;
  /// How many more blocks this question may look for.
  int searches = 0;
};

} // namespace heddle::debugger
