#include "analysis/Completion.h"

#include "analysis/editing/Surroundings.h"
#include "analysis/editing/Symbols.h"
#include "hardware/Intrinsic.h"
#include "source/units/Advice.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace heddle {
namespace {

/// Longer lists are narrowed down by what has been typed, and then cut.
constexpr size_t kLongList = 250;

auto &wordSources() {
  static std::vector<void (*)(const WordPlace &, Items &)> all;
  return all;
}

bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$'; }

/// Whether the letters of `typed` are in `name`, in order.
bool fits(StringRef typed, StringRef name) {
  for (char c : name)
    if (!typed.empty() && llvm::toLower(c) == llvm::toLower(typed[0]))
      typed = typed.drop_front();
  return typed.empty();
}

class Completer {
public:
  Completer(Document &document, Position position)
      : document(document), file(document.file()), text(file.text()) {
    uint32_t offset = file.lines().offsetOf(position), begin = offset, end = offset;
    while (begin > 0 && isNameCharacter(text[begin - 1]))
      --begin;
    begin -= begin > 0 && StringRef("%^@#!").contains(text[begin - 1]);
    while (end < text.size() && isNameCharacter(text[end]))
      ++end;
    word = {begin, end};
    typed = text.slice(begin, offset);
    lineBefore = text.slice(file.lines().offsetOf({position.line, 1}), begin);
    cursor = document.cursorAt(file.lines().positionOf(begin));
    if (cursor && cursor->offset > 0)
      previous = cursor->syntax().tokenBefore(cursor->offset - 1);
  }

  Items run() {
    if (isInCommentOrString())
      return {};
    if (typed.starts_with("%"))
      addValues();
    else if (typed.starts_with("^"))
      addBlocks();
    else if (typed.starts_with("@"))
      addSymbols();
    else if (typed.starts_with("#") || typed.starts_with("!"))
      addAliasesAndDialectNames();
    else
      addWords();
    for (Item &item : items)
      item.extent = item.range = document.rangeOf(word);
    return std::move(items);
  }

private:
  const Syntax &syntax() const { return cursor->syntax(); }

  bool isInCommentOrString() const {
    Lexer lexer(lineBefore);
    Token last;
    for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next())
      last = token;
    StringRef spelling = lexer.spelling(last);
    return lineBefore.drop_front(last.end).contains("//") ||
           (last.is(TokenKind::String) && (spelling.size() == 1 || !spelling.ends_with("\"")));
  }

  Item *add(ItemKind kind, std::string_view label, std::string detail = "") {
    if (items.size() >= 2 * kLongList || !offered.insert(label).second)
      return nullptr;
    return &items.emplace_back(Item{kind, {}, std::string(label), std::move(detail)});
  }

  void add(const ReferenceEntry &entry, std::string_view label) {
    if (Item *item = add(entry.kind, label, std::string(entry.summary))) {
      Prose page(document.options().markdown);
      if (entry.kind == ItemKind::Op)
        page.code(synopsis(entry));
      writeBrief(entry, page);
      item->documentation = page.take();
    }
  }

  void addEntries(ItemKind kind, std::string_view prefix) {
    std::span<const ReferenceEntry> entries = referenceEntriesStartingWith(prefix);
    for (const ReferenceEntry &entry : entries)
      if (entry.kind == kind && entry.name != "gpu.scoped_barrier" &&
          (entries.size() <= kLongList || fits(typed, entry.name)))
        add(entry, entry.name);
  }

  /// An op of IRDL has only the generic form, so it brings its quotes.
  void addOwn(ItemKind kind) {
    for (const auto &[name, definition] :
         document.options().own ? *document.options().own : OwnDefinitions()) {
      ItemKind own = name[0] == '#'   ? ItemKind::Attribute
                     : name[0] == '!' ? ItemKind::Type
                                      : ItemKind::Op;
      if (Item *item = own == kind && fits(typed, name)
                           ? add(kind, kind == ItemKind::Op ? concat('"', name, '"') : name, "")
                           : nullptr) {
        Prose page(document.options().markdown);
        page.code(definition);
        item->documentation = page.take();
      }
    }
  }

