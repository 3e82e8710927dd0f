#include "devices/Executable.h"

#include "backends/host/WatchStores.h"
#include "backends/llvm/Jit.h"
#include "devices/host/Runtime.h"
#include "devices/host/Signatures.h"
#include "dialects/Diagnostics.h"
#include "dialects/ElementTypes.h"
#include "lowering/Pipeline.h"
#include "lowering/host/Variables.h"
#include "strings/Text.h"

#include "mlir/IR/TypeUtilities.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

#include <list>

using namespace mlir;

namespace heddle {
namespace {

/// A host function with all that it uses. For a kernel, only its variables.
struct CompiledFunction {
  HostCode code;
  std::vector<RuntimeCall> calls;
  std::vector<Variable> variables;
  /// Of the variables, as `jit` was linked.
  SmallVector<void *> addresses;
  std::shared_ptr<Jit> jit;
  /// Null until it is first looked up in `jit`.
  Runtime::Entry *entry = nullptr;
  bool hasKernels = false;

  void link() {
    jit = std::make_shared<Jit>();
    entry = nullptr;
    jit->define(kRuntimeSymbol, Runtime::dispatch);
    jit->define(kStoredSymbol, Runtime::stored);
    jit->define(kCallsSymbol, calls.data());
    // For the descriptor of an unranked result.
    jit->define("malloc", std::malloc);
    jit->define("free", std::free);
    for (auto [variable, address] : llvm::zip(variables, addresses))
      jit->define(kVariablePrefix.str() + variable.name, address);
    jit->addObject(code.object.bytes);
  }
};

SmallVector<FunctionOpInterface> definitionsIn(Block &block) {
  return llvm::filter_to_vector(
      block.getOps<FunctionOpInterface>(),
      [](FunctionOpInterface function) { return !function.isExternal(); });
}

SymbolRefAttr symbolOf(FunctionOpInterface kernel) {
  return SymbolRefAttr::get(SymbolTable::getSymbolName(kernel->getParentOp()),
                            {FlatSymbolRefAttr::get(kernel)});
}

class JitExecutable : public Executable {
public:
  JitExecutable(OwningOpRef<ModuleOp> lowered, Device &device, PartMakers given,
                std::shared_ptr<Heap> shared)
      : program(std::move(lowered)), makers(std::move(given)), heap(std::move(shared)),
        runtime(*program, device, *heap, onLaunch, makers) {
    if (device.watchesHostMemory())
      (*program)->setAttr(kWatchedStoresAttr, UnitAttr::get(program->getContext()));
  }

  const Signature &signature(std::string_view name) override {
    FunctionOpInterface function = find(name);
    auto [entry, isNew] = signatures.try_emplace(function);
    if (isNew) {
      entry->second = analyzeSignature(function);
      entry->second.parameters.resize(function.getNumArguments() - variablesOf(function).size());
    }
    return entry->second;
  }

  void prepare(std::string_view name, bool withKernels) override {
    FunctionOpInterface function = find(name);
    if (!gpu::GPUDialect::isKernel(function)) {
      CompiledFunction &host = compile(function);
      if (withKernels)
        loadKernels(host);
    } else if (withKernels) {
      runtime.kernels.load(symbolOf(function));
    }
  }

  const std::vector<Variable> &variables(std::string_view name) override {
    return compile(find(name)).variables;
  }

  std::shared_ptr<void> bind(std::string_view name,
                             function_ref<void *(const Variable &)> addressOf) override {
    CompiledFunction &host = compile(find(name));
    if (SmallVector<void *> addresses = llvm::map_to_vector(host.variables, addressOf);
        addresses != host.addresses) {
      host.addresses = std::move(addresses);
      host.link();
    }
    return host.jit;
  }

  const void *initialValue(std::string_view name, const Variable &variable) override {
    return compile(find(name)).jit->lookup(kInitialPrefix.str() + variable.name);
  }

  std::vector<Argument> call(std::string_view name, std::span<const Argument> arguments) override {
    FunctionOpInterface function = find(name);
    if (gpu::GPUDialect::isKernel(function))
      throw Error(Code::Argument,
                  concat("@", name, " is a kernel; launch it with a grid and a block"));
    SmallVector<int64_t, 64> inputs;
    std::list<MemrefView::Slots> descriptors;
    for (auto [argument, type] :
         llvm::zip(checkArguments(function, arguments), function.getArgumentTypes())) {
      const auto *view = std::get_if<MemrefView>(&argument);
      if (!view)
        inputs.push_back(std::get<uint64_t>(argument));
      else if (cast<ShapedType>(type).hasRank())
        inputs.append(view->slots());
      else
        inputs.append(
            {view->rank(), std::bit_cast<int64_t>(descriptors.emplace_back(view->slots()).data())});
    }
    size_t resultSlots = 0;
    for (Type type : function.getResultTypes())
      resultSlots += slotCount(type);
    SmallVector<int64_t> outputs(resultSlots);

    CompiledFunction &host = compile(function);
    loadKernels(host);
    if (!host.entry)
      host.entry = host.jit->lookup<Runtime::Entry>(entrySymbol(function.getName()));
    runtime.kernels.launched.clear();
    uint64_t start = heap->now();
    llvm::scope_exit release([&] { heap->endCall(); });
    runtime.run(host.entry, inputs.data(), outputs.data());
    std::vector<Argument> results = readResults(function.getResultTypes(), outputs.data());
    // Freeing would wait too, but would hide a fault.
    if (heap->hasLeftovers(start))
      runtime.device.synchronize();
    return results;
  }

