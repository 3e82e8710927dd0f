// Keeping up with the client's documents, settings and folders.
#include "Editor.h"

namespace lsp {
namespace {

Json open(Editor &editor, const Json &params) {
  const Json &item = params.at("textDocument");
  Document document{item.at("uri"), part(item, "/version"), Text(item.at("text"), editor.encoding)};
  const std::string &bytes = document.text.bytes();
  check(heddle_document_create(editor.workspace, bytes.data(), bytes.size(), document.uri.c_str(),
                               nullptr, document.handle.out()));
  document.revision = ++editor.revisions;
  editor.configure(document);
  editor.documents.insert_or_assign(item.at("uri"), std::move(document));
  return nullptr;
}

Json change(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  document.version = part(params, "/textDocument/version");
  document.revision = ++editor.revisions;
  document.needsPublishing = true;
  document.runFindings.clear();
  document.listingFindings.clear();
  // The project's dialects may have changed too.
  editor.configure(document);
  for (const Json &edit : params.at("contentChanges")) {
    size_t begin = 0, end = document.text.bytes().size();
    if (const Json &range = part(edit, "/range"); !range.is_null())
      std::tie(begin, end) = std::minmax(
          {document.text.offsetOf(range.at("start")), document.text.offsetOf(range.at("end"))});
    const auto &replacement = edit.at("text").get_ref<const std::string &>();
    check(heddle_document_edit(document.handle, begin, end - begin, replacement.data(),
                               replacement.size()));
    document.text.replace(begin, end - begin, replacement);
  }
  return nullptr;
}

Json close(Editor &editor, const Json &params) {
  std::string uri = editor.documentOf(params).uri;
  editor.documents.erase(uri);
  editor.peer.notify("textDocument/publishDiagnostics",
                     {{"uri", uri}, {"diagnostics", Json::array()}});
  return nullptr;
}

Json changeSettings(Editor &editor, const Json &params) {
  editor.applySettings(part(params, "/settings"));
  for (std::string feature : {"inlayHint", "codeLens"})
    if (editor.capability("/workspace/" + feature + "/refreshSupport") == true)
      editor.peer.request(("workspace/" + feature + "/refresh").c_str(), nullptr);
  for (auto &[uri, document] : editor.documents)
    editor.configure(document);
  return nullptr;
}

Json changeFolders(Editor &editor, const Json &params) {
  for (const Json &folder : part(params, "/event/removed"))
    std::erase(editor.folders, folder.at("uri").get<std::string>());
  for (const Json &folder : part(params, "/event/added"))
    editor.folders.push_back(folder.at("uri"));
  return nullptr;
}

const Feature features[] = {
    {"textDocument/didOpen", open, "textDocumentSync", R"({"openClose": true, "change": 2})"},
    {"textDocument/didChange", change},
    {"textDocument/didClose", close},
    {"workspace/didChangeConfiguration", changeSettings},
    {"workspace/didChangeWorkspaceFolders", changeFolders, "workspace",
     R"({"workspaceFolders": {"supported": true, "changeNotifications": true}})"}};

} // namespace
} // namespace lsp
