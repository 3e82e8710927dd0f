#include "analysis/Structure.h"

#include "analysis/editing/Symbols.h"
#include "hardware/Intrinsic.h"
#include "support/ElementType.h"
#include "workarounds/Messages.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle {
namespace {

uint8_t flagsOf(SymbolSite site) {
  const Syntax &syntax = site.unit->syntax();
  uint8_t flags = Item::Definition;
  for (size_t index = site.statement;
       index < syntax.statements.size() && syntax.statements[index].first < (*site).end; ++index)
    if (StringRef name = syntax.opName(syntax.statements[index]);
        name.starts_with("gpu.launch") || name == "gpu.func" || name.starts_with("linalg."))
      flags |= Item::DeviceCode;
  // That error is the module's, though it shows in the function.
  auto lacksContainer = [](const Diagnostic &error) {
    return StringRef(error.message).contains(messages::kNoContainer);
  };
  const Diagnostics &errors = site.unit->verifierErrors;
  bool isSound = !site.unit->damaged || (site.unit->syntaxErrors.empty() && !errors.empty() &&
                                         llvm::all_of(errors, lacksContainer));
  if (syntax.opName(*site) != "func.func" || !isSound)
    return flags;
  auto function = dyn_cast_or_null<FunctionOpInterface>(opOf(*site.unit, site.statement));
  // The outermost module is the one that Heddle puts around each chunk.
  Operation *outer = function ? function->getParentOp()->getParentOp() : nullptr;
  if (function && !function.isExternal() && function.getNumArguments() == 0 &&
      isa<ModuleOp>(function->getParentOp()) && (!outer || !outer->getParentOp()))
    flags |= Item::Runnable;
  return flags;
}

void addSymbols(Document &document, const Unit &unit, int region, int parent, Items &items) {
  const Syntax &syntax = unit.syntax();
  for (int index : syntax.regions[region].statements) {
    const Statement &statement = syntax.statements[index];
    int token = symbolToken(syntax, statement), inner = parent;
    SymbolSite site{&unit, index};
    if (token != kNone || (kindOfSymbol(site) == ItemKind::Module && !statement.regions.empty())) {
      token = token == kNone ? statement.name : token;
      inner = items.size();
      items.push_back({kindOfSymbol(site), document.rangeOf(unit, token),
                       std::string(unquoted(syntax.spelling(token))), headOf(site), "",
                       document.rangeOf(unit, statement), flagsOf(site), parent});
    }
    for (int nested : statement.regions)
      addSymbols(document, unit, nested, inner, items);
  }
}

/// From "// -----// IR Dump After CSE (cse) //----- //".
Item headerOf(const SourceFile &file, int chunk) {
  Span span = file.chunks()[chunk].span;
  StringRef text = StringRef(file.text()).slice(span.begin, span.end).rtrim(),
            line = text.split('\n').first;
  auto [title, details] =
      line.split("IR Dump ").second.rtrim("/-* \r").split('{').first.split(" (");
  auto rangeOf = [&](StringRef start) {
    return ItemRange{file.lines().positionOf(span.begin),
                     file.lines().positionOf(span.begin + start.size())};
  };
  return {
      ItemKind::Pass, rangeOf(line),   title.rtrim(':').str(), details.split(')').first.str(), "",
      rangeOf(text),  Item::Definition};
}

/// Where the comment of a line starts, or npos.
size_t commentStart(std::string_view line) {
  if (line.find("//") == std::string_view::npos)
    return std::string_view::npos;
  Lexer lexer(line);
  uint32_t end = 0;
  for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next())
    end = token.end;
  return line.find("//", end);
}

std::optional<ItemKind> kindOfWord(const Syntax &syntax, int token) {
  std::string_view word = syntax.spelling(token);
  if (syntax.tokens[token + 1].is('='))
    return ItemKind::Key;
  // The lexer reads `4x8xf32` as a number and one word.
  if (isBuiltinType(word) || (word.starts_with('x') && token > 0 &&
                              syntax.tokens[token - 1].end == syntax.tokens[token].begin))
    return ItemKind::Type;
  if (llvm::isUpper(word[0]) && intrinsicNamed(word))
    return ItemKind::Intrinsic;
  bool isEnclosed = token > 0 && syntax.tokens[token - 1].isAnyOf("<=");
  return isEnclosed && !syntax.tokens[token + 1].isAnyOf("<(") ? ItemKind::EnumCase
                                                               : ItemKind::Keyword;
}

std::optional<ItemKind> kindOfToken(const Syntax &syntax, int token) {
  const Statement &statement = syntax.statements[syntax.owners[token]];
  if (token == statement.name)
    return ItemKind::Op;
  switch (syntax.tokens[token].kind) {
  case TokenKind::Word:
    return kindOfWord(syntax, token);
  case TokenKind::Value: {
    int definition = syntax.definitions[token];
    bool isArgument =
        definition != kNone && definition > syntax.statements[syntax.owners[definition]].name;
    return isArgument ? ItemKind::Argument : ItemKind::Value;
  }
  case TokenKind::Number:
    return ItemKind::Number;
  case TokenKind::String:
    return ItemKind::String;
  case TokenKind::Block:
    return ItemKind::Block;
  case TokenKind::Symbol:
    return ItemKind::Function;
  case TokenKind::Attribute:
    return ItemKind::Attribute;
  case TokenKind::Type:
    return ItemKind::Type;
  default:
    return std::nullopt;
  }
}

} // namespace