  void addValues() {
    if (!cursor)
      return;
    DenseMap<int, Value> values = namedValues(*cursor->unit);
    std::vector<int> visible = valuesInScope(syntax(), cursor->offset);
    for (int definition : visible) {
      if (visible.size() > kLongList && !fits(typed, syntax().spelling(definition)))
        continue;
      Value value = values.lookup(definition);
      ItemKind kind = isa_and_present<BlockArgument>(value) ? ItemKind::Argument : ItemKind::Value;
      if (Item *item =
              add(kind, syntax().spelling(definition), value ? printed(value.getType()) : "")) {
        Prose page(document.options().markdown);
        page.code(headOf({cursor->unit, syntax().owners[definition]}));
        item->documentation = page.take();
      }
    }
  }

  void addBlocks() {
    if (!cursor)
      return;
    for (int index : syntax().regions[syntax().regionAt(cursor->offset)].statements) {
      const Statement &label = syntax().statements[index];
      if (label.kind == Statement::Label && syntax().tokens[label.first].begin != cursor->offset)
        add(ItemKind::Block, syntax().spelling(label.first), headOf({cursor->unit, index}));
    }
  }

  void addSymbols() {
    if (previous == kNone)
      return;
    // The file's own table needs no text, which matters where there are thousands.
    std::vector<SymbolSite> sites;
    auto addUnitsIn = [&](const Unit *container) {
      std::vector<const Unit *> units;
      for (const std::unique_ptr<Unit> &unit : file.units())
        if (unit->parent == container && unit->chunk == cursor->unit->chunk && !unit->ops.empty() &&
            symbolNameOf(unit->ops[0]))
          units.push_back(unit.get());
      for (const Unit *unit : units)
        if (sites.size() < kLongList &&
            (units.size() <= kLongList || fits(typed.drop_front(), symbolNameOf(unit->ops[0]))))
          sites.push_back({unit, 0});
    };
    if (lineBefore.ends_with("::") && previous >= 2) {
      if (SymbolSite table = resolveSymbol(file, *cursor->unit, previous - 2);
          table && table.unit->kind == Unit::Kind::Container)
        addUnitsIn(table.unit);
      else if (table)
        sites = membersOf(file, table);
    } else if (syntax().regions[0].statements.size() == 1 &&
               kindOfSymbol({cursor->unit, 0}) != ItemKind::Module) {
      addUnitsIn(cursor->unit->parent);
    } else {
      sites = symbolsAround(file, *cursor->unit, syntax().owners[previous]);
    }
    for (SymbolSite site : sites) {
      int token = symbolToken(site.unit->syntax(), *site);
      if (token == kNone || (site.unit == cursor->unit && token == previous + 1))
        continue;
      std::string_view name = site.unit->syntax().spelling(token);
      add(kindOfSymbol(site), name.starts_with('@') ? std::string(name) : concat("@", name),
          headOf(site));
    }
  }

  void addAliasesAndDialectNames() {
    ItemKind kind = typed[0] == '#' ? ItemKind::Attribute : ItemKind::Type;
    int chunk = file.chunkAt(word.begin);
    for (const std::unique_ptr<Unit> &unit : file.units()) {
      if (unit->span.end >= word.begin || items.size() >= kLongList)
        break;
      if (unit->kind == Unit::Kind::Alias && unit->chunk == chunk &&
          !unit->mentions->hasLocations && fits(typed, unit->aliasName()))
        add(kind, unit->aliasName(), headOf({unit.get(), 0}).substr(unit->aliasName().size() + 1));
    }
    addOwn(kind);
    size_t dot = typed.find('.');
    if (dot == StringRef::npos)
      for (const char *first : {"gpu.", "tile.", "nvgpu.", "iree_"})
        addEntries(kind, concat(typed[0], first));
    addEntries(kind, typed.take_front(dot == StringRef::npos ? 1 : dot + 1));
  }

