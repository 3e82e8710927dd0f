#include "session/Module.h"

#include "source/DeclaredTarget.h"

namespace heddle {

Module Module::parse(Session &session, std::string_view text, const std::string &file,
                     const Module *base) {
  Json source{{"text", text}, {"file", file}};
  Module module;
  if (base) {
    module = base->derive(session.compile("define", {{"program", base->program},
                                                     {"source", source},
                                                     {"aliases", base->aliases.neededBy(text)}}));
  } else {
    module.symbols = session.compile("parse", {{"program", source}}).at("symbols");
    module.program = std::move(source);
  }
  if (std::string_view target = targetNameInComments(text); !target.empty())
    module.program["commentTarget"] = target;
  module.aliases.learn(text);
  return module;
}

Module Module::derive(Json reply) const {
  reply["program"]["commentTarget"] = program.value("commentTarget", "");
  return {std::move(reply.at("program")), std::move(reply.at("symbols")), aliases};
}

} // namespace heddle