bool isBuiltinType(std::string_view word) {
  StringRef width = word;
  if ((width.consume_front("i") || width.consume_front("ui") || width.consume_front("si") ||
       width.consume_front("f")) &&
      !width.empty() && llvm::all_of(width, llvm::isDigit))
    return true;
  return findElementType(word) ||
         llvm::is_contained({"index", "memref", "tensor", "vector", "complex", "tuple"}, word);
}

Items documentSymbols(Document &document) {
  Items items;
  DenseMap<const Unit *, int> indices;
  int chunk = -1, pass = -1;
  for (const std::unique_ptr<Unit> &unit : document.file().units()) {
    if (std::exchange(chunk, unit->chunk) != unit->chunk) {
      pass = unit->isDump ? int(items.size()) : -1;
      if (unit->isDump)
        items.push_back(headerOf(document.file(), chunk));
    }
    size_t first = items.size();
    if (unit->kind != Unit::Kind::Alias) {
      addSymbols(document, *unit, 0, indices.lookup_or(unit->parent, pass), items);
    } else if (!unit->mentions->hasLocations && !unit->isDump) {
      std::string_view name = unit->aliasName();
      items.push_back({name[0] == '#' ? ItemKind::Attribute : ItemKind::Type,
                       document.rangeOf(*unit, 0), std::string(name), headOf({unit.get(), 0}), "",
                       document.rangeOf(*unit, unit->syntax().statements[0]), Item::Definition});
    }
    if (unit->kind == Unit::Kind::Container && items.size() > first)
      indices[unit.get()] = first;
  }
  return items;
}

Items folds(Document &document) {
  Items items;
  for (const std::unique_ptr<Unit> &unit : document.file().units()) {
    const Syntax &syntax = unit->syntax();
    std::vector<int> open;
    for (int token = 0; token < int(syntax.tokens.size()); ++token) {
      if (syntax.tokens[token].isAnyOf("{[")) {
        open.push_back(token);
      } else if (syntax.tokens[token].isAnyOf("}]") && !open.empty()) {
        ItemRange range{document.rangeOf(*unit, open.back()).begin,
                        document.rangeOf(*unit, token).end};
        if (range.begin.line < range.end.line)
          items.push_back({ItemKind::Region, range});
        open.pop_back();
      }
    }
  }
  const Lines &lines = document.file().lines();
  auto isComment = [&](int line) {
    return line <= lines.count() && StringRef(lines.line(line)).ltrim().starts_with("//");
  };
  for (int first = 1, last; first <= lines.count(); first = last + 1) {
    for (last = first; isComment(first) && isComment(last + 1);)
      ++last;
    if (last > first)
      items.push_back({ItemKind::Comment, {{first, 1}, {last, int(lines.line(last).size()) + 1}}});
  }
  std::ranges::sort(items, {}, [](const Item &item) { return item.range.begin; });
  return items;
}

Items classifyTokens(Document &document, int firstLine, int lastLine) {
  const Lines &lines = document.file().lines();
  lastLine = std::min(lastLine, lines.count());
  uint32_t begin = lines.offsetOf({firstLine, 1}), end = lines.offsetOf({lastLine + 1, 1});
  Items items;
  for (const std::unique_ptr<Unit> &unit : document.file().units()) {
    if (unit->span.end < begin || unit->span.begin >= end)
      continue;
    const Syntax &syntax = unit->syntax();
    for (int token = 0; token + 1 < int(syntax.tokens.size()); ++token) {
      uint32_t offset = unit->offsetInFile(syntax.tokens[token].begin);
      std::optional<ItemKind> kind =
          offset >= begin && offset < end ? kindOfToken(syntax, token) : std::nullopt;
      if (!kind)
        continue;
      items.push_back({*kind, document.rangeOf(*unit, token)});
      if (syntax.definitions[token] == token || (unit->kind == Unit::Kind::Alias && token == 0) ||
          (kind == ItemKind::Function &&
           syntax.definedSymbol(syntax.statements[syntax.owners[token]]) == token))
        items.back().flags = Item::Definition;
    }
  }
  for (int line = std::max(firstLine, 1); line <= lastLine; ++line)
    if (size_t start = commentStart(lines.line(line)); start != std::string_view::npos)
      items.push_back(
          {ItemKind::Comment, {{line, int(start) + 1}, {line, int(lines.line(line).size()) + 1}}});
  std::ranges::sort(items, {}, [](const Item &item) { return item.range.begin; });
  return items;
}

} // namespace heddle
