#include "session/Aliases.h"

using llvm::StringRef;

namespace heddle {
namespace {

/// The alias that `text` starts with, if any.
StringRef leadingName(StringRef text) {
  if (!text.starts_with("!") && !text.starts_with("#"))
    return "";
  auto isInName = [](char c) { return llvm::isAlnum(c) || StringRef("_$.-").contains(c); };
  return text.take_front(1 + text.drop_front().take_while(isInName).size());
}

/// A definition ends with the first line after which no bracket is open.
StringRef leadingDefinition(StringRef text) {
  int depth = 0;
  char last = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    StringRef rest = text.drop_front(at);
    if (rest[0] == '\n' && depth <= 0 && last != '=')
      return text.take_front(at);
    if (rest.starts_with("//")) {
      at += rest.split('\n').first.size() - 1;
      continue;
    }
    if (rest[0] == '"')
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\';
    else if (rest.starts_with("->") || rest.starts_with(">=") || rest.starts_with("<="))
      ++at;
    else
      depth += StringRef("([{<").contains(rest[0]) - StringRef(")]}>").contains(rest[0]);
    if (!llvm::isSpace(rest[0]))
      last = rest[0];
  }
  return text;
}

} // namespace

void Aliases::learn(std::string_view whole) {
  for (StringRef text = whole; !text.empty(); text = text.split('\n').second) {
    text = text.ltrim();
    StringRef name = leadingName(text);
    if (!name.empty() && text.drop_front(name.size()).ltrim().starts_with("="))
      definitions[name.str()] = leadingDefinition(text);
  }
}

std::string Aliases::neededBy(std::string_view text) const {
  Aliases own;
  own.learn(text);
  std::set<StringRef> seen;
  std::string needed;
  std::function<void(StringRef)> collect = [&](StringRef user) {
    for (size_t at; (at = user.find_first_of("!#")) != StringRef::npos;) {
      StringRef name = leadingName(user.drop_front(at));
      user = user.drop_front(at + name.size());
      auto found = definitions.find(std::string_view(name));
      if (found == definitions.end() || own.definitions.contains(found->first) ||
          !seen.insert(name).second)
        continue;
      collect(found->second);
      needed += found->second + "\n";
    }
  };
  collect(text);
  return needed;
}

} // namespace heddle
