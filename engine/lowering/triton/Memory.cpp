// Pointers, and the accesses through them.
#include "lowering/triton/Translator.h"

#include "dialects/observe/Observe.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tt {
namespace {

/// The elements that an access touches.
struct Elements {
  Value memory;
  /// A tile or a scalar, and a mask like it or null.
  Value offsets, mask;

  Type type() const { return getElementTypeOrSelf(memory); }
};

int64_t bytesOf(Type element) { return llvm::divideCeil(element.getIntOrFloatBitWidth(), 8); }

Value viewAs(KernelBuilder &b, Value memory, Type element) {
  if (element.isInteger())
    element = b.getIntegerType(element.getIntOrFloatBitWidth());
  if (getElementTypeOrSelf(memory) == element)
    return memory;
  Index size = b.index(memref::DimOp::create(b, memory, 0)) / bytesOf(element);
  return memref::ViewOp::create(b, MemRefType::get(ShapedType::kDynamic, element), memory,
                                b.value(0), b.value(size));
}

/// A block pointer or a descriptor.
struct StridedBlock {
  StridedBlock(Value original, Translator &t) : parts(t.partsOf(original)), b(t.b) {
    auto descriptor = dyn_cast<DescriptorType>(original.getType());
    type =
        descriptor ? descriptor.getBlock() : cast<RankedTensorType>(pointeeOf(original.getType()));
  }

  ArrayRef<Value> indices() const { return ArrayRef(parts).take_back(type.getRank()); }

  /// Each of `starts` is a scalar, or the index of every place along its axis.
  Elements at(ValueRange starts, ArrayRef<int64_t> shape,
              function_ref<bool(int64_t)> isChecked) const {
    Extents kept = squeezed(shape);
    Elements all{viewAs(b, parts[0], type.getElementType()), reshaped(b, parts[1], kept)};
    for (auto [axis, start] : llvm::enumerate(starts)) {
      Extents line = squeezed(shape[axis]), along(line.size(), squeezedAxis(shape, axis));
      Value index = castIntegers(b, start, b.getI64Type());
      if (tile::shapeOf(index) != ArrayRef(line))
        index = b.make<arith::AddIOp>(tile::IotaOp::create(b, tileType(line, b.getI64Type()), 0),
                                      reshaped(b, index, line));
      Value size = reshaped(b, parts[2 + axis], line),
            stride = reshaped(b, parts[2 + shape.size() + axis], line);
      all.offsets = b.make<arith::AddIOp>(
          all.offsets, tile::spread(b, b.make<arith::MulIOp>(index, stride), along, kept));
      if (!isChecked(axis))
        continue;
      using enum arith::CmpIPredicate;
      Value inside = b.both(b.make<arith::CmpIOp>(sge, index, b.zero(index.getType())),
                            b.make<arith::CmpIOp>(slt, index, size));
      all.mask = b.both(all.mask, tile::spread(b, inside, along, kept));
    }
    return all;
  }

  Elements at(ValueRange starts, ArrayRef<int64_t> shape) const {
    return at(starts, shape, [](int64_t) { return true; });
  }

  /// Of a descriptor.
  Value padding(Type element) const {
    return isa<FloatType>(element)
               ? b.select(parts.back(), constantOf(b, element, NAN), b.zero(element))
               : nullptr;
  }

