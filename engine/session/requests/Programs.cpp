#include "session/requests/Programs.h"

#include "analysis/Document.h"
#include "dialects/Context.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "hardware/Target.h"
#include "lowering/Pipeline.h"
#include "session/requests/Definitions.h"
#include "session/worker/Handler.h"
#include "source/DeclaredTarget.h"
#include "source/Parse.h"
#include "strings/Text.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kUsesOfOneContext = 200;

/// The functions of a hal.executable, which lowering makes the module's own.
SmallVector<func::FuncOp> dispatchesIn(Operation *op) {
  SmallVector<func::FuncOp> functions;
  if (op->getName().getStringRef() == "hal.executable")
    op->walk([&](func::FuncOp function) { functions.push_back(function); });
  return functions;
}

Json describeSymbol(Operation *op, const std::string &name) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
  const char *kind = kernel && kernel.isKernel()                     ? "kernel"
                     : function && !kernel && !function.isExternal() ? "function"
                                                                     : "other";
  return {{"name", name},
          {"kind", kind},
          {"op", op->getName().getStringRef().str()},
          {"type", function ? debugString(function.getFunctionType()) : ""},
          {"range", sourceRange(op->getLoc())}};
}

/// A program that names no target, but uses AMD's ops, is for AMD.
const Target *ownTarget(ModuleOp module) {
  if (const Target *declared = firstDeclaredTarget(module))
    return declared;
  bool isAmd = holdsDialect(module, "amdgpu") || holdsDialect(module, "rocdl");
  return isAmd ? &findTarget("gfx942") : nullptr;
}

} // namespace

std::shared_ptr<MLIRContext> sharedContext() {
  static std::shared_ptr<MLIRContext> context;
  static int uses = 0;
  if (uses++ % kUsesOfOneContext == 0) {
    registerPasses();
    context = createContext();
    reportPasses(*context);
  }
  return context;
}

Program loadProgram(const Json &stored) {
  const auto &text = stored.at("text").get_ref<const std::string &>();
  Program program{sharedContext()};
  Activity activity("the parser", {stored.value("file", "")});
  program.module = stored.contains("file")
                       ? parseProgram(*program.context, text, stored.at("file").get<std::string>())
                       : parseStored(*program.context, text);
  if (stored.contains("additions")) {
    Definer definer(*program.module);
    for (const Json &addition : stored.at("additions"))
      definer.take(*parseStored(*program.context, addition));
  }
  return program;
}

std::string printStored(ModuleOp module) {
  // Only the generic form is sure to parse back to the same IR.
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().printGenericOpForm().enableDebugInfo());
  return text;
}

OwningOpRef<ModuleOp> parseStored(MLIRContext &context, const std::string &text) {
  DiagnosticCollector diagnostics(&context, Code::Internal);
  auto module =
      parseSourceString<ModuleOp>(text, ParserConfig(&context, /*verifyAfterParse=*/false));
  diagnostics.require(success(bool(module)));
  return module;
}

Json storeProgram(ModuleOp module) {
  return {{"program", {{"text", printStored(module)}}}, {"symbols", listSymbols(module)}};
}

Json listSymbols(ModuleOp module) {
  Json symbols = Json::array();
  for (auto symbol : module.getOps<SymbolOpInterface>()) {
    if (!symbol->hasAttr(SymbolTable::getSymbolAttrName()))
      continue;
    std::string name = symbol.getName().str();
    symbols.push_back(describeSymbol(symbol, name));
    if (auto kernels = dyn_cast<gpu::GPUModuleOp>(*symbol))
      for (auto kernel : kernels.getOps<gpu::GPUFuncOp>())
        symbols.push_back(describeSymbol(kernel, name + "::" + kernel.getName().str()));
    for (func::FuncOp dispatch : dispatchesIn(symbol))
      symbols.push_back(describeSymbol(dispatch, dispatch.getName().str()));
  }
  return symbols;
}

Operation &findSymbol(ModuleOp module, StringRef name) {
  name.consume_front("@");
  Operation *outer = module.lookupSymbol(name);
  if (outer && !isa<gpu::GPUModuleOp>(outer) && dispatchesIn(outer).empty())
    return *outer;
  for (Operation &op : *module.getBody())
    for (func::FuncOp dispatch : dispatchesIn(&op))
      if (dispatch.getName() == name)
        return *dispatch;
  std::vector<Operation *> found;
  std::vector<std::string> fullNames;
  for (auto kernels : module.getOps<gpu::GPUModuleOp>()) {
    for (auto kernel : kernels.getOps<FunctionOpInterface>()) {
      std::string full = (kernels.getName() + "::" + kernel.getName()).str();
      if (name == full || name == kernel.getName()) {
        found.push_back(kernel);
        fullNames.push_back(full);
      }
    }
  }
  if (found.size() > 1)
    throw Error(Code::UnknownName,
                concat("'", name.str(), "' could mean ", join(fullNames, " or ")));
  if (outer || !found.empty())
    return found.empty() ? *outer : *found[0];
  std::vector<std::string> names;
  module.walk([&](FunctionOpInterface function) { names.push_back(function.getName().str()); });
  throw Error(Code::UnknownName,
              concat("there is no function '", name.str(), "'", didYouMean(name, names)));
}

Diagnostics checkStatically(const Json &source, const DocumentOptions &options) {
  std::string file = source.at("file");
  Activity activity("the static checks", {file});
  std::shared_ptr<MLIRContext> context = sharedContext();
  context->allowUnregisteredDialects();
  llvm::scope_exit strictAgain([&] { context->allowUnregisteredDialects(false); });
  Document document(*context, file);
  document.configure(options);
  document.update(source.at("text").get_ref<const std::string &>());
  return document.diagnostics();
}

const Target &chooseTarget(const Json &request, ModuleOp module) {
  for (const char *key : {"target", "deviceTarget"})
    if (std::string name = request.value(key, ""); !name.empty())
      return findTarget(name);
  const Target *own = lookUpTarget(request.at("program").value("commentTarget", ""));
  own = own ? own : ownTarget(module);
  return own ? *own : findTarget("sm_90a");
}

} // namespace heddle
