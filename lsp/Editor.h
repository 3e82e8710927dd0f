// What the features work with: the client's open documents, its abilities and its settings.
#pragma once

#include "Text.h"

#include <filesystem>
#include <functional>
#include <map>
#include <set>

namespace lsp {

struct Settings {
  std::string target, device;
  /// Why the `target` that was asked for is not in force. Empty if it is.
  std::string targetProblem;
  /// Whether anything may be compiled or run on request.
  bool lenses = true;
};

struct Document {
  std::string uri;
  Json version;
  Text text;
  Owned<heddle_document, heddle_document_destroy> handle;
  /// Counts the changes, since a client's versions need not.
  uint64_t revision = 0;
  bool needsPublishing = true;
  /// What the last run and the last listing of this text found, as the protocol's diagnostics.
  Json runFindings = Json::array(), listingFindings = Json::array();
};

/// A file of the workspace that is not open.
struct IndexedFile {
  std::filesystem::file_time_type written;
  Json symbols;
};

/// Used by the analysis thread alone.
struct Editor {
  Peer &peer;
  Settings settings;
  /// From `initialize`.
  Json capabilities;
  std::vector<std::string> folders;
  Encoding encoding = Encoding::Utf16;
  OwnedWorkspace workspace;
  std::map<std::string, Document> documents;
  uint64_t revisions = 0;
  /// The document, the function and the command of each run that has not ended.
  std::multiset<std::array<std::string, 3>> running;
  std::map<std::filesystem::path, IndexedFile> index;

  const Json &capability(std::string_view path) const { return part(capabilities, path); }

  /// Throws if it is not open.
  Document &document(const std::string &uri);
  Document &documentOf(const Json &params) { return document(params.at("textDocument").at("uri")); }

  /// Gives the library the settings, and the markup that the client lists at this capability.
  /// Returns the protocol's name for that markup.
  const char *configure(Document &document, std::string_view formats = "/none") const;

  /// Takes what is set in an object such as {"target": "gfx942"}, or has one under "heddle".
  void applySettings(const Json &given);
};

/// Defined at namespace scope, handles a request or a notification and announces the capability.
struct Feature {
  using Handler = Json (*)(Editor &editor, const Json &params);

  Feature(const char *method, Handler handler, const char *capability = nullptr,
          const char *optionsAsJson = "true");

  static Handler find(std::string_view method);
  static const Json &capabilities();
};

/// Asks the library about the position in a request.
Items askAt(heddle_error *(*question)(heddle_document *, int32_t, int32_t, heddle_items **),
            const Document &document, const Json &params);

Json toDiagnostic(const heddle_diagnostic *diagnostic, const std::string &uri, const Text &text);
/// The parameters of a publishDiagnostics for the document as it is now.
Json diagnosticsOf(const Editor &editor, Document &document);

/// A client from before code actions gets each fix as a command, whose argument is the edit.
bool wantsFixesAsCommands(const Editor &editor);
inline constexpr const char *kApplyFix = "heddle.applyFix";

} // namespace lsp
