#include "lowering/tile/dispatch/DispatchContext.h"

#include "dialects/ptx/PtxDialect.h"
#include "lowering/tile/analysis/Buffers.h"
#include "strings/Text.h"
#include "support/Invariant.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace heddle::tile {

namespace {

/// More would mostly keep other blocks from running alongside.
constexpr int64_t kMostScratchBytes = 64 << 10;
constexpr int64_t kLeastScratchBytes = 4 << 10;
constexpr int64_t kBesideAccumulators = 72;
constexpr int64_t kFewRegisters = 8;

/// Those that it carries, and those that start anew in each iteration. 0 if it only accumulates,
/// which takes few other registers.
int64_t accumulatorRegisters(scf::ForOp loop) {
  int64_t fresh = 0, carried = 0;
  for (MmaOp mma : loop.getOps<MmaOp>())
    if (matchPattern(mma.getAccumulator(), m_Constant()))
      fresh += registersOf(mma.getType());
  for (Type type : loop.getResultTypes())
    carried += registersOf(type);
  return fresh ? fresh + carried : 0;
}

/// Whether it stores a small tile between the runs of a loop that carries tiles. Hoisted, its
/// addresses would hold registers all through that loop.
bool isSmallEpilogueStore(Operation *op) {
  auto outer = op->getParentOfType<scf::ForOp>();
  auto carriesTiles = [](scf::ForOp inner) {
    return llvm::any_of(inner.getResultTypes(), registersOf) ? WalkResult::interrupt()
                                                             : WalkResult::advance();
  };
  auto store = dyn_cast<StoreOp>(op);
  return store && outer && registersOf(store.getValue().getType()) <= kFewRegisters &&
         outer.getBody()->walk(carriesTiles).wasInterrupted();
}

} // namespace

Index linearThreadId(KernelBuilder &builder, const Extent3 &blockSize) {
  return builder.linearId<gpu::ThreadIdOp>(llvm::to_vector_of<Index>(blockSize));
}

Extent3 clusterSizeOf(gpu::GPUFuncOp kernel) {
  Extent3 size{1, 1, 1};
  if (auto known = kernel.getKnownClusterSize())
    llvm::copy(*known, size.begin());
  return size;
}

SmallVector<gpu::LaunchFuncOp> launchesOf(gpu::GPUFuncOp kernel) {
  SmallVector<gpu::LaunchFuncOp> launches;
  kernel->getParentOfType<ModuleOp>().walk([&](gpu::LaunchFuncOp launch) {
    if (launch.getKernelName() == kernel.getNameAttr() &&
        launch.getKernelModuleName() == SymbolTable::getSymbolName(kernel->getParentOp()))
      launches.push_back(launch);
  });
  return launches;
}

bool hasUntypedMemory(const Target &target) { return target.isNvidia() || target.isAmd(); }

KernelState::KernelState(gpu::GPUFuncOp kernel, const Target &target)
    : kernel(kernel), target(target), values(analyzeTeams(kernel, target)) {
  llvm::copy(*kernel.getKnownBlockSize(), blockSize.begin());
  if (target.isNvidia())
    kernel.walk([&](scf::ForOp loop) {
      isCramped |= accumulatorRegisters(loop) + kBesideAccumulators >
                   std::min<int64_t>(target.maxRegistersPerThread,
                                     target.registersPerSm / values.teamSize(Scope::Cta));
    });
}

DispatchContext::DispatchContext(KernelState &state, TileOp op)
    : builder(op.getLoc(), op.getContext()), state(state), op(op), teamScope(op.getScope()) {
  builder.setInsertionPointToEnd(&body);
}

DispatchContext::~DispatchContext() {
  body.dropAllReferences();
  prologue.dropAllReferences();
  for (Aside &aside : asides)
    aside.code.dropAllReferences();
}

int64_t DispatchContext::blocks() const {
  return teamScope == Scope::Cluster ? llvm::product_of(clusterSizeOf(state.kernel)) : 1;
}

int64_t registersOf(Type tile) {
  std::optional<Layout> layout = layoutOf(tile);
  return layout ? llvm::divideCeil(
                      layout->size(Axis::Register) * elementBytes(getElementTypeOrSelf(tile)), 4)
                : 0;
}

