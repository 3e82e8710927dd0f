// How a document looks: colours, folds, inlay hints and formatting.
#include "Editor.h"
#include "strings/Text.h"

namespace lsp {
namespace {

constexpr const char *kTokenOptions = R"({"full": true, "range": true, "legend": {
  "tokenTypes": ["method", "variable", "parameter", "label", "function", "type", "decorator",
                 "property", "enumMember", "keyword", "number", "string", "comment"],
  "tokenModifiers": ["definition"]}})";
/// What each of those token types stands for.
constexpr heddle_item_kind kTokenKinds[] = {
    HEDDLE_ITEM_OP,        HEDDLE_ITEM_VALUE,   HEDDLE_ITEM_ARGUMENT,  HEDDLE_ITEM_BLOCK,
    HEDDLE_ITEM_FUNCTION,  HEDDLE_ITEM_TYPE,    HEDDLE_ITEM_ATTRIBUTE, HEDDLE_ITEM_KEY,
    HEDDLE_ITEM_ENUM_CASE, HEDDLE_ITEM_KEYWORD, HEDDLE_ITEM_NUMBER,    HEDDLE_ITEM_STRING,
    HEDDLE_ITEM_COMMENT};

/// The first and the last line of the request's range, or else of the document.
std::pair<int, int> linesOf(const Json &params, const Text &text) {
  if (!params.contains("range"))
    return {1, text.lineCount()};
  return {text.placeOf(params["range"].at("start")).line,
          text.placeOf(params["range"].at("end")).line};
}

Json semanticTokens(Editor &editor, const Json &params) {
  // In parts, so that a large file is never held as items all at once.
  constexpr int kLinesAtOnce = 2000;
  Document &document = editor.documentOf(params);
  auto [first, last] = linesOf(params, document.text);
  Json::array_t data;
  int line = 1, column = 0;
  for (; first <= last; first += kLinesAtOnce) {
    Items items;
    OwnedError ignored{heddle_document_tokens(
        document.handle, first, std::min(last, first + kLinesAtOnce - 1), items.out())};
    for (const heddle_item &item : items) {
      int begin = document.text.character({item.range.line, item.range.column});
      int end = document.text.character({item.range.line, item.range.end_column});
      heddle_item_kind kind =
          item.kind == HEDDLE_ITEM_INTRINSIC ? HEDDLE_ITEM_ENUM_CASE : item.kind;
      for (int number : {item.range.line - line, item.range.line == line ? begin - column : begin,
                         end - begin, int(std::ranges::find(kTokenKinds, kind) - kTokenKinds),
                         int(item.flags & HEDDLE_ITEM_DEFINITION)})
        data.emplace_back(number);
      line = item.range.line;
      column = begin;
    }
  }
  Json result;
  result["data"] = std::move(data);
  return result;
}

Json foldingRanges(Editor &editor, const Json &params) {
  Items items;
  OwnedError ignored{heddle_document_folds(editor.documentOf(params).handle, items.out())};
  Json all = Json::array();
  for (const heddle_item &item : items) {
    // The line of a closing bracket stays in view, since it may go on with `else {` or a type.
    bool isComment = item.kind == HEDDLE_ITEM_COMMENT;
    int first = item.range.line - 1, last = item.range.end_line - 1 - !isComment;
    if (first < last)
      all.push_back(
          {{"startLine", first}, {"endLine", last}, {"kind", isComment ? "comment" : "region"}});
  }
  return all;
}

Json inlayHints(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  auto [first, last] = linesOf(params, document.text);
  Items items;
  OwnedError ignored{heddle_document_hints(document.handle, first, last, items.out())};
  Json all = Json::array();
  for (const heddle_item &item : items) {
    Json &hint = all.emplace_back();
    hint["position"] = document.text.position({item.range.end_line, item.range.end_column});
    hint["label"] = item.label;
    hint["kind"] = 1;
    hint["paddingLeft"] = true;
    if (*item.detail)
      hint["tooltip"] = item.detail;
  }
  return all;
}

Json format(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  // Spaces separate the operands in a REPL script, which only `heddle fmt` can read.
  if (heddle::toLower(document.uri).ends_with(".hd"))
    return nullptr;
  const Json &width = part(params, "/options/tabSize");
  std::string indent =
      part(params, "/options/insertSpaces") == false
          ? "\t"
          : std::string(width.is_number() ? size_t(std::clamp<double>(width, 1, 16)) : 2, ' ');
  OwnedText formatted;
  // The diagnostics already say why a text cannot be formatted.
  if (OwnedError error{heddle_document_format(document.handle, indent.c_str(), formatted.out())})
    return nullptr;

  // One edit of whole lines, as short as can be, so that the cursor and marks stay where they are.
  const Text &text = document.text;
  std::string_view before = std::string_view(text.bytes()).substr(text.markSize()),
                   after = view(formatted);
  if (before == after)
    return Json::array();
  size_t same = std::ranges::mismatch(before, after).in1 - before.begin();
  size_t start = same ? before.rfind('\n', same - 1) + 1 : 0;
  same = std::mismatch(before.rbegin(), before.rend() - start, after.rbegin(), after.rend() - start)
             .first -
         before.rbegin();
  size_t end = before.find('\n', before.size() - same);
  end = end == std::string_view::npos ? before.size() : end + 1;
  Json edit;
  edit["range"]["start"] = text.positionAt(text.markSize() + start);
  edit["range"]["end"] = text.positionAt(text.markSize() + end);
  edit["newText"] = after.substr(start, after.size() - start - (before.size() - end));
  return Json::array({edit});
}

const Feature features[] = {
    {"textDocument/semanticTokens/full", semanticTokens, "semanticTokensProvider", kTokenOptions},
    {"textDocument/semanticTokens/range", semanticTokens},
    {"textDocument/foldingRange", foldingRanges, "foldingRangeProvider"},
    {"textDocument/inlayHint", inlayHints, "inlayHintProvider"},
    {"textDocument/formatting", format, "documentFormattingProvider"}};

} // namespace
} // namespace lsp
