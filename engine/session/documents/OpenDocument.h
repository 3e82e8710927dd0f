// The caller's side of a document. It owns the text; the worker only caches what was made of it.
#pragma once

#include "session/worker/Worker.h"
#include "support/Diagnostic.h"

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
  struct Options {
    std::string target;
    bool overrideTarget = false;
    bool markdown = false;
  };

  OpenDocument(std::shared_ptr<Workspace> workspace, std::string name, std::string text);
  OpenDocument(const OpenDocument &) = delete;
  ~OpenDocument();

  const std::string &name() const { return fileName; }
  /// Throws if there is no such target.
  void configure(Options options);
  void edit(size_t offset, size_t length, std::string_view replacement);

  /// A text that cannot be read gives one error. So does a function that kills the worker, and the
  /// rest of the text is then analysed without it.
  Diagnostics check();
  /// One of the questions in Questions.cpp. Throws what it throws.
  Json ask(std::string_view question, Json arguments);

private:
  std::shared_ptr<Workspace> workspace;
  uint64_t id;
  std::string fileName, text;
  Options options;
  /// The worker that has the text, if any, and how much at each end is still as it has it.
  std::optional<uint64_t> epoch;
  size_t sameAtStart = 0, sameAtEnd = 0;
  bool edited = true;
  /// Whether the worker is to say which unit it is working on, which costs a message for each.
  bool isHuntingCrash = false;
  /// The units of the current text that have killed a worker.
  Diagnostics fatalUnits;
  /// Why the current text cannot be analysed. Asking again would only kill another worker.
  std::optional<Error> fatal;
};

} // namespace heddle
