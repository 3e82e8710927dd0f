// The caller's side of tuning.
#pragma once

#include "session/caller/Session.h"
#include "session/protocol/TunerRequests.h"

#include <cmath>

namespace heddle::tuner {

struct Trial {
  enum class Status : uint8_t { Ok, Wrong, Failed };
  std::string candidate;
  Status status = Status::Ok;
  /// Infinite unless it is Ok.
  double seconds = HUGE_VAL;
  std::string message;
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

/// Holds `turn`, if there is one, while it uses the device.
Trial tryCandidate(Session &session, const Problem &problem, size_t id,
                   const std::string &candidate, std::mutex *turn = nullptr);

struct Outcome {
  std::string text;
  Listing listing;
  /// By the ids of the ops: the trials, the fastest first, and the candidate that was written.
  std::map<size_t, std::vector<Trial>> trials;
  std::map<size_t, std::string> winners;
  bool isInterrupted = false;
};
Outcome tune(Session &session, const Problem &problem, const Limits &limits,
             const std::function<void(const Progress &)> &onProgress);

} // namespace heddle::tuner
