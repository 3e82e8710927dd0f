#include "source/SourceFile.h"

#include "dialects/Context.h"
#include "source/units/Advice.h"
#include "source/units/Limits.h"
#include "strings/Text.h"
#include "workarounds/Messages.h"
#include "workarounds/NamedStructs.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr llvm::StringLiteral kLabelPrefix = "unit ";

bool isLocationAlias(const Unit &alias) {
  return StringRef(alias.text).split('=').second.ltrim().starts_with("loc");
}

} // namespace

/// Finds or makes the unit for each piece of a new text.
class SourceFile::Matcher {
public:
  explicit Matcher(SourceFile &file) : file(file), oldMentions(std::move(file.mentionsByText)) {
    file.mentionsByText.reserve(oldMentions.size());
    unclaimed.reserve(file.allUnits.size());
    for (std::unique_ptr<Unit> &unit : llvm::reverse(file.allUnits))
      unclaimed[unit->key].push_back(std::move(unit));
    file.allUnits.clear();
  }

  /// Aliases come first, since a location may be used before it is defined.
  void matchChunk(int chunk) {
    std::vector<Piece> pieces = outline(file.contents, file.allChunks[chunk].span);
    size_t first = file.allUnits.size();
    file.allUnits.resize(first + pieces.size());
    aliases.clear();
    for (bool wantAliases : {true, false})
      for (auto [index, piece] : llvm::enumerate(pieces))
        if ((piece.kind == Unit::Kind::Alias) == wantAliases)
          file.allUnits[first + index] =
              match(piece, chunk,
                    piece.parent == kNone ? nullptr : file.allUnits[first + piece.parent].get());
  }

  /// Discards the units that were not claimed, and returns the new ones, aliases before their uses.
  std::vector<Unit *> finish() {
    for (auto &[key, units] : unclaimed)
      for (std::unique_ptr<Unit> &unit : units)
        file.labelled[std::stoul(unit->label.substr(kLabelPrefix.size()))] = nullptr;
    unclaimed.clear();
    size_t slot = 0;
    for (Unit *unit : fresh) {
      while (slot < file.labelled.size() && file.labelled[slot])
        ++slot;
      file.labelled.resize(std::max(file.labelled.size(), slot + 1));
      file.labelled[slot] = unit;
      unit->label = kLabelPrefix.str() + std::to_string(slot);
    }
    for (auto [again, earlier] : redefined) {
      auto nameOf = [](Unit *alias) { return alias->rangeOf(alias->mentions->aliases[0].span); };
      std::string_view name = again->aliasName();
      file.redefinitions.push_back(
          {Severity::Error,
           Code::Syntax,
           concat("redefinition of ", name[0] == '#' ? "attribute" : "type", " alias id '",
                  name.substr(1), "'"),
           nameOf(again),
           {{"previously defined here", nameOf(earlier)}}});
    }
    return std::move(fresh);
  }

private:
  std::shared_ptr<const Mentions> mentionsOf(StringRef text, uint64_t hash) {
    std::shared_ptr<const Mentions> &mentions = file.mentionsByText[hash];
    if (!mentions)
      mentions = oldMentions.lookup(hash);
    if (!mentions)
      mentions = std::make_shared<Mentions>(findMentions(text));
    return mentions;
  }