int64_t DispatchContext::spareRegisters() const {
  // A target that does not tell is taken to be like most.
  constexpr int64_t kUsual = 256;
  int64_t threads = state.values.teamSize(Scope::Cta);
  int64_t spare = target().registersPerSm ? std::min<int64_t>(target().maxRegistersPerThread,
                                                              target().registersPerSm / threads)
                                          : kUsual;
  if (auto loop = op->getParentOfType<scf::ForOp>())
    for (Type type : loop.getResultTypes())
      spare -= registersOf(type);
  return spare;
}

int64_t DispatchContext::runningTeams() const {
  std::vector<AxisRange> ranges = teams() == 1 ? std::vector<AxisRange>() : views().inter;
  int64_t count = ranges.empty() ? teams() : 1;
  for (const AxisRange &range : ranges)
    count *= range.extent;
  return count;
}

Index DispatchContext::threadInBlock() {
  return builder.index(
      atKernelStart("thread", [&] { return builder.value(linearThreadId(builder, blockSize())); }));
}

Index DispatchContext::keptInLoop(Index number, int64_t mask) {
  KernelBuilder &b = builder;
  Value pinned = b.unpack(ptx::PinOp::create(b, b.pack({b.i32(number)}))).front();
  return b.index(arith::IndexCastUIOp::create(b, b.getIndexType(), pinned)) & mask;
}

Index DispatchContext::thread() {
  bool isKept = isCramped() ? bool(op->getParentOfType<scf::ForOp>())
                            : target().isNvidia() && isSmallEpilogueStore(op);
  if (isKept && blocks() == 1 && teams() == 1)
    return keptInLoop(threadInBlock(), 1023);
  if (blocks() == 1)
    return teams() == 1 ? threadInBlock() : threadInBlock() % threads();
  Index inBlock = threadInBlock();
  return builder.index(atKernelStart("thread in cluster", [&] {
    Index block = builder.linearId<gpu::ClusterBlockIdOp>(
        llvm::to_vector_of<Index>(clusterSizeOf(state.kernel)));
    return builder.value(block * (threads() / blocks()) + inBlock);
  }));
}

Index DispatchContext::team() { return teams() == 1 ? 0 : threadInBlock() / threads(); }

Index DispatchContext::runningTeam() {
  if (runningTeams() == teams())
    return team();
  Index number;
  for (const AxisRange &range : views().inter) {
    Index id = teamScope != Scope::Thread        ? team()
               : StringRef(range.axis) == "lane" ? threadInBlock() % target().subgroupSize
                                                 : threadInBlock() / target().subgroupSize;
    number = number * range.extent + builder.index(builder.value(id - range.offset)) / range.stride;
  }
  return number;
}

Value DispatchContext::registers(Value tile) {
  HEDDLE_ASSERT(layoutOf(tile.getType()), "a tile has no layout");
  auto type =
      VectorType::get(layoutOf(tile.getType())->size(Axis::Register), getElementTypeOrSelf(tile));
  return UnrealizedConversionCastOp::create(builder, type, tile).getResult(0);
}

void DispatchContext::barrier() { BarrierOp::create(builder, teamScope); }

Value DispatchContext::sharedView(Operation *owner, MemRefType type) {
  return atKernelStart(concat("shared ", owner, debugString(type)), [&] {
    // tile-dispatch gives each of these its memory once every op is lowered.
    auto view = AllocOp::create(builder, type, LayoutAttr());
    view->setAttr(TileDialect::kOffset, owner->getAttr(TileDialect::kOffset));
    return view;
  });
}

Value DispatchContext::storageOf(AllocOp buffer) {
  Type element = buffer.getType().getElementType();
  return sharedView(buffer, bufferType(bytesOf(buffer) / elementBytes(element), element));
}

Value DispatchContext::scratch(Type element, int64_t count) {
  return sharedView(op, bufferType(count * runningTeams(), element));
}