  void addOps() {
    addOwn(ItemKind::Op);
    if (size_t dot = typed.find('.'); dot != StringRef::npos)
      return addEntries(ItemKind::Op, typed.take_front(dot + 1));
    for (auto [label, name] :
         {std::pair("return", "func.return"), {"call", "func.call"}, {"module", "builtin.module"}})
      if (const ReferenceEntry *entry = lookUpReference(ItemKind::Op, name))
        add(*entry, label);
    for (const ReferenceEntry &entry : referenceEntries())
      if (entry.kind == ItemKind::Dialect && isKnownDialect(file.context(), entry.name))
        add(entry, entry.name);
    // So that `barr` finds gpu.barrier, and `ar` the arithmetic.
    for (const char *dialect : {"arith.", "func.", "gpu.", "memref.", "scf.", "tile.", "vector.",
                                "math.", "nvgpu.", "amdgpu.", "tensor.", "linalg."})
      for (const ReferenceEntry &entry : referenceEntriesStartingWith(dialect))
        if (StringRef name = entry.name;
            entry.kind == ItemKind::Op && name != "gpu.scoped_barrier" &&
            (typed.empty() ? items.size() < kLongList
                           : name.starts_with(typed) || name.split('.').second.contains(typed)))
          add(entry, entry.name);
  }

  void addBuiltinTypes(bool elementsOnly) {
    add(ItemKind::Type, "index", "An integer as wide as an address");
    for (ElementType type : allElementTypes())
      add(ItemKind::Type, typeName(type),
          concat(bitWidth(type), "-bit ", isFloat(type) ? "float" : "integer"));
    for (const char *name : {"vector", "complex", "memref", "tensor", "tuple"})
      if (const ReferenceEntry *entry = lookUpReference(ItemKind::Type, name);
          entry && (!elementsOnly || name[0] == 'v' || name[0] == 'c'))
        add(*entry, name);
  }

  /// The keys of an attribute list, or the cases of the one named `key`.
  void addFields(const ReferenceEntry *entry, StringRef key, bool withKeys) {
    for (const ReferenceField &field : entry ? entry->fields() : std::vector<ReferenceField>()) {
      if (field.role != ReferenceField::Attribute)
        continue;
      if (key.empty() && withKeys)
        add(ItemKind::Key, field.name, std::string(field.summary));
      else if (key.empty() || key == StringRef(field.name))
        for (std::string_view name : field.cases)
          add(ItemKind::EnumCase, name, std::string(field.summary));
    }
  }

  void addIntrinsics(const WordPlace &place) {
    bool isVirtual = StringRef(place.owner).contains("virtual");
    bool isScaled = StringRef(place.owner).contains("scaled");
    for (const Intrinsic &intrinsic : allIntrinsics())
      if (intrinsic.ireeValue && !intrinsic.variantOf && intrinsic.isScaledMfma() == isScaled &&
          (intrinsic.family == Family::VirtualMfma) == isVirtual &&
          (!place.target || intrinsic.runsOn(*place.target)))
        if (Item *item = add(ItemKind::Intrinsic, intrinsic.name, intrinsic.mnemonic))
          item->documentation = concat(
              intrinsic.m, "x", intrinsic.n, "x", intrinsic.k, ", ", typeName(intrinsic.a().type),
              " into ", typeName(intrinsic.c().type), ", on ", intrinsic.subgroupSize, " lanes");
  }

  void addInsideAttribute(std::string_view owner, StringRef key) {
    WordPlace place{owner, key,
                    document.namedTarget(document.enclosingOp(*cursor->unit, previous))};
    if (owner.ends_with("mma_layout") &&
        (key == "intrinsic" || (key.empty() && !StringRef(owner).contains("data_tiled") &&
                                !StringRef(owner).contains("scaled"))))
      return addIntrinsics(place);
    const ReferenceEntry *entry =
        lookUpReference(owner[0] == '#' ? ItemKind::Attribute : ItemKind::Type, owner);
    addFields(entry, key, /*withKeys=*/entry && StringRef(entry->format).contains("struct("));
    Items more;
    for (auto offer : wordSources())
      offer(place, more);
    for (Item &item : more)
      if (Item *added = add(item.kind, item.label, item.detail))
        added->documentation = item.documentation;
  }

