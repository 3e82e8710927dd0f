// `heddle check` and `heddle fmt`, which read files as the language server does.

#include "Interpreter.h"
#include "Subcommand.h"
#include "support/Files.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

using Document = Owned<heddle_document, heddle_document_destroy>;

using Opener = std::function<Document(const Source &)>;

/// A file that fails does not stop the others.
void forEachFile(
    Invocation &invocation,
    const std::function<void(const std::string &path, const Source &, const Opener &)> &action) {
  if (invocation.operands.empty())
    throw UsageError{"FILE is missing"};
  // A wrong target is wrong usage here too.
  invocation.session();
  invocation.result = Json::object();
  std::string target = invocation.value("--target");
  heddle_document_options options{sizeof options, target.empty() ? nullptr : target.c_str(), true};
  Owned<heddle_workspace, heddle_workspace_destroy> analysis;
  check(heddle_workspace_create(analysis.out()));
  Opener open = [&](const Source &source) {
    // Loading them into a session names the place of an error in them.
    Source irdl = invocation.dialectsFor(source.name);
    Invocation().addDialects(irdl);
    options.dialects = irdl.text.c_str();
    Document document;
    check(heddle_document_create(analysis, source.text.data(), source.text.size(),
                                 source.name.c_str(), &options, document.out()));
    return document;
  };
  for (const std::string &path : invocation.operands) {
    try {
      action(path, readSource(path), open);
    } catch (const Failure &failure) {
      report(failure.diagnostics);
    }
  }
}

void checkFiles(Invocation &invocation) {
  forEachFile(invocation, [](const std::string &, const Source &source, const Opener &open) {
    DiagnosticList diagnostics;
    check(heddle_document_check(open(source), diagnostics.out()));
    report(copyOf(diagnostics));
  });
}

std::string formatMlir(const Source &source, const Opener &open) {
  Text formatted;
  check(heddle_document_format(open(source), nullptr, formatted.out()));
  return toString(formatted);
}

/// Standard input and executable scripts have no ending to go by.
bool isScript(const Source &source) {
  std::string name = toLower(source.name);
  if (name.ends_with(".hd") || name.ends_with(".mlir"))
    return name.ends_with(".hd");
  return source.text.starts_with("#!") ||
         std::ranges::any_of(statementsIn(source), [](const Statement &statement) {
           std::string_view text = statement.text;
           std::string word = takeWord(text);
           return word.starts_with(':') && allCommands().contains(word.substr(1));
         });
}

/// Formats the definitions. The other statements stay, since spaces separate a command's operands.
std::string formatScript(const Source &source, const Opener &open) {
  std::string text = decodeText(source.text).text, out;
  std::vector<size_t> starts{0};
  for (size_t end = 0; (end = text.find('\n', end)) != std::string::npos;)
    starts.push_back(++end);
  starts.push_back(text.size());
  size_t done = 0;
  for (const Statement &statement : statementsIn(source)) {
    if (!isDefinition(statement.text))
      continue;
    // An empty line that ends a definition is not formatted away.
    size_t begin = starts[statement.line - 1];
    size_t end = starts[statement.line + std::ranges::count(trim(statement.text), '\n')];
    out += text.substr(done, begin - done);
    try {
      out += formatMlir({source.name, text.substr(begin, end - begin)}, open);
    } catch (Failure &failure) {
      for (Diagnostic &diagnostic : failure.diagnostics) {
        diagnostic.range.line += statement.line - 1;
        diagnostic.range.endLine += statement.line - 1;
      }
      throw;
    }
    done = end;
  }
  return out + text.substr(done);
}

void formatFiles(Invocation &invocation) {
  if (invocation.has("--check") && invocation.has("--write"))
    throw UsageError{"--check and --write exclude each other"};
  forEachFile(invocation, [&](const std::string &path, const Source &source, const Opener &open) {
    std::string text = isScript(source) ? formatScript(source, open) : formatMlir(source, open);
    // A file is not changed for its encoding alone.
    std::string before = decodeText(source.text).text;
    if (invocation.has("--check")) {
      auto [differing, other] = std::ranges::mismatch(before, text);
      if (text != before)
        throw Failure("syntax", "`heddle fmt --write` would change this line",
                      {source.name, 1 + int(std::count(before.begin(), differing, '\n')), 1});
    } else if (invocation.has("--write") && path != "-") {
      if (text != before)
        writeFile(path, {text});
    } else if (invocation.wantsJson()) {
      invocation.result["files"].push_back({{"file", source.name}, {"text", text}});
    } else {
      print(text);
    }
  });
}

const SubcommandRegistration checkRegistration({
    .name = "check",
    .operands = "FILE...",
    .summary = "report what is wrong, without running anything",
    .run = checkFiles,
});

const SubcommandRegistration formatRegistration({
    .name = "fmt",
    .operands = "FILE...",
    .summary = "print with regular indentation and spacing",
    .flags = {{"--write", nullptr, "replace the files instead"},
              {"--check", nullptr, "only fail if a file would change"}},
    .run = formatFiles,
});

} // namespace
} // namespace repl