  void launch(std::string_view name, const Launch &launch,
              std::span<const Argument> arguments) override {
    FunctionOpInterface function = find(name);
    if (!gpu::GPUDialect::isKernel(function))
      throw Error(Code::Argument, concat("@", name, " is a host function; call it without a grid"));
    std::vector<CheckedArgument> checked = checkArguments(function, arguments);
    std::vector<KernelArgument> passed;
    passed.reserve(function.getNumArguments());
    for (CheckedArgument &argument : checked) {
      if (auto *view = std::get_if<MemrefView>(&argument))
        passed.emplace_back(std::move(*view));
      else
        passed.emplace_back(&std::get<uint64_t>(argument));
    }
    CompiledFunction &host = compile(function);
    for (auto [address, type] :
         llvm::zip(host.addresses, function.getArgumentTypes().drop_front(passed.size()))) {
      if (auto memref = dyn_cast<MemRefType>(type)) {
        MemrefView view = MemrefView::dense(memref.getElementType(), memref.getShape());
        view.allocated = view.aligned = static_cast<std::byte *>(address);
        passed.emplace_back(std::move(view));
      } else {
        passed.emplace_back(static_cast<void *>(&address));
      }
    }
    runtime.kernels.launched.clear();
    runtime.kernels.launch(runtime.kernels.load(symbolOf(function)), launch, std::move(passed));
  }

  const HostCode &hostCode(std::string_view name) override { return compile(find(name)).code; }

  std::vector<std::pair<std::string, KernelResources>> lastKernels() const override {
    std::vector<std::pair<std::string, KernelResources>> all;
    for (const LoadedKernel *loaded : runtime.kernels.launched)
      all.emplace_back(loaded->name, loaded->kernel->resources());
    return all;
  }

private:
  FunctionOpInterface find(std::string_view name) {
    FunctionOpInterface &known = byName[name];
    return known ? known : known = search(name);
  }

  FunctionOpInterface search(std::string_view name) {
    std::vector<std::string> names;
    for (FunctionOpInterface function : definitionsIn(*program->getBody())) {
      if (function.getName() == StringRef(name))
        return function;
      names.push_back(function.getName().str());
    }
    std::map<std::string, FunctionOpInterface> matches;
    for (auto module : program->getOps<gpu::GPUModuleOp>())
      for (FunctionOpInterface function : definitionsIn(*module.getBody())) {
        if (!gpu::GPUDialect::isKernel(function))
          continue;
        std::string full = (module.getName() + "::" + function.getName()).str();
        names.push_back(function.getName().str());
        if (name == full || name == names.back())
          matches[full] = function;
      }
    if (matches.size() > 1)
      throw Error(Code::UnknownName, concat("several kernels are named @", name, "; write one of ",
                                            join(llvm::make_first_range(matches), ", ")));
    if (matches.empty())
      throw Error(Code::UnknownName,
                  concat("there is no function or kernel @", name, didYouMean(name, names)));
    return matches.begin()->second;
  }

  CompiledFunction &compile(FunctionOpInterface function) {
    if (auto known = functions.find(function); known != functions.end())
      return *known->second;
    auto host = std::make_unique<CompiledFunction>();
    bool isKernel = gpu::GPUDialect::isKernel(function);
    std::vector<std::string> entries =
        isKernel ? variablesOf(function) : std::vector{function.getName().str()};
    if (!entries.empty()) {
      host->code = makers.hostCode(*program, entries);
      host->calls = runtimeCallsOf(host->code);
      for (const std::string &name : isKernel ? entries : variablesOf(*host->code.prepared))
        host->variables.push_back(describeVariable(name));
      // Until they are bound, any address will do to ask the code for their sizes.
      host->addresses.assign(host->variables.size(), host.get());
      host->link();
      for (Variable &variable : host->variables)
        variable.bytes = *host->jit->lookup<int64_t>(kSizePrefix.str() + variable.name);
      if (!isKernel)
        host->entry = host->jit->lookup<Runtime::Entry>(entrySymbol(function.getName()));
    }
    return *(functions[function] = std::move(host));
  }

  Variable describeVariable(const std::string &name) {
    Operation *global = program->lookupSymbol(name);
    Variable variable{.name = name,
                      .isOnDevice = global->hasAttr(kOnDeviceAttr),
                      .holdsPointers = holdsPointers(storedType(global)),
                      .mayHoldAddresses = mayHoldAddresses(storedType(global))};
    if (!variable.isOnDevice || !isa<memref::GlobalOp>(global))
      return variable;
    variable.mayBeWritten = false;
    program->walk([&](FunctionOpInterface kernel) {
      std::vector<std::string> names = variablesOf(kernel);
      if (auto place = llvm::find(names, name); place != names.end())
        variable.mayBeWritten |= summarize(kernel).mayWrite.end()[place - names.end()];
    });
    return variable;
  }