  std::unique_ptr<Unit> match(const Piece &piece, int chunk, Unit *parent) {
    StringRef all = file.contents, text = all.slice(piece.span.begin, piece.span.end);
    std::string shell;
    if (piece.kind == Unit::Kind::Container)
      text = shell = (all.slice(piece.span.begin, piece.body.begin) + "\n" +
                      all.slice(piece.body.end, piece.span.end))
                         .str();
    // DenseMap keeps the two largest keys for itself.
    uint64_t hash = llvm::xxh3_64bits(text) >> 1;
    std::shared_ptr<const Mentions> mentions = mentionsOf(text, hash);

    bool isDump = file.allChunks[chunk].isDump;
    llvm::hash_code key = llvm::hash_combine(hash, piece.kind, isDump, parent ? parent->key : 0);
    used.clear();
    for (const Mentions::Name &mention : mentions->aliases) {
      Unit *alias = aliases.lookup(mention.name);
      bool isOwnName = piece.kind == Unit::Kind::Alias && used.empty();
      if (isOwnName || (alias && alias->span.begin > piece.span.begin &&
                        (!isLocationAlias(*alias) || alias->span.begin < piece.span.end)))
        alias = nullptr;
      used.push_back(alias);
      key = llvm::hash_combine(key, alias ? alias->key : 0);
    }

    std::unique_ptr<Unit> unit;
    if (auto old = unclaimed.find(key >> 1); old != unclaimed.end() && !old->second.empty()) {
      unit = old->second.pop_back_val();
    } else {
      unit = std::make_unique<Unit>(piece.kind, text.str(), std::move(mentions));
      unit->key = key >> 1;
      unit->serial = ++file.serials;
      fresh.push_back(unit.get());
    }
    unit->span = piece.span;
    unit->chunk = chunk;
    unit->isDump = isDump;
    unit->parent = parent;
    unit->aliases = used;
    if (piece.kind == Unit::Kind::Container) {
      unit->cut = piece.body.begin - piece.span.begin + 1;
      unit->afterCut = piece.body.end;
    } else if (piece.kind == Unit::Kind::Alias) {
      if (auto [entry, isNew] = aliases.try_emplace(unit->aliasName(), unit.get()); !isNew)
        redefined.emplace_back(unit.get(), entry->second);
    }
    return unit;
  }

  SourceFile &file;
  DenseMap<uint64_t, std::shared_ptr<const Mentions>> oldMentions;
  DenseMap<uint64_t, SmallVector<std::unique_ptr<Unit>, 1>> unclaimed;
  DenseMap<StringRef, Unit *> aliases;
  std::vector<Unit *> used, fresh;
  std::vector<std::pair<Unit *, Unit *>> redefined;
};

SourceFile::SourceFile(MLIRContext &context, std::string name, bool hasChunks)
    : owner(context), fileName(std::move(name)), hasChunks(hasChunks), allChunks(1) {}

SourceFile::~SourceFile() = default;

std::vector<Unit *> SourceFile::cutIntoUnits(std::string text) {
  contents = std::move(text);
  lineIndex = Lines(contents);
  allChunks =
      hasChunks ? splitChunks(contents) : std::vector{TextChunk{{0, uint32_t(contents.size())}}};
  redefinitions.clear();
  Matcher matcher(*this);
  for (size_t chunk = 0; chunk < allChunks.size(); ++chunk)
    matcher.matchChunk(chunk);
  return matcher.finish();
}

void SourceFile::update(std::string text) {
  for (Unit *unit : cutIntoUnits(std::move(text)))
    parse(*unit);
  assemble();
  link();
}

Diagnostics SourceFile::exceededLimits(std::string text) {
  Diagnostics errors;
  for (Unit *unit : cutIntoUnits(std::move(text)))
    if (std::optional<Diagnostic> error = exceededLimit(*unit)) {
      unit->damaged = true;
      error->range = locate(error->range);
      errors.push_back(std::move(*error));
    }
  return errors;
}

void SourceFile::announce(const Unit &unit) const {
  if (guard.announce)
    guard.announce(rangeOf(unit.span));
}

void SourceFile::forgetFatalUnits() {
  for (const std::unique_ptr<Unit> &unit : allUnits)
    if (unit->fatal)
      unit->key = 0;
}

void SourceFile::parse(Unit &unit) {
  if (!guard.fatalUnits.empty())
    if (auto entry = guard.fatalUnits.find(rangeOf(unit.span).begin);
        entry != guard.fatalUnits.end())
      unit.fatal = entry->second;
  announce(unit);
  parsed += unit.text.size();
  parseUnit(unit, owner);
}

