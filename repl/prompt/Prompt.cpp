#include "prompt/Prompt.h"

#include "Interpreter.h"
#include "prompt/Completion.h"
#include "prompt/SavedHistory.h"
#include "support/Interruption.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <clocale>
#include <histedit.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace repl {
namespace {

constexpr size_t kMostListed = 120;
/// Brackets a part of the prompt that takes no room.
constexpr char kInvisible = '\1';

/// The rest of a paste, or keys that were typed ahead.
int waitingBytes() {
  int bytes = 0;
  return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 ? bytes : 0;
}

/// libedit's own reader misses a Ctrl-C that does not arrive just while it waits.
int readKey(EditLine *editor, wchar_t *key) {
  for (std::mbstate_t state{};;) {
    pollfd input{STDIN_FILENO, POLLIN};
    int ready = wasInterrupted() ? 0 : poll(&input, 1, -1);
    if (wasInterrupted())
      return -1;
    char byte = 0;
    if (ready <= 0)
      continue;
    if (read(STDIN_FILENO, &byte, 1) != 1)
      return 0;
    size_t size = std::mbrtowc(key, &byte, 1, &state);
    if (size <= 1)
      return 1;
    if (size == size_t(-1))
      state = {};
  }
}

std::string inColumns(const Completions &completions, std::string_view typed) {
  // Paths are listed without the folder that they share.
  size_t hidden = typed.rfind('/') + 1, width = 0;
  auto shown =
      std::span(completions.candidates).first(std::min(completions.candidates.size(), kMostListed));
  for (const std::string &candidate : shown)
    width = std::max(width, displayWidth(candidate.substr(hidden)) + 2);
  size_t columns = std::max<size_t>(1, terminalSize().columns / width);
  size_t rows = (shown.size() + columns - 1) / columns;
  std::string text;
  for (size_t row = 0; row < rows; ++row) {
    std::string line;
    for (size_t index = row; index < shown.size(); index += rows)
      line += padded(shown[index].substr(hidden), width);
    text += concat(trim(line), "\n");
  }
  size_t more = completions.candidates.size() - shown.size();
  return text + (more ? concat("and ", more, " more\n") : "");
}

class Terminal : public Input {
public:
  explicit Terminal(Workspace &workspace) : completer(workspace) {
    // Only the character set follows the locale; numbers never do.
    if (!std::setlocale(LC_CTYPE, "") || nl_langinfo(CODESET) == std::string_view("ANSI_X3.4-1968"))
      std::setlocale(LC_CTYPE, "C.UTF-8");
    editor = el_init("heddle", stdin, stdout, stderr);
    history(entries, &event, H_SETSIZE, int(kHistoryEntries));
    history(entries, &event, H_SETUNIQUE, 1);
    for (const std::string &entry : loadHistory())
      history(entries, &event, H_ENTER, entry.c_str());

    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_GETCFN, readKey);
    el_set(editor, EL_HIST, history, entries);
    el_set(
        editor, EL_PROMPT_ESC, +[](EditLine *editor) { return of(editor).prompt.c_str(); },
        kInvisible);
    addKey("\t", "heddle-complete", [](EditLine *editor, int) { return of(editor).complete(); });
    for (const char *key : {"\033[A", "\033OA"})
      addKey(key, "heddle-up",
             [](EditLine *editor, int) { return of(editor).moveVertically(true); });
    for (const char *key : {"\033[B", "\033OB"})
      addKey(key, "heddle-down",
             [](EditLine *editor, int) { return of(editor).moveVertically(false); });
    constexpr std::pair<const char *, const char *> kBindings[] = {
        {"^R", "em-inc-search-prev"},       {"^W", "ed-delete-prev-word"},
        {"\033[3~", "ed-delete-next-char"}, {"\033[1~", "ed-move-to-beg"},
        {"\033[4~", "ed-move-to-end"},      {"\033[1;5C", "em-next-word"},
        {"\033[1;5D", "ed-prev-word"},      {"\033[90~", "ed-prev-line"},
        {"\033[91~", "ed-next-line"}};
    for (auto [key, action] : kBindings)
      el_set(editor, EL_BIND, key, action, nullptr);
    el_source(editor, nullptr);
  }