  bool isAtOpName(const Statement &statement, bool inBrackets) const {
    const Token &last = syntax().tokens[previous];
    if (inBrackets || statement.kind == Statement::Alias)
      return !inBrackets && lineBefore.trim().empty();
    if (last.is('='))
      return statement.name == kNone || statement.name > previous;
    return last.is('{') ||
           (lineBefore.trim().empty() && !last.is(',') && !last.is(TokenKind::Arrow) &&
            (!last.is(':') || statement.kind == Statement::Label));
  }

  void addWords() {
    if (previous == kNone)
      return addOps();
    const Statement &statement = syntax().statements[syntax().owners[previous]];
    std::vector<int> open = openBracketsAfter(syntax(), previous);
    if (!statement.regions.empty() && syntax().regionAt(cursor->offset) != statement.parent)
      open.clear();
    if (isAtOpName(statement, !open.empty()))
      return addOps();

    const Token &last = syntax().tokens[previous];
    StringRef key = last.is('=') && previous > 0 ? unquoted(syntax().spelling(previous - 1)) : "";
    StringRef opener = open.empty() || open.back() == 0 ? "" : syntax().spelling(open.back() - 1);
    if (llvm::is_contained({"memref", "tensor", "vector"}, opener) && !last.is(',')) {
      // Only what follows the last `x` of a shape is a name.
      size_t shape = std::min(typed.find_first_not_of("0123456789x"), typed.size());
      word.begin += shape;
      return addBuiltinTypes(/*elementsOnly=*/true);
    }
    for (int bracket : llvm::reverse(open))
      if (bracket > 0 && syntax().tokens[bracket].is('<') &&
          StringRef("#!").contains(syntax().spelling(bracket - 1)[0]))
        return addInsideAttribute(syntax().spelling(bracket - 1), key);
    if (last.is(':') || last.is(TokenKind::Arrow) || isAmongTypes(statement))
      return addBuiltinTypes(/*elementsOnly=*/false);
    addInsideOp(statement, key, !open.empty() && syntax().tokens[open.back()].is('{'));
  }

  bool isAmongTypes(const Statement &statement) const {
    bool afterColon = false;
    for (int token = previous; token > statement.name && !afterColon; --token) {
      if (syntax().tokens[token].is(TokenKind::Value) || syntax().tokens[token].is('{'))
        return false;
      afterColon = syntax().tokens[token].is(':') || syntax().tokens[token].is(TokenKind::Arrow);
    }
    return afterColon && (syntax().tokens[previous].isAnyOf(",(") ||
                          llvm::is_contained({"to", "into"}, syntax().spelling(previous)));
  }

  void addInsideOp(const Statement &statement, StringRef key, bool inDictionary) {
    const ReferenceEntry *op = referenceOfOp(syntax(), statement);
    if (inDictionary)
      return addFields(op, key, /*withKeys=*/true);
    if (previous == statement.name || syntax().tokens[previous].is('<'))
      addFields(op, "", /*withKeys=*/false);
    for (const std::string &keyword :
         expectedKeywords(*cursor->unit, statement, cursor->offset, file.context()))
      add(ItemKind::Keyword, keyword);
    if (typed.empty() && (previous == statement.name || syntax().tokens[previous].isAnyOf(",([=")))
      addValues();
  }

  Document &document;
  const SourceFile &file;
  StringRef text, typed, lineBefore;
  /// What an item replaces.
  Span word;
  /// At the start of the word, and the token before it.
  std::optional<Cursor> cursor;
  int previous = kNone;
  Items items;
  llvm::StringSet<> offered;
};

} // namespace

WordRegistration::WordRegistration(void (*offer)(const WordPlace &, Items &)) {
  wordSources().push_back(offer);
}

Items complete(Document &document, Position position) {
  return Completer(document, position).run();
}

} // namespace heddle
