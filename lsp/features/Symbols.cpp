// The symbols of a document and of the workspace, and the code lenses that sit on them.
#include "Job.h"
#include "protocol/Uri.h"

#include <fstream>
#include <strings.h>

namespace fs = std::filesystem;

namespace lsp {
namespace {

/// The protocol's SymbolKind.
int symbolKind(heddle_item_kind kind) {
  switch (kind) {
  case HEDDLE_ITEM_MODULE:
    return 2;
  case HEDDLE_ITEM_FUNCTION:
  case HEDDLE_ITEM_KERNEL:
    return 12;
  case HEDDLE_ITEM_PASS:
    return 24;
  case HEDDLE_ITEM_TYPE:
    return 5;
  case HEDDLE_ITEM_ATTRIBUTE:
    return 14;
  default:
    return 13;
  }
}

/// The protocol forbids an empty name.
const char *nameOf(const heddle_item &item) { return *item.label ? item.label : "@"; }

Items symbolsOf(heddle_document *document) {
  Items items;
  OwnedError ignored{heddle_document_symbols(document, items.out())};
  return items;
}

Json flatSymbols(heddle_document *document, const std::string &uri, const Text &text) {
  Items items = symbolsOf(document);
  Json all = Json::array();
  for (const heddle_item &item : items) {
    Json &symbol = all.emplace_back();
    symbol["name"] = nameOf(item);
    symbol["kind"] = symbolKind(item.kind);
    symbol["location"] = {{"uri", uri}, {"range", text.range(item.extent)}};
    if (item.parent >= 0)
      symbol["containerName"] = items[item.parent].label;
  }
  return all;
}

/// The children of `parent`, which are the next items.
Json symbolTree(const Items &items, size_t &next, int32_t parent, const Text &text) {
  Json all = Json::array();
  while (next < items.size() && items[next].parent == parent) {
    int32_t index = next++;
    Json &symbol = all.emplace_back();
    symbol["name"] = nameOf(items[index]);
    symbol["detail"] = items[index].detail;
    symbol["kind"] = symbolKind(items[index].kind);
    symbol["range"] = text.range(items[index].extent);
    symbol["selectionRange"] = text.range(items[index].range);
    symbol["children"] = symbolTree(items, next, index, text);
  }
  return all;
}

Json documentSymbols(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  if (editor.capability("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport") != true)
    return flatSymbols(document.handle, document.uri, document.text);
  size_t next = 0;
  return symbolTree(symbolsOf(document.handle), next, -1, document.text);
}

/// Reads the .mlir files on disk that are new or have changed. In a large tree, each request takes
/// this a little further, rather than the first one holding everything up.
void refreshIndex(Editor &editor, const std::set<fs::path> &open) {
  constexpr uintmax_t kLargestFile = 4 << 20;
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  std::error_code error;
  std::erase_if(editor.index, [&](auto &entry) {
    return open.contains(entry.first) ||
           fs::last_write_time(entry.first, error) != entry.second.written;
  });
  for (const std::string &folder : editor.folders) {
    fs::recursive_directory_iterator entry(pathOf(folder).value_or(""),
                                           fs::directory_options::skip_permission_denied, error);
    for (; entry != fs::end(entry) && std::chrono::steady_clock::now() < deadline;
         entry.increment(error)) {
      const fs::path &path = entry->path();
      if (path.filename().native().starts_with('.') || path.filename() == "node_modules")
        entry.disable_recursion_pending();
      if (strcasecmp(path.extension().c_str(), ".mlir") != 0 || open.contains(path) ||
          editor.index.contains(path) || !entry->is_regular_file(error) ||
          entry->file_size(error) > kLargestFile)
        continue;
      std::ostringstream contents;
      contents << std::ifstream(path, std::ios::binary).rdbuf();
      Text text(contents.str(), editor.encoding);
      Owned<heddle_document, heddle_document_destroy> document;
      check(heddle_document_create(editor.workspace, text.bytes().data(), text.bytes().size(),
                                   path.c_str(), nullptr, document.out()));
      editor.index[path] = {entry->last_write_time(error),
                            flatSymbols(document, uriOf(path), text)};
    }
  }
}

/// Whether the letters of the query are in the name, in order and in any case.
bool matches(std::string_view query, std::string_view name) {
  query.remove_prefix(query.starts_with('@'));
  for (uint8_t c : name)
    query.remove_prefix(!query.empty() && std::tolower(c) == std::tolower(uint8_t(query[0])));
  return query.empty();
}

Json workspaceSymbols(Editor &editor, const Json &params) {
  constexpr size_t kMost = 1000;
  std::string query = params.at("query");
  Json found = Json::array();
  auto search = [&](const Json &symbols) {
    for (const Json &symbol : symbols)
      if (found.size() < kMost && matches(query, symbol["name"].get_ref<const std::string &>()))
        found.push_back(symbol);
  };
  std::set<fs::path> open;
  for (auto &[uri, document] : editor.documents) {
    open.insert(pathOf(uri).value_or(""));
    search(flatSymbols(document.handle, uri, document.text));
  }
  refreshIndex(editor, open);
  for (const auto &[path, file] : editor.index)
    search(file.symbols);
  return found;
}

Json codeLenses(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  Json lenses = Json::array();
  if (!editor.settings.lenses)
    return lenses;
  for (const heddle_item &item : symbolsOf(document.handle)) {
    bool isDeviceCode = (item.flags & HEDDLE_ITEM_DEVICE_CODE) && item.kind != HEDDLE_ITEM_MODULE;
    for (const Command &command : allCommands()) {
      if (command.format ? !isDeviceCode : !(item.flags & HEDDLE_ITEM_RUNNABLE))
        continue;
      Json &lens = lenses.emplace_back();
      lens["range"] = document.text.range(item.range);
      Json &call = lens["command"], &argument = call["arguments"].emplace_back();
      argument["uri"] = document.uri;
      argument["line"] = item.range.line - 1;
      argument["function"] = item.label;
      bool isRunning = editor.running.contains({document.uri, item.label, command.name});
      call["title"] = isRunning ? "Stop" : command.title;
      call["command"] = isRunning ? kStop : command.name;
    }
  }
  return lenses;
}

const Feature features[] = {
    {"textDocument/documentSymbol", documentSymbols, "documentSymbolProvider"},
    {"workspace/symbol", workspaceSymbols, "workspaceSymbolProvider"},
    {"textDocument/codeLens", codeLenses, "codeLensProvider", "{}"}};

} // namespace
} // namespace lsp
