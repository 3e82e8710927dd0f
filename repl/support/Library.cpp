#include "support/Library.h"

namespace repl {
namespace {

Range copyOf(const heddle_range &range) {
  return {range.file, range.line, range.column, range.end_line, range.end_column};
}

} // namespace

std::string toString(const heddle_text *text) {
  return {heddle_text_data(text), heddle_text_size(text)};
}

Json toJson(const heddle_text *text) { return Json::parse(toString(text)); }

std::string dump(const Json &json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Diagnostic copyOf(const heddle_diagnostic *diagnostic) {
  Diagnostic copy{heddle_diagnostic_severity(diagnostic), heddle_diagnostic_code(diagnostic),
                  heddle_diagnostic_message(diagnostic),
                  copyOf(heddle_diagnostic_range(diagnostic))};
  heddle_range range;
  while (const char *message = heddle_diagnostic_note(diagnostic, copy.notes.size(), &range))
    copy.notes.push_back({message, copyOf(range)});
  const char *text = nullptr;
  while (const char *title = heddle_diagnostic_fix(diagnostic, copy.fixes.size(), &range, &text))
    copy.fixes.push_back({title, copyOf(range), text});
  return copy;
}

std::vector<Diagnostic> copyOf(const heddle_diagnostics *diagnostics) {
  std::vector<Diagnostic> copies;
  while (const heddle_diagnostic *diagnostic = heddle_diagnostics_get(diagnostics, copies.size()))
    copies.push_back(copyOf(diagnostic));
  return copies;
}

Failure::Failure(std::string code, std::string message, Range range)
    : diagnostics{{HEDDLE_SEVERITY_ERROR, std::move(code), std::move(message), std::move(range)}} {}

const Diagnostic &Failure::cause() const {
  return *std::ranges::find(diagnostics, HEDDLE_SEVERITY_ERROR, &Diagnostic::severity);
}

void Failure::placeAt(const Range &range) {
  if (std::exchange(isPlaced, true))
    return;
  for (Diagnostic &diagnostic : diagnostics) {
    if (diagnostic.severity != HEDDLE_SEVERITY_ERROR)
      continue;
    bool isElsewhere = diagnostic.range.file != range.file || diagnostic.range.line < range.line;
    if (diagnostic.code == "argument" && diagnostic.range.line && isElsewhere)
      diagnostic.notes.push_back({"it is defined here", std::exchange(diagnostic.range, range)});
    else if (diagnostic.range.file.empty())
      diagnostic.range = range;
  }
}

void check(heddle_error *error) {
  if (error)
    throw Failure(
        copyOf(heddle_error_diagnostics(Owned<heddle_error, heddle_error_destroy>(error))));
}

} // namespace repl
