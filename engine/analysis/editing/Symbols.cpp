#include "analysis/editing/Symbols.h"

#include "source/text/Braces.h"

using llvm::StringRef;

namespace heddle {
namespace {

void addSymbols(const Unit &unit, const TextRegion &region, std::vector<SymbolSite> &sites) {
  for (int index : region.statements)
    if (symbolToken(unit.syntax(), unit.syntax().statements[index]) != kNone)
      sites.push_back({&unit, index});
}

SymbolSite findIn(const Unit *unit, int region, std::string_view name) {
  if (!unit)
    return {};
  const Syntax &syntax = unit->syntax();
  for (int index : syntax.regions[region].statements)
    if (int token = symbolToken(syntax, syntax.statements[index]);
        token != kNone && unquoted(syntax.spelling(token)) == name)
      return {unit, index};
  return {};
}

std::vector<SymbolSite> unitsIn(const SourceFile &file, int chunk, const Unit *container) {
  std::vector<SymbolSite> sites;
  for (const std::unique_ptr<Unit> &unit : file.units())
    if (unit->parent == container && unit->chunk == chunk && unit->kind != Unit::Kind::Alias)
      addSymbols(*unit, unit->syntax().regions[0], sites);
  return sites;
}

} // namespace

int symbolToken(const Syntax &syntax, const Statement &statement) {
  if (statement.name == kNone || !syntax.tokens[statement.name].is(TokenKind::String))
    return syntax.definedSymbol(statement);
  int found = kNone;
  syntax.forOwnTokens(statement, [&](int token) {
    if (syntax.spelling(token) == "sym_name" && token + 2 < statement.end &&
        syntax.tokens[token + 2].is(TokenKind::String))
      found = token + 2;
  });
  return found;
}

SymbolSite resolveSymbol(const SourceFile &file, const Unit &unit, int token) {
  const Syntax &syntax = unit.syntax();
  std::string_view name = unquoted(syntax.spelling(token));
  int statement = syntax.owners[token];
  if (symbolToken(syntax, syntax.statements[statement]) == token)
    return {&unit, statement};
  if (!syntax.tokens[token].is(TokenKind::Symbol))
    return {};

  int first = token;
  while (first >= 3 && syntax.tokens[first - 1].is(':') && syntax.tokens[first - 2].is(':') &&
         syntax.tokens[first - 3].is(TokenKind::Symbol))
    first -= 3;
  name = unquoted(syntax.spelling(first));
  SymbolSite site;
  for (; statement != kNone && !site; statement = syntax.parentOf(statement))
    site = findIn(&unit, syntax.statements[statement].parent, name);
  if (!site)
    site = findIn(file.findSymbolFrom(unit, name), 0, name);
  for (int next = first + 3; site && next <= token; next += 3) {
    name = unquoted(syntax.spelling(next));
    if (site.unit->kind == Unit::Kind::Container)
      site = findIn(file.findSymbol(unit.chunk, site.unit, name), 0, name);
    else
      site = (*site).regions.empty() ? SymbolSite() : findIn(site.unit, (*site).regions[0], name);
  }
  return site;
}

std::vector<SymbolSite> membersOf(const SourceFile &file, SymbolSite table) {
  if (table.unit->kind == Unit::Kind::Container)
    return unitsIn(file, table.unit->chunk, table.unit);
  std::vector<SymbolSite> sites;
  for (int region : (*table).regions)
    addSymbols(*table.unit, table.unit->syntax().regions[region], sites);
  return sites;
}

std::vector<SymbolSite> symbolsAround(const SourceFile &file, const Unit &unit, int statement) {
  const Syntax &syntax = unit.syntax();
  for (; statement != kNone && syntax.parentOf(statement) != kNone;
       statement = syntax.parentOf(statement))
    if (symbolToken(syntax, syntax.statements[statement]) != kNone)
      return membersOf(file, {&unit, syntax.parentOf(statement)});
  return unitsIn(file, unit.chunk, unit.parent);
}

std::string headOf(SymbolSite site) {
  constexpr size_t kLongest = 600;
  const Syntax &syntax = site.unit->syntax();
  int end = (*site).regions.empty() ? (*site).end : syntax.regions[(*site).regions[0]].open;
  std::string head;
  for (int token = (*site).first; token < end && head.size() < kLongest; ++token) {
    if (!head.empty() && syntax.tokens[token].begin > syntax.tokens[token - 1].end &&
        head.back() != '(' && !syntax.tokens[token].is(')'))
      head += ' ';
    head += syntax.spelling(token).substr(0, kLongest);
  }
  return head.size() < kLongest ? head : head + " ...";
}

ItemKind kindOfSymbol(SymbolSite site) {
  StringRef name = site.unit->syntax().opName(*site);
  if (isContainerName(name) || name.ends_with(".module") || name == "hal.executable" ||
      name == "hal.executable.variant")
    return ItemKind::Module;
  if (name == "gpu.func" && llvm::any_of(llvm::seq((*site).first, (*site).end), [&](int token) {
        return site.unit->syntax().spelling(token) == "kernel";
      }))
    return ItemKind::Kernel;
  return name.ends_with("func") || name.ends_with("sequence") ? ItemKind::Function
                                                              : ItemKind::Symbol;
}

} // namespace heddle
