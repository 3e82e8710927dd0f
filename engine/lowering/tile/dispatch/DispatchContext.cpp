#include "lowering/tile/dispatch/DispatchContext.h"

#include "lowering/tile/analysis/Buffers.h"
#include "support/Text.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace heddle::tile {

bool hasUntypedMemory(const Target &target) { return target.isNvidia() || target.isAmd(); }

DispatchContext::DispatchContext(KernelState &state, TileOp op)
    : builder(op.getLoc(), op.getContext()), state(state), op(op), teamScope(op.getScope()) {
  builder.setInsertionPointToEnd(&body);
}

DispatchContext::~DispatchContext() {
  body.dropAllReferences();
  prologue.dropAllReferences();
}

Range DispatchContext::rangeOf(Value index) const {
  if (!state.bounds)
    state.bounds.emplace(state.kernel);
  return state.bounds->rangeOf(index);
}

Index DispatchContext::threadInBlock() {
  return builder.index(atKernelStart("thread", [&] {
    Index thread;
    for (gpu::Dimension axis : {gpu::Dimension::z, gpu::Dimension::y, gpu::Dimension::x})
      if (int64_t extent = blockSize()[int(axis)]; extent > 1)
        thread = thread * extent + builder.index(gpu::ThreadIdOp::create(builder, axis));
    return builder.value(thread);
  }));
}

Index DispatchContext::thread() {
  return teams() == 1 ? threadInBlock() : threadInBlock() % threads();
}

Index DispatchContext::team() { return teams() == 1 ? 0 : threadInBlock() / threads(); }

Value DispatchContext::registers(Value tile) {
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
  MemRefType type = buffer.getType();
  return sharedView(buffer,
                    type.clone(ArrayRef{bytesOf(buffer) / elementBytes(type.getElementType())}));
}

Value DispatchContext::scratch(Type element, int64_t count) {
  auto space = builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  return sharedView(op, MemRefType::get({count * teams()}, element, AffineMap(), space));
}

Value DispatchContext::privateBuffer(VectorType contents) {
  auto type = MemRefType::get(contents.getShape(), contents.getElementType());
  return atKernelStart("private " + debugString(type),
                       [&] { return memref::AllocaOp::create(builder, type); });
}

Value DispatchContext::atKernelStart(const Twine &name, function_ref<Value()> build) {
  std::string key = name.str();
  for (auto *cache : {&state.cache, &newlyCached})
    if (Value known = cache->lookup(key))
      return known;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&prologue);
  Value value = build();
  return newlyCached[key] = value;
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
  for (auto &[key, value] : newlyCached)
    state.cache[key] = value;
}

} // namespace heddle::tile
