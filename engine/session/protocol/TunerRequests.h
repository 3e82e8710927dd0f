// What a worker is asked while tuning. A candidate is a compilation_info, or empty for the op as it
// is written.
#pragma once

#include "session/protocol/Program.h"

namespace heddle::tuner {

struct Problem {
  Program program;
  /// For the dynamic loops.
  std::vector<int64_t> extents;
};

struct TunableOp {
  size_t id = 0;
  std::string name, function;
  SourceRange range;
  bool hasConfig = false;
  std::vector<int64_t> extents;
  std::vector<std::string> candidates;
};

struct Listing {
  std::string device, target;
  bool isEstimated = false;
  std::vector<TunableOp> ops;
};

struct ListCandidates {
  using Reply = Listing;
  Problem problem;
};

/// Makes the op's arrays and its reference. What fails here would fail for every candidate.
struct PrepareTrials {
  using Reply = Done;
  Problem problem;
  size_t id = 0;
};

/// Apart from the run, since workers compile side by side but have to take turns on a GPU.
struct CompileTrial {
  using Reply = Done;
  PrepareTrials op;
  std::string candidate;
};

struct RunTrial {
  struct Reply {
    double seconds = 0;
    /// Empty if the results are right.
    std::string difference;
  };
  PrepareTrials op;
};

/// Replies with the edited text.
struct ApplyWinners {
  using Reply = std::string;
  Problem problem;
  std::map<size_t, std::string> winners;
};

} // namespace heddle::tuner
