#include "session/worker/Aliases.h"

#include "source/text/Encoding.h"
#include "source/text/Mentions.h"
#include "source/text/Syntax.h"

#include <set>

namespace heddle {

Definitions aliasesIn(std::string_view text) {
  Definitions definitions;
  Syntax syntax(isBytecode(text) ? "" : text, Syntax::Outline);
  for (const Statement &statement : syntax.statements)
    if (statement.kind == Statement::Alias)
      definitions.push_back({{std::string(syntax.spelling(statement.first))},
                             std::string(syntax.spelling(statement))});
  return definitions;
}

std::string aliasesNeededBy(std::string_view text, const request::Aliases &known) {
  std::set<std::string> settled;
  for (const Definition &own : aliasesIn(text))
    settled.insert(own.keys[0]);
  std::string needed;
  std::function<void(std::string_view)> collect = [&](std::string_view user) {
    for (const Mentions::Name &alias : findMentions(user).aliases) {
      if (!known.contains(alias.name) || !settled.insert(alias.name).second)
        continue;
      const std::string &definition = known.at(alias.name);
      collect(definition);
      needed += definition + "\n";
    }
  };
  collect(text);
  return needed;
}

} // namespace heddle
