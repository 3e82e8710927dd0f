// Parsing a program, and adding definitions to one.

#include "analysis/Document.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "session/requests/Aliases.h"
#include "session/requests/Programs.h"
#include "session/worker/Handler.h"
#include "source/Parse.h"
#include "source/SourceFile.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace heddle {
namespace {

/// Where a gpu.func goes that was written outside any gpu.module.
constexpr StringLiteral kDefaultKernelModule = "kernels";

/// Parses text that needs earlier aliases or symbols. The aliases go in front, and the lines that
/// they take are subtracted from every place afterwards.
OwningOpRef<ModuleOp> parseFragment(MLIRContext &context, const std::string &aliases,
                                    const std::string &text, const std::string &file) {
  int shift = llvm::count(aliases, '\n');
  Diagnostics errors = SourceFile(context, file, false).exceededLimits(aliases + text);
  OwningOpRef<ModuleOp> fragment;
  if (errors.empty()) {
    DiagnosticCollector collector(&context, Code::Syntax);
    fragment =
        parseSourceString<ModuleOp>(aliases + text, {&context, /*verifyAfterParse=*/false}, file);
    errors = collector.take();
  }
  if (!fragment) {
    auto moveUp = [&](SourceRange &range) {
      for (Position *position : {&range.begin, &range.end})
        position->line = std::max(0, position->line - shift);
    };
    for (Diagnostic &error : errors) {
      moveUp(error.range);
      for (Note &note : error.notes)
        moveUp(note.range);
    }
    throw Error(errors);
  }
  AttrTypeReplacer moveUp;
  moveUp.addReplacement([&](FileLineColRange place) -> Attribute {
    if (place.getFilename() != file || int(place.getStartLine()) <= shift)
      return place;
    return FileLineColLoc::get(place.getFilename(), place.getStartLine() - shift,
                               place.getStartColumn());
  });
  moveUp.recursivelyReplaceElementsIn(*fragment, /*replaceAttrs=*/false, /*replaceLocs=*/true);
  return fragment;
}

OwningOpRef<ModuleOp> parseDefinitions(MLIRContext &context, const Json &request) {
  std::string text = request.at("source").at("text"), file = request.at("source").at("file");
  Activity activity("the parser", {file});
  try {
    return parseProgram(context, text, file);
  } catch (const Error &alone) {
    if (llvm::any_of(alone.diagnostics(), [](const Diagnostic &diagnostic) {
          return diagnostic.code == Code::InputLimit || diagnostic.code == Code::Encoding;
        }))
      throw;
    std::string aliases = aliasesNeededBy(text, request.at("aliases"));
    try {
      return parseFragment(context, aliases, text, file);
    } catch (const Error &) {
      // The front end's errors are the better ones, unless it lacked an alias.
      if (aliases.empty())
        throw Error(alone.diagnostics());
      throw;
    }
  }
}

/// Moves `op` into `parent`, in the place of any symbol of its name.
void define(Operation *op, Operation *parent) {
  auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  Operation *old = name ? SymbolTable::lookupSymbolIn(parent, name) : nullptr;
  Block &body = parent->getRegion(0).front();
  auto function = dyn_cast<FunctionOpInterface>(op);
  auto oldFunction = dyn_cast_if_present<FunctionOpInterface>(old);
  // A declaration says that the function is defined elsewhere, which it is.
  if (function && oldFunction && function.isExternal() && !oldFunction.isExternal())
    return;
  op->moveBefore(&body, old ? old->getIterator() : body.end());
  if (old)
    old->erase();
}

Operation *defaultKernelModule(ModuleOp program, Location location) {
  if (auto kernels = program.lookupSymbol<gpu::GPUModuleOp>(kDefaultKernelModule))
    return kernels;
  auto builder = OpBuilder::atBlockEnd(program.getBody());
  return gpu::GPUModuleOp::create(builder, location, kDefaultKernelModule);
}

void requireDistinctNames(ModuleOp definitions) {
  llvm::DenseSet<Attribute> names;
  for (Operation &op : *definitions.getBody())
    if (auto name = op.getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()))
      if (!names.insert(name).second)
        throw Error(Code::InvalidIr, "'" + name.str() + "' is defined twice in this text",
                    sourceRange(op.getLoc()));
}

/// The definitions are valid, and the target may yet change, so findings do not keep them out.
/// What a text lacks when it is read alone is no finding.
Diagnostics staticWarnings(const Json &request) {
  const Target *target = lookUpTarget(request.at("target").get<std::string>());
  Diagnostics findings = checkStatically(request.at("source"), {target, /*overrideTarget=*/true});
  std::erase_if(findings, [](const Diagnostic &found) {
    return found.severity == Severity::Remark ||
           llvm::is_contained({Code::Syntax, Code::InvalidIr, Code::UnknownName}, found.code);
  });
  for (Diagnostic &found : findings)
    found.severity = Severity::Warning;
  return findings;
}

const RequestHandler parse("parse", [](const Json &request) -> Json {
  const Json &source = request.at("program");
  return {{"symbols", listSymbols(*loadProgram(source).module)},
          {"aliases", aliasesIn(source.at("text").get_ref<const std::string &>())}};
});

const RequestHandler defineAll("define", [](const Json &request) -> Json {
  Program program = loadProgram(request.at("program"));
  ModuleOp module = *program.module;
  OwningOpRef<ModuleOp> definitions = parseDefinitions(*program.context, request);
  requireDistinctNames(*definitions);
  for (NamedAttribute attribute : definitions.get()->getDiscardableAttrs())
    module->setDiscardableAttr(attribute.getName(), attribute.getValue());
  for (Operation &op : llvm::make_early_inc_range(*definitions->getBody()))
    define(&op, isa<gpu::GPUFuncOp>(op) ? defaultKernelModule(module, op.getLoc()) : module);
  if (!module.getOps<gpu::GPUModuleOp>().empty())
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    UnitAttr::get(module.getContext()));
  Activity activity("the verifier");
  DiagnosticCollector diagnostics(module.getContext(), Code::InvalidIr);
  diagnostics.require(verify(module));
  Json reply = storeProgram(module);
  reply["aliases"] = aliasesIn(request.at("source").at("text").get_ref<const std::string &>());
  reply["diagnostics"] = staticWarnings(request);
  return reply;
});

} // namespace
} // namespace heddle
