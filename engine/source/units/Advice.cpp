#include "source/units/Advice.h"

#include "source/text/Encoding.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"
#include "workarounds/Messages.h"

using namespace mlir;

namespace heddle {
namespace {

void adviseOpName(Diagnostic &diagnostic, const Unit &unit, int token, MLIRContext &context) {
  std::string_view name = unquoted(unit.syntax().spelling(token));
  std::string_view dialect = name.find('.') == std::string_view::npos ? "func" : dialectOf(name);
  context.getOrLoadDialect(dialect);
  std::vector<std::string> candidates;
  for (RegisteredOperationName op : context.getRegisteredOperations())
    if (op.getDialectNamespace() == StringRef(dialect))
      candidates.push_back(op.stripDialect().str());
  std::ranges::sort(candidates);
  if (!unit.syntax().tokens[token].is(TokenKind::Word))
    return;
  diagnostic.range = unit.rangeOf(token);
  // Compared without the dialect, which would make any two short names look alike.
  std::string nearest = nearestName(name.substr(name.find('.') + 1), candidates);
  if (nearest.empty())
    return;
  std::string replacement = concat(dialect, ".", nearest);
  diagnostic.message += concat("; did you mean '", replacement, "'?");
  diagnostic.fixes.push_back({"Change to '" + replacement + "'", diagnostic.range, replacement});
}

void adviseType(Diagnostic &diagnostic, const Unit &unit, int token) {
  auto [written, actual] =
      StringRef(diagnostic.message).split(messages::kOtherType).second.split(messages::kVersus);
  const Syntax &syntax = unit.syntax();
  std::vector<Span> places;
  syntax.forOwnTokens(syntax.statements[syntax.owners[token]], [&](int index) {
    uint32_t begin = syntax.tokens[index].begin, end = begin + written.size();
    if (index > token && !written.empty() && syntax.text.substr(begin).starts_with(written) &&
        (syntax.tokens[index - 1].isAnyOf(":,(") &&
         syntax.tokens[syntax.tokenBefore(end - 1)].end == end))
      places.push_back({begin, end});
  });
  if (places.size() == 1 && actual.consume_back("'"))
    diagnostic.fixes.push_back(
        {"Change the type to '" + actual.str() + "'", unit.rangeOf(places[0]), actual.str()});
}

void adviseArrayOfIndex(Diagnostic &diagnostic, const Unit &unit, int statement) {
  const Syntax &syntax = unit.syntax();
  syntax.forOwnTokens(syntax.statements[statement], [&](int token) {
    if (token >= 2 && syntax.spelling(token) == "index" && syntax.spelling(token - 2) == "array")
      diagnostic = {Severity::Error, Code::Syntax,
                    "an 'array' holds integers or floats of a fixed width, which 'index' is not",
                    unit.rangeOf(token)};
  });
}

} // namespace

void suggest(Diagnostic &diagnostic, std::string_view name,
             const std::vector<std::string> &candidates) {
  std::string nearest = nearestName(name, candidates);
  // Any name of one letter is one edit away from any other.
  if (nearest.empty() || nearest == name || name.size() < 3)
    return;
  diagnostic.message += concat("; did you mean '", nearest, "'?");
  diagnostic.fixes.push_back({"Change to '" + nearest + "'", diagnostic.range, nearest});
}

void advise(Diagnostic &diagnostic, const Unit &unit, int token, MLIRContext &context) {
  const Token &place = unit.syntax().tokens[token];
  if (StringRef(diagnostic.message).starts_with(messages::kNoDialect)) {
    diagnostic.message = concat("custom op '", unit.syntax().spelling(token),
                                "' is unknown here, where an op needs the name of its dialect");
    diagnostic.notes.clear();
  }
  // A context numbers the resources whose keys it has seen before, as in an earlier parse.
  StringRef key =
      StringRef(diagnostic.message).split(messages::kResourceKey).second.split('\'').first;
  if (size_t number = key.rfind('_');
      number != StringRef::npos && !StringRef(unit.text).contains(key))
    diagnostic.message.erase(key.data() + number - diagnostic.message.data(), key.size() - number);
  StringRef message = diagnostic.message;
  if (place.is(TokenKind::Foreign))
    diagnostic = foreignCharacterError(unit, {place.begin, place.end});
  else if (message.starts_with(messages::kCustomOp) && message.contains(messages::kIsUnknown))
    adviseOpName(diagnostic, unit, token, context);
  else if (diagnostic.message == kParserCrashed && unit.syntax().owners[token] != kNone)
    adviseArrayOfIndex(diagnostic, unit, unit.syntax().owners[token]);
  else if (message.contains(messages::kOtherType))
    adviseType(diagnostic, unit, token);
  else if (message.starts_with(messages::kUndefinedAlias)) {
    // The parser points at whatever follows the alias.
    StringRef name = message.split('\'').second.drop_back();
    for (int at = token; at >= std::max(0, token - 1); --at)
      if (unit.syntax().spelling(at).substr(1) == std::string_view(name))
        diagnostic.range = unit.rangeOf(at);
  } else if (StringRef wanted = message.rsplit(messages::kExpectedToken).second;
             wanted.size() >= 2 && wanted[1] == '\'' && StringRef(")]>").contains(wanted[0]) &&
             !wanted.contains(" or "))
    diagnostic.fixes.push_back(
        {concat("Insert '", wanted[0], "'"), diagnostic.range, std::string(1, wanted[0])});

  // The parser reports an unexpected token at the end of the one before it.
  const Token &next = unit.syntax().tokens[token + 1];
  if (unit.offsetOf(diagnostic.range.begin) == place.end && !next.startsLine &&
      !next.is(TokenKind::End))
    diagnostic.range = unit.rangeOf(Span{next.begin, next.begin});
}

Diagnostic undefinedValueError(const Unit &unit, int use) {
  const Syntax &syntax = unit.syntax();
  std::string_view name = syntax.spelling(use);
  Diagnostic error{Severity::Error, Code::Syntax,
                   concat(messages::kUndeclaredValue.str(), " '", name, "'"), unit.rangeOf(use)};
  std::vector<std::string> candidates;
  for (int definition : valuesInScope(syntax, syntax.tokens[use].begin))
    candidates.emplace_back(syntax.spelling(definition));
  for (int token = use - 1; token >= 0; --token)
    if (syntax.definitions[token] == token && syntax.spelling(token) == name) {
      error.notes.push_back({"this definition is not visible there", unit.rangeOf(token)});
      return error;
    }
  suggest(error, name, candidates);
  return error;
}

Diagnostic foreignCharacterError(const Unit &unit, Span character) {
  std::string_view text = std::string_view(unit.text).substr(character.begin);
  Diagnostic error{Severity::Error, Code::Encoding,
                   describeCharacter(text) + " is allowed only in strings and comments",
                   unit.rangeOf(character)};
  if (const char *ascii = asciiLookalike(text))
    error.fixes.push_back(
        {*ascii ? concat("Change to '", ascii, "'") : "Remove it", error.range, ascii});
  return error;
}

std::vector<int> valuesInScope(const Syntax &syntax, uint32_t offset) {
  std::vector<int> found;
  auto addDefinitions = [&](int first, int end) {
    for (int token = end - 1; token >= first; --token)
      if (syntax.definitions[token] == token && syntax.tokens[token].is(TokenKind::Value) &&
          syntax.owners[token] == syntax.owners[first])
        found.push_back(token);
  };
  for (int index = syntax.regionAt(offset);;) {
    const TextRegion &region = syntax.regions[index];
    for (int sibling : llvm::reverse(region.statements)) {
      const Statement &statement = syntax.statements[sibling];
      if (syntax.tokens[statement.end - 1].end < offset)
        addDefinitions(statement.first, statement.name == kNone ? statement.end : statement.name);
    }
    if (region.owner == kNone)
      return found;
    const Statement &owner = syntax.statements[region.owner];
    addDefinitions(owner.name, region.open);
    index = owner.parent;
  }
}

} // namespace heddle
