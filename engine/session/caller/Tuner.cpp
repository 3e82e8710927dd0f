#include "session/caller/Tuner.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <iterator>
#include <mutex>
#include <numeric>
#include <poll.h>
#include <thread>

namespace heddle::tuner {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kTickMilliseconds = 100;
/// For checking and timing one candidate, which may have hung.
constexpr double kTrialTimeoutSeconds = 120;
/// The op as it is written, and the most promising candidate.
constexpr size_t kTrialsDespiteBudget = 2;
/// Timings that are closer than this say nothing about which is faster.
constexpr double kNoise = 1.01;
/// The fastest of many single timings is partly luck. So the search ends by timing this many
/// leaders, and the op as it is written, in turn until each has been timed this often.
constexpr size_t kLeaders = 3, kTimings = 3;
/// The part of the budget that is kept for that.
constexpr double kConfirmingShare = 0.25;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool isInterruption(const Error &error) {
  return error.diagnostics().front().code == Code::Interrupted;
}

/// The trials of one op. Each thread has a session, and takes the next candidate when it is free.
class Search {
public:
  Search(const Problem &problem, const Listing &listing, const TunableOp &op, std::string device,
         const Limits &limits)
      : problem(problem), id(op.id), candidates(op.candidates), takesTurns(!listing.isEstimated) {
    if (limits.maxTrials)
      candidates.resize(std::min(candidates.size(), limits.maxTrials + 1));
    while (sessions.size() < std::min(limits.jobs, candidates.size()))
      sessions.emplace_back(device, listing.target);
    running = sessions.size();
    for (Session &session : sessions)
      threads.emplace_back([this, &session] { work(session); });
  }

  ~Search() { stop(); }

  bool isRunning() const { return running > 0; }

  void describe(Progress &progress) {
    std::scoped_lock lock(mutex);
    progress.tried = trials.size();
    progress.candidateCount = candidates.size();
    auto known = [](double seconds) { return std::isinf(seconds) ? 0 : seconds; };
    double best = HUGE_VAL;
    for (const auto &[index, trial] : trials)
      best = std::min(best, trial.seconds);
    progress.bestSeconds = known(best);
    progress.baselineSeconds = trials.contains(0) ? known(trials[0].seconds) : 0;
  }

  bool hasFirstTrials() {
    std::scoped_lock lock(mutex);
    return size_t(std::distance(trials.begin(), trials.lower_bound(kTrialsDespiteBudget))) ==
           kTrialsDespiteBudget;
  }

  /// From now on, only the leaders are timed.
  void tryNoMore() { isConfirming = takesTurns; }

  /// The fastest first.
  std::vector<Trial> finish() {
    stop();
    if (failure && trials.empty())
      std::rethrow_exception(failure);
    std::vector<Trial> ranked;
    llvm::append_range(ranked, llvm::make_second_range(trials));
    std::ranges::sort(ranked, {}, &Trial::seconds);
    return ranked;
  }

private:
  std::optional<size_t> pick() {
    std::scoped_lock lock(mutex);
    if (isStopping)
      return std::nullopt;
    if (next < candidates.size() && !isConfirming)
      return next++;
    if (!takesTurns)
      return std::nullopt;
    std::vector<size_t> leaders;
    for (const auto &[index, trial] : trials)
      if (trial.status == Trial::Status::Ok)
        leaders.push_back(index);
    std::ranges::sort(leaders, {}, [&](size_t index) { return index ? trials[index].seconds : 0; });
    leaders.resize(std::min(leaders.size(), kLeaders + 1));
    auto least =
        std::ranges::min_element(leaders, {}, [&](size_t index) { return repeats[index]; });
    if (least == leaders.end() || repeats[*least] + 1 == kTimings)
      return std::nullopt;
    ++repeats[*least];
    return *least;
  }

  /// A trial's time is the median of its timings. One that has ever failed stays so.
  void record(size_t index, Trial trial) {
    std::scoped_lock lock(mutex);
    if (trials.contains(index) && trials[index].status != Trial::Status::Ok)
      return;
    if (trial.status == Trial::Status::Ok) {
      std::vector<double> &all = timings[index];
      all.insert(std::ranges::upper_bound(all, trial.seconds), trial.seconds);
      trial.seconds = std::midpoint(all[(all.size() - 1) / 2], all[all.size() / 2]);
    }
    trials[index] = std::move(trial);
  }

  void work(Session &session) {
    try {
      while (std::optional<size_t> index = pick())
        record(*index, tryCandidate(session, problem, id, candidates[*index],
                                    takesTurns ? &turn : nullptr));
    } catch (...) {
      std::scoped_lock lock(mutex);
      if (!isStopping)
        failure = std::current_exception();
    }
    --running;
  }