  Parts parts;
  RankedTensorType type;
  KernelBuilder &b;
};

Elements elementsOf(Value pointers, Value mask, Translator &t,
                    std::optional<ArrayRef<int32_t>> checkedAxes = std::nullopt) {
  if (isBlockPointer(pointers.getType())) {
    StridedBlock block(pointers, t);
    return block.at(block.indices(), block.type.getShape(), [&](int64_t axis) {
      return checkedAxes && llvm::is_contained(*checkedAxes, axis);
    });
  }
  Parts parts = t.partsOf(pointers);
  Type element = getElementTypeOrSelf(pointeeOf(pointers.getType()));
  if (!element.isIntOrFloat())
    t.refuse("pointers cannot be kept in memory: pass each array as an argument");
  return {t.hasFailed() ? parts[0] : viewAs(t.b, parts[0], element), parts[1], t[mask]};
}

/// The tile ops take a scalar as a tile of one element. One thread then does the access.
Value asTile(KernelBuilder &b, Value value) {
  return !value || isa<TensorType>(value.getType()) ? value : reshaped(b, value, 1);
}

/// `padding` is a scalar or null.
Value load(KernelBuilder &b, const Elements &from, Value padding) {
  ArrayRef<int64_t> shape = tile::shapeOf(from.offsets);
  if (!shape.empty())
    return tile::GatherOp::create(b, tileType(shape, from.type()), from.memory, from.offsets,
                                  from.mask, from.mask ? padding : nullptr, /*unchecked=*/true);
  auto read = [&]() -> Value {
    return memref::LoadOp::create(b, from.memory, castIntegers(b, from.offsets, b.getIndexType()));
  };
  return b.choose(from.mask, read, [&] { return padding ? padding : b.zero(from.type()); });
}

Parts store(KernelBuilder &b, const Elements &to, Value value) {
  tile::ScatterOp::create(b, asTile(b, value), to.memory, asTile(b, to.offsets), asTile(b, to.mask),
                          /*unchecked=*/true);
  return {};
}

/// Makes an atomic op from the operands that come before its place, and gives the old values.
template <typename Op>
Value atomically(Translator &t, const Elements &place, Order order, SyncScope scope,
                 auto... first) {
  KernelBuilder &b = t.b;
  StringAttr among = b.getStringAttr(scope == SyncScope::_cta   ? "block"
                                     : scope == SyncScope::_sys ? "system"
                                                                : "device");
  Value offsets = asTile(b, place.offsets);
  Value old = Op::create(b, tileType(tile::shapeOf(offsets), place.type()), first..., place.memory,
                         offsets, asTile(b, place.mask), b.getStringAttr(stringifyOrder(order)),
                         among, /*unchecked=*/true);
  return t.squeeze(old);
}

/// Swapping a zero for a zero changes nothing, whatever the type.
Value loadAtomically(Translator &t, const Elements &from, Order order, SyncScope scope) {
  Value zeros = asTile(t.b, t.b.zero(tileType(tile::shapeOf(from.offsets), from.type())));
  return atomically<tile::AtomicCasOp>(t, from, order, scope, zeros, zeros);
}

Parts translateLoad(LoadOp op, Translator &t) {
  KernelBuilder &b = t.b;
  Elements from = elementsOf(op.getPtr(), op.getMask(), t, op.getBoundaryCheck());
  if (t.hasFailed())
    return {};
  Value other = t[op.getOther()], padding = other ? uniformOf(b, other) : nullptr, loaded;
  if (op.getPadding() == Padding::_nan && isa<FloatType>(from.type()))
    padding = constantOf(b, from.type(), NAN);
  else if (op.getMask() && !other && t.options.sanitize)
    padding = observe::UndefinedOp::create(b, from.type());
  bool isPolled = op.getIsVolatile().value_or(false) && bytesOf(from.type()) > 1;
  loaded =
      isPolled ? loadAtomically(t, from, Order::_relaxed, SyncScope::_sys) : load(b, from, padding);
  return {other && from.mask && (isPolled || !padding) ? b.select(from.mask, loaded, other)
                                                       : loaded};
}

Parts translateStore(StoreOp op, Translator &t) {
  Elements to = elementsOf(op.getPtr(), op.getMask(), t, op.getBoundaryCheck());
  return t.hasFailed() ? Parts() : store(t.b, to, t[op.getValue()]);
}

/// `word` is Triton's, for an atomic_rmw or a descriptor_reduce.
std::optional<tile::Update> updateNamed(StringRef word, Type element) {
  if (word == "exch")
    return tile::Update::assign;
  bool isUnsigned = word.consume_front("u") || element.isUnsignedInteger();
  word.consume_front("f");
  bool compares = word == "max" || word == "min";
  StringRef ending = isa<FloatType>(element) ? (compares ? "numf" : "f")
                     : !compares             ? "i"
                     : isUnsigned            ? "u"
                                             : "s";
  return tile::symbolizeUpdate((word + ending).str());
}

Parts update(Translator &t, const Elements &place, StringRef word, Type element, Value value,
             Order order, SyncScope scope) {
  std::optional<tile::Update> kind = updateNamed(word, element);
  if (!kind)
    return t.refuse("there is no atomic '" + word + "' of this type");
  return {atomically<tile::AtomicOp>(t, place, order, scope, *kind, asTile(t.b, value))};
}

Parts translateUpdate(AtomicRmwOp op, Translator &t) {
  Elements place = elementsOf(op.getPtr(), op.getMask(), t);
  return update(t, place, stringifyUpdate(op.getAtomicRmwOp()), place.type(), t[op.getValue()],
                op.getSem(), op.getScope());
}

Parts translateSwap(AtomicCasOp op, Translator &t) {
  Value expected = asTile(t.b, t[op.getExpected()]), value = asTile(t.b, t[op.getValue()]);
  return {atomically<tile::AtomicCasOp>(t, elementsOf(op.getPtr(), nullptr, t), op.getSem(),
                                        op.getScope(), expected, value)};
}

Parts translateAtomicLoad(AtomicLoadOp op, Translator &t) {
  return {loadAtomically(t, elementsOf(op.getPtr(), op.getMask(), t), op.getSem(), op.getScope())};
}

Parts translateAtomicStore(AtomicStoreOp op, Translator &t) {
  Elements place = elementsOf(op.getPtr(), op.getMask(), t);
  update(t, place, "exch", place.type(), t[op.getValue()], op.getSem(), op.getScope());
  return {};
}

Parts translatePoll(AtomicPollOp op, Translator &t) {
  KernelBuilder &b = t.b;
  if (op.getTimeout())
    return t.refuse("atomic_poll cannot have a timeout");
  Elements place = elementsOf(op.getPtr(), nullptr, t);
  Value everywhere = constantOf(b, t.typeOf(op), 1);
  auto loop = scf::WhileOp::create(b, everywhere.getType(), everywhere, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, loop.getAfterArguments());
  b.setInsertionPointToStart(loop.getBeforeBody());
  place.mask = loop.getBeforeArguments()[0];
  Value seen = loadAtomically(t, place, op.getSem(), op.getScope());
  Value waiting = b.both(
      place.mask, b.make<arith::CmpIOp>(arith::CmpIPredicate::ne, seen, t[op.getExpected()]));
  int64_t count = llvm::product_of(tile::shapeOf(waiting));
  Value flags =
      b.make<arith::ExtUIOp>(tileType(count, b.getI32Type()), reshaped(b, waiting, count));
  Value any = tile::ReduceOp::create(b, b.getI32Type(), tile::Combiner::Max, flags, 0);
  scf::ConditionOp::create(b, castIntegers(b, any, b.getI1Type()), waiting);
  return {everywhere};
}

Parts translateAddPtr(AddPtrOp op, Translator &t) {
  Parts parts = t.partsOf(op.getPtr());
  Value step = castIntegers(t.b, t[op.getOffset()], t.b.getI64Type());
  parts[1] = t.b.make<arith::AddIOp>(parts[1], step);
  return parts;
}

int64_t pointeeBytes(Value pointers) {
  Type element = getElementTypeOrSelf(pointeeOf(pointers.getType()));
  return element.isIntOrFloat() ? bytesOf(element) : sizeof(int64_t);
}

Parts translateBitcast(BitcastOp op, Translator &t) {
  KernelBuilder &b = t.b;
  Parts parts = t.partsOf(op.getSource());
  if (parts.size() == 1)
    return {b.make<arith::BitcastOp>(t.typeOf(op), parts[0])};
  int64_t from = pointeeBytes(op.getSource()), to = pointeeBytes(op.getResult());
  Value ratio = constantOf(b, parts[1].getType(), from > to ? from / to : to / from);
  parts[1] =
      from > to ? b.make<arith::MulIOp>(parts[1], ratio) : b.make<arith::DivSIOp>(parts[1], ratio);
  return parts;
}

Parts translateAddress(PtrToIntOp op, Translator &t) {
  KernelBuilder &b = t.b;
  Parts parts = t.partsOf(op.getSource());
  Value start =
      castIntegers(b, memref::ExtractAlignedPointerAsIndexOp::create(b, parts[0]), b.getI64Type());
  Value bytes = b.make<arith::MulIOp>(
      parts[1], constantOf(b, parts[1].getType(), pointeeBytes(op.getSource())));
  Value address = b.make<arith::AddIOp>(reshaped(b, start, tile::shapeOf(bytes)), bytes);
  return {castIntegers(b, address, getElementTypeOrSelf(op.getType()))};
}

Parts refusePointer(IntToPtrOp, Translator &t) {
  return t.refuse("a pointer cannot be made from an integer: pass its array as an argument");
}

Parts widened(ValueRange originals, Translator &t) {
  return llvm::map_to_vector<4>(t.partsOf(originals), [&](Value part) {
    return part.getType().isInteger() ? castIntegers(t.b, part, t.b.getI64Type()) : part;
  });
}

Parts makeBlockPointer(MakeBlockPointerOp op, Translator &t) {
  return widened(op.getOperands(), t);
}

Parts advance(AdvanceOp op, Translator &t) {
  Parts parts = t.partsOf(op.getPtr()), steps = widened(op.getOffsets(), t);
  for (auto [index, step] : llvm::zip(llvm::reverse(parts), llvm::reverse(steps)))
    index = t.b.make<arith::AddIOp>(index, step);
  return parts;
}

Parts makeDescriptor(MakeDescriptorOp op, Translator &t) {
  Parts parts = widened(op.getOperands(), t);
  parts.push_back(
      arith::ConstantOp::create(t.b, t.b.getBoolAttr(op.getPadding() == Padding::_nan)));
  return parts;
}

Elements elementsOf(auto op, const StridedBlock &block, Translator &t) {
  if constexpr (requires { op.getRows(); })
    return block.at({t[op.getRows()], t[op.getColumn()]},
                    {op.getRows().getType().getDimSize(0), block.type.getDimSize(1)});
  else
    return block.at(t.partsOf(op.getIndices()), block.type.getShape());
}

template <typename Op>
Parts loadBlock(Op op, Translator &t) {
  StridedBlock block(op.getDesc(), t);
  Elements from = elementsOf(op, block, t);
  return {reshaped(t.b, load(t.b, from, block.padding(from.type())),
                   squeezed(op.getType().getShape()))};
}

template <typename Op>
Parts storeBlock(Op op, Translator &t) {
  StridedBlock block(op.getDesc(), t);
  Elements to = elementsOf(op, block, t);
  Value value = reshaped(t.b, t[op.getValue()], tile::shapeOf(to.offsets));
  if constexpr (requires { op.getKind(); })
    update(t, to, stringifyReduction(op.getKind()), block.type.getElementType(), value,
           Order::_relaxed, SyncScope::_gpu);
  else
    store(t.b, to, value);
  return {};
}

const Rule rules[] = {translateLoad,
                      translateStore,
                      translateUpdate,
                      translateSwap,
                      translateAtomicLoad,
                      translateAtomicStore,
                      translatePoll,
                      translateAddPtr,
                      translateBitcast,
                      translateAddress,
                      refusePointer,
                      makeBlockPointer,
                      advance,
                      makeDescriptor,
                      loadBlock<DescriptorLoadOp>,
                      loadBlock<DescriptorGatherOp>,
                      storeBlock<DescriptorStoreOp>,
                      storeBlock<DescriptorScatterOp>,
                      storeBlock<DescriptorReduceOp>};

} // namespace
} // namespace heddle::tt
