#include "session/tuner/Tuner.h"

#include "source/DeclaredTarget.h"

#include <deque>
#include <poll.h>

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

Json requestFor(const Problem &problem) {
  Json program{{"text", problem.text},
               {"file", problem.file},
               {"commentTarget", targetNameInComments(problem.text)}};
  return {{"program", program}, {"extents", problem.extents}};
}

bool isInterruption(const Error &error) {
  return error.diagnostics().front().code == Code::Interrupted;
}

double secondsOf(const Json &trial) { return trial.value("seconds", HUGE_VAL); }

/// The trials of one op. Each thread has a session, and takes the next candidate when it is free.
class Search {
public:
  Search(const Problem &problem, const Json &listing, const Json &op, std::string device,
         const Limits &limits)
      : problem(problem), id(op.at("id")), candidates(op.at("candidates")),
        takesTurns(!listing.at("estimated")) {
    if (limits.maxTrials)
      candidates.resize(std::min(candidates.size(), limits.maxTrials + 1));
    while (sessions.size() < std::min(limits.jobs, candidates.size()))
      sessions.emplace_back(device, listing.at("target").get<std::string>());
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
      best = std::min(best, secondsOf(trial));
    progress.bestSeconds = known(best);
    progress.baselineSeconds = trials.contains(0) ? known(secondsOf(trials[0])) : 0;
  }

  bool hasFirstTrials() {
    std::scoped_lock lock(mutex);
    return size_t(std::distance(trials.begin(), trials.lower_bound(kTrialsDespiteBudget))) ==
           kTrialsDespiteBudget;
  }

  /// From now on, only the leaders are timed.
  void tryNoMore() { isConfirming = takesTurns; }

  /// The fastest first.
  std::vector<Json> finish() {
    stop();
    if (failure && trials.empty())
      std::rethrow_exception(failure);
    std::vector<Json> ranked;
    llvm::append_range(ranked, llvm::make_second_range(trials));
    std::ranges::sort(ranked, {}, secondsOf);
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
      if (trial.at("status") == "ok")
        leaders.push_back(index);
    std::ranges::sort(leaders, {},
                      [&](size_t index) { return index ? secondsOf(trials[index]) : 0; });
    leaders.resize(std::min(leaders.size(), kLeaders + 1));
    auto least =
        std::ranges::min_element(leaders, {}, [&](size_t index) { return repeats[index]; });
    if (least == leaders.end() || repeats[*least] + 1 == kTimings)
      return std::nullopt;
    ++repeats[*least];
    return *least;
  }

  /// A trial's time is the median of its timings. One that has ever failed stays so.
  void record(size_t index, Json trial) {
    std::scoped_lock lock(mutex);
    if (trials.contains(index) && trials[index].at("status") != "ok")
      return;
    if (trial.at("status") == "ok") {
      std::vector<double> &all = timings[index];
      all.insert(std::ranges::upper_bound(all, secondsOf(trial)), secondsOf(trial));
      trial["seconds"] = std::midpoint(all[(all.size() - 1) / 2], all[all.size() / 2]);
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
  std::map<size_t, Json> trials;
  std::map<size_t, std::vector<double>> timings;
  /// The further timings that have been begun.
  std::map<size_t, size_t> repeats;
  std::exception_ptr failure;
  std::vector<std::jthread> threads;
};

/// Null if the op is best left as it is written.
Json winnerOf(const Json &op, const std::vector<Json> &ranked) {
  auto secondsFor = [&](const Json &candidate) {
    auto found = std::ranges::find(ranked, candidate,
                                   [](const Json &trial) { return trial.at("candidate"); });
    return found == ranked.end() ? HUGE_VAL : secondsOf(*found);
  };
  if (!ranked.empty() && kNoise * secondsOf(ranked.front()) < secondsFor(""))
    return ranked.front().at("candidate");
  // The first candidate is what an op with no config gets anyway. Writing it down keeps it so.
  const Json &chosen = op.at("candidates").at(1);
  return op.at("has_config") || std::isinf(secondsFor(chosen)) ? Json() : chosen;
}

bool waitForInterruption(const Session &session) {
  pollfd signal{session.interrupt.descriptor(), POLLIN};
  return poll(&signal, 1, kTickMilliseconds) > 0;
}

} // namespace

Json listCandidates(Session &session, const Problem &problem) {
  Json listing = session.run("tune-list", requestFor(problem));
  listing.erase("diagnostics");
  return listing;
}

Json tryCandidate(Session &session, const Problem &problem, size_t id, const std::string &candidate,
                  std::mutex *turn) {
  Json request = requestFor(problem), trial;
  request["id"] = id;
  request["candidate"] = candidate;
  // What fails here would fail for every candidate.
  session.run("tune-prepare", request);
  try {
    session.run("tune-compile", request);
    auto lock = turn ? std::unique_lock(*turn) : std::unique_lock<std::mutex>();
    trial = session.run("tune-run", request, kTrialTimeoutSeconds);
  } catch (const Error &error) {
    if (isInterruption(error))
      throw;
    trial = {{"status", "failed"}, {"message", error.what()}};
  }
  trial["candidate"] = candidate;
  return trial;
}

std::string applyWinners(Session &session, const Problem &problem,
                         const std::map<size_t, std::string> &winners) {
  Json request = requestFor(problem);
  request["winners"] = winners;
  return session.compile("tune-apply", request).at("text");
}

Outcome tune(Session &session, const Problem &problem, const Limits &limits,
             const std::function<void(const Progress &)> &onProgress) {
  Clock::time_point start = Clock::now();
  Json report = listCandidates(session, problem);
  Json &ops = report.at("ops");
  std::map<size_t, std::string> winners;
  // An op that cannot take a config should not cost a search to find that out.
  for (const Json &op : ops)
    winners[op.at("id")] = op.at("candidates").at(1);
  // Of its own, since the winners are written even while the user's session is being interrupted.
  Session writer("cpu", report.at("target").get<std::string>());
  applyWinners(writer, problem, std::exchange(winners, {}));

  std::string device = report.at("estimated") ? "cpu" : session.deviceName();
  bool isInterrupted = false;
  for (auto [index, op] : llvm::enumerate(ops)) {
    std::vector<Json> trials;
    if (!isInterrupted) {
      Clock::time_point opStart = Clock::now();
      double share = (limits.budgetSeconds - secondsSince(start)) / (ops.size() - index);
      Search search(problem, report, op, device, limits);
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
      trials = search.finish();
    }
    op["candidate_count"] = op.at("candidates").size();
    op["trials"] = trials;
    if (const Json &winner = op["winner"] = winnerOf(op, trials); !winner.is_null())
      winners[op.at("id")] = winner;
    op.erase("candidates");
  }
  report["interrupted"] = isInterrupted;
  return {applyWinners(writer, problem, winners), report};
}

} // namespace heddle::tuner