  /// So that a kernel which does not compile is reported before the program has done anything.
  void loadKernels(CompiledFunction &host) {
    if (host.hasKernels)
      return;
    for (const RuntimeCall &call : host.calls)
      if (auto launch = dyn_cast<gpu::LaunchFuncOp>(call.op))
        runtime.kernels.load(launch.getKernel());
    host.hasKernels = true;
  }

  static size_t slotCount(Type type) {
    auto shaped = dyn_cast<ShapedType>(type);
    return !shaped ? 1 : shaped.hasRank() ? 3 + 2 * shaped.getRank() : 2;
  }

  std::vector<Argument> readResults(TypeRange types, const int64_t *slots) {
    std::vector<Argument> results;
    for (Type type : types) {
      ElementType element = *toElementType(getElementTypeOrSelf(type));
      if (auto shaped = dyn_cast<ShapedType>(type)) {
        Type number = shaped.getElementType();
        BaseMemRefType memref = UnrankedMemRefType::get(number, 0);
        MemrefView view = MemrefView::read(
            shaped.hasRank() ? memref.cloneWith(shaped.getShape(), number) : memref, slots);
        // MLIR returns the descriptor of an unranked memref on the heap.
        if (!shaped.hasRank())
          std::free(std::bit_cast<void *>(slots[1]));
        results.emplace_back(runtime.device.canHandOver() ? handOver(view) : copyOut(view));
      } else {
        results.emplace_back(Scalar{element, uint64_t(*slots)});
      }
      slots += slotCount(type);
    }
    return results;
  }

  Buffer handOver(const MemrefView &view) {
    Device &device = runtime.device;
    MemrefView dense = MemrefView::dense(view.element, view.sizes);
    bool isOwn = view.isDense() && heap->disown(view.data());
    dense.aligned = isOwn ? view.data()
                          : static_cast<std::byte *>(device.allocateForCall(
                                view.count() * view.elementSize, /*isTemporary=*/false));
    std::shared_ptr<void> owner = device.handOver(dense.aligned);
    if (!isOwn) {
      forEachRun(dense, view, [&](std::byte *to, std::byte *from, int64_t count) {
        device.copy(to, from, count * view.elementSize, nullptr);
      });
      if (view.count() && device.memoryAt(view.data()) != Memory::Device)
        device.synchronize();
    }
    return {*toElementType(view.element),
            dense.aligned,
            {dense.sizes.begin(), dense.sizes.end()},
            {dense.strides.begin(), dense.strides.end()},
            std::move(owner),
            /*isOnDevice=*/true};
  }

  /// A result may be an argument, a global or device memory, so the caller gets a copy.
  Buffer copyOut(const MemrefView &view) {
    MemrefView copy = MemrefView::dense(view.element, view.sizes);
    auto storage = std::make_shared<std::vector<std::byte>>(view.count() * view.elementSize + 1);
    copy.aligned = storage->data();
    bool isOnDevice = runtime.device.memoryAt(view.data()) == Memory::Device;
    runtime.device.synchronize();
    forEachRun(copy, view, [&](std::byte *to, std::byte *from, int64_t count) {
      if (isOnDevice)
        runtime.device.copy(to, from, count * view.elementSize, nullptr);
      else
        std::memcpy(to, from, count * view.elementSize);
    });
    runtime.device.synchronize();
    return {*toElementType(view.element),
            copy.aligned,
            {copy.sizes.begin(), copy.sizes.end()},
            {copy.strides.begin(), copy.strides.end()},
            storage};
  }

  OwningOpRef<ModuleOp> program;
  PartMakers makers;
  std::shared_ptr<Heap> heap;
  Runtime runtime;
  llvm::StringMap<FunctionOpInterface> byName;
  std::map<Operation *, Signature> signatures;
  std::map<Operation *, std::unique_ptr<CompiledFunction>> functions;
};

} // namespace

PartMakers PartMakers::inThisProcess(const Target &target, HostCompiler compile) {
  return {[compile = std::move(compile)](ModuleOp program, ArrayRef<std::string> entries) {
            HostCode code{prepareHostCode(program, entries, helperNames())};
            code.object = compile(*code.prepared, entries);
            return code;
          },
          [&target](gpu::GPUModuleOp kernels) { return finishLowering(kernels, target); }};
}

std::unique_ptr<Executable> loadExecutable(OwningOpRef<ModuleOp> lowered, Device &device,
                                           PartMakers makers, std::shared_ptr<Heap> heap) {
  return std::make_unique<JitExecutable>(std::move(lowered), device, std::move(makers),
                                         std::move(heap));
}

std::unique_ptr<Executable> compileExecutable(OwningOpRef<ModuleOp> program, Device &device) {
  lowerForRunning(*program, device.target());
  return loadExecutable(std::move(program), device, PartMakers::inThisProcess(device.target()),
                        std::make_shared<Heap>());
}

} // namespace heddle
