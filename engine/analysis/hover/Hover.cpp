#include "analysis/Hover.h"

#include "analysis/Structure.h"
#include "analysis/editing/Surroundings.h"
#include "analysis/editing/Symbols.h"
#include "strings/Text.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle {
namespace {

auto &sections() {
  static std::multimap<int, void (*)(const HoverSubject &, Prose &)> all;
  return all;
}

class Describer {
public:
  Describer(Document &document, const Cursor &cursor)
      : document(document), unit(*cursor.unit), syntax(unit.syntax()), token(cursor.token),
        statement(cursor.statement), page(document.options().markdown),
        enclosing(document.enclosingOp(unit, token)),
        subject{document, unit, document.target(enclosing), nullptr, enclosing} {}

  Items run() {
    token -= syntax.tokens[token].is(TokenKind::Result);
    last = token;
    identify();
    for (auto [rank, write] : sections())
      write(subject, page);
    if (entry)
      writeReference(*entry, page);
    if (page.empty())
      return {};
    ItemRange range{document.rangeOf(unit, token).begin, document.rangeOf(unit, last).end};
    Items items{{ItemKind::Text, range, "", "", page.take()}};
    for (const auto &[caption, layout] : page.figures)
      items.push_back({ItemKind::Attribute, range, caption, layout});
    return items;
  }

private:
  void identify() {
    if (token == syntax.statements[statement].name)
      return describeOp();
    switch (syntax.tokens[token].kind) {
    case TokenKind::Value:
      return describeValue();
    case TokenKind::Block:
      return describeBlock();
    case TokenKind::Symbol:
      return describeSymbol();
    case TokenKind::Attribute:
    case TokenKind::Type:
      return describeAttributeOrType();
    default:
      return describeWord();
    }
  }

  void describeOp() {
    const Statement &op = syntax.statements[statement];
    subject.op = opOf(unit, statement);
    entry = referenceOfOp(syntax, op);
    page.heading(entry ? entry->name : syntax.opName(op));
    if (std::string_view dialect = dialectOf(syntax.opName(op));
        !entry && !isKnownDialect(document.file().context(), dialect))
      page.paragraph(concat("Heddle does not know the dialect '", dialect, "'."));
    showOwnDefinition(syntax.opName(op));
  }

  void showOwnDefinition(std::string_view name) {
    if (const OwnDefinitions *own = document.options().own; own && own->contains(name))
      page.code(own->find(name)->second);
  }

  void describeValue() {
    last += syntax.tokens[token + 1].is(TokenKind::Result);
    std::string name = concat(syntax.spelling(token), last > token ? syntax.spelling(last) : "");
    int definition = syntax.definitions[token];
    Value value = subject.value = valueOf(unit, token);
    if (value)
      subject.type = value.getType();
    if (!value && definition == kNone)
      return;
    page.code(value ? concat(name, " : ", printed(subject.type)) : name);
    if (definition == kNone)
      return page.paragraph("Not defined. The type is the one that its first use asks for.");

    const Statement &owner = syntax.statements[syntax.owners[definition]];
    std::string where =
        concat(owner.kind == Statement::Label ? syntax.spelling(owner.first) : syntax.opName(owner),
               ", line ", document.rangeOf(unit, definition).begin.line, ".");
    Attribute constant;
    if (definition > owner.name)
      page.paragraph("Argument of " + where);
    else if (value && matchPattern(value, m_Constant(&constant)))
      page.paragraph(concat("Constant ", StringRef(printed(constant)).split(" : ").first.str(),
                            ", from ", where));
    else
      page.paragraph("Result of " + where);
  }

  void describeBlock() {
    int definition = syntax.definitions[token];
    if (definition == kNone)
      return;
    page.code(headOf({&unit, syntax.owners[definition]}));
    int branches = llvm::count(syntax.definitions, definition) - 1;
    page.paragraph(concat("Block, reached by ", counted(branches, "branch"), "."));
  }

  void describeSymbol() {
    SymbolSite site = resolveSymbol(document.file(), unit, token);
    if (!site)
      return;
    page.code(headOf(site));
    subject.op = opOf(*site.unit, site.statement);
    // The comment just above a definition is its documentation.
    const Lines &lines = document.file().lines();
    std::string comment;
    for (int line = document.rangeOf(*site.unit, *site).begin.line - 1; line > 0; --line) {
      StringRef text = StringRef(lines.line(line)).trim();
      if (!text.starts_with("//") || text.contains("CHECK") || text.contains("-----") ||
          text.contains("RUN:"))
        break;
      comment = text.ltrim('/').trim().str() + (comment.empty() ? "" : " ") + comment;
    }
    page.paragraph(comment);
  }

