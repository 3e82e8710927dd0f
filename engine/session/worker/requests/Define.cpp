// Parsing a program, and adding definitions to one.

#include "analysis/Document.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "hardware/Target.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Aliases.h"
#include "session/worker/Definer.h"
#include "session/worker/Definitions.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"
#include "source/Parse.h"
#include "source/SourceFile.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/AttrTypeSubElements.h"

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

OwningOpRef<ModuleOp> parseDefinitions(MLIRContext &context, const request::Addition &addition) {
  const std::string &text = addition.text, &file = addition.file;
  Activity activity("the parser", {file});
  try {
    return parseProgram(context, text, file);
  } catch (const Error &alone) {
    if (llvm::any_of(alone.diagnostics(), [](const Diagnostic &diagnostic) {
          return diagnostic.code == Code::InputLimit || diagnostic.code == Code::Encoding;
        }))
      throw;
    std::string aliases = aliasesNeededBy(text, addition.aliases);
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

/// What a function uses may have been left out, unless it also uses one of the `changed` keys.
void dropBodies(ModuleOp program, const std::set<std::string> &changed) {
  program.getContext()->loadDialect<ub::UBDialect>();
  program.walk<WalkOrder::PreOrder>([&](FunctionOpInterface function) {
    auto isChanged = [&](const std::string &key) { return changed.contains(key); };
    if (!function.isExternal() && llvm::none_of(keysUsedBy(function), isChanged)) {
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

const Handler parse([](const request::Parse &request) {
  LoadedProgram program = loadProgram(request.program);
  Definitions all{{.keys = {std::string(kModuleKey)}}};
  for (Operation &op : *program.module->getBody())
    llvm::append_range(all[0].symbols, symbolsOf(&op));
  llvm::append_range(all, aliasesIn(*textsOf(request.program)[0]));
  return all;
});

const Handler define([](const request::Define &request) {
  LoadedProgram program = loadProgram(request.program);
  ModuleOp module = *program.module;
  const request::Addition &addition = request.addition;
  OwningOpRef<ModuleOp> added =
      moveLines([&] { return parseDefinitions(*program.context, addition); }, addition.file,
                addition.skippedLines);
  requireDistinctNames(*added);
  request::Define::Reply reply{.globals = ownersOfGlobals(*added)};
  std::set<std::string> changed;
  for (Operation &op : *added->getBody())
    for (const std::string &key : keysOf(&op))
      changed.insert(key);
  if (!request.isWhole)
    dropBodies(module, changed);
  // A new default gpu.module also ends the kernels that were added to the old one.
  Operation *oldKernels = module.lookupSymbol(kDefaultKernelModule);
  std::vector<std::string> ended = oldKernels ? keysOf(oldKernels) : std::vector<std::string>();

  DictionaryAttr attributes = module->getAttrDictionary();
  SmallVector<Operation *> taken = Definer(module).take(*added);
  if (!module.getOps<gpu::GPUModuleOp>().empty())
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(), Builder(module).getUnitAttr());
  Activity activity("the verifier");
  DiagnosticCollector diagnostics(module.getContext(), Code::InvalidIr);
  reply.isValid = succeeded(verifyGuarded(module));
  diagnostics.require(success(reply.isValid || !request.isWhole));

  if (!request.program.file.empty()) {
    reply.definitions = takeProgram(module);
  } else {
    reply.definitions = takeDefinitions(taken);
    for (Definition &each : reply.definitions)
      if (!ended.empty() && llvm::is_contained(each.keys, ended[0]))
        llvm::append_range(each.keys, ended);
    if (module->getAttrDictionary() != attributes)
      reply.definitions.push_back(attributesOf(module));
  }
  llvm::append_range(reply.definitions, aliasesIn(addition.text));
  return reply;
});

/// The definitions are valid, and the target may yet change, so findings do not keep them out.
/// What a text lacks when it is read alone is no finding.
const Handler check([](const request::CheckAddition &request) {
  const auto &[text, file, skippedLines, aliases] = request.addition;
  std::string before = aliasesNeededBy(text, aliases), after;
  if (holdsOnlyKernels(text)) {
    before += concat("gpu.module @", kDefaultKernelModule, " {\n");
    after = "\n}";
  }
  const std::string &chosen = settings().target;
  const Target *target = lookUpTarget(chosen.empty() ? request.commentTarget : chosen);
  Diagnostics findings =
      checkStatically(before + text + after, file, {target, /*overrideTarget=*/!chosen.empty()});
  std::erase_if(findings, [](const Diagnostic &found) {
    return found.severity == Severity::Remark ||
           llvm::is_contained({Code::Syntax, Code::InvalidIr, Code::UnknownName}, found.code);
  });
  for (Diagnostic &found : findings)
    found.severity = Severity::Warning;
  warn(moveLines(findings, file, skippedLines - llvm::count(before, '\n')));
  return Done();
});

} // namespace
} // namespace heddle
