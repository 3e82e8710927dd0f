#include "Editor.h"

#include "project/Dialects.h"
#include "protocol/Uri.h"
#include "strings/Decode.h"

#include <fstream>
#include <sstream>

namespace lsp {
namespace {

auto &handlers() {
  static std::map<std::string_view, Feature::Handler> all;
  return all;
}

Json &announced() {
  static Json all = Json::object();
  return all;
}

} // namespace

Feature::Feature(const char *method, Handler handler, const char *capability, const char *options) {
  handlers()[method] = handler;
  if (capability)
    announced()[capability] = Json::parse(options);
}

Feature::Handler Feature::find(std::string_view method) {
  auto entry = handlers().find(method);
  return entry == handlers().end() ? nullptr : entry->second;
}

const Json &Feature::capabilities() { return announced(); }

Document &Editor::document(const std::string &uri) {
  auto entry = documents.find(uri);
  if (entry == documents.end())
    throw RequestError{ErrorCode::InvalidParams, "the document is not open: " + uri};
  return entry->second;
}

const char *Editor::configure(Document &document, std::string_view formats) const {
  bool markdown = lists(capability(formats), "markdown");
  std::ostringstream irdl;
  if (std::optional<std::filesystem::path> path = pathOf(document.uri))
    irdl << std::ifstream(heddle::findProjectDialects(*path)).rdbuf();
  std::string dialects = heddle::decodeText(irdl.str()).text;
  heddle_document_options options{sizeof options, settings.target.c_str(), 0,
                                  markdown ? HEDDLE_MARKUP_MARKDOWN : HEDDLE_MARKUP_PLAIN,
                                  dialects.c_str()};
  check(heddle_document_configure(document.handle, &options));
  return markdown ? "markdown" : "plaintext";
}

void Editor::applySettings(const Json &given) {
  const Json &own = given.contains("heddle") ? given["heddle"] : given;
  for (auto [key, setting] : {std::pair("target", &settings.target), {"device", &settings.device}})
    if (own.contains(key))
      *setting = own[key].is_string() ? own[key].get<std::string>() : "";
  if (part(own, "/lenses").is_boolean())
    settings.lenses = own["lenses"];

  if (own.contains("target"))
    settings.targetProblem.clear();
  heddle_document_options options{sizeof options, settings.target.c_str()};
  Owned<heddle_document, heddle_document_destroy> trial;
  if (OwnedError error{heddle_document_create(workspace, "", 0, "", &options, trial.out())}) {
    peer.show(MessageType::Warning,
              std::string("Heddle's settings: ") + heddle_error_message(error));
    settings.targetProblem = heddle_error_message(error);
    settings.target.clear();
  }
  for (auto &[uri, open] : documents)
    open.needsPublishing = true;
}

Items askAt(heddle_error *(*question)(heddle_document *, int32_t, int32_t, heddle_items **),
            const Document &document, const Json &params) {
  Place place = document.text.placeOf(params.at("position"));
  Items items;
  // A text that cannot be analysed has a diagnostic that says so, and no answers.
  OwnedError ignored{question(document.handle, place.line, place.column, items.out())};
  return items;
}

} // namespace lsp
