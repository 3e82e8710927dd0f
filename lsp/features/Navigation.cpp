// Definition, references, highlights and rename.
#include "Editor.h"

namespace lsp {
namespace {

bool defines(const heddle_item &item) { return item.flags & HEDDLE_ITEM_DEFINITION; }

Json locations(Editor &editor, const Json &params, bool withDefinition, bool withUses) {
  Document &document = editor.documentOf(params);
  Json all = Json::array();
  for (const heddle_item &item : askAt(heddle_document_references, document, params))
    if (defines(item) ? withDefinition : withUses)
      all.push_back({{"uri", document.uri}, {"range", document.text.range(item.range)}});
  return all;
}

Json definition(Editor &editor, const Json &params) {
  return locations(editor, params, true, false);
}

Json references(Editor &editor, const Json &params) {
  return locations(editor, params, part(params, "/context/includeDeclaration") != false, true);
}

Json highlights(Editor &editor, const Json &params) {
  constexpr int kRead = 2, kWrite = 3;
  Document &document = editor.documentOf(params);
  Json all = Json::array();
  for (const heddle_item &item : askAt(heddle_document_references, document, params))
    all.push_back(
        {{"range", document.text.range(item.range)}, {"kind", defines(item) ? kWrite : kRead}});
  return all;
}

Json prepareRename(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  Place place = document.text.placeOf(params.at("position"));
  for (const heddle_item &item : askAt(heddle_document_references, document, params))
    if (item.range.line == place.line && item.range.column <= place.column &&
        place.column <= item.range.end_column)
      return {{"range", document.text.range(item.range)}, {"placeholder", item.label}};
  return nullptr;
}

Json rename(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  Place place = document.text.placeOf(params.at("position"));
  Items items;
  check(heddle_document_rename(document.handle, place.line, place.column,
                               params.at("newName").get<std::string>().c_str(), items.out()));
  Json edit;
  for (const heddle_item &item : items)
    edit["changes"][document.uri].push_back(
        {{"range", document.text.range(item.range)}, {"newText", item.label}});
  return edit;
}

const Feature features[] = {
    {"textDocument/definition", definition, "definitionProvider"},
    {"textDocument/declaration", definition, "declarationProvider"},
    {"textDocument/references", references, "referencesProvider"},
    {"textDocument/documentHighlight", highlights, "documentHighlightProvider"},
    {"textDocument/prepareRename", prepareRename},
    {"textDocument/rename", rename, "renameProvider", R"({"prepareProvider": true})"}};

} // namespace
} // namespace lsp
