#include "Interpreter.h"

#include "SessionScript.h"
#include "language/Evaluate.h"
#include "support/Files.h"
#include "support/Highlight.h"
#include "support/Interruption.h"
#include "support/Report.h"
#include "support/Restore.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

constexpr size_t kMaxScriptDepth = 32;

/// Follows a statement line by line, to see where it ends.
class Extent {
public:
  void add(std::string_view lines) {
    for (size_t at = 0; at < lines.size(); ++at) {
      char c = lines[at];
      if (lines.substr(at).starts_with("//") && (at == 0 || lines[at - 1] != ':')) {
        at = std::min(lines.find('\n', at), lines.size());
      } else if (c == '"') {
        for (++at; at < lines.size() && lines[at] != '"' && lines[at] != '\n'; ++at)
          at += lines[at] == '\\';
        last = c;
      } else if (!std::isspace(static_cast<unsigned char>(c))) {
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        bool isOperator = (c == '>' && last == '-') || lines.substr(at + 1).starts_with('=');
        angles += isOperator ? 0 : (c == '<') - (c == '>');
        hasBody |= c == '}' && depth == 0;
        last = c;
      }
    }
    isAfterBlankLine = trim(lines).empty();
  }

  bool isComplete(std::string_view text) const {
    text = trim(text);
    if (depth != 0 || !isDefinition(text))
      return depth <= 0 || (text.starts_with(':') && isAfterBlankLine);
    if (isAfterBlankLine)
      return true;
    std::string op = takeWord(text);
    bool needsBody = op == "module" || op == "gpu.module" || op == "gpu.func" ||
                     (op == "func.func" && !text.starts_with("private"));
    return angles <= 0 && last != '=' && last != ',' && (hasBody || !needsBody);
  }

private:
  int depth = 0, angles = 0;
  char last = 0;
  bool hasBody = false, isAfterBlankLine = false;
};

class Script : public Input {
public:
  Script(const std::string &path, bool echo) : echo(echo), isStream(path == "-") {
    source = isStream ? Source{"<stdin>"} : readSource(path);
    decode();
  }
  explicit Script(Source given) : source(std::move(given)) { decode(); }

  /// Once it has been read.
  const std::string &firstLine() const { return first; }

private:
  void decode() {
    auto [text, problem] = decodeText(source.text);
    if (problem)
      throw Failure("encoding", problem, {source.name});
    source.text = std::move(text);
  }

  /// A pipe is read a line at a time, so that another program can hold a dialogue.
  void readFromStream() {
    source.text = readInputLine();
    offset = 0;
    if (lines == 0 && heddle::startsWide(source.text))
      source.text += readFile("-");
    if (lines == 0)
      decode();
  }

  Read readLine(const std::string &pending, std::string &line) override {
    if (isStream && offset >= source.text.size())
      readFromStream();
    size_t start = offset;
    if (start >= source.text.size())
      return Read::End;
    offset = std::min(source.text.find('\n', start), source.text.size()) + 1;
    line = source.text.substr(start, offset - 1 - start);
    if (line.ends_with('\r'))
      line.pop_back();
    if (lines == 0)
      first = line;
    if (lines++ == 0 && line.starts_with("#!"))
      line.clear();
    if (isStream)
      rememberLine(source.name, line);
    if (echo && pending.empty() && trim(line).empty())
      printLine("");
    else if (echo)
      printLine(styled(Style::Bold, pending.empty() ? kPrompt : kContinuationPrompt) +
                highlight(line));
    return Read::Line;
  }

  void locate(Statement &statement) override {
    statement.file = source.name;
    statement.line = lines - std::ranges::count(statement.text, '\n');
  }

  Source source;
  std::string first;
  bool echo = false, isStream = false;
  size_t offset = 0;
  int lines = 0;
};

/// Appends the definitions that directly follow. False if there are none.
bool joinFollowing(std::string &text, const std::string &file, Input *input) {
  size_t size = text.size();
  while (std::optional<Statement> next = input ? input->nextDefinition() : std::nullopt) {
    int linesSoFar = 1 + std::ranges::count(text, '\n');
    text.append(next->file == file ? next->line - linesSoFar : 1, '\n') += next->text;
    if (next->file != file)
      rememberSource({file, text});
  }
  return text.size() > size;
}

void define(Workspace &workspace, const Statement &statement, Input *input) {
  // The lines before it stay empty, so that its places are those in its file.
  std::string text = std::string(statement.line - 1, '\n') + statement.text;
  // MLIR prints resources and the aliases of locations after their uses.
  if (text.find("dense_resource<") != std::string::npos || text.find("loc(#") != std::string::npos)
    joinFollowing(text, statement.file, input);
  try {
    workspace.define(text, statement.file);
  } catch (const Failure &alone) {
    // It may call a function that comes next, or change along with its callers.
    if (alone.cause().code != "invalid-ir" || !joinFollowing(text, statement.file, input))
      throw;
    workspace.define(text, statement.file);
  }
  workspace.reportDefinition();
}

/// A comment starts at "//" after a space, outside quotes.
std::string_view withoutComment(std::string_view text) {
  bool isQuoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    isQuoted ^= text[at] == '"';
    if (!isQuoted && text.substr(at).starts_with(" //"))
      return trim(text.substr(0, at));
  }
  return text;
}

