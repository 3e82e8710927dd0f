// Parsing a program, and adding definitions to one.

#include "analysis/Document.h"
#include "dialects/Diagnostics.h"
#include "dialects/Guarded.h"
#include "dialects/Search.h"
#include "hardware/Target.h"
#include "session/requests/Aliases.h"
#include "session/requests/Definitions.h"
#include "session/requests/Programs.h"
#include "session/worker/Handler.h"
#include "source/Parse.h"
#include "source/SourceFile.h"
#include "strings/Text.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace heddle {
namespace {

/// A place that would end up before the first line becomes unknown.
Diagnostics moveLines(Diagnostics diagnostics, const std::string &file, int distance) {
  auto move = [&](SourceRange &range) {
    for (Position *position : {&range.begin, &range.end})
      if (range.file == file && position->line)
        position->line = std::max(0, position->line + distance);
  };
  for (Diagnostic &diagnostic : diagnostics) {
    move(diagnostic.range);
    for (Note &note : diagnostic.notes)
      move(note.range);
    for (Fix &fix : diagnostic.fixes)
      move(fix.range);
  }
  return diagnostics;
}

/// What `parse` gives or throws, with its places in `file` moved by some lines.
OwningOpRef<ModuleOp> moveLines(function_ref<OwningOpRef<ModuleOp>()> parse,
                                const std::string &file, int distance) try {
  OwningOpRef<ModuleOp> module = parse();
  AttrTypeReplacer move;
  move.addReplacement([&](FileLineColRange place) -> std::pair<Attribute, WalkResult> {
    int line = place.getStartLine();
    if (place.getFilename() != file || line == 0 || line + distance < 1)
      return {place, WalkResult::skip()};
    return {FileLineColLoc::get(place.getFilename(), line + distance, place.getStartColumn()),
            WalkResult::skip()};
  });
  if (distance)
    move.recursivelyReplaceElementsIn(*module, /*replaceAttrs=*/false, /*replaceLocs=*/true);
  return module;
} catch (const Error &error) {
  throw Error(moveLines(error.diagnostics(), file, distance));
}

/// Does not verify it, since it may need earlier symbols.
OwningOpRef<ModuleOp> parseFragment(MLIRContext &context, const std::string &text,
                                    const std::string &file) {
  if (Diagnostics errors = SourceFile(context, file, false).exceededLimits(text); !errors.empty())
    throw Error(errors);
  DiagnosticCollector diagnostics(&context, Code::Syntax);
  OwningOpRef<ModuleOp> fragment = parseGuarded(context, text, file);
  diagnostics.require(success(bool(fragment)));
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
      return moveLines([&] { return parseFragment(context, aliases + text, file); }, file,
                       -llvm::count(aliases, '\n'));
    } catch (const Error &) {
      // The front end's errors are the better ones, unless it lacked an alias.
      if (aliases.empty())
        throw Error(alone.diagnostics());
      throw;
    }
  }
}

void requireDistinctNames(ModuleOp definitions) {
  llvm::DenseSet<Attribute> names;
  for (Operation &op : *definitions.getBody())
    if (auto name = op.getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()))
      if (!names.insert(name).second)
        throw Error(Code::InvalidIr, "'" + name.str() + "' is defined twice in this text",
                    sourceRange(op.getLoc()));
}

/// What a function uses may be in a part of the program that was left out.
void dropBodies(ModuleOp program) {
  program.getContext()->loadDialect<ub::UBDialect>();
  program.walk<WalkOrder::PreOrder>([](FunctionOpInterface function) {
    if (!function.isExternal()) {
      Region old;
      old.takeBody(function.getFunctionBody());
      OpBuilder builder(function.getContext());
      Block *entry = builder.createBlock(&function.getFunctionBody());
      for (BlockArgument argument : old.getArguments())
        entry->addArgument(argument.getType(), argument.getLoc());
      ub::UnreachableOp::create(builder, function.getLoc());
    }
    return WalkResult::skip();
  });
}

Json symbolsAddedTo(const Json &before, ModuleOp program) {
  llvm::StringSet<> known;
  for (const Json &symbol : before)
    known.insert(symbol.at("name").get<std::string>());
  Json added = Json::array();
  for (Json &symbol : listSymbols(program))
    if (!known.contains(symbol.at("name").get<std::string>()))
      added.push_back(std::move(symbol));
  return added;
}

