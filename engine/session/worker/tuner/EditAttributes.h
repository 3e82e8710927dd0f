// Changes the attributes of ops in source text, and leaves every other byte as it is.
#pragma once

#include "source/text/Lines.h"

namespace heddle::tuner {

/// Places are those of ops' names in the text that the editor was given, whatever is changed later.
/// A value that is an alias with no other use is changed where the alias is defined.
class AttributeEditor {
public:
  explicit AttributeEditor(std::string_view text) : text(text), lines(text) {}

  /// For a linalg op in its custom form. The entry takes the place of one called `formerKey`.
  void setOnOp(const SourceRange &place, std::string_view key, std::string_view value,
               std::string_view formerKey = "");
  /// For an entry that the function has.
  void setOnFunction(const SourceRange &place, std::string_view key, std::string_view value);

  std::string result() const;

private:
  std::string_view at(Span span) const { return text.substr(span.begin, span.end - span.begin); }
  Span next(uint32_t from) const;
  uint32_t find(const SourceRange &place, std::string_view prefix) const;
  bool replaceIn(Span dictionary, std::string_view oldKey, std::string_view key,
                 std::string_view value);
  Span valueAfter(uint32_t equals) const;
  Span definitionIfOnlyUse(Span value) const;

  std::string_view text;
  Lines lines;
  std::vector<std::pair<Span, std::string>> edits;
};

} // namespace heddle::tuner
