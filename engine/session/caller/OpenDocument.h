// The caller's side of a document. It owns the text; the worker only caches what was made of it.
#pragma once

#include "session/caller/Worker.h"
#include "session/protocol/DocumentRequests.h"

#include <memory>

namespace heddle {

/// The analysis worker, shared by any number of documents.
struct Workspace {
  Workspace();

  Interrupt interrupt;
  Worker worker;
  uint64_t documentsOpened = 0;
  /// The worker hears of these with the next request.
  std::vector<uint64_t> closed;
};

class OpenDocument {
public:
  OpenDocument(std::shared_ptr<Workspace> workspace, std::string name, std::string text);
  OpenDocument(const OpenDocument &) = delete;
  ~OpenDocument();

  const std::string &name() const { return fileName; }
  /// Throws if there is no such target.
  void configure(request::DocumentSettings wanted);
  void edit(size_t offset, size_t length, std::string_view replacement);

  /// A text that cannot be read gives one error. So does a function that kills the worker, and the
  /// rest of the text is then analysed without it.
  Diagnostics check();

  template <typename Question>
  Question::Reply ask(const Question &question) {
    return wire::decode<typename Question::Reply>(send(Message::of(question)));
  }

private:
  std::string send(Message question);

  std::shared_ptr<Workspace> workspace;
  uint64_t id;
  std::string fileName, text;
  request::DocumentSettings settings;
  /// The worker that has the text, if any, and how much at each end is still as it has it.
  std::optional<uint64_t> epoch;
  size_t sameAtStart = 0, sameAtEnd = 0;
  bool edited = true;
  bool isHuntingCrash = false;
  /// Some text of this document has made a worker retire, so the next may well do so too.
  bool hasSpentWorker = false;
  /// The units of the current text that have killed a worker.
  Diagnostics fatalUnits;
  /// Why the current text cannot be analysed. Asking again would only kill another worker.
  std::optional<Error> fatal;
};

} // namespace heddle
