#include "session/worker/tuner/EditAttributes.h"

#include "source/text/Lexer.h"
#include "strings/Text.h"

#include <algorithm>
#include <utility>

namespace heddle::tuner {
namespace {

[[noreturn]] void refuse(const SourceRange &place) {
  throw Error(Code::Unsupported,
              "a config can only be written into an op that is spelt out here, in its custom form",
              place);
}

} // namespace

/// The next token, or all from an opening bracket to its partner. Empty at the end.
Span AttributeEditor::next(uint32_t from) const {
  Lexer lexer(text, from);
  Token first = lexer.next(), last = first;
  for (int depth = 0; !last.is(TokenKind::End); last = lexer.next()) {
    // The comparisons of an affine set are no brackets.
    if (!last.isAnyOf("<>") || !text.substr(last.end).starts_with('='))
      depth += last.isAnyOf("([{<") - last.isAnyOf(")]}>");
    if (depth <= 0)
      break;
  }
  return {first.begin, last.end};
}

uint32_t AttributeEditor::find(const SourceRange &place, std::string_view prefix) const {
  uint32_t offset = lines.offsetOf(place.begin);
  if (place.begin.line == 0 || !text.substr(offset).starts_with(prefix))
    refuse(place);
  return offset;
}

/// A word, with the brackets that follow it at once.
Span AttributeEditor::valueAfter(uint32_t equals) const {
  Span value = next(equals);
  if (value.end < text.size() && text[value.end] == '<')
    value.end = next(value.end).end;
  return value;
}

Span AttributeEditor::definitionIfOnlyUse(Span value) const {
  std::string_view alias = at(value);
  if (!alias.starts_with('#') || alias.ends_with('>'))
    return value;
  int mentions = 0;
  for (size_t hit = 0; (hit = text.find(alias, hit)) != std::string_view::npos; hit += alias.size())
    mentions += at(next(hit)) == alias;
  for (Span word = next(0); mentions == 2 && word.begin < value.begin; word = next(word.end))
    if (Span equals = next(word.end); at(word) == alias && at(equals) == "=")
      return valueAfter(equals.end);
  return value;
}

bool AttributeEditor::replaceIn(Span dictionary, std::string_view oldKey, std::string_view key,
                                std::string_view value) {
  for (Span word = next(dictionary.begin + 1); word.end < dictionary.end; word = next(word.end)) {
    Span equals = next(word.end);
    if ((at(word) != oldKey && at(word) != concat('"', oldKey, '"')) || at(equals) != "=")
      continue;
    if (key != oldKey)
      edits.emplace_back(word, key);
    edits.emplace_back(definitionIfOnlyUse(valueAfter(equals.end)), value);
    return true;
  }
  return false;
}

void AttributeEditor::setOnOp(const SourceRange &place, std::string_view key,
                              std::string_view value, std::string_view formerKey) {
  Span name = next(find(place, "")), word = name;
  if (!at(name).starts_with("linalg.") && !at(name).starts_with("iree_linalg_ext."))
    refuse(place);
  std::vector<Span> dictionaries;
  std::optional<Span> firstOperands;
  for (; at(word) != "outs"; word = next(word.end)) {
    if (at(word).empty())
      refuse(place);
    if (at(word).starts_with('{'))
      dictionaries.push_back(word);
    if (!firstOperands && (at(word) == "ins" || at(word) == "dimension"))
      firstOperands = word;
  }
  Span outputs = next(word.end);
  // Its first braces name an op. The attributes follow `dimensions = [...]`.
  if (at(name) == "linalg.reduce") {
    outputs = next(next(next(outputs.end).end).end);
    dictionaries.assign(at(next(outputs.end)).starts_with('{'), next(outputs.end));
  }
  bool isGeneric = at(name) == "linalg.generic";
  bool hasAttrs = isGeneric && at(next(outputs.end)) == "attrs";
  if (hasAttrs)
    dictionaries.push_back(next(next(next(outputs.end).end).end));

  for (std::string_view oldKey : {key, formerKey})
    for (Span dictionary : dictionaries)
      if (!oldKey.empty() && replaceIn(dictionary, oldKey, key, value))
        return;
  std::string entry = concat(key, " = ", value);
  auto insert = [&](uint32_t offset, std::string added) {
    edits.emplace_back(Span{offset, offset}, std::move(added));
  };
  if (isGeneric && !hasAttrs)
    insert(outputs.end, " attrs = {" + entry + "}");
  else if (at(name) == "linalg.reduce" && dictionaries.empty())
    insert(outputs.end, " {" + entry + "}");
  else if (dictionaries.empty())
    insert(firstOperands.value_or(word).begin, "{" + entry + "} ");
  else
    insert(dictionaries.back().begin + 1,
           at(next(dictionaries.back().begin + 1)) == "}" ? entry : entry + ", ");
}

void AttributeEditor::setOnFunction(const SourceRange &place, std::string_view key,
                                    std::string_view value) {
  Span word = next(find(place, "func.func"));
  while (!at(word).empty() && at(word) != "attributes")
    word = next(word.end);
  if (!replaceIn(next(word.end), key, key, value))
    refuse(place);
}

std::string AttributeEditor::result() const {
  auto ordered = edits;
  std::ranges::sort(ordered, {}, [](const auto &edit) { return edit.first.begin; });
  std::string changed;
  size_t done = 0;
  for (const auto &[span, replacement] : ordered) {
    changed.append(text.substr(done, span.begin - done)).append(replacement);
    done = span.end;
  }
  return changed.append(text.substr(done));
}

} // namespace heddle::tuner
