#include "session/Module.h"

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
  module.aliases.learn(text);
  return module;
}

Module Module::derive(Json reply) const {
  return {std::move(reply.at("program")), std::move(reply.at("symbols")), aliases};
}

} // namespace heddle