void runCommand(Workspace &workspace, std::string_view text) {
  std::string_view word = text.substr(0, text.find_first_of(" \t\n"));
  std::string name(word.substr(1));
  auto found = allCommands().find(name == "q" || name == "exit" ? "quit"
                                  : name == "?"                 ? "help"
                                                                : name);
  if (found == allCommands().end()) {
    std::vector<std::string> names;
    for (const auto &[other, command] : allCommands())
      names.push_back(":" + other);
    std::string hint = didYouMean(word, names);
    throw Failure("unknown-name",
                  concat("there is no command '", word, "'", hint.empty() ? "; see :help" : hint),
                  workspace.placeOf(word));
  }
  std::string_view operands = trim(withoutComment(text).substr(word.size()));
  Range place = workspace.placeOf(operands.empty() ? word : operands);
  try {
    found->second.run(workspace, operands);
  } catch (const UsageError &error) {
    Failure failure("argument", error.message, place);
    failure.diagnostics[0].notes.push_back({concat("usage: ", word, " ", found->second.operands)});
    throw Failure(failure);
  } catch (Failure &failure) {
    failure.placeAt(place);
    throw;
  }
}

/// Such a character is the likely cause of whatever went wrong, and cannot be seen.
void noteInvisible(Failure &failure, const Workspace &workspace, std::string_view text) {
  for (auto [character, name] : {std::pair("\u00A0", "a no-break space (U+00A0)"),
                                 {"\x1B", "a terminal's colour code (U+001B)"}})
    if (size_t at = text.find(character);
        at != std::string_view::npos && failure.cause().code != "encoding")
      failure.diagnostics.back().notes.push_back(
          {concat("this is ", name), workspace.placeOf(text.substr(at, 1))});
}

} // namespace

bool isDefinition(std::string_view text) {
  text = trim(text);
  if (text.starts_with('#') || text.starts_with('!') || text.starts_with("{-#"))
    return true;
  if (text.starts_with('"'))
    return text.substr(text.find('"', 1) + 1).starts_with('(');
  std::string_view word = text.substr(0, text.find_first_of(" \t\n{"));
  std::string_view rest = trim(text.substr(word.size()));
  // A variable may have a dot in its name too, but an operator follows that.
  return isName(word) && (word == "module" || word.find('.') != std::string_view::npos) &&
         !rest.empty() && std::string_view("=,([+-*/<").find(rest[0]) == std::string_view::npos;
}

std::optional<Statement> Input::next() {
  if (lookahead)
    return std::exchange(lookahead, std::nullopt);
  Statement statement;
  Extent extent;
  for (std::string line;;) {
    Read read = readLine(statement.text, line);
    if (read == Read::Cancelled) {
      statement = {};
      extent = {};
      continue;
    }
    if (read == Read::End && statement.text.empty())
      return std::nullopt;
    if (read == Read::Line) {
      bool isComment = trim(line).starts_with("//") && line.find('\n') == std::string::npos;
      if (statement.text.empty() && (trim(line).empty() || isComment))
        continue;
      statement.text += (statement.text.empty() ? "" : "\n") + line;
      extent.add(line);
    }
    if (read == Read::End || extent.isComplete(statement.text)) {
      locate(statement);
      return statement;
    }
  }
}

std::optional<Statement> Input::nextDefinition() {
  if (!lookahead && hasMoreNow())
    lookahead = next();
  return lookahead && isDefinition(lookahead->text) ? next() : std::nullopt;
}

void execute(Workspace &workspace, const Statement &statement, Input *input) {
  Restore outerText(workspace.statement, std::string_view(statement.text));
  Restore outerStart(workspace.statementStart, Range{statement.file, statement.line, 1});
  std::string_view text = trim(statement.text);
  try {
    stopIfInterrupted();
    if (text.starts_with(':'))
      runCommand(workspace, text);
    else if (text == "help" || text == "exit" || text == "quit")
      runCommand(workspace, concat(":", text));
    else if (text.starts_with('?'))
      runCommand(workspace, concat(":help ", text.substr(1)));
    else if (isDefinition(text))
      define(workspace, statement, input);
    else
      runStatement(workspace, statement.text, workspace.statementStart);
  } catch (Failure &failure) {
    failure.placeAt(workspace.placeOf(text.substr(0, 0)));
    noteInvisible(failure, workspace, text);
    attachReproducer(failure, workspace, statement.text);
    throw;
  } catch (const std::bad_alloc &) {
    throw Failure("out-of-memory", "there is not enough memory", workspace.statementStart);
  }
  std::fflush(stdout);
}

void runScript(Workspace &workspace, const std::string &path, bool echo) {
  if (workspace.scripts.size() == kMaxScriptDepth)
    throw Failure("input-limit",
                  concat("scripts load each other more than ", kMaxScriptDepth, " deep"));
  Script script(path, echo);
  std::vector<std::filesystem::path> running = workspace.scripts;
  running.emplace_back(path);
  Restore outer(workspace.scripts, running);
  while (!workspace.wantsToQuit) {
    std::optional<Statement> statement = script.next();
    if (!statement)
      return stopIfInterrupted();
    Restore promotion(workspace.recipePromotion, promotionIn(script.firstLine()));
    execute(workspace, *statement, &script);
  }
}

std::vector<Statement> statementsIn(const Source &source) {
  Script script(source);
  std::vector<Statement> statements;
  while (std::optional<Statement> statement = script.next())
    statements.push_back(*statement);
  return statements;
}

} // namespace repl