Unit *SourceFile::unitAt(uint32_t offset) const {
  auto after =
      std::ranges::upper_bound(allUnits, offset, {}, [](auto &u) { return u->span.begin; });
  for (Unit *unit = after == allUnits.begin() ? nullptr : after[-1].get(); unit;
       unit = unit->parent)
    if (offset <= unit->span.end)
      return unit;
  return nullptr;
}

Unit *SourceFile::unitOf(const SourceRange &range) const {
  StringRef label = range.file;
  size_t slot = 0;
  if (!label.consume_front(kLabelPrefix) || label.getAsInteger(10, slot) || slot >= labelled.size())
    return nullptr;
  return labelled[slot];
}

int SourceFile::chunkAt(uint32_t offset) const {
  return std::ranges::upper_bound(allChunks, offset, {}, [](auto &c) { return c.span.begin; }) -
         allChunks.begin() - 1;
}

SourceRange SourceFile::rangeOf(Span span) const {
  return {fileName, lineIndex.positionOf(span.begin), lineIndex.positionOf(span.end)};
}

SourceRange SourceFile::locate(const SourceRange &range) const {
  const Unit *unit = unitOf(range);
  if (!unit)
    return range;
  return rangeOf({unit->offsetInFile(unit->offsetOf(range.begin)),
                  unit->offsetInFile(unit->offsetOf(range.end))});
}

std::map<std::string_view, Span>
SourceFile::firstUsesOf(std::vector<Mentions::Name> Unit::*names) const {
  std::map<std::string_view, Span> firstUses;
  for (const std::unique_ptr<Unit> &unit : allUnits)
    for (const Mentions::Name &use : (*unit).*names) {
      Span span{unit->offsetInFile(use.span.begin), unit->offsetInFile(use.span.end)};
      Span &first = firstUses.try_emplace(use.name, span).first->second;
      first = std::min(first, span);
    }
  return firstUses;
}

void SourceFile::addUnknownDialects(Diagnostics &all) const {
  std::map<std::string_view, Span> firstUses = firstUsesOf(&Unit::unknownDialects);
  std::vector<std::string> known;
  if (!firstUses.empty())
    for (StringRef name : owner.getDialectRegistry().getDialectNames())
      known.push_back(name.str());
  for (auto [name, span] : firstUses) {
    StringRef word = StringRef(contents).slice(span.begin, span.end);
    Diagnostic warning{Severity::Warning, Code::UnknownDialect,
                       isKnownDialect(owner, name)
                           ? concat("'", word.str(), "' is not in Heddle's part of dialect '", name,
                                    "', so such ops are not checked")
                           : concat("dialect '", name, "' is unknown, so its ops are not checked"),
                       rangeOf(span)};
    warning.message += adviceOnDialect(name);
    // A misspelling is likely only if the op exists under the other name.
    std::string nearest = nearestName(name, known);
    std::string respelt = nearest + word.drop_front(name.size()).str();
    if (!nearest.empty() && owner.getOrLoadDialect(nearest) &&
        RegisteredOperationName::lookup(respelt, &owner))
      suggest(warning, word, {respelt});
    all.push_back(std::move(warning));
  }
}

void SourceFile::suggestAlias(const Unit &unit, Diagnostic &error) const {
  std::vector<std::string> defined;
  for (const std::unique_ptr<Unit> &other : allUnits)
    if (other->kind == Unit::Kind::Alias && other->chunk == unit.chunk &&
        other->span.begin < unit.span.begin)
      defined.emplace_back(other->aliasName());
  suggest(
      error,
      StringRef(unit.text).slice(unit.offsetOf(error.range.begin), unit.offsetOf(error.range.end)),
      defined);
}

