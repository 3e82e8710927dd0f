// Diagnostics, and the quick fixes that come with them.
#include "Editor.h"

namespace lsp {
namespace {

using OwnedDiagnostics = Owned<heddle_diagnostics, heddle_diagnostics_destroy>;

OwnedDiagnostics checkDocument(Document &document) {
  OwnedDiagnostics found;
  check(heddle_document_check(document.handle, found.out()));
  return found;
}

/// Left as related information, the other party to a race would not be shown at all.
void moveNotesIntoMessage(Json &diagnostic) {
  std::string &message = diagnostic["message"].get_ref<std::string &>();
  for (const Json &note : part(diagnostic, "/relatedInformation"))
    message += "\nline " + std::to_string(part(note, "/location/range/start/line").get<int>() + 1) +
               ": " + note["message"].get<std::string>();
  diagnostic.erase("relatedInformation");
}

Json quickFixes(Editor &editor, const Json &params) {
  Document &document = editor.documentOf(params);
  Json actions = Json::array();
  if (const Json &only = part(params, "/context/only"); only.is_array() && !lists(only, "quickfix"))
    return actions;
  int first = document.text.placeOf(params.at("range").at("start")).line;
  int last = document.text.placeOf(params.at("range").at("end")).line;
  OwnedDiagnostics found = checkDocument(document);
  for (size_t i = 0; const heddle_diagnostic *diagnostic = heddle_diagnostics_get(found, i); ++i) {
    heddle_range range = heddle_diagnostic_range(diagnostic);
    if (range.end_line < first || range.line > last)
      continue;
    const char *replacement = nullptr;
    for (size_t fix = 0;
         const char *title = heddle_diagnostic_fix(diagnostic, fix, &range, &replacement); ++fix) {
      Json action{{"title", title}, {"kind", "quickfix"}, {"isPreferred", fix == 0}};
      action["diagnostics"].push_back(toDiagnostic(diagnostic, document.uri, document.text));
      action["edit"]["changes"][document.uri].push_back(
          {{"range", document.text.range(range)}, {"newText", replacement}});
      if (wantsFixesAsCommands(editor))
        action = {
            {"title", title}, {"command", kApplyFix}, {"arguments", Json::array({action["edit"]})}};
      actions.push_back(std::move(action));
    }
  }
  return actions;
}

const Feature feature("textDocument/codeAction", quickFixes, "codeActionProvider",
                      R"({"codeActionKinds": ["quickfix"]})");

} // namespace

bool wantsFixesAsCommands(const Editor &editor) {
  return editor.capability("/textDocument/codeAction/codeActionLiteralSupport").is_null() &&
         editor.capability("/workspace/applyEdit") == true;
}

Json toDiagnostic(const heddle_diagnostic *diagnostic, const std::string &uri, const Text &text) {
  Json result;
  heddle_range range = heddle_diagnostic_range(diagnostic);
  result["range"] = text.range(range.file == uri ? range : heddle_range{});
  result["severity"] = heddle_diagnostic_severity(diagnostic) + 1;
  result["code"] = heddle_diagnostic_code(diagnostic);
  result["source"] = "heddle";
  std::string message = heddle_diagnostic_message(diagnostic);
  for (size_t i = 0; const char *note = heddle_diagnostic_note(diagnostic, i, &range); ++i) {
    if (range.line == 0 || range.file != uri) {
      message.append("\n").append(note);
      continue;
    }
    Json &related = result["relatedInformation"].emplace_back();
    related["location"] = {{"uri", uri}, {"range", text.range(range)}};
    related["message"] = note;
  }
  result["message"] = std::move(message);
  return result;
}

Json diagnosticsOf(const Editor &editor, Document &document) {
  Json all = Json::array();
  OwnedDiagnostics found = checkDocument(document);
  for (size_t i = 0; const heddle_diagnostic *diagnostic = heddle_diagnostics_get(found, i); ++i)
    all.push_back(toDiagnostic(diagnostic, document.uri, document.text));
  // A run repeats the errors that kept it from starting.
  for (const Json *findings : {&document.runFindings, &document.listingFindings})
    for (size_t earlier = all.size(); const Json &finding : *findings)
      if (std::none_of(all.begin(), all.begin() + earlier, [&](const Json &known) {
            return known["message"] == finding["message"] &&
                   part(known, "/range/start") == part(finding, "/range/start");
          }))
        all.push_back(finding);
  if (const Json &abilities = editor.capability("/textDocument/publishDiagnostics");
      abilities.is_object() && part(abilities, "/relatedInformation") != true)
    std::ranges::for_each(all, moveNotesIntoMessage);
  Json params{{"uri", document.uri}};
  params["diagnostics"] = std::move(all);
  if (document.version.is_number())
    params["version"] = document.version;
  return params;
}

} // namespace lsp
