#include "session/caller/Tuner.h"
#include "source/text/Encoding.h"

#include "Handles.h"
#include "Reports.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

constexpr double kDefaultBudgetSeconds = 60;
/// Each has a copy of the arrays on the device.
constexpr unsigned kMostDefaultJobs = 8;
constexpr int kMostJobs = 256;

tuner::Problem problemOf(const char *text, size_t size, const char *file,
                         const heddle_tune_options *options) {
  heddle_tune_options given = withDefaults(options);
  tuner::Problem problem{
      programOfSource(decodeSource(textOf(text, size, "text"), fileName(file)), fileName(file))};
  if (given.extent_count)
    problem.extents.assign(&required(given.extents, "extents"), given.extents + given.extent_count);
  for (int64_t extent : problem.extents)
    if (extent < 1 || extent > INT32_MAX)
      throw Error(Code::Argument,
                  "an extent is from 1 to 2147483647, not " + std::to_string(extent));
  return problem;
}

tuner::Limits limitsOf(const heddle_tune_options &options) {
  if (!(options.budget_seconds >= 0) || options.max_trials < 0)
    throw Error(Code::Argument, "the budget and the number of trials cannot be negative");
  if (options.jobs < 0 || options.jobs > kMostJobs)
    throw Error(Code::Argument, "there can be at most " + std::to_string(kMostJobs) + " jobs");
  size_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, kMostDefaultJobs);
  return {options.budget_seconds > 0 ? options.budget_seconds : kDefaultBudgetSeconds,
          size_t(options.max_trials), options.jobs ? options.jobs : cores};
}

} // namespace

heddle_error *heddle_tune(heddle_session *session, const char *text, size_t size, const char *file,
                          const heddle_tune_options *options, heddle_text **tuned,
                          heddle_text **report) {
  return guarded([&] {
    heddle_text *&changed = result(tuned, "tuned"), *&json = result(report, "report");
    heddle_tune_options given = withDefaults(options);
    auto onProgress = [&](const tuner::Progress &now) {
      heddle_tune_progress progress{
          now.op,          now.opCount, now.tried, now.candidateCount, now.baselineSeconds,
          now.bestSeconds, now.fraction};
      Callback callback(session->session.get());
      if (given.on_progress)
        given.on_progress(given.context, &progress);
    };
    tuner::Outcome outcome =
        tuner::tune(enter(session, "session"), problemOf(text, size, file, options),
                    limitsOf(given), onProgress);
    json = jsonText(outcome);
    changed = new heddle_text{std::move(outcome.text)};
  });
}

heddle_error *heddle_tune_candidates(heddle_session *session, const char *text, size_t size,
                                     const char *file, const heddle_tune_options *options,
                                     heddle_text **json) {
  return guarded([&] {
    heddle_text *&listing = result(json, "json");
    listing = jsonText(
        enter(session, "session").run(tuner::ListCandidates{problemOf(text, size, file, options)}));
  });
}

heddle_error *heddle_tune_measure(heddle_session *session, const char *text, size_t size,
                                  const char *file, const heddle_tune_options *options, size_t id,
                                  const char *candidate, heddle_text **trial) {
  return guarded([&] {
    heddle_text *&json = result(trial, "trial");
    json = jsonText(tuner::tryCandidate(enter(session, "session"),
                                        problemOf(text, size, file, options), id,
                                        &required(candidate, "candidate")));
  });
}

heddle_error *heddle_tune_apply(heddle_session *session, const char *text, size_t size,
                                const char *file, size_t id, const char *candidate,
                                heddle_text **tuned) {
  return guarded([&] {
    heddle_text *&changed = result(tuned, "tuned");
    changed = new heddle_text{
        enter(session, "session")
            .compile(tuner::ApplyWinners{problemOf(text, size, file, nullptr),
                                         {{id, &required(candidate, "candidate")}}})};
  });
}
