#include "session/caller/OpenDocument.h"

#include "hardware/Target.h"
#include "strings/Text.h"

#include "llvm/Support/SaveAndRestore.h"

#include <algorithm>

namespace heddle {
namespace {

/// Far beyond what any sound text needs, even on a busy machine.
double patienceSeconds(size_t bytes) { return 60 + 1e-5 * bytes; }

} // namespace

Workspace::Workspace() : worker({.interrupt = interrupt.descriptor()}) {
  worker.ask({Message::of(request::WarmUp())}).unwrap();
}

OpenDocument::OpenDocument(std::shared_ptr<Workspace> owner, std::string name, std::string text)
    : workspace(std::move(owner)), id(++workspace->documentsOpened), fileName(std::move(name)),
      text(std::move(text)) {}

OpenDocument::~OpenDocument() { workspace->closed.push_back(id); }

void OpenDocument::configure(request::DocumentSettings wanted) {
  if (!wanted.target.empty())
    wanted.target = findTarget(wanted.target).name;
  settings = std::move(wanted);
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

std::string OpenDocument::send(Message question) {
  if (fatal)
    throw Error(fatal->diagnostics());
  workspace->interrupt.clear();
  if (uint64_t now = workspace->worker.epoch(); std::exchange(epoch, now) != now) {
    sameAtStart = sameAtEnd = 0;
    edited = true;
  }
  request::AboutDocument request{.id = id,
                                 .name = fileName,
                                 .settings = settings,
                                 .closed = std::exchange(workspace->closed, {}),
                                 .blamesUnits = isHuntingCrash,
                                 .fatalUnits = fatalUnits,
                                 .isRehearsed = hasSpentWorker,
                                 .question = std::move(question)};
  if (std::exchange(edited, false))
    request.edit = {sameAtStart, sameAtEnd,
                    text.substr(sameAtStart, text.size() - sameAtStart - sameAtEnd)};
  // If the request fails, the worker has either taken the edit or died.
  sameAtStart = sameAtEnd = text.size();
  Answer answer = workspace->worker.ask({Message::of(request)}, patienceSeconds(text.size()));
  hasSpentWorker |= answer.isSpent;
  return wire::decode<std::string>(std::move(answer).unwrap());
}

Diagnostics OpenDocument::check() {
  constexpr size_t kMostFatalUnits = 5;
  for (bool isRetry = false;; isRetry = true) {
    try {
      llvm::SaveAndRestore hunting(isHuntingCrash, isRetry);
      return ask(request::Check());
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
