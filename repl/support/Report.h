// Diagnostics on standard error, with the source line and a caret.
#pragma once

#include "support/Library.h"

namespace repl {

struct Source {
  /// What diagnostics call it.
  std::string name;
  std::string text;
};

/// Reads a file, or standard input for "-", and remembers it.
Source readSource(const std::string &path);

/// Keeps a text, so that diagnostics can quote it after the file has changed or gone.
void rememberSource(const Source &source);
/// Adds to the end of one.
void rememberLine(const std::string &file, std::string_view line);
std::vector<Source> rememberedSources();
/// Nothing if the text is unknown or shorter.
std::optional<std::string_view> sourceLine(const std::string &file, int line);

void report(const Diagnostic &diagnostic);
void report(const std::vector<Diagnostic> &diagnostics);

/// Shows errors that do not count as a failure.
void reportAsExpected(const std::vector<Diagnostic> &diagnostics);

/// What has been reported so far, for --format json and for the exit status.
Json reportedAsJson();
bool hasReportedErrors();
/// For errors that someone at the prompt has seen and moved on from.
void forgetReported();

} // namespace repl