/// Marks the launcher's module. If the text has none, it puts one around all but the aliases.
std::optional<Fix> SourceFile::containerFix(const Unit &launcher) const {
  const std::string title = "Mark the module as a gpu.container_module";
  if (const Unit *module = launcher.parent) {
    const Syntax &syntax = module->syntax();
    const Statement &head = syntax.statements.front();
    if (syntax.tokens[head.name].is(TokenKind::String) || head.regions.empty())
      return std::nullopt;
    int body = syntax.regions[head.regions.front()].open, token = head.name;
    while (token < body && syntax.spelling(token) != "attributes")
      ++token;
    uint32_t at = token == body ? syntax.tokens[body].begin : syntax.tokens[token + 1].end;
    return Fix{title, module->rangeOf(Span{at, at}),
               token == body                      ? "attributes {gpu.container_module} "
               : syntax.tokens[token + 2].is('}') ? "gpu.container_module"
                                                  : "gpu.container_module, "};
  }
  std::optional<Span> ops;
  for (const std::unique_ptr<Unit> &unit : allUnits)
    if (unit->chunk == launcher.chunk && !unit->parent && unit->kind != Unit::Kind::Alias)
      ops = {ops.value_or(unit->span).begin, unit->span.end};
  std::string aliases, body;
  uint32_t next = ops->begin;
  for (const std::unique_ptr<Unit> &unit : allUnits)
    if (unit->kind == Unit::Kind::Alias && unit->span.begin > ops->begin &&
        unit->span.end < ops->end) {
      aliases += unit->text + "\n";
      body += StringRef(contents).slice(std::exchange(next, unit->span.end), unit->span.begin);
    }
  body += StringRef(contents).slice(next, ops->end);
  return Fix{title, rangeOf(*ops),
             concat(aliases, "module attributes {gpu.container_module} {\n", body, "\n}")};
}

Diagnostics SourceFile::diagnostics() const {
  constexpr int kAliasSuggestionLimit = 20;
  Diagnostics all = redefinitions;
  int suggested = 0;
  bool offersContainer = false;
  for (const std::unique_ptr<Unit> &unit : allUnits) {
    for (const Diagnostic &error : unit->syntaxErrors) {
      if (Span chunk = allChunks[unit->chunk].span; blamesAnotherTextsStruct(
              error.message, StringRef(contents).slice(chunk.begin, chunk.end)))
        continue;
      all.push_back(error);
      if (StringRef(error.message).starts_with(messages::kUndefinedAlias) &&
          suggested++ < kAliasSuggestionLimit)
        suggestAlias(*unit, all.back());
    }
    for (const Diagnostic &error : unit->verifierErrors) {
      all.push_back(error);
      if (StringRef(error.message).contains(messages::kNoContainer) &&
          !std::exchange(offersContainer, true))
        if (std::optional<Fix> fix = containerFix(*unit))
          all.back().fixes.push_back(std::move(*fix));
    }
    if (unit->findings)
      llvm::append_range(all, *unit->findings);
  }
  auto place = [&](SourceRange &range) {
    range = locate(range);
    if (range.file == fileName)
      lineIndex.widen(range);
  };
  for (Diagnostic &diagnostic : all) {
    place(diagnostic.range);
    for (Note &note : diagnostic.notes)
      place(note.range);
    for (Fix &fix : diagnostic.fixes)
      fix.range = locate(fix.range);
  }
  addUnknownDialects(all);
  for (auto [name, span] : firstUsesOf(&Unit::newerOps))
    all.push_back(
        {Severity::Warning, Code::NewerSyntax,
         concat("MLIR 22 does not spell '", name, "' this way, so such ops are not checked"),
         rangeOf(span)});
  sortByPlace(all);
  return all;
}

void sortByPlace(Diagnostics &all) {
  std::ranges::sort(all, {}, [](const Diagnostic &diagnostic) {
    return std::tie(diagnostic.range.begin, diagnostic.severity, diagnostic.message);
  });
  all.erase(std::unique(all.begin(), all.end()), all.end());
}

} // namespace heddle
