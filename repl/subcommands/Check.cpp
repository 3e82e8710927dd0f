// `heddle check` and `heddle fmt`, which read files as the language server does.

#include "Subcommand.h"
#include "support/Files.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

using Document = Owned<heddle_document, heddle_document_destroy>;

/// A file that fails does not stop the others.
void forEachDocument(
    Invocation &invocation,
    const std::function<void(const std::string &path, const Source &, Document)> &action) {
  if (invocation.operands.empty())
    throw UsageError{"FILE is missing"};
  // A wrong target is wrong usage here too.
  invocation.session();
  invocation.result = Json::object();
  std::string target = invocation.value("--target");
  heddle_document_options options{sizeof options, target.empty() ? nullptr : target.c_str(), true};
  Owned<heddle_workspace, heddle_workspace_destroy> analysis;
  check(heddle_workspace_create(analysis.out()));
  for (const std::string &path : invocation.operands) {
    try {
      Source source = readSource(path);
      Document document;
      check(heddle_document_create(analysis, source.text.data(), source.text.size(),
                                   source.name.c_str(), &options, document.out()));
      action(path, source, document);
    } catch (const Failure &failure) {
      report(failure.diagnostics);
    }
  }
}

void checkFiles(Invocation &invocation) {
  forEachDocument(invocation, [](const std::string &, const Source &, const Document &document) {
    DiagnosticList diagnostics;
    check(heddle_document_check(document, diagnostics.out()));
    report(copyOf(diagnostics));
  });
}

void formatFiles(Invocation &invocation) {
  if (invocation.has("--check") && invocation.has("--write"))
    throw UsageError{"--check and --write exclude each other"};
  forEachDocument(
      invocation, [&](const std::string &path, const Source &source, const Document &document) {
        Text formatted;
        check(heddle_document_format(document, nullptr, formatted.out()));
        // A file is not changed for its encoding alone.
        std::string text = toString(formatted), before = decodeText(source.text).text;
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