/// The symbols that are globals, or may have some inside.
std::vector<std::string> ownersOfGlobals(ModuleOp definitions) {
  std::vector<std::string> names;
  for (Operation &op : *definitions.getBody())
    if (auto name = op.getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
        name && holdsAny<memref::GlobalOp, LLVM::GlobalOp>(&op))
      names.push_back(name.str());
  return names;
}

bool holdsOnlyKernels(std::string_view text) {
  Syntax syntax(text, Syntax::Outline);
  return llvm::all_of(syntax.statements, [&](const Statement &statement) {
    return syntax.opName(statement) == gpu::GPUFuncOp::getOperationName().data();
  });
}

const RequestHandler parse("parse", [](const Json &request) -> Json {
  const Json &source = request.at("program");
  return {{"symbols", listSymbols(*loadProgram(source).module)},
          {"aliases", aliasesIn(source.at("text").get_ref<const std::string &>())}};
});

/// Answers with a new whole program, or with an addition to the old one. From only some parts of a
/// program it can tell that an addition is valid; anything else needs the whole.
const RequestHandler define("define", [](const Json &request) -> Json {
  Program program = loadProgram(request.at("program"));
  ModuleOp module = *program.module;
  const Json &source = request.at("source");
  OwningOpRef<ModuleOp> definitions =
      moveLines([&] { return parseDefinitions(*program.context, request); }, source.at("file"),
                source.at("skippedLines"));
  requireDistinctNames(*definitions);
  Definer definer(module);
  bool isWhole = request.at("isWhole");
  // Source text stays a program on its own, since it is also checked as text.
  bool isAddition = !request.at("program").contains("file") && definer.onlyAdds(*definitions);
  if (!isWhole && !isAddition)
    return {{"needsWhole", true}};
  if (!isWhole)
    dropBodies(module);
  std::string addition = isAddition ? printStored(*definitions) : "";
  Json symbolsBefore = isAddition ? listSymbols(module) : Json();
  std::vector<std::string> globals = ownersOfGlobals(*definitions);
  definer.take(*definitions);

  Activity activity("the verifier");
  DiagnosticCollector diagnostics(module.getContext(), Code::InvalidIr);
  LogicalResult verified = verifyGuarded(module);
  if (!isWhole && failed(verified))
    return {{"needsWhole", true}};
  diagnostics.require(verified);
  Json reply = isAddition ? Json{{"program", {{"text", addition}}},
                                 {"symbols", symbolsAddedTo(symbolsBefore, module)}}
                          : storeProgram(module);
  reply["isAddition"] = isAddition;
  reply["globals"] = globals;
  reply["aliases"] = aliasesIn(source.at("text").get_ref<const std::string &>());
  return reply;
});

/// The definitions are valid, and the target may yet change, so findings do not keep them out.
/// What a text lacks when it is read alone is no finding.
const RequestHandler warn("warn", [](const Json &request) -> Json {
  const Json &source = request.at("source");
  std::string text = source.at("text"), file = source.at("file");
  std::string before = aliasesNeededBy(text, request.at("aliases")), after;
  if (holdsOnlyKernels(text)) {
    before += concat("gpu.module @", kDefaultKernelModule, " {\n");
    after = "\n}";
  }
  std::string chosen = request.at("target");
  const Target *target =
      lookUpTarget(chosen.empty() ? request.at("commentTarget").get<std::string>() : chosen);
  Diagnostics findings = checkStatically({{"text", before + text + after}, {"file", file}},
                                         {target, /*overrideTarget=*/!chosen.empty()});
  std::erase_if(findings, [](const Diagnostic &found) {
    return found.severity == Severity::Remark ||
           llvm::is_contained({Code::Syntax, Code::InvalidIr, Code::UnknownName}, found.code);
  });
  for (Diagnostic &found : findings)
    found.severity = Severity::Warning;
  int distance = source.at("skippedLines").get<int>() - llvm::count(before, '\n');
  return {{"diagnostics", moveLines(findings, file, distance)}};
});

} // namespace
} // namespace heddle
