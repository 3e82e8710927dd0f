#include "session/caller/Module.h"

#include "session/protocol/ModuleRequests.h"
#include "source/DeclaredTarget.h"
#include "source/text/Encoding.h"
#include "source/text/Mentions.h"
#include "strings/Text.h"

#include "llvm/ADT/SetVector.h"

namespace heddle {
namespace {

using Entry = History::Entry;

/// Some entries of a history, with the module's own among them.
struct Selection : llvm::SetVector<const Entry *, History::Entries> {
  explicit Selection(const History &history) : history(history) { add({std::string(kModuleKey)}); }

  void add(const std::vector<std::string> &keys) {
    for (const std::string &key : keys)
      if (const Entry *entry = history.find(key))
        insert(entry);
  }

  const History &history;
};

void sortByPosition(History::Entries &entries) {
  std::ranges::sort(entries, {}, [](const Entry *entry) { return entry->position; });
}

/// The definitions of the aliases that are mentioned, and of those that they mention.
request::Aliases aliasesReachedBy(const Mentions &mentions, const History &history) {
  request::Aliases reached;
  for (std::vector<Mentions::Name> pending = mentions.aliases; !pending.empty();) {
    std::string name = std::move(pending.back().name);
    pending.pop_back();
    if (const Entry *alias = history.find(name);
        alias && reached.emplace(name, *alias->shared.contents).second)
      llvm::append_range(pending, findMentions(*alias->shared.contents).aliases);
  }
  return reached;
}

std::vector<Symbol> symbolsOf(History::Entries entries) {
  sortByPosition(entries);
  std::vector<Symbol> all;
  std::map<std::string_view, size_t> places;
  for (const Entry *entry : entries)
    for (const Symbol &symbol : entry->symbols) {
      size_t place = places.try_emplace(symbol.name, all.size()).first->second;
      (place == all.size() ? all.emplace_back() : all[place]) = symbol;
    }
  return all;
}

} // namespace

Program programOfSource(std::string text, std::string file) {
  std::string target(targetNameInComments(text));
  return {{SharedText::of(std::move(text))}, std::move(file), target};
}

Module Module::parse(Session &session, std::string_view bytes, const std::string &file) {
  Program source = programOfSource(decodeSource(bytes, file), file);
  Definitions definitions = session.compile(request::Parse{source});
  definitions.at(0).text = *source.texts[0].contents;
  Module module;
  module.history = History().with(std::move(definitions));
  module.sourceFile = file;
  module.commentTarget = source.commentTarget;
  return module;
}

Module Module::define(Session &session, std::string_view bytes, const std::string &file) const {
  std::string text = decodeSource(bytes, file);
  // A statement of a script comes after an empty line for each line before it. Those stay only if
  // its places have to agree with locations that it spells out.
  size_t skipped = std::min(text.find_first_not_of('\n'), text.size());
  Mentions mentions = findMentions(isBytecode(text) ? "" : std::string_view(text).substr(skipped));
  skipped = mentions.hasLocations ? 0 : skipped;
  request::Addition addition{text.substr(skipped), file, int(skipped),
                             aliasesReachedBy(mentions, history)};

  Selection shown(history);
  shown.add({concat("@", kDefaultKernelModule)});
  for (const std::vector<std::string> &path : mentions.symbols)
    shown.add({"@" + path.front(), "::" + path.back()});
  auto defineAmong = [&](History::Entries entries, bool isWhole) {
    return session.compile(request::Define{programOf(std::move(entries)), isWhole, addition});
  };
  request::Define::Reply reply = defineAmong(shown.getArrayRef(), !sourceFile.empty());
  // Only now is it known what the text replaces. Whatever uses that has to stay valid.
  size_t shownBefore = shown.size();
  for (const Definition &definition : reply.definitions) {
    if (!sourceFile.empty() || definition.isAlias())
      continue;
    shown.add(definition.keys);
    shown.add(definition.uses);
    for (const std::string &key : definition.keys)
      for (const Entry *user : history.users(key)) {
        shown.insert(user);
        shown.add(user->uses);
      }
  }
  if (shown.size() > shownBefore)
    reply = defineAmong(shown.getArrayRef(), /*isWhole=*/false);
  if (!reply.isValid)
    reply = defineAmong(history.all(), /*isWhole=*/true);

  Module result = sourceFile.empty() ? *this : derive({});
  result.history = result.history.with(std::move(reply.definitions));
  result.globals = globals.replacing(reply.globals);
  if (std::string_view target = targetNameInComments(addition.text); !target.empty())
    result.commentTarget = target;
  session.compile(request::CheckAddition{addition, result.commentTarget});
  return result;
}

Module Module::derive(Definitions definitions) const {
  for (const Entry *entry : history.all())
    if (entry->isAlias())
      definitions.push_back({entry->keys, *entry->shared.contents});
  Module result = *this;
  result.history = History().with(std::move(definitions));
  result.sourceFile.clear();
  return result;
}

Program Module::programOf(History::Entries entries) const {
  sortByPosition(entries);
  Program program{{}, sourceFile, commentTarget};
  for (const Entry *entry : entries)
    if (!entry->isAlias())
      program.texts.push_back(entry->shared);
  return program;
}

Program Module::programFor(const std::string &function) const {
  History::Entries named = history.named(function);
  // The worker needs all the names for its hint.
  if (named.empty())
    return program();
  Selection needed(history);
  needed.insert_range(named);
  needed.insert_range(history.background());
  for (size_t next = 0; next < needed.size(); ++next) {
    needed.add(needed[next]->keys);
    needed.add(needed[next]->uses);
  }
  return programOf(needed.takeVector());
}

std::vector<Symbol> Module::symbols() const { return symbolsOf(history.all()); }

std::vector<Symbol> Module::symbols(const std::string &name) const {
  std::vector<Symbol> found = symbolsOf(history.named(name));
  std::erase_if(found,
                [&](const Symbol &each) { return each.name != name && each.shortName() != name; });
  return found;
}

} // namespace heddle
