// The worker's side of documents.
#include "analysis/Completion.h"
#include "analysis/Hints.h"
#include "analysis/Hover.h"
#include "analysis/Navigation.h"
#include "analysis/Structure.h"
#include "dialects/Context.h"
#include "hardware/Target.h"
#include "session/protocol/DocumentRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/Rehearsal.h"
#include "source/text/Format.h"
#include "workarounds/Guarded.h"

namespace heddle {
namespace {

/// A context keeps every location and attribute that it has ever seen, so it is replaced once
/// much more text has gone through it than is open.
constexpr size_t kWornBytes = 16 << 20;
constexpr size_t kWornFactor = 8;

class Store {
public:
  void takeEdit(const request::AboutDocument &request) {
    for (uint64_t id : request.closed)
      close(id);
    Entry &entry = entries[request.id];
    if (const auto &edit = request.edit) {
      entry.bytes.replace(edit->start, entry.bytes.size() - edit->start - edit->end, edit->middle);
      entry.isCurrent = false;
      renewIfWorn();
    }
  }

  Document &parse(const request::AboutDocument &request, CrashGuard guard) {
    Entry &entry = entries[request.id];
    const auto &[target, overrideTarget, markdown, dialects] = request.settings;
    Project &project = projectWith(dialects);
    if (!entry.document || &entry.document->file().context() != project.context.get()) {
      entry.document = std::make_unique<Document>(*project.context, request.name);
      entry.isCurrent = false;
    }
    entry.document->configure({lookUpTarget(target), overrideTarget, markdown,
                               /*compilesTiles=*/true, &project.definitions});
    entry.document->file().guard = std::move(guard);
    if (!entry.isCurrent)
      entry.document->update(entry.bytes);
    entry.isCurrent = true;
    return *entry.document;
  }

  /// Analyses all but the guard's fatal units, so that later rehearsals have only those to do.
  void catchUp(const request::AboutDocument &request, CrashGuard guard) {
    Document &document = parse(request, std::move(guard));
    document.diagnostics();
    document.file().forgetFatalUnits();
    entries[request.id].isCurrent = false;
  }

  mlir::MLIRContext &context() { return *projectWith("").context; }

private:
  /// What the documents with the same dialects of their own share.
  struct Project {
    std::unique_ptr<mlir::MLIRContext> context;
    OwnDefinitions definitions;
  };

  Project &projectWith(const std::string &dialects) {
    if (auto known = projects.find(dialects); known != projects.end())
      return known->second;
    Project project{createContext()};
    if (!dialects.empty())
      project.definitions = loadOwnDialects(*project.context, dialects, "<dialects>");
    project.context->allowUnregisteredDialects();
    for (const char *name : {"arith", "func", "gpu", "memref", "scf", "vector"})
      project.context->getOrLoadDialect(name);
    return projects[dialects] = std::move(project);
  }

  struct Entry {
    std::string bytes;
    std::unique_ptr<Document> document;
    bool isCurrent = false;
  };

  void close(uint64_t id) {
    if (auto node = entries.extract(id); node && node.mapped().document)
      parsedByClosed += node.mapped().document->file().parsedBytes();
  }

  void renewIfWorn() {
    size_t parsed = parsedByClosed, open = 0;
    for (const auto &[id, entry] : entries) {
      parsed += entry.document ? entry.document->file().parsedBytes() : 0;
      open += entry.bytes.size();
    }
    if (parsed < kWornBytes + kWornFactor * open)
      return;
    for (auto &[id, entry] : entries) {
      entry.document.reset();
      entry.isCurrent = false;
    }
    projects.clear();
    parsedByClosed = 0;
  }

  std::map<std::string, Project> projects;
  std::map<uint64_t, Entry> entries;
  size_t parsedByClosed = 0;
};

Store &store() {
  static Store &instance = *new Store;
  return instance;
}

Handlers<Document &> makeQuestions() {
  using namespace request;
  Handlers<Document &> all;
  all.add([](Document &text, Check) { return text.diagnostics(); });
  all.add([](Document &text, Hover at) { return hover(text, at.place); });
  all.add([](Document &text, Complete at) { return complete(text, at.place); });
  all.add([](Document &text, SignatureHelp at) { return signatureHelp(text, at.place); });
  all.add([](Document &text, References at) { return references(text, at.place); });
  all.add([](Document &text, const Rename &at) { return rename(text, at.place, at.name); });
  all.add([](Document &text, Symbols) { return documentSymbols(text); });
  all.add([](Document &text, Folds) { return folds(text); });
  all.add(
      [](Document &text, Tokens in) { return classifyTokens(text, in.firstLine, in.lastLine); });
  all.add([](Document &text, Hints in) { return inlayHints(text, in.firstLine, in.lastLine); });
  all.add([](Document &text, TargetAt at) {
    const Target *target = text.namedTargetAt(at.place);
    return target ? target->name : "";
  });
  all.add([](Document &text, const FormatText &how) {
    if (text.isBytecode())
      throw Error(Code::File, "cannot format bytecode", {text.file().name()});
    return formatSource(text.file().text(), text.file().name(), how.indent);
  });
  return all;
}

std::string answer(const request::AboutDocument &request, CrashGuard guard) {
  static const Handlers<Document &> questions = makeQuestions();
  return questions.answer(store().parse(request, std::move(guard)), request.question);
}

/// The answer, and the guard's fatal units with those in which a crash was caught.
using Rehearsed = std::pair<Answer, std::map<Position, std::string>>;

Rehearsed answerWatching(const request::AboutDocument &request, CrashGuard guard) {
  Rehearsed rehearsed{{}, guard.fatalUnits};
  int crashes = 0;
  Position inHand;
  auto leaveUnit = guard.announce = [&](const SourceRange &next) {
    if (std::exchange(crashes, caughtCrashes()) != caughtCrashes())
      rehearsed.second[inHand] = kParserCrashed;
    inHand = next.begin;
  };
  rehearsed.first = Answer::of([&] { return answer(request, guard); });
  leaveUnit({});
  return rehearsed;
}

const Handler warmUp([](request::WarmUp) {
  // One small kernel sets up what the first real document would otherwise wait for.
  Document sample(store().context(), "sample");
  sample.update(R"(func.func @f(%n: index, %m: memref<4xf32>) {
    gpu.launch blocks(%i, %j, %k) in (%a = %n, %b = %n, %c = %n)
               threads(%x, %y, %z) in (%d = %n, %e = %n, %f = %n) {
      %v = memref.load %m[%x] : memref<4xf32>
      gpu.terminator
    }
    return
  })");
  sample.diagnostics();
  return Done();
});

const Handler ask([](const request::AboutDocument &request) {
  Activity whole("the analysis of this file");
  store().takeEdit(request);
  CrashGuard guard;
  for (const Diagnostic &death : request.fatalUnits)
    guard.fatalUnits[death.range.begin] = death.message;
  if (auto crashed = request.isRehearsed
                         ? rehearse([&] { return wire::encode(answerWatching(request, guard)); })
                         : std::nullopt) {
    auto [given, fatalUnits] = wire::decode<Rehearsed>(*crashed);
    if (request.edit && given.reply)
      store().catchUp(request, {nullptr, fatalUnits});
    return std::move(given).unwrap();
  }
  std::optional<Activity> part;
  if (request.blamesUnits)
    guard.announce = [&](const SourceRange &at) { part.emplace("the analysis of this op", at); };
  return answer(request, std::move(guard));
});

} // namespace
} // namespace heddle
