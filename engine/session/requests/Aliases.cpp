#include "session/requests/Aliases.h"

#include "source/text/Encoding.h"
#include "source/text/Mentions.h"
#include "source/text/Syntax.h"

namespace heddle {

Json aliasesIn(std::string_view text) {
  Json definitions = Json::object();
  Syntax syntax(isBytecode(text) ? "" : text, Syntax::Outline);
  for (const Statement &statement : syntax.statements)
    if (statement.kind == Statement::Alias)
      definitions[syntax.spelling(statement.first)] = syntax.spelling(statement);
  return definitions;
}

std::string aliasesNeededBy(std::string_view text, const Json &known) {
  Json settled = aliasesIn(text);
  std::string needed;
  std::function<void(std::string_view)> collect = [&](std::string_view user) {
    for (const Mentions::Name &alias : findMentions(user).aliases) {
      if (!known.contains(alias.name) || !settled.emplace(alias.name, true).second)
        continue;
      const auto &definition = known[alias.name].get_ref<const std::string &>();
      collect(definition);
      needed += definition + "\n";
    }
  };
  collect(text);
  return needed;
}

} // namespace heddle
