#include "devices/host/KernelTable.h"

#include "dialects/Diagnostics.h"
#include "lowering/Pipeline.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/Specialization.h"
#include "strings/Text.h"
#include "values/Aliasing.h"

using namespace mlir;

namespace heddle {
namespace {

/// Device copies of the host buffers of one launch. Buffers that overlap share one.
class Staging {
public:
  explicit Staging(Device &device) : device(device) {}
  ~Staging() {
    for (const Range &range : ranges)
      if (range.allocation)
        ignoringErrors([&] { device.deallocate(range.allocation); });
  }

  void add(MemrefView &view, bool mayBeWritten) {
    ranges.push_back({view.extent().data(), view.extent().data() + view.extent().size(), {&view}});
    if (mayBeWritten)
      written.push_back(view);
  }
  bool empty() const { return ranges.empty(); }

  /// Points the views at the copies.
  void copyIn(Stream stream) {
    mergeOverlaps();
    for (Range &range : ranges) {
      // The same place in a 256-byte line keeps every alignment that the kernel may count on.
      size_t skew = reinterpret_cast<uintptr_t>(range.begin) % 256;
      range.allocation =
          device.allocateForCall(skew + (range.end - range.begin), /*isTemporary=*/false);
      range.shift = static_cast<std::byte *>(range.allocation) + skew - range.begin;
      device.copy(range.begin + range.shift, range.begin, range.end - range.begin, stream);
      for (MemrefView *view : range.views)
        view->allocated = view->aligned += range.shift;
    }
  }

  void copyBack(Stream stream) {
    for (const MemrefView &view : written)
      for (const Range &range : ranges)
        if (std::span host = view.extent(); host.data() >= range.begin && host.data() < range.end)
          device.copy(host.data(), host.data() + range.shift, host.size(), stream);
    device.synchronize();
  }

private:
  struct Range {
    std::byte *begin, *end;
    SmallVector<MemrefView *> views;
    void *allocation = nullptr;
    ptrdiff_t shift = 0;
  };

  void mergeOverlaps() {
    std::ranges::sort(ranges, {}, &Range::begin);
    std::vector<Range> merged;
    for (Range &range : ranges) {
      if (merged.empty() || range.begin >= merged.back().end) {
        merged.push_back(std::move(range));
      } else {
        merged.back().end = std::max(merged.back().end, range.end);
        merged.back().views.append(range.views);
      }
    }
    ranges = std::move(merged);
  }

