// C++ manners for the C ABI: handles that free themselves, and errors that throw.
#pragma once

#include "handles/Owned.h"

#include <heddle/heddle.h>

#include <nlohmann/json.hpp>

#include <memory>
#include <string>
#include <vector>

namespace repl {

using Json = nlohmann::json;

using heddle::Owned;

using Text = Owned<heddle_text, heddle_text_destroy>;
using DiagnosticList = Owned<heddle_diagnostics, heddle_diagnostics_destroy>;
using Session = Owned<heddle_session, heddle_session_destroy>;
using Function = Owned<heddle_function, heddle_function_destroy>;
using Results = Owned<heddle_results, heddle_results_destroy>;
using Module = Owned<heddle_module, heddle_module_destroy>;

std::string toString(const heddle_text *text);
Json toJson(const heddle_text *text);
/// As one line. Bytes that are not UTF-8 are replaced.
std::string dump(const Json &json);

/// As heddle_range.
struct Range {
  std::string file;
  int line = 0, column = 0, endLine = 0, endColumn = 0;
};

struct Note {
  std::string message;
  Range range;
};

struct Fix {
  std::string title;
  Range range;
  std::string replacement;
};

struct Diagnostic {
  heddle_severity severity = HEDDLE_SEVERITY_ERROR;
  std::string code;
  std::string message;
  Range range;
  std::vector<Note> notes;
  std::vector<Fix> fixes;
};

Diagnostic copyOf(const heddle_diagnostic *diagnostic);
std::vector<Diagnostic> copyOf(const heddle_diagnostics *diagnostics);

/// Ends a subcommand with status 1, or one line of the REPL.
struct Failure {
  Failure(std::string code, std::string message, Range range = {});
  explicit Failure(std::vector<Diagnostic> diagnostics) : diagnostics(std::move(diagnostics)) {}

  /// The first error.
  const Diagnostic &cause() const;
  /// Says which words of a statement led to it. An error about those words moves there.
  void placeAt(const Range &range);

  std::vector<Diagnostic> diagnostics;

private:
  bool isPlaced = false;
};

/// Throws a Failure, unless the call succeeded.
void check(heddle_error *error);

} // namespace repl