int64_t DispatchContext::scratchBudget() const {
  if (int64_t reserved = sharedBytesOf(op))
    return reserved / runningTeams();
  int64_t room = sharedBytesAvailable(state.kernel, target());
  auto isOnOneSide = [&](AllocOp buffer) {
    auto isEarlier = [&](Operation *user) {
      Operation *step = op->getBlock()->findAncestorOpInBlock(*user);
      return !isa<SlotOp>(user) && step->isBeforeInBlock(op);
    };
    return buffer->getBlock() == op->getBlock() &&
           (op->isBeforeInBlock(buffer) || llvm::all_of(buffer->getUsers(), isEarlier));
  };
  state.kernel.walk([&](AllocOp buffer) {
    if (!hasUntypedMemory(target()) || !isPrivateToTiles(buffer) || !isOnOneSide(buffer))
      room -= bytesOf(buffer);
  });
  // Without sharing, other ops need room for their own scratch too.
  if (!hasUntypedMemory(target()))
    room /= 4;
  return std::clamp(room, kLeastScratchBytes, kMostScratchBytes) / runningTeams();
}

Value DispatchContext::privateBuffer(VectorType contents) {
  auto type = MemRefType::get(contents.getShape(), contents.getElementType());
  return atKernelStart("private " + debugString(type),
                       [&] { return memref::AllocaOp::create(builder, type); });
}

Value DispatchContext::cached(StringRef key) const {
  Value known = state.cache.lookup(key);
  return known ? known : newlyCached.lookup(key);
}

Value DispatchContext::atKernelStart(const Twine &name, function_ref<Value()> build) {
  std::string key = name.str();
  if (Value known = cached(key))
    return known;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&prologue);
  Value value = build();
  return newlyCached[key] = value;
}

void DispatchContext::buildAside(Aside &aside, function_ref<Value()> build) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&aside.code);
  aside.result = build();
}

Value DispatchContext::afterDefinition(Value defined, const Twine &name,
                                       function_ref<Value()> build) {
  std::string key = concat(name.str(), " after ", defined.getAsOpaquePointer());
  if (llvm::is_contained(state.kernel.front().getArguments(), defined))
    return atKernelStart(key, build);
  if (Value known = cached(key))
    return known;
  Aside &aside = asides.emplace_back();
  aside.defined = defined;
  buildAside(aside, build);
  return newlyCached[key] = aside.result;
}

Value DispatchContext::onHost(const Twine &name, function_ref<Value(ValueRange)> build) {
  std::string key = "host " + name.str();
  if (Value known = cached(key))
    return known;
  Value result;
  for (gpu::LaunchFuncOp launch : launchesOf(state.kernel)) {
    Aside &aside = asides.emplace_back();
    aside.launch = launch;
    buildAside(aside, [&] { return build(launch.getKernelOperands()); });
    result = aside.result;
  }
  if (!result)
    return nullptr;
  return newlyCached[key] = prologue.addArgument(result.getType(), builder.getLoc());
}

Value DispatchContext::decline(std::string reason) {
  refusal = std::move(reason);
  return nullptr;
}

void DispatchContext::commit() {
  op->getBlock()->getOperations().splice(op->getIterator(), body.getOperations());
  if (!prologue.empty()) {
    Block &entry = state.kernel.front();
    auto place = state.prologueEnd ? std::next(state.prologueEnd->getIterator()) : entry.begin();
    state.prologueEnd = &prologue.back();
    entry.getOperations().splice(place, prologue.getOperations());
  }
  for (Aside &aside : asides) {
    OpBuilder place(op->getContext());
    if (aside.launch) {
      place.setInsertionPoint(aside.launch);
      aside.launch.getKernelOperandsMutable().append(aside.result);
    } else {
      place.setInsertionPointAfterValue(aside.defined);
    }
    place.getBlock()->getOperations().splice(place.getInsertionPoint(), aside.code.getOperations());
  }
  IRMapping passed;
  for (BlockArgument standIn : prologue.getArguments()) {
    unsigned number = state.kernel.getNumArguments();
    (void)state.kernel.insertArgument(number, standIn.getType(), {}, standIn.getLoc());
    passed.map(standIn, state.kernel.getArgument(number));
    standIn.replaceAllUsesWith(passed.lookup(standIn));
  }
  for (auto &[key, value] : newlyCached)
    state.cache[key] = passed.lookupOrDefault(value);
}

} // namespace heddle::tile
