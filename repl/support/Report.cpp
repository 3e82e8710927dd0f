#include "support/Report.h"

#include "support/Files.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

/// A longer line is cut down to this much around the caret.
constexpr size_t kMaxQuotedBytes = 200;
constexpr const char *kSeverityNames[] = {"error", "warning", "remark"};

struct Remembered {
  void add(std::string_view lines) {
    size_t searched = text.size();
    text += lines;
    while ((searched = text.find('\n', searched)) != std::string::npos)
      starts.push_back(++searched);
  }

  /// Every line ends in LF.
  std::string text;
  std::vector<size_t> starts{0};
};

std::map<std::string, Remembered> sources;
std::vector<Diagnostic> reported;

bool continuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

std::string quote(const Range &range) {
  std::optional<std::string_view> whole = sourceLine(range.file, range.line);
  if (!whole)
    return "";
  size_t begin = std::min<size_t>(std::max(range.column, 1) - 1, whole->size());
  size_t end = range.endLine == range.line ? std::max(range.endColumn, 1) - 1 : begin;
  size_t first = begin > kMaxQuotedBytes ? begin - kMaxQuotedBytes / 2 : 0;
  std::string line(whole->substr(first, begin - first + kMaxQuotedBytes)), indent, marks = "^";
  for (size_t at = first; at < first + line.size(); ++at) {
    char &byte = line[at - first];
    if (byte != '\t' && std::iscntrl(static_cast<unsigned char>(byte)))
      byte = '?';
    if (at < begin && !continuesCharacter(byte))
      indent += byte == '\t' ? '\t' : ' ';
    else if (at > begin && at < end && !continuesCharacter(byte))
      marks += '~';
  }
  return concat(line, "\n", indent, styled(Style::Green, marks, stderr), "\n");
}

std::string entry(const Range &range, Style style, std::string_view label, std::string_view text) {
  std::string place = range.file.empty() ? "heddle" : range.file;
  if (range.line)
    place += concat(":", range.line, ":", range.column);
  return concat(styled(Style::Bold, place + ":", stderr), " ",
                styled(style, concat(label, ":"), stderr), " ", text, "\n", quote(range));
}

Json toJson(const Range &range) {
  return {{"file", range.file},
          {"line", range.line},
          {"column", range.column},
          {"end_line", range.endLine},
          {"end_column", range.endColumn}};
}

} // namespace

Source readSource(const std::string &path) {
  Source source{path == "-" ? "<stdin>" : path, readFile(path)};
  rememberSource(source);
  return source;
}

void rememberSource(const Source &source) {
  std::string text = decodeText(source.text).text;
  if (!text.empty() && !text.ends_with('\n'))
    text += '\n';
  (sources[source.name] = {}).add(text);
}

void rememberLine(const std::string &file, std::string_view line) {
  sources[file].add(std::string(line) + '\n');
}

std::vector<Source> rememberedSources() {
  std::vector<Source> all;
  all.reserve(sources.size());
  for (const auto &[name, remembered] : sources)
    all.push_back({name, remembered.text});
  return all;
}

std::optional<std::string_view> sourceLine(const std::string &file, int line) {
  auto found = sources.find(file);
  if (found == sources.end() || line < 1 || size_t(line) >= found->second.starts.size())
    return std::nullopt;
  const auto &[text, starts] = found->second;
  std::string_view whole(&text[starts[line - 1]], &text[starts[line] - 1]);
  return whole.substr(0, whole.size() - whole.ends_with('\r'));
}

void report(const Diagnostic &diagnostic) {
  constexpr Style kStyles[] = {Style::Red, Style::Magenta, Style::Blue};
  std::string text =
      entry(diagnostic.range, kStyles[diagnostic.severity], kSeverityNames[diagnostic.severity],
            concat(diagnostic.message, " [", diagnostic.code, "]"));
  for (const Note &note : diagnostic.notes)
    text += entry(note.range, Style::Cyan, "note", note.message);
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
  reported.push_back(diagnostic);
}

void report(const std::vector<Diagnostic> &diagnostics) {
  for (const Diagnostic &diagnostic : diagnostics)
    report(diagnostic);
}

void reportAsExpected(const std::vector<Diagnostic> &diagnostics) {
  report(diagnostics);
  reported.resize(reported.size() - diagnostics.size());
}

Json reportedAsJson() {
  Json all = Json::array();
  for (const Diagnostic &diagnostic : reported) {
    Json notes = Json::array(), fixes = Json::array();
    for (const Note &note : diagnostic.notes)
      notes.push_back({{"message", note.message}, {"range", toJson(note.range)}});
    for (const Fix &fix : diagnostic.fixes)
      fixes.push_back(
          {{"title", fix.title}, {"range", toJson(fix.range)}, {"replacement", fix.replacement}});
    all.push_back({{"severity", kSeverityNames[diagnostic.severity]},
                   {"code", diagnostic.code},
                   {"message", diagnostic.message},
                   {"range", toJson(diagnostic.range)},
                   {"notes", notes},
                   {"fixes", fixes}});
  }
  return all;
}

void forgetReported() { reported.clear(); }

bool hasReportedErrors() {
  return std::ranges::count(reported, HEDDLE_SEVERITY_ERROR, &Diagnostic::severity) > 0;
}

} // namespace repl
