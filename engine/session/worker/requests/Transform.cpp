// Passes, transform scripts, and the target's own pipeline.

#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"
#include "lowering/Pipeline.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Definitions.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"
#include "source/Parse.h"
#include "strings/Text.h"
#include "workarounds/Messages.h"
#include "workarounds/Protected.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

#include <chrono>

using namespace mlir;

namespace heddle {
namespace {

constexpr int kMaxNestings = 1000;

/// Cuts at the commas and spaces that are outside all brackets and quotes.
std::vector<StringRef> splitPipeline(StringRef text) {
  std::vector<StringRef> elements;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    char c = at < text.size() ? text[at] : ',';
    if (at == text.size() || (!quote && depth == 0 && (c == ',' || llvm::isSpace(c)))) {
      if (at > start)
        elements.push_back(text.slice(start, at));
      start = at + 1;
    } else if (quote || c == '"' || c == '\'') {
      quote = !quote ? c : c == quote ? '\0' : quote;
    } else {
      depth += (c == '(' || c == '{') - (c == ')' || c == '}');
    }
  }
  return elements;
}

/// "name", "name{options}", "--name=options", or "op(pipeline)".
struct Element {
  explicit Element(StringRef text) {
    text = text.ltrim('-');
    name = text.take_until([](char c) { return c == '(' || c == '{' || c == '='; });
    inside = text.drop_front(name.size());
    isNested = inside.starts_with("(");
    if (inside.consume_front("="))
      inside = inside.trim("\"'");
    else if (!inside.empty() && inside.back() != (isNested ? ')' : '}'))
      throw Error(Code::Pass, "the brackets of '" + text.str() + "' do not match");
    else if (!inside.empty())
      inside = inside.drop_front().drop_back();
  }

  StringRef name, inside;
  bool isNested;
};

/// One line a pass, each inside its own copy of the nesting.
std::string flatten(StringRef pipeline, const std::string &open = "",
                    const std::string &close = "") {
  std::string lines;
  for (StringRef text : splitPipeline(pipeline)) {
    if (Element element(text); element.isNested)
      lines += flatten(element.inside, open + element.name.str() + "(", close + ")");
    else
      lines += concat(open, llvm::join(llvm::split(text, '\n'), " "), close, "\n");
  }
  return lines;
}

/// mlir-opt wants "builtin.module(...)" around a pipeline, so that means the program itself.
StringRef unwrapped(StringRef pipeline) {
  if (llvm::count(pipeline, '(') > kMaxNestings)
    throw Error(Code::InputLimit, concat("a pipeline has at most ", kMaxNestings, " nested parts"));
  std::vector<StringRef> elements = splitPipeline(pipeline);
  bool isWrapped =
      elements.size() == 1 && Element(elements[0]).name == ModuleOp::getOperationName();
  return isWrapped ? Element(elements[0]).inside : pipeline;
}

std::vector<std::string> passNames() {
  std::vector<std::string> names;
  for (const PassListing &pass : listPasses())
    names.push_back(pass.name);
  return names;
}

void requireKnownPasses(StringRef pipeline) {
  for (StringRef text : splitPipeline(pipeline)) {
    Element element(text);
    if (element.isNested)
      requireKnownPasses(element.inside);
    else if (!PassInfo::lookup(element.name) && !PassPipelineInfo::lookup(element.name))
      throw Error(Code::Pass, concat("there is no pass '", element.name.str(), "'",
                                     didYouMean(element.name, passNames())));
  }
}

void addElement(const Element &element, StringRef text, OpPassManager &passes) {
  std::string complaint;
  llvm::raw_string_ostream complaints(complaint);
  const PassRegistryEntry *entry = PassPipelineInfo::lookup(element.name);
  if (!entry)
    entry = PassInfo::lookup(element.name);
  LogicalResult added = element.isNested
                            ? parsePassPipeline(text, passes, complaints)
                            : entry->addToPipeline(passes, element.inside, [&](const Twine &why) {
                                complaints << why;
                                return failure();
                              });
  if (failed(added)) {
    StringRef reason = StringRef(complaint).trim();
    reason.consume_front(messages::kOptionsParser);
    throw Error(Code::Pass, concat("cannot run '", text.str(),
                                   "': ", reason.empty() ? "an option is wrong" : reason.str()));
  }
}

/// A pass that cannot run on the module runs on the outermost ops that it suits, at any depth.
LogicalResult runElement(StringRef text, ModuleOp module) {
  Element element(text);
  std::vector<Operation *> anchors{module};
  if (!element.isNested && PassInfo::lookup(element.name)) {
    OpPassManager probe;
    addElement(element, text, probe);
    anchors.clear();
    module->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!canRunOn(*probe.begin(), op))
        return WalkResult::advance();
      anchors.push_back(op);
      return WalkResult::skip();
    });
  }
  for (Operation *anchor : anchors) {
    PassManager passes(anchor->getName(), PassManager::Nesting::Implicit);
    addElement(element, text, passes);
    if (failed(passes.run(anchor)))
      return failure();
  }
  return success();
}

request::Changed change(const LoadedProgram &program,
                        function_ref<LogicalResult(ModuleOp)> action) {
  DiagnosticCollector diagnostics(program.context.get(), Code::Pass);
  auto start = std::chrono::steady_clock::now();
  diagnostics.require(action(*program.module));
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  warn(diagnostics.take());
  return {takeProgram(*program.module), elapsed.count()};
}

const Handler transform([](const request::RunPasses &request) {
  return change(loadProgram(request.program), [&](ModuleOp module) {
    StringRef pipeline = unwrapped(request.pipeline);
    requireKnownPasses(pipeline);
    NamedPass::setDefaultTarget(settings().target);
    std::vector<StringRef> elements = splitPipeline(pipeline);
    return success(llvm::all_of(
        elements, [&](StringRef element) { return succeeded(runElement(element, module)); }));
  });
});

const Handler passes([](request::ListPasses) {
  registerPasses();
  return listPasses();
});

const Handler split([](const request::SplitPipeline &request) {
  return flatten(unwrapped(request.pipeline));
});

const Handler script([](const request::RunScript &request) {
  return change(loadProgram(request.program), [&](ModuleOp module) {
    const std::string &file = request.file;
    Activity activity("the transform script", {file});
    OwningOpRef<ModuleOp> script = parseProgram(*module.getContext(), request.text, file);
    auto entry = transform::detail::findTransformEntryPoint(*script, nullptr);
    if (!entry || failed(transform::applyTransformNamedSequence(module, entry, nullptr,
                                                                transform::TransformOptions())))
      return failure();
    return verify(module);
  });
});

const Handler lowerProgram([](const request::Lower &request) {
  LoadedProgram program = loadProgram(request.program);
  return change(program, [&](ModuleOp module) {
    PassManager passes(module.getContext());
    buildPipeline(passes, program.target(), request.level);
    return passes.run(module);
  });
});

const Handler pipeline([](const request::ListPipeline &request) {
  LoadedProgram program = loadProgram(request.program);
  PassManager passes(program.context.get());
  buildPipeline(passes, program.target(), request.level);
  std::string steps;
  for (Pass &pass : passes) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    pass.printAsTextualPipeline(stream);
    steps += flatten(text);
  }
  return steps;
});

} // namespace
} // namespace heddle
