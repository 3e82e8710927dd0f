#include "session/worker/Programs.h"

#include "analysis/Document.h"
#include "dialects/Context.h"
#include "dialects/Search.h"
#include "hardware/Target.h"
#include "lowering/Pipeline.h"
#include "session/worker/Activity.h"
#include "session/worker/Definer.h"
#include "session/worker/Handler.h"
#include "session/worker/Link.h"
#include "source/DeclaredTarget.h"
#include "source/OwnDialects.h"
#include "source/Parse.h"
#include "strings/Text.h"
#include "workarounds/NamedStructs.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kUsesOfOneContext = 200;
constexpr size_t kKeptTextBytes = 64 << 20;

} // namespace

SmallVector<func::FuncOp> dispatchesIn(Operation *op) {
  SmallVector<func::FuncOp> functions;
  if (op->getName().getStringRef() == "hal.executable")
    op->walk([&](func::FuncOp function) { functions.push_back(function); });
  return functions;
}

const Target *impliedTarget(Operation *root) {
  if (const Target *declared = firstDeclaredTarget(root))
    return declared;
  bool isAmd = holdsDialect(root, "amdgpu") || holdsDialect(root, "rocdl");
  return isAmd ? &findTarget("gfx942") : nullptr;
}

const Target &LoadedProgram::ownTarget() const {
  const Target *own = lookUpTarget(commentTarget);
  own = own ? own : impliedTarget(*module);
  return own ? *own : findTarget("sm_90a");
}

const Target &LoadedProgram::target() const {
  const std::string &name = settings().target.empty() ? settings().deviceTarget : settings().target;
  return name.empty() ? ownTarget() : findTarget(name);
}

std::unique_ptr<MLIRContext> contextWithOwnDialects() {
  std::unique_ptr<MLIRContext> context = createContext();
  for (const auto &[file, text] : settings().dialects) {
    Activity activity("the loading of dialects", {file});
    loadOwnDialects(*context, text, file);
  }
  return context;
}

std::shared_ptr<MLIRContext> sharedContext() {
  static std::shared_ptr<MLIRContext> context;
  static int uses = 0;
  static decltype(Settings::dialects) loaded;
  if (hasParsedNamedStructs.exchange(false) || uses++ % kUsesOfOneContext == 0 || !context ||
      loaded != settings().dialects) {
    registerPasses();
    context.reset();
    context = contextWithOwnDialects();
    context->allowUnregisteredDialects();
    loaded = settings().dialects;
    reportPasses(*context);
  }
  return context;
}

std::vector<std::shared_ptr<const std::string>> textsOf(const Program &program) {
  static std::map<Hash, std::shared_ptr<const std::string>> kept;
  static size_t keptBytes = 0;
  auto isKept = [](const SharedText &text) { return text.contents || kept.contains(text.hash); };
  if (!llvm::all_of(program.texts, isKept)) {
    if (keptBytes > kKeptTextBytes)
      std::tie(kept, keptBytes) = std::pair(decltype(kept)(), 0);
    SendTexts missing;
    for (const SharedText &text : llvm::make_filter_range(program.texts, std::not_fn(isKept)))
      missing.hashes.push_back(text.hash);
    for (auto [hash, text] : llvm::zip(missing.hashes, askCaller(missing))) {
      keptBytes += text.size();
      kept[hash] = std::make_shared<std::string>(std::move(text));
    }
  }
  std::vector<std::shared_ptr<const std::string>> texts;
  for (const SharedText &text : program.texts)
    texts.push_back(text.contents ? text.contents : kept.at(text.hash));
  return texts;
}

LoadedProgram loadProgram(const Program &program) {
  auto texts = textsOf(program);
  std::shared_ptr<MLIRContext> context = sharedContext();
  Activity activity("the parser", {program.file});
  OwningOpRef<ModuleOp> module = program.file.empty()
                                     ? parseStored(*context, *texts.at(0))
                                     : parseProgram(*context, *texts.at(0), program.file);
  Definer definer(*module);
  for (const auto &text : llvm::drop_begin(texts))
    definer.take(*parseStored(*context, *text));
  return {context, std::move(module), program.commentTarget};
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

Diagnostics checkStatically(std::string_view text, const std::string &file,
                            const DocumentOptions &options) {
  Activity activity("the static checks", {file});
  std::shared_ptr<MLIRContext> context = sharedContext();
  hasParsedNamedStructs = hasParsedNamedStructs || namesStructs(text);
  Document document(*context, file);
  document.configure(options);
  document.update(text);
  return document.diagnostics();
}

} // namespace heddle