  void stop() {
    isStopping = true;
    for (Session &session : sessions)
      session.interrupt.raise();
    threads.clear();
  }

  const Problem &problem;
  size_t id;
  std::vector<std::string> candidates;
  bool takesTurns;
  std::deque<Session> sessions;
  std::atomic<size_t> running = 0;
  std::atomic<bool> isStopping = false, isConfirming = false;
  std::mutex turn;
  /// Guards what follows, but for the threads.
  std::mutex mutex;
  size_t next = 0;
  std::map<size_t, Trial> trials;
  std::map<size_t, std::vector<double>> timings;
  /// The further timings that have been begun.
  std::map<size_t, size_t> repeats;
  std::exception_ptr failure;
  std::vector<std::jthread> threads;
};

/// Nothing if the op is best left as it is written.
std::optional<std::string> winnerOf(const TunableOp &op, const std::vector<Trial> &ranked) {
  auto secondsFor = [&](const std::string &candidate) {
    auto found = std::ranges::find(ranked, candidate, &Trial::candidate);
    return found == ranked.end() ? HUGE_VAL : found->seconds;
  };
  if (!ranked.empty() && kNoise * ranked.front().seconds < secondsFor(""))
    return ranked.front().candidate;
  // The first candidate is what an op with no config gets anyway. Writing it down keeps it so, but
  // for a long sum, which is split only without one.
  const std::string &chosen = op.candidates.at(1);
  bool isAsFast = std::isfinite(secondsFor(chosen)) && secondsFor(chosen) <= 1.05 * secondsFor("");
  return !op.hasConfig && isAsFast ? std::optional(chosen) : std::nullopt;
}

bool waitForInterruption(const Session &session) {
  pollfd signal{session.interrupt.descriptor(), POLLIN};
  return poll(&signal, 1, kTickMilliseconds) > 0;
}

} // namespace

Trial tryCandidate(Session &session, const Problem &problem, size_t id,
                   const std::string &candidate, std::mutex *turn) {
  PrepareTrials op{problem, id};
  session.run(op);
  try {
    session.run(CompileTrial{op, candidate});
    auto lock = turn ? std::unique_lock(*turn) : std::unique_lock<std::mutex>();
    auto [seconds, difference] = session.run(RunTrial{op}, kTrialTimeoutSeconds);
    if (difference.empty())
      return {candidate, Trial::Status::Ok, seconds};
    return {.candidate = candidate, .status = Trial::Status::Wrong, .message = difference};
  } catch (const Error &error) {
    if (isInterruption(error))
      throw;
    return {.candidate = candidate, .status = Trial::Status::Failed, .message = error.what()};
  }
}

Outcome tune(Session &session, const Problem &problem, const Limits &limits,
             const std::function<void(const Progress &)> &onProgress) {
  Clock::time_point start = Clock::now();
  Outcome outcome{.listing = session.run(ListCandidates{problem})};
  auto &[text, listing, trials, winners, isInterrupted] = outcome;
  const std::vector<TunableOp> &ops = listing.ops;
  // An op that cannot take a config should not cost a search to find that out.
  for (const TunableOp &op : ops)
    winners[op.id] = op.candidates.at(1);
  // A separate session: the winners are written even while the user's is being interrupted.
  Session writer("cpu", listing.target);
  writer.compile(ApplyWinners{problem, std::exchange(winners, {})});

  std::string device = listing.isEstimated ? "cpu" : session.deviceName();
  for (auto [index, op] : llvm::enumerate(ops)) {
    if (!isInterrupted) {
      Clock::time_point opStart = Clock::now();
      double share = (limits.budgetSeconds - secondsSince(start)) / (ops.size() - index);
      Search search(problem, listing, op, device, limits);
      for (bool goesOn = true; goesOn;) {
        isInterrupted = waitForInterruption(session);
        double spent = share > 0 ? std::min(secondsSince(opStart) / share, 1.0) : 1;
        if (spent > 1 - kConfirmingShare && search.hasFirstTrials())
          search.tryNoMore();
        goesOn = !isInterrupted && search.isRunning() && (spent < 1 || !search.hasFirstTrials());
        Progress progress{index, ops.size()};
        search.describe(progress);
        progress.fraction =
            (index + std::max(spent, double(progress.tried) / progress.candidateCount)) /
            ops.size();
        onProgress(progress);
      }
      trials[op.id] = search.finish();
    }
    if (std::optional<std::string> winner = winnerOf(op, trials[op.id]))
      winners[op.id] = *winner;
  }
  text = writer.compile(ApplyWinners{problem, winners});
  return outcome;
}

} // namespace heddle::tuner
