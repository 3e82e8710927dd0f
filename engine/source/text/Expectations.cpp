#include "source/text/Expectations.h"

#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <algorithm>
#include <map>

using llvm::StringRef;

namespace heddle {
namespace {

constexpr std::string_view kMarker = "expected-";

struct Expectation {
  Severity severity = Severity::Error;
  bool isPattern = false;
  /// "+1", "-2", "above", "below" or nothing.
  StringRef place;
  StringRef text;
  SourceRange range;
  /// An expected-note is skipped by `@below` like the others, but never checked.
  bool isNote = false;
};

std::optional<Expectation> readExpectation(StringRef line, int number, const std::string &file) {
  size_t start = line.find(kMarker, line.find("//"));
  if (start == StringRef::npos)
    return std::nullopt;
  Expectation expectation;
  StringRef rest = line.drop_front(start + kMarker.size()).rtrim();
  expectation.range = {file, {number, int(start) + 1}, {number, int(line.rtrim().size()) + 1}};
  if (rest.consume_front("warning"))
    expectation.severity = Severity::Warning;
  else if (rest.consume_front("remark"))
    expectation.severity = Severity::Remark;
  else if (rest.consume_front("note"))
    expectation.isNote = true;
  else if (!rest.consume_front("error"))
    return std::nullopt;
  expectation.isPattern = rest.consume_front("-re");
  rest = rest.ltrim();
  if (rest.consume_front("@")) {
    expectation.place = rest.take_until([](char c) { return c == '{'; });
    rest = rest.drop_front(expectation.place.size());
    expectation.place = expectation.place.trim();
  }
  if (!rest.consume_front("{{") || !rest.consume_back("}}"))
    return std::nullopt;
  expectation.text = rest;
  return expectation;
}

bool matches(const Expectation &expectation, StringRef message) {
  if (!expectation.isPattern)
    return message.contains(expectation.text);
  std::string pattern;
  for (StringRef rest = expectation.text; !rest.empty();) {
    auto [literal, opened] = rest.split("{{");
    auto [inner, after] = opened.split("}}");
    pattern += llvm::Regex::escape(literal) + (inner.empty() ? "" : "(" + inner.str() + ")");
    rest = after;
  }
  return llvm::Regex(pattern).match(message);
}

int expectedLine(int line, const std::map<int, Expectation> &all) {
  StringRef place = all.at(line).place;
  if (place == "above" || place == "below") {
    while (all.contains(line))
      line += place == "above" ? -1 : 1;
    return line;
  }
  int16_t distance = 0;
  place.consume_front("+");
  return place.getAsInteger(10, distance) ? line : line + distance;
}

/// Whether a RUN line gives its first program a flag that is not about reading or printing.
bool runsPasses(StringRef text) {
  bool isFirstProgram = true;
  while (!(text = text.split("RUN:").second).empty()) {
    StringRef line = text.split('\n').first.rtrim();
    for (StringRef word : llvm::split(line, ' ')) {
      isFirstProgram &= word != "|";
      bool isFlag = word.starts_with('-') && !(word = word.ltrim('-')).empty();
      if (isFirstProgram && isFlag && word != "o" &&
          llvm::none_of(std::array{"mlir-", "verify-", "split-input", "allow-unregistered"},
                        [&](StringRef start) { return word.starts_with(start); }))
        return true;
    }
    isFirstProgram |= !line.ends_with('\\');
  }
  return false;
}

} // namespace

void applyExpectations(std::string_view text, const Lines &lines, const std::string &file,
                       Diagnostics &diagnostics) {
  std::map<int, Expectation> all;
  // Looking for the rare letter is many times faster than for the first one.
  for (size_t at = text.find(kMarker.substr(1)); at != std::string_view::npos;
       at = text.find(kMarker.substr(1), at)) {
    int number = lines.positionOf(at).line;
    if (auto expectation = readExpectation(lines.line(number), number, file))
      all.emplace(number, std::move(*expectation));
    at = lines.offsetOf({number + 1, 1});
  }
  if (all.empty())
    return;

  bool mayComeFromPasses = runsPasses(text);
  std::multimap<int, Diagnostic> unexpected;
  for (Diagnostic &diagnostic : diagnostics)
    unexpected.emplace(diagnostic.range.begin.line, std::move(diagnostic));
  diagnostics.clear();
  for (const auto &[number, expectation] : all) {
    if (expectation.isNote)
      continue;
    int line = expectedLine(number, all);
    auto [first, last] = unexpected.equal_range(line);
    auto met = std::find_if(first, last, [&](const auto &entry) {
      return entry.second.severity == expectation.severity &&
             matches(expectation, entry.second.message);
    });
    if (met != last)
      unexpected.erase(met);
    else if (!mayComeFromPasses)
      diagnostics.push_back(
          {Severity::Warning, Code::Expectation,
           concat("line ", line, " has no such ", severityName(expectation.severity),
                  ", unless a pass reports it"),
           expectation.range});
  }
  for (auto &[line, diagnostic] : unexpected)
    diagnostics.push_back(std::move(diagnostic));
}

} // namespace heddle
