// What `heddle tune` and `:tune` share: their options, the progress bar and the report.
#pragma once

#include "support/Report.h"

#include <functional>

namespace repl {

struct TuneOptions {
  /// `valueOf` gives a flag's text, or nothing. A wrong one is a UsageError.
  explicit TuneOptions(const std::function<std::optional<std::string>(const char *)> &valueOf);
  /// Valid for as long as this is.
  heddle_tune_options forLibrary() const;

  double budgetSeconds = 0;
  int64_t trials = 0, jobs = 0;
  std::vector<int64_t> extents;
};

struct Tuned {
  std::string text;
  /// As heddle_tune gives it.
  Json report;
};

/// Shows a progress bar if standard error is a terminal. Fails if there is nothing to tune.
Tuned tune(heddle_session *session, const Source &source, const TuneOptions &options);

/// The fastest trials of each op, and what became of the rest.
std::string formatTuning(const Json &report);

/// Writes the tuned text over the file that it came from, unless that has changed since.
void writeBack(const Source &source, const std::string &tuned);

} // namespace repl
