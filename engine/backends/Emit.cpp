#include "backends/Emit.h"

#include "backends/Backend.h"
#include "lowering/Pipeline.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

auto &backends() {
  static std::map<TargetKind, const Backend *> all;
  return all;
}

std::vector<StringRef> formatsOf(const Target &target) {
  std::vector<StringRef> formats{"tiles", "threads"};
  if (const Backend *backend = Backend::of(target))
    llvm::append_range(formats, backend->formats);
  return formats;
}

/// One file holds one module, so all go into the first. A name that is taken gets its module's
/// name as a prefix.
gpu::GPUModuleOp mergeKernels(ModuleOp program) {
  auto modules = llvm::to_vector(program.getOps<gpu::GPUModuleOp>());
  if (modules.empty())
    throw Error(Code::Argument, "the program has no kernel to compile");
  SymbolTable merged(modules.front());
  for (gpu::GPUModuleOp module : llvm::drop_begin(modules)) {
    SymbolTable own(module);
    for (auto symbol : module.getOps<SymbolOpInterface>()) {
      std::string name = symbol.getName().str();
      if (!merged.lookup(name) || (isa<FunctionOpInterface>(*symbol) && symbol.isDeclaration()))
        continue;
      while (merged.lookup(name) || own.lookup(name))
        name = concat(module.getName().str(), "_", name);
      (void)own.rename(symbol, name);
    }
    for (auto symbol : llvm::make_early_inc_range(module.getOps<SymbolOpInterface>())) {
      if (merged.lookup(symbol.getName()))
        continue;
      symbol->remove();
      merged.insert(symbol);
    }
  }
  return modules.front();
}

} // namespace

Backend::Backend(TargetKind kind, std::vector<StringRef> formats) : formats(std::move(formats)) {
  backends()[kind] = this;
}

const Backend *Backend::of(const Target &target) {
  auto found = backends().find(target.kind);
  return found == backends().end() ? nullptr : found->second;
}

const OutputFormat &findFormat(std::string_view name) {
  auto names = llvm::map_range(kOutputFormats, [](auto &each) { return StringRef(each.name); });
  for (const OutputFormat &format : kOutputFormats)
    if (toLower(name) == format.name)
      return format;
  throw Error(Code::UnknownName,
              concat("there is no format '", name, "'; there are ", llvm::join(names, ", ")));
}

bool canEmit(const Target &target, const OutputFormat &format) {
  return llvm::is_contained(formatsOf(target), format.name);
}

Emitted emit(ModuleOp program, const Target &target, const OutputFormat &format, bool lineMarkers) {
  if (!canEmit(target, format))
    throw Error(Code::Argument,
                concat("target ", target.name, " compiles to ", llvm::join(formatsOf(target), ", "),
                       ", but not to ", format.name, "; choose another --target"));
  StringRef name = format.name;
  Diagnostics warnings = lower(program, target, name == "tiles" ? Level::Tiles : Level::Threads);
  if (name == "tiles" || name == "threads")
    return {StringRef(llvm::formatv("{0}", *program).str()).rtrim().str() + "\n", warnings};
  const Backend &backend = *Backend::of(target);
  backend.readLaunches(program);
  lineMarkers &= format.kind == OutputFormat::Kind::Assembly;
  return {backend.emit(mergeKernels(program), target, name, lineMarkers), warnings};
}

} // namespace heddle