  Device &device;
  std::vector<Range> ranges;
  std::vector<MemrefView> written;
};

constexpr std::array kPromiseNames = {"known_block_size", "known_grid_size", "known_cluster_size"};

void checkLimits(const LoadedKernel &kernel, const Launch &launch, const Device &device) {
  LaunchShape shape{launch.grid, launch.block, launch.cluster,
                    kernel.summary.staticSharedBytes + kernel.reservedSharedBytes +
                        launch.dynamicSharedBytes};
  if (std::optional<LimitViolation> violation = checkLaunch(device.target(), shape))
    throw Error(violation->code, violation->message, launch.site);
  if (std::optional<int64_t> most = device.sharedBytesOfCard(); most && shape.sharedBytes > *most)
    throw Error(Code::SharedMemoryLimit,
                concat("a block of @", kernel.name, " needs ", shape.sharedBytes,
                       " bytes of workgroup memory, which ", device.target().name,
                       " allows, but this card has ", *most,
                       "; leave the target to the card, or take smaller tiles or fewer stages"),
                launch.site);
  for (auto [name, promised, given] : llvm::zip(
           kPromiseNames, kernel.promises, std::array{launch.block, launch.grid, launch.cluster}))
    if (promised && *promised != given)
      throw Error(
          Diagnostics{{Severity::Error,
                       Code::BrokenPromise,
                       concat("@", kernel.name, " has a ", name, " of ", join(*promised, "x"),
                              ", but is launched with ", join(given, "x")),
                       launch.site,
                       {{"the kernel is defined here", sourceRange(kernel.function->getLoc())}}}});
}

Footprint footprintOf(const MemrefView &view) {
  return {std::bit_cast<intptr_t>(view.data()), view.elementSize, view.sizes, view.strides};
}

/// An argument that the kernel marks as disjoint, and another that may overlap it.
std::optional<std::pair<size_t, size_t>> findOverlap(const LoadedKernel &kernel,
                                                     ArrayRef<KernelArgument> arguments) {
  for (size_t marked : kernel.disjoint)
    for (auto [position, argument] : llvm::enumerate(arguments))
      if (const auto *other = std::get_if<MemrefView>(&argument);
          other && position != marked &&
          mayOverlap(footprintOf(std::get<MemrefView>(arguments[marked])), footprintOf(*other)))
        return std::pair(marked, position);
  return std::nullopt;
}

void findIn(Operation *container, LoadedKernel &kernel) {
  kernel.container = container;
  if (!isa<gpu::GPUModuleOp>(container))
    return;
  kernel.function = SymbolTable::lookupSymbolIn(container, kernel.name);
  kernel.summary = summarize(kernel.function);
  if (auto reserved = kernel.function->getAttrOfType<IntegerAttr>(kReservedSharedBytesAttr))
    kernel.reservedSharedBytes = reserved.getInt();
  for (auto [name, promised] : llvm::zip(kPromiseNames, kernel.promises))
    promised = promisedSize(kernel.function, name);
  auto signature = cast<FunctionOpInterface>(kernel.function);
  kernel.disjoint =
      llvm::filter_to_vector(llvm::seq(signature.getNumArguments()), [&](unsigned position) {
        return signature.getArgAttr(position, kDisjointAttr) &&
               isa<MemRefType>(signature.getArgumentTypes()[position]);
      });
}

} // namespace

LoadedKernel &KernelTable::load(SymbolRefAttr name) {
  if (auto known = kernels.find(name); known != kernels.end())
    return *known->second;
  auto loaded = std::make_unique<LoadedKernel>(name.getLeafReference().str());
  findIn(program.lookupSymbol(name.getRootReference()), *loaded);
  if (auto next = loaded->function
                      ? loaded->function->getAttrOfType<SymbolRefAttr>(kSpecializedAttr)
                      : nullptr) {
    loaded->specialized = &load(next);
    if (isPersistent(loaded->specialized->function))
      loaded->specialized->specializer.emplace(loaded->specialized->function, device);
  } else if (!loaded->function || !isUnfinished(cast<gpu::GPUModuleOp>(loaded->container))) {
    compile(*loaded);
  }
  return *(kernels[name] = std::move(loaded));
}

void KernelTable::compile(LoadedKernel &kernel) {
  if (auto source = dyn_cast<gpu::GPUModuleOp>(kernel.container); source && isUnfinished(source)) {
    OwningOpRef<ModuleOp> &holder = finished[source];
    if (!holder)
      holder = makers.finishedKernels(source);
    findIn(&holder->getBody()->front(), kernel);
  }
  std::unique_ptr<KernelModule> &module = modules[kernel.container];
  if (auto source = dyn_cast<gpu::GPUModuleOp>(kernel.container); !module)
    module =
        source ? device.load(source) : device.loadBinary(cast<gpu::BinaryOp>(kernel.container));
  kernel.kernel = &module->kernel(kernel.name);
}

bool KernelTable::launch(LoadedKernel &kernel, Launch launch,
                         std::vector<KernelArgument> arguments) {
  checkLimits(kernel, launch, device);
  if (auto overlap = findOverlap(kernel, arguments))
    throw Error(Code::BrokenPromise,
                concat("argument ", overlap->first + 1, " of @", kernel.name, " is marked ",
                       kDisjointAttr.data(), ", but overlaps argument ", overlap->second + 1),
                launch.site);

  bool isObservable = kernel.summary.speaks && !device.isCapturing();
  Staging staging(device);
  ArrayRef<bool> mayWrite = kernel.summary.mayWrite;
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    auto *view = std::get_if<MemrefView>(&argument);
    if (!view || view->count() == 0)
      continue;
    std::optional<Memory> memory = device.memoryAt(view->extent().data());
    isObservable |= memory == Memory::HostShared;
    if (!memory)
      staging.add(*view, mayWrite.size() != arguments.size() || mayWrite[position]);
  }
  staging.copyIn(launch.stream);

  SmallVector<MemrefView::Slots, 8> descriptors;
  descriptors.reserve(arguments.size());
  SmallVector<void *, 64> addresses;
  for (KernelArgument &argument : arguments) {
    if (auto *view = std::get_if<MemrefView>(&argument))
      for (int64_t &slot : descriptors.emplace_back(view->slots()))
        addresses.push_back(&slot);
    else
      addresses.push_back(std::get<void *>(argument));
  }
  LoadedKernel *chosen = &kernel;
  SpecializedLaunch *special = nullptr;
  for (LoadedKernel *next; (next = chosen->specialized) && !findOverlap(*next, arguments);
       chosen = next)
    if (next->specializer && !(special = next->specializer->specialize(launch, arguments)))
      break;
  if (special) {
    llvm::append_range(addresses, llvm::make_pointer_range(special->grid));
    llvm::append_range(addresses, llvm::make_pointer_range(special->maps));
  }
  bool isNew = !chosen->kernel;
  if (isNew)
    compile(*chosen);
  if (!special && (isNew || chosen != &kernel))
    checkLimits(*chosen, launch, device);
  launch.dynamicSharedBytes += chosen->reservedSharedBytes;
  launched.insert(chosen);
  if (listener)
    listener(kernel.name, launch.site);
  chosen->kernel->launch(launch, addresses.data());
  if (!staging.empty())
    staging.copyBack(launch.stream);
  if (!staging.empty() || device.sharesHostMemory())
    noteIdle();
  return isObservable;
}

void KernelTable::noteIdle() const {
  if (listener)
    listener("", {});
}

} // namespace heddle
