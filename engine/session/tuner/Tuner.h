// The caller's side of tuning. heddle_tune's comments say what the JSON holds.
#pragma once

#include "session/Session.h"

namespace heddle::tuner {

struct Problem {
  std::string text, file;
  std::vector<int64_t> extents;
};

struct Progress {
  size_t op = 0, opCount = 0;
  size_t tried = 0, candidateCount = 0;
  double baselineSeconds = 0, bestSeconds = 0;
  double fraction = 0;
};

struct Limits {
  double budgetSeconds = 0;
  size_t maxTrials = 0;
  size_t jobs = 0;
};

Json listCandidates(Session &session, const Problem &problem);

/// Holds `turn`, if there is one, while it uses the device.
Json tryCandidate(Session &session, const Problem &problem, size_t id, const std::string &candidate,
                  std::mutex *turn = nullptr);

std::string applyWinners(Session &session, const Problem &problem,
                         const std::map<size_t, std::string> &winners);

struct Outcome {
  std::string text;
  Json report;
};
Outcome tune(Session &session, const Problem &problem, const Limits &limits,
             const std::function<void(const Progress &)> &onProgress);

} // namespace heddle::tuner