  /// Reads the attribute or type that starts at `first`, and returns its last token.
  int read(int first) {
    int end =
        syntax.tokens[first + 1].is('<') ? std::max(first, syntax.closerOf(first + 1)) : first;
    StringRef text = StringRef(unit.text).slice(syntax.tokens[first].begin, syntax.tokens[end].end);
    if (unit.kind == Unit::Kind::Alias && first == 0)
      text = unit.damaged ? "" : StringRef(unit.text).split('=').second;
    Attribute attribute = parseFragment(unit, text, document.file().context());
    if (auto type = dyn_cast_or_null<TypeAttr>(attribute))
      subject.type = type.getValue();
    else
      subject.attribute = attribute;
    return end;
  }

  void describeAttributeOrType() {
    last = read(token);
    std::string_view name = syntax.spelling(token);
    if (const Unit *alias =
            unit.kind == Unit::Kind::Alias && token == 0 ? &unit : unit.findAlias(name))
      return page.code(headOf({alias, 0}));
    entry = lookUpReference(name[0] == '#' ? ItemKind::Attribute : ItemKind::Type, name);
    if (entry || subject.attribute || subject.type)
      page.heading(name);
    showOwnDefinition(name);
  }

  void describeWord() {
    StringRef word = unquoted(syntax.spelling(token));
    std::vector<int> open = openBracketsAfter(syntax, token);
    auto ownerOf = [&](int bracket) { return bracket ? syntax.spelling(bracket - 1) : " "; };
    if (isBuiltinType(word) && syntax.tokens[token + 1].is('<'))
      return describeBuiltinType(token);
    for (int bracket : llvm::reverse(open)) {
      if (!syntax.tokens[bracket].is('<'))
        continue;
      if (isBuiltinType(ownerOf(bracket)))
        return describeBuiltinType(bracket - 1);
      if (StringRef("#!").contains(ownerOf(bracket)[0])) {
        read(bracket - 1);
        break;
      }
    }
    if (isBuiltinType(word))
      return describeBuiltinType(token);
    if (syntax.tokens[token].is(TokenKind::Word) || syntax.tokens[token].is(TokenKind::String))
      subject.word = word;
    describeField(referenceOfOp(syntax, syntax.statements[statement]));
    if (!open.empty())
      describeField(lookUpReference(ItemKind::Attribute, ownerOf(open.back())));
  }

  void describeField(const ReferenceEntry *owner) {
    for (const ReferenceField &field : owner ? owner->fields() : std::vector<ReferenceField>())
      if (page.empty() && field.role == ReferenceField::Attribute && !subject.word.empty() &&
          (field.name == subject.word || llvm::is_contained(field.cases, subject.word))) {
        page.heading(concat(field.name, " of ", owner->name));
        page.paragraph(field.cases.empty() ? std::string(field.summary)
                                           : "One of " + join(field.cases, ", ") + ".");
      }
  }

  void describeBuiltinType(int first) {
    subject.attribute = {};
    token = first;
    last = read(first);
    if (!subject.type)
      return;
    page.code(printed(subject.type));
    StringRef name = subject.type.getAbstractType().getName().split('.').second;
    if (const ReferenceEntry *type = lookUpReference(ItemKind::Type, name))
      page.paragraph(type->summary);
  }

  Document &document;
  const Unit &unit;
  const Syntax &syntax;
  /// The tokens that the answer is about.
  int token, last = kNone;
  int statement;
  Prose page;
  Operation *enclosing;
  HoverSubject subject;
  const ReferenceEntry *entry = nullptr;
};

} // namespace

HoverRegistration::HoverRegistration(int rank, void (*write)(const HoverSubject &, Prose &)) {
  sections().emplace(rank, write);
}

Items hover(Document &document, Position position) {
  std::optional<Cursor> cursor = document.cursorAt(position);
  if (!cursor || cursor->token == kNone)
    return {};
  return Describer(document, *cursor).run();
}

} // namespace heddle
