// :load, :save, :edit and :watch.

#include "support/Files.h"

#include "Interpreter.h"
#include "SessionScript.h"
#include "commands/Operands.h"
#include "data/ArrayFiles.h"
#include "support/Interruption.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace repl {
namespace {

constexpr std::chrono::milliseconds kWatchInterval(100);

void loadFile(Workspace &workspace, const std::string &path) {
  if (toLower(path).ends_with(".hd"))
    return runScript(workspace, path);
  std::vector<std::string> names;
  if (toLower(path).ends_with(".npy") || toLower(path).ends_with(".npz")) {
    names = {toName(fs::path(path).stem())};
    workspace.assign(names[0], {readNpy(workspace.session(), path)});
  } else if (toLower(path).ends_with(".safetensors")) {
    names = workspace.assignTensors(readSafetensors(workspace.session(), path));
  } else {
    Source source = readSource(path);
    workspace.addDialectsFor(path);
    workspace.lastFile = path;
    workspace.define(source.text, source.name, ":load " + path);
    workspace.reportDefinition();
  }
  for (const std::string &name : workspace.scripts.empty() ? names : std::vector<std::string>()) {
    std::string own = workspace.labelOf(name).name;
    printLine(
        styled(Style::Dim,
               concat(name, " : ", std::get<Array>(workspace.variables.at(name).value).typeText(),
                      own == name ? "" : ", saved as " + formatValue(own))));
  }
}

void load(Workspace &workspace, std::string_view text) {
  // A path with spaces needs no quotes.
  std::error_code ignored;
  if (std::string whole = workspace.findFile(std::string(text));
      fs::is_regular_file(whole, ignored))
    return loadFile(workspace, whole);
  for (const std::string &path : Operands(workspace, text).words(1, SIZE_MAX))
    loadFile(workspace, workspace.findFile(path));
}

void save(Workspace &workspace, std::string_view text) {
  std::string path = expandHome(takeWord(text));
  if (toLower(path).ends_with(".npy"))
    return writeNpy(path, Operands(workspace, text).array());
  if (toLower(path).ends_with(".safetensors")) {
    Tensors tensors;
    auto add = [&](const std::string &name, const Array &array) {
      TensorLabel label = workspace.labelOf(name);
      tensors.emplace(label.name, Tensor{array, label});
    };
    for (const Expression &name : parseExpressions(text, workspace.placeOf(text))) {
      if (name.kind != Expression::Kind::Name)
        throw Failure("argument", "a tensor in a file needs a name; assign it to one", name.range);
      add(name.text, asArray(evaluate(workspace, name), name.range));
    }
    for (const auto &[name, variable] : workspace.variables)
      if (const auto *array = std::get_if<Array>(&variable.value); array && text.empty())
        add(name, *array);
    return writeSafetensors(path, tensors);
  }
  if (!text.empty() || (!toLower(path).ends_with(".hd") && !toLower(path).ends_with(".mlir")))
    throw UsageError{
        "the file's name has to end in .hd or .mlir, or for arrays in .npy or .safetensors"};
  if (toLower(path).ends_with(".hd"))
    return saveSession(workspace, path);
  writeFile(path, {printModule(workspace.module())});
}

void runEditor(const std::string &path, int line) {
  std::fflush(stdout);
  // Not every editor knows "+LINE".
  std::string command = concat("editor=${VISUAL:-${EDITOR:-vi}}; case ${editor##*/} in "
                               "vi|vim|nvim|nano|emacs*|hx|kak|micro) ",
                               "set -- +", line, ";; esac; eval \"$editor\" '\"$@\"' ",
                               shellQuoted(shellQuoted(path)));
  if (std::system(command.c_str()) != 0) // NOLINT(bugprone-command-processor): the user's own
    throw Failure("file", "the editor failed, so nothing was loaded; $EDITOR chooses it");
}

void editFile(Workspace &workspace, const std::string &path, int line) {
  runEditor(path, line);
  loadFile(workspace, path);
}

void editText(Workspace &workspace, const std::string &text) {
  static int edits = 0;
  std::string path = fs::temp_directory_path() / "heddle-XXXXXX.mlir";
  int file = mkstemps(path.data(), std::string_view(".mlir").size());
  if (file < 0)
    throw Failure("file", "cannot create " + path);
  close(file);
  std::unique_ptr<const char, decltype(&unlink)> cleanUp(path.c_str(), unlink);
  writeFile(path, {text});
  runEditor(path, 1);
  Source source{concat("<edit ", ++edits, ">"), workspace.draft = readFile(path)};
  rememberSource(source);
  try {
    workspace.define(source.text, source.name);
  } catch (Failure &failure) {
    failure.diagnostics.back().notes.push_back({"your text is kept: :edit opens it again"});
    throw;
  }
  workspace.draft.clear();
  workspace.reportDefinition();
}

/// A function as it was typed, if nothing has transformed it since; else as it prints.
std::string textOf(Workspace &workspace, const std::string &name, const std::string &file) {
  bool isAsTyped = true;
  for (VersionPointer version = workspace.current(); version; version = version->parent)
    isAsTyped &= version->isDefinition;
  std::string typed;
  for (int line = 1;
       isAsTyped && file != "<stdin>" && file.starts_with('<') && sourceLine(file, line); ++line)
    typed.append(*sourceLine(file, line)) += '\n';
  if (!typed.empty())
    return typed;
  // A kernel is defined together with its module.
  return printModule(workspace.module(), name.substr(0, name.find(':')));
}

void edit(Workspace &workspace, std::string_view text) {
  std::vector<std::string> words = Operands(workspace, text).words(0, 1);
  if (words.empty() && !workspace.draft.empty())
    return editText(workspace, std::string(workspace.draft));
  if (words.empty() && !workspace.lastFile.empty())
    return editFile(workspace, std::string(workspace.lastFile), 1);
  if (words.empty())
    return editText(workspace, workspace.symbols().empty() ? "" : printModule(workspace.module()));
  std::string wanted = words[0].substr(words[0].starts_with('@'));
  for (const Json &symbol : workspace.symbols()) {
    std::string name = symbol.at("name"), file = symbol.at("range").at("file");
    if (wanted != name && wanted != shortName(name))
      continue;
    if (toLower(file).ends_with(".mlir") && access(file.c_str(), W_OK) == 0)
      return editFile(workspace, file, symbol.at("range").at("line"));
    return editText(workspace, textOf(workspace, name, file));
  }
  if (wanted.find_first_of("./") == std::string::npos)
    throw Failure("unknown-name", concat("there is no function '", wanted, "'",
                                         didYouMean(wanted, workspace.functionNames())));
  editFile(workspace, workspace.findFile(wanted), 1);
}

/// Changes whenever the file is saved, in place or by renaming. Nothing while it is missing.
std::optional<std::array<int64_t, 4>> stampOf(const std::string &path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    return std::nullopt;
  return {{int64_t(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

void watch(Workspace &workspace, std::string_view text) {
  std::string path = text.empty() ? workspace.lastFile : workspace.findFile(takeWord(text));
  if (path.empty())
    throw UsageError{"FILE is missing"};
  readFile(path);
  Statement action{std::string(text), "<watch>"};
  for (decltype(stampOf(path)) loaded, previous = stampOf(path); !wasInterrupted();) {
    // A save may take several writes, so the file has to rest for one interval.
    if (auto now = stampOf(path); std::exchange(previous, now) != now || !now || now == loaded) {
      std::this_thread::sleep_for(kWatchInterval);
      continue;
    }
    loaded = previous;
    try {
      loadFile(workspace, path);
      if (text.empty() && !toLower(path).ends_with(".hd"))
        action.text = workspace.hasFunction("main") ? "main()" : "";
      rememberSource({action.file, action.text});
      if (!action.text.empty())
        execute(workspace, action);
    } catch (const Failure &failure) {
      report(failure.diagnostics);
    }
    if (!wasInterrupted())
      printLine(styled(Style::Dim, "watching " + path + "; Ctrl-C stops"));
    std::fflush(stdout);
  }
  forgetInterruption();
  printLine("");
}

const CommandRegistration loadCommand({
    .name = "load",
    .operands = "FILE...",
    .summary = "read definitions, a script or arrays",
    .example = ":load examples/matmul.mlir",
    .section = Section::Defining,
    .run = load,
    .completes = Completes::Paths,
    .details =
        "Definitions replace those of the same names. A .hd file is run. A .npy file becomes an\n"
        "array named after it, and each tensor of a .safetensors file one of its own name. One\n"
        "like a/b is called a_b here, or a_b_2 if that is taken, and is saved as a/b again.",
});

const CommandRegistration saveCommand({
    .name = "save",
    .operands = "FILE [ARRAY...]",
    .summary = "write the session, the IR or arrays",
    .example = ":save today.hd\n:save c.npy c\n:save inputs.safetensors a b",
    .section = Section::Data,
    .run = save,
    .completes = Completes::Paths,
    .details =
        "A .hd file is a script that rebuilds the session; arrays that were computed go into\n"
        "FILE.safetensors. A .mlir file gets the current IR. A file is replaced whole or not at "
        "all.",
});

const CommandRegistration editCommand({
    .name = "edit",
    .operands = "[NAME | FILE]",
    .summary = "open $EDITOR, then load what was saved",
    .example = ":edit matmul",
    .section = Section::Defining,
    .run = edit,
    .completes = Completes::Symbols,
    .details =
        "A function from a file is edited in that file. With no operand it opens a text that\n"
        "failed, else the last file loaded, else all definitions.",
});

const CommandRegistration watchCommand({
    .name = "watch",
    .operands = "FILE [STATEMENT]",
    .summary = "load a file and run a statement at each save",
    .example = ":watch examples/matmul.mlir :time matmul(a, b, c)",
    .section = Section::Defining,
    .run = watch,
    .completes = Completes::Paths,
    .details = "The statement is main() by default. Ctrl-C returns to the prompt.",
});

} // namespace
} // namespace repl
