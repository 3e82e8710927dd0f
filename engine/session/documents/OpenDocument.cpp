#include "session/documents/OpenDocument.h"

#include "hardware/Target.h"
#include "strings/Text.h"

#include "llvm/Support/SaveAndRestore.h"

namespace heddle {
namespace {

/// Far beyond what any sound text needs, even on a busy machine.
double patienceSeconds(size_t bytes) { return 60 + 1e-5 * bytes; }

} // namespace

Workspace::Workspace() : worker({.interrupt = interrupt.descriptor()}) {
  worker.request("document.prepare", nullptr);
}

OpenDocument::OpenDocument(std::shared_ptr<Workspace> owner, std::string name, std::string text)
    : workspace(std::move(owner)), id(++workspace->documentsOpened), fileName(std::move(name)),
      text(std::move(text)) {}

OpenDocument::~OpenDocument() { workspace->closed.push_back(id); }

void OpenDocument::configure(Options wanted) {
  if (!wanted.target.empty())
    wanted.target = findTarget(wanted.target).name;
  options = std::move(wanted);
  fatal.reset();
}

void OpenDocument::edit(size_t offset, size_t length, std::string_view replacement) {
  if (offset > text.size() || length > text.size() - offset)
    throw Error(Code::Argument, concat("cannot replace ", length, " bytes at offset ", offset,
                                       " of a text of ", text.size()));
  sameAtStart = std::min(sameAtStart, offset);
  sameAtEnd = std::min(sameAtEnd, text.size() - offset - length);
  text.replace(offset, length, replacement);
  edited = true;
  fatal.reset();
  fatalUnits.clear();
}

Json OpenDocument::ask(std::string_view question, Json arguments) {
  if (fatal)
    throw Error(fatal->diagnostics());
  workspace->interrupt.clear();
  if (uint64_t now = workspace->worker.epoch(); std::exchange(epoch, now) != now) {
    sameAtStart = sameAtEnd = 0;
    edited = true;
  }
  Json request{{"id", id},
               {"name", fileName},
               {"closed", std::exchange(workspace->closed, {})},
               {"target", options.target},
               {"override", options.overrideTarget},
               {"markdown", options.markdown},
               {"question", question},
               {"arguments", std::move(arguments)}};
  if (isHuntingCrash || !fatalUnits.empty())
    request["guard"] = {{"announce", isHuntingCrash}, {"fatal", fatalUnits}};
  if (edited)
    request["edit"] = {{"start", sameAtStart},
                       {"end", sameAtEnd},
                       {"middle", text.substr(sameAtStart, text.size() - sameAtStart - sameAtEnd)}};
  // If the request fails, the worker has either taken the edit or died.
  sameAtStart = sameAtEnd = text.size();
  edited = false;
  return workspace->worker.request("document.ask", std::move(request),
                                   patienceSeconds(text.size()));
}

Diagnostics OpenDocument::check() {
  constexpr size_t kMostFatalUnits = 5;
  for (bool isRetry = false;; isRetry = true) {
    try {
      llvm::SaveAndRestore hunting(isHuntingCrash, isRetry);
      return ask("check", nullptr).get<Diagnostics>();
    } catch (const Error &error) {
      Diagnostics reasons = error.diagnostics();
      Diagnostic &first = reasons.front();
      if (first.code == Code::Interrupted)
        throw;
      bool died = !fatal && (first.code == Code::Crash || first.code == Code::Timeout);
      if (died && !isRetry)
        continue;
      if (died && first.range.begin.line > 0 && fatalUnits.size() < kMostFatalUnits) {
        fatalUnits.push_back(first);
        continue;
      }
      first.range.file = fileName;
      fatal.emplace(reasons);
      return reasons;
    }
  }
}

} // namespace heddle
