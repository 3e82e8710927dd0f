// Help at the cursor: hover, completion and signatures.
#include "Editor.h"

namespace lsp {
namespace {

Json markup(const char *kind, const char *value) {
  Json content;
  content["kind"] = kind;
  content["value"] = value;
  return content;
}

Json hover(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  const char *kind = editor.configure(document, "/textDocument/hover/contentFormat");
  Items items = askAt(heddle_document_hover, document, params);
  if (items.size() == 0)
    return nullptr;
  return {{"contents", markup(kind, items[0].documentation)},
          {"range", document.text.range(items[0].range)}};
}

/// For an editor that draws layouts itself.
Json layouts(Editor &editor, const Json &params) {
  Items items = askAt(heddle_document_hover, editor.documentOf(params), params);
  Json all = Json::array();
  for (size_t i = 1; i < items.size(); ++i)
    all.push_back({{"name", items[i].label}, {"layout", items[i].detail}});
  return all;
}

/// For a status bar.
Json target(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  Place place = document.text.placeOf(params.at("position"));
  editor.configure(document);
  OwnedText name;
  OwnedError ignored{heddle_document_target(document.handle, place.line, place.column, name.out())};
  return {{"target", view(name)}, {"problem", editor.settings.targetProblem}};
}

/// The protocol's CompletionItemKind.
int completionKind(heddle_item_kind kind) {
  switch (kind) {
  case HEDDLE_ITEM_OP:
    return 2;
  case HEDDLE_ITEM_FUNCTION:
  case HEDDLE_ITEM_KERNEL:
    return 3;
  case HEDDLE_ITEM_VALUE:
  case HEDDLE_ITEM_ARGUMENT:
    return 6;
  case HEDDLE_ITEM_TYPE:
    return 7;
  case HEDDLE_ITEM_DIALECT:
  case HEDDLE_ITEM_MODULE:
    return 9;
  case HEDDLE_ITEM_KEY:
    return 10;
  case HEDDLE_ITEM_KEYWORD:
    return 14;
  case HEDDLE_ITEM_BLOCK:
    return 18;
  case HEDDLE_ITEM_ENUM_CASE:
  case HEDDLE_ITEM_INTRINSIC:
    return 20;
  default:
    return 21;
  }
}

/// A client that lists no kinds has only those of the protocol's first version.
int knownCompletionKind(const Editor &editor, heddle_item_kind kind) {
  constexpr int kLastOriginal = 18, kValue = 12;
  int wanted = completionKind(kind);
  bool takesAny =
      editor.capability("/textDocument/completion/completionItemKind/valueSet").is_array();
  return wanted <= kLastOriginal || takesAny ? wanted : kValue;
}

Json complete(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  const char *kind =
      editor.configure(document, "/textDocument/completion/completionItem/documentationFormat");
  Json list{{"isIncomplete", true}, {"items", Json::array()}};
  int rank = 1000;
  for (const heddle_item &item : askAt(heddle_document_complete, document, params)) {
    Json &entry = list["items"].emplace_back();
    entry["label"] = item.label;
    entry["kind"] = knownCompletionKind(editor, item.kind);
    entry["detail"] = item.detail;
    if (*item.documentation)
      entry["documentation"] = markup(kind, item.documentation);
    entry["sortText"] = std::to_string(rank++);
    entry["textEdit"]["range"] = document.text.range(item.range);
    entry["textEdit"]["newText"] = item.label;
  }
  return list;
}

Json signatureHelp(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  std::string options = "/textDocument/signatureHelp/signatureInformation";
  const char *kind = editor.configure(document, options + "/documentationFormat");
  Items items = askAt(heddle_document_signature, document, params);
  if (items.size() == 0)
    return nullptr;
  Text label(items[0].label, editor.encoding);
  Json signature{{"label", label.bytes()}, {"parameters", Json::array()}};
  if (*items[0].documentation)
    signature["documentation"] = markup(kind, items[0].documentation);
  // One that is out of range marks none.
  size_t active = items.size(), end = 0;
  for (size_t i = 1; i < items.size(); ++i) {
    Json &parameter = signature["parameters"].emplace_back();
    parameter["label"] = items[i].label;
    parameter["documentation"] = items[i].detail;
    int32_t begin = label.bytes().find(items[i].label, end);
    end = begin + std::strlen(items[i].label);
    if (editor.capability(options + "/parameterInformation/labelOffsetSupport") == true)
      parameter["label"] = {label.character({1, begin + 1}),
                            label.character({1, int32_t(end + 1)})};
    if (items[i].flags & HEDDLE_ITEM_ACTIVE)
      active = i - 1;
  }
  return {{"signatures", Json::array({signature})},
          {"activeSignature", 0},
          {"activeParameter", active}};
}

const Feature features[] = {
    {"textDocument/hover", hover, "hoverProvider"},
    {"heddle/layouts", layouts},
    {"heddle/target", target},
    {"textDocument/completion", complete, "completionProvider",
     R"({"triggerCharacters": [".", "%", "@", "^", "#", "!", "<"]})"},
    {"textDocument/signatureHelp", signatureHelp, "signatureHelpProvider",
     R"json({"triggerCharacters": ["(", ","], "retriggerCharacters": [" ", ")"]})json"}};

} // namespace
} // namespace lsp
