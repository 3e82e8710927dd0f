// The worker's side of documents.
#include "analysis/Completion.h"
#include "analysis/Hints.h"
#include "analysis/Hover.h"
#include "analysis/Navigation.h"
#include "analysis/Structure.h"
#include "analysis/reference/Reference.h"
#include "dialects/Context.h"
#include "hardware/Target.h"
#include "session/documents/PackedItems.h"
#include "session/worker/Handler.h"
#include "source/text/Format.h"

namespace heddle {
namespace {

/// A context keeps every location and attribute that it has ever seen, so it is replaced once
/// much more text has gone through it than is open.
constexpr size_t kWornBytes = 16 << 20;
constexpr size_t kWornFactor = 8;

class Store {
public:
  /// Brings the document up to date with the request.
  Document &open(const Json &request, CrashGuard guard) {
    for (uint64_t id : request.at("closed"))
      close(id);
    Entry &entry = entries[request.at("id")];
    if (request.contains("edit")) {
      const Json &edit = request["edit"];
      size_t start = edit.at("start"), end = edit.at("end");
      entry.bytes.replace(start, entry.bytes.size() - start - end,
                          edit.at("middle").get_ref<const std::string &>());
      entry.isCurrent = false;
      renewIfWorn();
    }
    if (!entry.document)
      entry.document = std::make_unique<Document>(context(), request.at("name"));
    entry.document->configure({lookUpTarget(request.at("target").get<std::string>()),
                               request.at("override"), request.at("markdown")});
    entry.document->file().guard = std::move(guard);
    if (!entry.isCurrent)
      entry.document->update(entry.bytes);
    entry.isCurrent = true;
    return *entry.document;
  }

  mlir::MLIRContext &context() {
    if (!current) {
      current = createContext();
      current->allowUnregisteredDialects();
      for (const char *name : {"arith", "func", "gpu", "memref", "scf", "vector"})
        current->getOrLoadDialect(name);
    }
    return *current;
  }

private:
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
    current.reset();
    parsedByClosed = 0;
  }

  std::unique_ptr<mlir::MLIRContext> current;
  std::map<uint64_t, Entry> entries;
  size_t parsedByClosed = 0;
};

Store &store() {
  static Store &instance = *new Store;
  return instance;
}

Json answer(Document &document, const std::string &question, const Json &arguments) {
  auto place = [&] { return Position{arguments.at(0), arguments.at(1)}; };
  if (question == "check")
    return document.diagnostics();
  if (question == "hover")
    return pack(hover(document, place()));
  if (question == "complete")
    return pack(complete(document, place()));
  if (question == "signature")
    return pack(signatureHelp(document, place()));
  if (question == "references")
    return pack(references(document, place()));
  if (question == "rename")
    return pack(rename(document, place(), arguments.at(2).get<std::string>()));
  if (question == "symbols")
    return pack(documentSymbols(document));
  if (question == "folds")
    return pack(folds(document));
  if (question == "tokens")
    return pack(classifyTokens(document, arguments.at(0), arguments.at(1)));
  if (question == "hints")
    return pack(inlayHints(document, arguments.at(0), arguments.at(1)));
  if (question == "target") {
    const Target *target = document.namedTargetAt(place());
    return target ? target->name : "";
  }
  if (question != "format")
    throw Error(Code::Internal, "no such question about a document: " + question);
  if (document.isBytecode())
    throw Error(Code::File, "cannot format bytecode", {document.file().name()});
  return formatSource(document.file().text(), document.file().name(), arguments.get<std::string>());
}

RequestHandler prepare("document.prepare", [](const Json &) {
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
  return Json();
});

RequestHandler ask("document.ask", [](const Json &request) {
  Activity whole("the analysis of this file");
  std::optional<Activity> part;
  CrashGuard guard;
  if (request.contains("guard")) {
    if (request["guard"].at("announce"))
      guard.announce = [&](const SourceRange &unit) {
        part.emplace("the analysis of this op", unit);
      };
    for (const Diagnostic &death : request["guard"].at("fatal").get<Diagnostics>())
      guard.fatalUnits[death.range.begin] = death.message;
  }
  return answer(store().open(request, std::move(guard)), request.at("question"),
                request.at("arguments"));
});

} // namespace
} // namespace heddle
