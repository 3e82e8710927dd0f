#include "source/units/LexicalErrors.h"

#include "source/units/Advice.h"
#include "strings/Text.h"

namespace heddle {
namespace {

void reportBraces(Unit &unit) {
  const Syntax &syntax = unit.syntax();
  for (int token : syntax.strays)
    unit.syntaxErrors.push_back({Severity::Error,
                                 Code::Syntax,
                                 "this '}' closes nothing",
                                 unit.rangeOf(token),
                                 {},
                                 {{"Remove it", unit.rangeOf(token), ""}}});
  for (const TextRegion &region : syntax.regions) {
    if (region.closed)
      continue;
    int indent = indentAt(unit.text, syntax.tokens[syntax.statements[region.owner].first].begin);
    uint32_t end = std::min(unit.text.find_first_of("\r\n", syntax.tokens[region.close - 1].end),
                            unit.text.size());
    Diagnostic error{Severity::Error, Code::Syntax, "expected '}' to close this region",
                     unit.rangeOf(region.open)};
    if (unit.kind != Unit::Kind::Container)
      error.fixes.push_back(
          {"Insert '}'", unit.rangeOf(Span{end, end}), "\n" + std::string(indent, ' ') + "}"});
    unit.syntaxErrors.push_back(std::move(error));
    unit.excused.push_back(region.owner);
  }
}

/// Pasted text has them everywhere, so one error and one fix cover the unit.
void reportNoBreakSpaces(Unit &unit) {
  if (unit.text.find(kNoBreakSpace) == std::string::npos)
    return;
  std::string cleaned;
  std::vector<uint32_t> places;
  uint32_t copied = 0, gap = 0;
  for (const Token &token : unit.syntax().tokens) {
    for (; gap < token.begin; ++gap) {
      if (unit.text[gap] == '/')
        gap = std::min<size_t>(unit.text.find('\n', gap), token.begin);
      else if (unit.text[gap] == kNoBreakSpace[0])
        places.push_back(gap);
    }
    gap = token.end;
  }
  if (places.empty())
    return;
  copied = places.front();
  for (uint32_t place : places) {
    cleaned.append(unit.text, copied, place - copied).append(" ");
    copied = place + kNoBreakSpace.size();
  }
  Diagnostic error = foreignCharacterError(unit, {places.front(), places.front() + 2});
  if (places.size() > 1 && unit.kind != Unit::Kind::Container)
    error.fixes = {{concat("Change all ", places.size(), " to spaces"),
                    unit.rangeOf(Span{places.front(), copied}), cleaned}};
  unit.syntaxErrors.push_back(std::move(error));
}

} // namespace

void reportLexicalErrors(Unit &unit) {
  reportBraces(unit);
  reportNoBreakSpaces(unit);
}

} // namespace heddle
