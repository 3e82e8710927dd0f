#include "tuner/Tuning.h"

#include "Subcommand.h"
#include "support/Files.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <unistd.h>

namespace repl {
namespace {

constexpr size_t kShownTrials = 5;
constexpr int kBarWidth = 24;

int64_t countIn(std::string_view text, const char *flag) {
  std::optional<int64_t> count = toInteger(text);
  if (!count || *count < 1 || *count > INT32_MAX)
    throw UsageError{concat(flag, " takes whole numbers above 0, not '", text, "'")};
  return *count;
}

class ProgressBar {
public:
  ~ProgressBar() {
    if (isShown)
      std::fputs("\r\033[K", stderr);
  }

  void show(const heddle_tune_progress &progress) {
    int filled = std::lround(progress.fraction * kBarWidth);
    std::string line = concat("[", std::string(filled, '#'), std::string(kBarWidth - filled, '.'),
                              "] ", progress.tried, " of ", progress.candidate_count);
    if (progress.op_count > 1)
      line += concat(", op ", progress.op + 1, " of ", progress.op_count);
    if (progress.best_seconds > 0)
      line += ", best " + duration(progress.best_seconds);
    if (progress.baseline_seconds > 0)
      line += formatted(" (%.2fx)", progress.baseline_seconds / progress.best_seconds);
    line.resize(std::min<size_t>(line.size(), terminalSize().columns - 1));
    std::fprintf(stderr, "\r%s\033[K", line.c_str());
    isShown = true;
  }

private:
  bool isShown = false;
};

/// What follows `key` in a candidate, up to one of the signs in `end`.
std::string after(std::string_view candidate, std::string_view key, std::string_view end) {
  size_t start = candidate.find(key);
  if (start == std::string_view::npos)
    return "";
  candidate.remove_prefix(start + key.size());
  return std::string(candidate.substr(0, candidate.find_first_of(end)));
}

std::string summarize(const std::string &candidate) {
  if (candidate.empty())
    return "as written";
  std::string instruction = after(candidate, "mma_layout<", ">");
  return concat("workgroup [", after(candidate, "workgroup = [", "]"), "], reduction [",
                after(candidate, "reduction = [", "]"), "], ",
                instruction.empty() ? "multiply-adds" : instruction, ", ",
                after(candidate, "workgroup_size = [", ","), " threads, prefetch ",
                after(candidate, "prefetch_num_stages = ", ",>"),
                candidate.find("<Transpose>") == std::string::npos ? "" : ", transposed");
}

std::string formatOp(const Json &op) {
  const Json &trials = op.at("trials");
  std::string text = concat(
      styled(Style::Bold, concat(op.at("range").at("file").get<std::string>(), ":",
                                 op.at("range").at("line").get<int>(), ": ",
                                 op.at("op").get<std::string>(), " ", join(op.at("extents"), "x"))),
      ", ", trials.size(), " of ", op.at("candidate_count").get<size_t>(), " configs tried\n");
  std::map<std::string, std::vector<const Json *>> rejected;
  size_t rank = 0;
  for (const Json &trial : trials) {
    std::string candidate = trial.at("candidate");
    if (trial.at("status") != "ok") {
      rejected[trial.at("status")].push_back(&trial);
    } else if (rank++ < kShownTrials || candidate.empty()) {
      double seconds = trial.at("seconds"), operations = op.at("operations");
      std::string row =
          concat(alignedRight(duration(seconds), 10),
                 formatted(" %7.1f TFLOP/s  ", operations / seconds / 1e12), summarize(candidate));
      text += (op.at("winner") == candidate ? styled(Style::Green, "* " + row) : "  " + row) + "\n";
    }
  }
  for (const auto &[status, all] : rejected)
    text += concat("  ", all.size(), status == "wrong" ? " gave a wrong result" : " failed",
                   ", such as ", summarize(all.front()->at("candidate")), ": ",
                   all.front()->at("message").get<std::string>(), "\n");
  return op.at("winner").is_null() ? text + "  The op is left as it is.\n" : text;
}

} // namespace

TuneOptions::TuneOptions(const std::function<std::optional<std::string>(const char *)> &valueOf) {
  if (std::optional<std::string> text = valueOf("--budget")) {
    budgetSeconds = toNumber(*text).value_or(0);
    if (!(budgetSeconds > 0))
      throw UsageError{"--budget takes a number of seconds above 0"};
  }
  for (auto [flag, count] : {std::pair("--trials", &trials), std::pair("--jobs", &jobs)})
    if (std::optional<std::string> text = valueOf(flag))
      *count = countIn(*text, flag);
  if (std::optional<std::string> text = valueOf("--extents"))
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = text->find('x', start);
      extents.push_back(countIn(text->substr(start, end - start), "--extents"));
    }
}

heddle_tune_options TuneOptions::forLibrary() const {
  return {sizeof(heddle_tune_options),
          budgetSeconds,
          trials,
          int(jobs),
          extents.data(),
          extents.size()};
}

Tuned tune(heddle_session *session, const Source &source, const TuneOptions &options) {
  ProgressBar bar;
  heddle_tune_options given = options.forLibrary();
  given.context = &bar;
  if (isatty(STDERR_FILENO))
    given.on_progress = [](void *context, const heddle_tune_progress *progress) {
      static_cast<ProgressBar *>(context)->show(*progress);
    };
  Text text, report;
  check(heddle_tune(session, source.text.data(), source.text.size(), source.name.c_str(), &given,
                    text.out(), report.out()));
  Tuned tuned{toString(text), toJson(report)};
  if (tuned.report.at("ops").empty())
    throw Failure(
        "argument",
        "there is nothing to tune: no matrix product, convolution, reduction or attention in " +
            source.name + " becomes a kernel");
  return tuned;
}

std::string formatTuning(const Json &report) {
  std::string text, target = report.at("target");
  for (const Json &op : report.at("ops"))
    text += formatOp(op);
  if (report.at("interrupted"))
    text += "Interrupted: the best so far is kept.\n";
  if (report.at("estimated"))
    return text + "No " + target +
           " GPU is in use, so each time is an estimate from the profile.\n";
  return concat(text, "Timed on ", report.at("device").get<std::string>(), " (", target, ").\n");
}

void writeBack(const Source &source, const std::string &tuned) {
  // A file is not changed for its encoding alone.
  if (tuned == decodeText(source.text).text)
    return;
  if (readFile(source.name) != source.text)
    throw Failure("file", source.name + " has changed since the tuning began, so it is left alone");
  writeFile(source.name, {tuned});
}

} // namespace repl