  Terminal(const Terminal &) = delete;
  ~Terminal() override {
    el_end(editor);
    history_end(entries);
  }

private:
  static Terminal &of(EditLine *editor) {
    Terminal *terminal = nullptr;
    el_get(editor, EL_CLIENTDATA, &terminal);
    return *terminal;
  }

  void addKey(const char *key, const char *name, unsigned char (*action)(EditLine *, int)) {
    el_set(editor, EL_ADDFN, name, "", action);
    el_set(editor, EL_BIND, key, name, nullptr);
  }

  Read readLine(const std::string &soFar, std::string &line) override {
    pending = soFar;
    // libedit drops a code that ends the prompt, so the last space comes after it.
    std::string_view words = pending.empty() ? kPrompt : kContinuationPrompt;
    prompt = hasColour()
                 ? concat(kInvisible, "\033[1;32m", kInvisible, words.substr(0, words.size() - 1),
                          kInvisible, "\033[0m", kInvisible, " ")
                 : std::string(words);
    std::fflush(stdout);
    el_resize(editor);
    int size = 0;
    const char *typed = el_gets(editor, &size);
    if (wasInterrupted()) {
      forgetInterruption();
      printLine("^C");
      return Read::Cancelled;
    }
    if (!typed) {
      printLine("");
      return Read::End;
    }
    line = typed;
    if (line.ends_with('\n'))
      line.pop_back();
    return Read::Line;
  }

  bool hasMoreNow() override { return waitingBytes() > 0; }

  void locate(Statement &statement) override {
    statement.file = concat("<input ", ++statements, ">");
    rememberSource({statement.file, statement.text});
    if (history(entries, &event, H_ENTER, statement.text.c_str()) > 0)
      appendToHistory(statement.text);
  }

  /// Inside a recalled definition the arrows move by lines, and at its ends through the history.
  unsigned char moveVertically(bool up) {
    const LineInfo *info = el_line(editor);
    std::string_view side = up ? std::string_view(info->buffer, info->cursor)
                               : std::string_view(info->cursor, info->lastchar);
    bool isInside = side.find('\n') != std::string_view::npos && info->cursor != info->lastchar;
    el_push(editor, isInside ? (up ? "\033[90~" : "\033[91~") : up ? "\020" : "\016");
    return CC_NORM;
  }

  unsigned char complete() {
    const LineInfo *info = el_line(editor);
    std::string line(info->buffer, info->cursor);
    // A tab in pasted code, or at the start of a line of it, is an indent. One more key is no
    // paste: it is usually a second tab.
    if (!pending.empty() && (trim(line).empty() || waitingBytes() > 1)) {
      el_insertstr(editor, "  ");
      return CC_REFRESH;
    }
    Completions found;
    try {
      found = completer.complete(pending.empty() ? line : pending + "\n" + line);
    } catch (const Failure &) {
      forgetInterruption();
    }
    if (found.candidates.empty())
      return CC_REFRESH_BEEP;
    std::string typed = line.substr(line.size() - std::min(found.replaced, line.size()));
    const std::string &first = found.candidates.front(), &last = found.candidates.back();
    std::string common(first.begin(), std::ranges::mismatch(first, last).in1);
    if (common.size() >= typed.size() && common != typed) {
      el_deletestr(editor, displayWidth(typed));
      el_insertstr(editor, common.c_str());
      return CC_REFRESH;
    }
    if (found.candidates.size() == 1)
      return CC_REFRESH;
    print("\n" + inColumns(found, typed));
    return CC_REDISPLAY;
  }

  Completer completer;
  EditLine *editor = nullptr;
  History *entries = history_init();
  HistEvent event{};
  std::string prompt, pending;
  int statements = 0;
};

} // namespace

void runPrompt(Workspace &workspace) {
  Terminal terminal(workspace);
  enablePaging(true);
  printLine(styled(Style::Dim, "Heddle " HEDDLE_RELEASE ". Type MLIR, a statement, or :help."));
  while (!workspace.wantsToQuit) {
    std::optional<Statement> statement = terminal.next();
    if (!statement)
      break;
    try {
      execute(workspace, *statement, &terminal);
    } catch (const Failure &failure) {
      if (wasInterrupted())
        printLine("");
      report(failure.diagnostics);
    } catch (const std::exception &error) {
      report(Failure("internal", error.what()).diagnostics);
    }
    forgetInterruption();
    forgetReported();
  }
}

} // namespace repl
