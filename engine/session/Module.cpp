#include "session/Module.h"

#include "source/DeclaredTarget.h"
#include "source/text/Encoding.h"

namespace heddle {

Module Module::parse(Session &session, std::string_view bytes, const std::string &file,
                     const Module *base) {
  std::string text = decodeSource(bytes, file);
  Json source{{"text", text}, {"file", file}};
  Json reply = base ? session.compile("define", {{"program", base->program},
                                                 {"source", source},
                                                 {"aliases", base->aliases}})
                    : session.compile("parse", {{"program", source}});
  Json aliases = std::move(reply.at("aliases"));
  Module module =
      base ? base->derive(std::move(reply)) : Module{std::move(source), reply.at("symbols")};
  module.aliases.update(aliases);
  if (std::string_view target = targetNameInComments(text); !target.empty())
    module.program["commentTarget"] = target;
  return module;
}

Module Module::derive(Json reply) const {
  reply["program"]["commentTarget"] = program.value("commentTarget", "");
  return {std::move(reply.at("program")), std::move(reply.at("symbols")), aliases};
}

} // namespace heddle
