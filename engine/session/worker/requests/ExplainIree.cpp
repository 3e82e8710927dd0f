// IREE's attributes, and the schedules of a program, explained.

#include "analysis/iree/Describe.h"
#include "dialects/Diagnostics.h"
#include "dialects/iree/attributes/Record.h"
#include "layout/picture/Picture.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"
#include "strings/Text.h"

#include "mlir/AsmParser/AsmParser.h"

#include <nlohmann/json.hpp>

using namespace mlir;

namespace heddle {
namespace {

using Json = nlohmann::json;

/// The answers to the queries, where no sentence says more.
void listAnswers(const Json &answers, Prose &page) {
  for (const auto &[name, answer] : answers.items())
    if (name != "text" && name != "attributes" && !answer.is_null())
      page.bullet(concat(name, ": ",
                         answer.is_string()        ? answer.get<std::string>()
                         : answer.contains("text") ? answer["text"].get<std::string>()
                                                   : answer.dump()));
}

const Handler attribute([](const request::ExplainAttribute &request) {
  std::shared_ptr<MLIRContext> context = sharedContext();
  Activity activity("the parser");
  DiagnosticCollector diagnostics(context.get(), Code::Syntax);
  Attribute parsed = parseAttribute(request.text, context.get());
  if (!parsed) {
    Diagnostics found = diagnostics.take();
    throw Error(Code::Syntax, found.empty() ? "this is no attribute" : found.front().message);
  }
  Json answers = iree::queryAttribute(parsed);
  Format format = request.format;
  if (format == Format::Json)
    return answers.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  Prose page(format == Format::Markdown);
  page.code(answers["text"].get<std::string>());
  iree::describeTranslation(parsed, page);
  listAnswers(answers, page);
  return page.take() + "\n";
});

const Handler schedules([](const request::ExplainSchedules &request) {
  LoadedProgram program = loadProgram(request.program);
  const std::string &symbol = request.symbol;
  Operation *root = symbol.empty() ? *program.module : &findSymbol(*program.module, symbol);
  Format format = request.format;
  Prose page(format == Format::Markdown);
  Json ops = Json::array();
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    Json answers = iree::queryOp(op);
    if (answers.empty())
      return;
    SourceRange place = sourceRange(op->getLoc());
    std::string name = op->getName().getStringRef().str();
    answers.update({{"op", name}, {"file", place.file}, {"line", place.begin.line}});
    ops.push_back(answers);

    Prose section(page.isMarkdown());
    iree::describeTranslation(op->getDiscardableAttr("translation_info"), section);
    iree::describeTranslation(
        iree::Record::from(op->getDiscardableAttr("compilation_info"))["translation_info"],
        section);
    iree::describeLoops(op, section);
    iree::describeSchedule(op, section);
    if (section.empty())
      return;
    page.heading(concat(name, ", line ", place.begin.line));
    page.verbatim(section.take());
  });
  if (format == Format::Json)
    return Json{{"ops", ops}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  if (page.empty())
    page.paragraph("No op here has a lowering config, or is attention, a convolution or a scaled "
                   "contraction.");
  return page.take() + "\n";
});

} // namespace
} // namespace heddle
