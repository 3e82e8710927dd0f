#include "session/Module.h"

#include "session/requests/Definitions.h"
#include "source/DeclaredTarget.h"
#include "source/text/Encoding.h"
#include "source/text/Mentions.h"
#include "strings/Text.h"

namespace heddle {
namespace {

/// What a text may define or use, spelt as listSymbols would.
std::vector<std::string> symbolsIn(const Mentions &mentions) {
  std::vector<std::string> names{std::string(kDefaultKernelModule)};
  for (const std::vector<std::string> &path : mentions.symbols)
    names.insert(names.end(),
                 {path[0], join(path, "::"), concat(kDefaultKernelModule, "::", path[0])});
  return names;
}

/// The definitions of the aliases that are mentioned, and of those that they mention.
Json aliasesReachedBy(const Mentions &mentions, const Parts &parts) {
  Json reached = Json::object();
  for (std::vector<Mentions::Name> pending = mentions.aliases; !pending.empty();) {
    std::string name = std::move(pending.back().name);
    pending.pop_back();
    if (const Json *definition = parts.findAlias(name);
        definition && reached.emplace(name, *definition).second)
      std::ranges::move(findMentions(definition->get_ref<const std::string &>()).aliases,
                        std::back_inserter(pending));
  }
  return reached;
}

Part partOf(Json &reply) {
  return {std::move(reply.at("program")), std::move(reply.at("symbols")),
          reply.value("aliases", Json::object())};
}

} // namespace

Module Module::parse(Session &session, std::string_view bytes, const std::string &file) {
  std::string text = decodeSource(bytes, file);
  Json source{{"text", text}, {"file", file}};
  Json reply = session.compile("parse", {{"program", source}});
  reply["program"] = std::move(source);
  Module module;
  module.parts = Parts().with(partOf(reply));
  module.commentTarget = targetNameInComments(text);
  return module;
}

Module Module::define(Session &session, std::string_view bytes, const std::string &file) const {
  std::string text = decodeSource(bytes, file);
  // A statement of a script comes after an empty line for each line before it. Those stay only if
  // its places have to agree with locations that it spells out.
  size_t skipped = std::min(text.find_first_not_of('\n'), text.size());
  Mentions mentions = findMentions(isBytecode(text) ? "" : std::string_view(text).substr(skipped));
  skipped = mentions.hasLocations ? 0 : skipped;
  text.erase(0, skipped);
  Json source{{"text", text}, {"file", file}, {"skippedLines", skipped}};
  Json aliases = aliasesReachedBy(mentions, parts);
  auto defineAmong = [&](const std::vector<const Part *> &shown) {
    return session.compile("define", {{"program", programOf(shown)},
                                      {"isWhole", shown.size() == parts.size()},
                                      {"source", source},
                                      {"aliases", aliases}});
  };
  // Bytecode and ops in generic form define names that they do not mention.
  auto isTaken = [&](const Json &symbol) { return parts.defines(symbol.at("name")); };
  Json reply = defineAmong(parts.defining(symbolsIn(mentions)));
  if (reply.contains("needsWhole") ||
      (reply.at("isAddition") && std::ranges::any_of(reply.at("symbols"), isTaken)))
    reply = defineAmong(parts.all());

  Module result = *this;
  Globals kept = globals.replacing(reply.at("globals"));
  if (reply.at("isAddition"))
    result.parts = parts.with(partOf(reply));
  else
    result = derive(std::move(reply));
  result.globals = std::move(kept);
  if (std::string_view target = targetNameInComments(text); !target.empty())
    result.commentTarget = target;
  session.compile(
      "warn", {{"source", source}, {"aliases", aliases}, {"commentTarget", result.commentTarget}});
  return result;
}

Module Module::derive(Json reply) const {
  Part whole = partOf(reply);
  Json aliases = Json::object();
  for (const Part *part : parts.all())
    aliases.update(part->aliases);
  aliases.update(whole.aliases);
  whole.aliases = std::move(aliases);
  Module result = *this;
  result.parts = Parts().with(std::move(whole));
  return result;
}

Json Module::program() const { return programOf(parts.all()); }

Json Module::programOf(const std::vector<const Part *> &chosen) const {
  Json program = chosen.front()->program;
  for (const Part *part : std::span(chosen).subspan(1))
    program["additions"].push_back(part->program.at("text"));
  program["commentTarget"] = commentTarget;
  return program;
}

Json Module::symbols() const {
  Json all = Json::array();
  for (const Part *part : parts.all())
    all.insert(all.end(), part->symbols.begin(), part->symbols.end());
  return all;
}

} // namespace heddle
