#include "session/tuner/EditAttributes.h"

#include "support/Text.h"

namespace heddle::tuner {
namespace {

bool isInWord(char c) {
  return llvm::isAlnum(c) || std::string_view("_.$#%@!").find(c) != std::string_view::npos;
}

[[noreturn]] void refuse(const SourceRange &place) {
  throw Error(Code::Unsupported,
              "a config can only be written into an op that is spelt out here, in its custom form",
              place);
}

} // namespace

/// The next word, string or sign, or all from an opening bracket to its partner. Empty at the end.
AttributeEditor::Span AttributeEditor::next(size_t from) const {
  Span span{text.size(), text.size()};
  for (int depth = 0; from < text.size();) {
    std::string_view rest = text.substr(from);
    if (llvm::isSpace(rest[0]) || rest.starts_with("//")) {
      from = rest[0] == '/' ? text.find('\n', from) : from + 1;
      continue;
    }
    span.begin = std::min(span.begin, from);
    size_t length = 1;
    if (rest.starts_with("->") || rest.starts_with(">=") || rest.starts_with("<=")) {
      length = 2;
    } else if (rest[0] == '"') {
      while (length < rest.size() && rest[length] != '"')
        length += rest[length] == '\\' ? 2 : 1;
      ++length;
    } else if (isInWord(rest[0])) {
      length = llvm::find_if_not(rest, isInWord) - rest.begin();
    } else {
      depth +=
          llvm::StringRef("([{<").contains(rest[0]) - llvm::StringRef(")]}>").contains(rest[0]);
    }
    from += length;
    if (depth <= 0)
      return {span.begin, std::min(from, text.size())};
  }
  return span;
}

size_t AttributeEditor::find(const SourceRange &place, std::string_view prefix) const {
  size_t offset = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (int line = 1; line < place.begin.line && offset < text.size(); ++line)
    offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  offset += place.begin.column - 1;
  if (place.begin.line == 0 || offset >= text.size() || !text.substr(offset).starts_with(prefix))
    refuse(place);
  return offset;
}

/// A word, with the brackets that follow it at once.
AttributeEditor::Span AttributeEditor::valueAfter(size_t equals) const {
  Span value = next(equals);
  if (value.end < text.size() && text[value.end] == '<')
    value.end = next(value.end).end;
  return value;
}

AttributeEditor::Span AttributeEditor::definitionIfOnlyUse(Span value) const {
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
  Span name = next(find(place, "linalg.")), word = name;
  std::vector<Span> dictionaries;
  std::optional<Span> firstOperands;
  for (; at(word) != "outs"; word = next(word.end)) {
    if (at(word).empty())
      refuse(place);
    if (at(word).starts_with('{'))
      dictionaries.push_back(word);
    if (at(word) == "ins")
      firstOperands = word;
  }
  Span outputs = next(word.end);
  bool isGeneric = at(name) == "linalg.generic";
  bool hasAttrs = isGeneric && at(next(outputs.end)) == "attrs";
  if (hasAttrs)
    dictionaries.push_back(next(next(next(outputs.end).end).end));

  for (std::string_view oldKey : {key, formerKey})
    for (Span dictionary : dictionaries)
      if (!oldKey.empty() && replaceIn(dictionary, oldKey, key, value))
        return;
  std::string entry = concat(key, " = ", value);
  auto insert = [&](size_t offset, std::string added) {
    edits.emplace_back(Span{offset, offset}, std::move(added));
  };
  if (isGeneric && !hasAttrs)
    insert(outputs.end, " attrs = {" + entry + "}");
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
