// The scalars of a memref are the address of its buffer, its offset, its sizes and its strides.
#include "backends/vulkan/Scalarizer.h"
#include "backends/vulkan/Vulkan.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kBaseAt = 0, kOffsetAt = 1, kSizesAt = 2;
constexpr int64_t kBufferAlignment = 16;
constexpr auto kRelaxed = spirv::MemorySemantics::None;

spirv::PointerType wordArray(MLIRContext *context, int64_t bytes, spirv::StorageClass storage) {
  int64_t words = std::max<int64_t>(llvm::divideCeil(bytes, 4), 1);
  return spirv::PointerType::get(spirv::ArrayType::get(IntegerType::get(context, 32), words),
                                 storage);
}

} // namespace

int64_t vulkanArgumentBytes(Type type) { return llvm::alignTo(elementBytes(type), 8); }

Value Scalarizer::pushConstant(int index) {
  Value member = spirv::AccessChainOp::create(
      b, spirv::AddressOfOp::create(b, pushConstants),
      ValueRange{spirv::ConstantOp::create(b, b.getI32Type(), b.getI32IntegerAttr(index))});
  return spirv::LoadOp::create(b, member);
}

void Scalarizer::bindArguments(gpu::GPUFuncOp kernel) {
  for (auto [space, storage] : {std::pair{Space::Workgroup, spirv::StorageClass::Workgroup},
                                {Space::Private, spirv::StorageClass::Function}})
    arrays[space] =
        UnrealizedConversionCastOp::create(b, wordArray(b.getContext(), 0, storage), ValueRange())
            .getResult(0);
  if (auto reserved = kernel->getAttrOfType<IntegerAttr>(kReservedSharedBytesAttr))
    dynamicSharedBytes = usedBytes[Space::Workgroup] = reserved.getInt();

  Value arguments = pushConstant(0);
  int64_t next = 0;
  auto at = [&](int64_t offset) {
    return Address{Space::Global, make<arith::AddIOp>(arguments, number(next + offset))};
  };
  for (BlockArgument argument : kernel.getArguments().take_front(kernel.getNumArguments())) {
    if (auto type = dyn_cast<MemRefType>(argument.getType())) {
      // What the type knows need not be loaded. The allocated pointer comes first, and is no use.
      auto [strides, offset] = type.getStridesAndOffset();
      SmallVector<int64_t> known = {ShapedType::kDynamic, offset};
      llvm::append_range(known, type.getShape());
      known.append(strides);
      Scalars scalars;
      for (auto [index, value] : llvm::enumerate(known))
        scalars.push_back(ShapedType::isStatic(value)
                              ? number(value)
                              : loadScalar(at(8 + 8 * index), b.getI64Type()));
      set(argument, scalars);
    } else {
      set(argument, loadValue(at(0), argument.getType()));
    }
    next += vulkanArgumentBytes(argument.getType());
  }
  for (Value buffer : kernel.getWorkgroupAttributions())
    values[buffer] = reserve(cast<MemRefType>(buffer.getType()), Space::Workgroup);
  for (Value buffer : kernel.getPrivateAttributions())
    values[buffer] = reserve(cast<MemRefType>(buffer.getType()), Space::Private);
}

void Scalarizer::sizeArrays() {
  for (auto [space, standIn] : arrays) {
    auto storage = cast<spirv::PointerType>(standIn.getType()).getStorageClass();
    spirv::PointerType type = wordArray(b.getContext(), usedBytes[space], storage);
    if (space == Space::Private && !standIn.use_empty()) {
      standIn.replaceAllUsesWith(variable(type.getPointeeType()));
    } else if (!standIn.use_empty()) {
      b.setInsertionPoint(function);
      auto memory = spirv::GlobalVariableOp::create(
          b, type, (function.getName() + ".workgroup").str(), FlatSymbolRefAttr());
      b.setInsertionPointAfterValue(standIn);
      standIn.replaceAllUsesWith(spirv::AddressOfOp::create(b, memory));
    }
    standIn.getDefiningOp()->erase();
  }
}

Scalarizer::Parts Scalarizer::describe(MemRefType type, Address base, ValueRange dynamicSizes) {
  auto [staticStrides, offset] = type.getStridesAndOffset();
  Scalars sizes, strides(type.getRank());
  auto nextDynamic = dynamicSizes.begin();
  for (int64_t size : type.getShape())
    sizes.push_back(ShapedType::isStatic(size) ? number(size) : scalar(*nextDynamic++));
  Value dense = number(1);
  for (int64_t axis = type.getRank() - 1; axis >= 0; --axis) {
    strides[axis] = ShapedType::isStatic(staticStrides[axis]) ? number(staticStrides[axis]) : dense;
    dense = make<arith::MulIOp>(dense, sizes[axis]);
  }
  Parts parts{{base.byte, number(ShapedType::isStatic(offset) ? offset : 0)}, base.space};
  parts.scalars.append(sizes);
  parts.scalars.append(strides);
  return parts;
}

Scalarizer::Parts Scalarizer::reserve(MemRefType type, Space space) {
  if (!type.hasStaticShape() || !type.getLayout().isIdentity())
    throw refusal(llvm::formatv("a new {0}, which needs constant sizes and no layout", type));
  int64_t start = llvm::alignTo(usedBytes[space], kBufferAlignment);
  usedBytes[space] = start + type.getNumElements() * elementBytes(type.getElementType());
  return describe(type, {space, number(start)});
}

Scalarizer::Address Scalarizer::addressOf(Value memref, ValueRange indices) {
  Parts parts = values.lookup(memref);
  Value element = parts.scalars[kOffsetAt];
  for (auto [index, stride] : llvm::zip(indices, ArrayRef(parts.scalars).take_back(indices.size())))
    element = make<arith::AddIOp>(make<arith::MulIOp>(scalar(index), stride), element);
  Value size = number(elementBytes(cast<MemRefType>(memref.getType()).getElementType()));
  return {parts.space,
          make<arith::AddIOp>(make<arith::MulIOp>(element, size), parts.scalars[kBaseAt])};
}

/// Outside global memory this is the word that holds the byte.
Value Scalarizer::pointerTo(Address address, Type type) {
  if (address.space == Space::Global)
    return spirv::ConvertUToPtrOp::create(
        b, spirv::PointerType::get(type, spirv::StorageClass::PhysicalStorageBuffer), address.byte);
  Value word = make<arith::ShRUIOp>(resize(address.byte, 32), number(2, 32));
  return spirv::AccessChainOp::create(b, arrays[address.space], word);
}

Value Scalarizer::loadScalar(Address address, Type type) {
  int64_t bytes = elementBytes(type);
  Value bits;
  if (address.space == Space::Global) {
    bits = spirv::LoadOp::create(b, pointerTo(address, b.getIntegerType(8 * bytes)),
                                 b.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::Aligned),
                                 b.getI32IntegerAttr(bytes));
  } else if (bytes == 8) {
    Address second{address.space, make<arith::AddIOp>(address.byte, number(4))};
    Value high = make<arith::ShLIOp>(resize(loadScalar(second, b.getI32Type()), 64), number(32));
    bits = make<arith::OrIOp>(high, resize(loadScalar(address, b.getI32Type()), 64));
  } else {
    Value within = make<arith::AndIOp>(resize(address.byte, 32), number(4 - bytes, 32));
    bits = make<arith::ShRUIOp>(Value(spirv::LoadOp::create(b, pointerTo(address, b.getI32Type()))),
                                make<arith::MulIOp>(within, number(8, 32)));
  }
  return make<arith::BitcastOp>(type, resize(bits, type.getIntOrFloatBitWidth()));
}

void Scalarizer::storeScalar(Address address, Value value) {
  int64_t bytes = elementBytes(value.getType());
  Value bits = resize(bitsOf(value), 8 * bytes);
  if (address.space == Space::Global) {
    spirv::StoreOp::create(b, pointerTo(address, bits.getType()), bits,
                           b.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::Aligned),
                           b.getI32IntegerAttr(bytes));
    return;
  }
  if (bytes == 8) {
    storeScalar(address, resize(bits, 32));
    storeScalar({address.space, make<arith::AddIOp>(address.byte, number(4))},
                resize(make<arith::ShRUIOp>(bits, number(32)), 32));
    return;
  }
  Value word = pointerTo(address, b.getI32Type());
  if (bytes == 4) {
    spirv::StoreOp::create(b, word, bits);
    return;
  }
  // Flips the bits that differ, as other threads may own the rest of the word.
  Value flips = make<arith::XOrIOp>(bits, loadScalar(address, bits.getType()));
  Value within = make<arith::AndIOp>(resize(address.byte, 32), number(3, 32));
  flips = make<arith::ShLIOp>(resize(flips, 32), make<arith::MulIOp>(within, number(8, 32)));
  if (address.space == Space::Workgroup)
    spirv::AtomicXorOp::create(b, word, spirv::Scope::Workgroup, kRelaxed, flips);
  else
    spirv::StoreOp::create(b, word,
                           make<arith::XOrIOp>(Value(spirv::LoadOp::create(b, word)), flips));
}

Scalars Scalarizer::loadValue(Address address, Type type) {
  Scalars scalars;
  for (auto [index, part] : llvm::enumerate(scalarTypes(type))) {
    if (isa<VectorType>(type) && widthOf(type) < 8)
      throw refusal(llvm::formatv("a packed {0} in memory", type));
    Value byte = make<arith::AddIOp>(address.byte, number(index * elementBytes(part)));
    scalars.push_back(loadScalar({address.space, byte}, part));
  }
  return scalars;
}

void Scalarizer::storeValue(Address address, Value old) {
  for (auto [index, part] : llvm::enumerate(Scalars(get(old)))) {
    if (isa<VectorType>(old.getType()) && widthOf(old.getType()) < 8)
      throw refusal(llvm::formatv("a packed {0} in memory", old.getType()));
    Value byte = make<arith::AddIOp>(address.byte, number(index * elementBytes(part.getType())));
    storeScalar({address.space, byte}, part);
  }
}

/// Returns the value that it replaced.
Value Scalarizer::updateAtomically(Address address, Type type, function_ref<Value(Value)> update) {
  Value seen = variable(type);
  spirv::StoreOp::create(b, seen, loadScalar(address, type));
  if (address.space == Space::Private) {
    storeScalar(address, update(spirv::LoadOp::create(b, seen)));
    return spirv::LoadOp::create(b, seen);
  }
  unsigned width = type.getIntOrFloatBitWidth();
  if (width != 32 && (width != 64 || address.space != Space::Global))
    throw refusal(llvm::formatv("an atomic update of {0} in this address space", type));
  buildLoop([&] {
    Value expected = spirv::LoadOp::create(b, seen);
    Value wanted = bitsOf(update(expected));
    Value found = spirv::AtomicCompareExchangeOp::create(b, pointerTo(address, wanted.getType()),
                                                         spirv::Scope::Device, kRelaxed, kRelaxed,
                                                         wanted, bitsOf(expected));
    spirv::StoreOp::create(b, seen, make<arith::BitcastOp>(type, found));
    return make<arith::CmpIOp>(arith::CmpIPredicate::ne, found, bitsOf(expected));
  });
  return spirv::LoadOp::create(b, seen);
}

Value Scalarizer::applyAtomic(memref::AtomicRMWOp op) {
  using enum arith::AtomicRMWKind;
  Address address = addressOf(op.getMemref(), op.getIndices());
  Value value = scalar(op.getValue());
  if (isa<FloatType>(op.getType()) && value.getType().isInteger())
    throw refusal(llvm::formatv("an atomic update of {0}", op.getType()));
  if (value.getType().isInteger(32) && address.space != Space::Private && op.getKind() == addi)
    return spirv::AtomicIAddOp::create(b, pointerTo(address, value.getType()), spirv::Scope::Device,
                                       kRelaxed, value);
  return updateAtomically(address, value.getType(), [&](Value old) {
    return op.getKind() == assign ? value
                                  : arith::getReductionOp(op.getKind(), b, b.getLoc(), old, value);
  });
}

bool Scalarizer::translateMemoryOp(Operation *op) {
  auto yield = [&](Parts parts) {
    values[op->getResult(0)] = std::move(parts);
    return true;
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case<memref::LoadOp, vector::LoadOp>([&](auto load) {
        return yield({loadValue(addressOf(op->getOperand(0), load.getIndices()), load.getType())});
      })
      .Case<memref::StoreOp, vector::StoreOp>([&](auto store) {
        storeValue(addressOf(op->getOperand(1), store.getIndices()), store.getValueToStore());
        return true;
      })
      .Case([&](memref::AtomicRMWOp atomic) { return yield({{applyAtomic(atomic)}}); })
      .Case([&](memref::GenericAtomicRMWOp atomic) {
        auto update = [&](Value old) {
          return inlineRegion(atomic.getAtomicBody(), Parts{{old}}).front().scalars.front();
        };
        return yield({{updateAtomically(addressOf(atomic.getMemref(), atomic.getIndices()),
                                        scalarType(atomic.getType()), update)}});
      })
      .Case(
          [&](memref::AllocaOp alloca) { return yield(reserve(alloca.getType(), Space::Private)); })
      .Case([&](gpu::DynamicSharedMemoryOp) {
        return yield(
            {{number(0), number(0), number(dynamicSharedBytes), number(1)}, Space::Workgroup});
      })
      .Case([&](memref::GetGlobalOp global) {
        MemRefType type = global.getType();
        if (!isWorkgroupMemory(type)) {
          Value byte =
              make<arith::AddIOp>(pushConstant(1), number(globals.lookup(global.getName())));
          return yield(describe(type, {Space::Global, byte}));
        }
        auto [entry, isNew] = workgroupGlobals.try_emplace(global.getName(), 0);
        if (isNew && type.getNumElements() > 0)
          entry->second = *getConstantIntValue(reserve(type, Space::Workgroup).scalars[kBaseAt]);
        return yield(describe(type, {Space::Workgroup, number(entry->second)}));
      })
      .Case<memref::CastOp, memref::MemorySpaceCastOp, memref::AssumeAlignmentOp>([&](auto) {
        return isa<MemRefType>(op->getResult(0).getType()) &&
               yield(values.lookup(op->getOperand(0)));
      })
      .Case([](memref::PrefetchOp) { return true; })
      .Case([&](memref::DistinctObjectsOp promise) {
        for (auto [old, memory] : llvm::zip(promise.getResults(), promise.getOperands()))
          values[old] = values.lookup(memory);
        return true;
      })
      .Case([&](memref::TransposeOp view) {
        Parts source = values.lookup(view.getIn()), parts = source;
        unsigned rank = view.getPermutation().getNumResults();
        for (unsigned start : {unsigned(kSizesAt), kSizesAt + rank})
          for (unsigned axis = 0; axis < rank; ++axis)
            parts.scalars[start + axis] =
                source.scalars[start + view.getPermutation().getDimPosition(axis)];
        return yield(parts);
      })
      .Case([&](vector::TypeCastOp view) {
        return yield(describe(view.getResultMemRefType(), addressOf(view.getMemref(), {})));
      })
      .Case([&](memref::ViewOp view) {
        Address start = addressOf(view.getSource(), view.getByteShift());
        return yield(describe(view.getType(), start, view.getSizes()));
      })
      .Case([&](memref::ReinterpretCastOp view) {
        Parts parts = values.lookup(view.getSource());
        parts.scalars.truncate(kOffsetAt);
        for (const auto &group :
             {view.getMixedOffsets(), view.getMixedSizes(), view.getMixedStrides()})
          for (OpFoldResult entry : group)
            parts.scalars.push_back(scalar(entry));
        return yield(parts);
      })
      .Case([&](memref::ExtractStridedMetadataOp split) {
        Parts parts = values.lookup(split.getSource());
        for (auto [old, value] : llvm::zip(op->getResults(), parts.scalars))
          set(old, {value});
        return yield({{parts.scalars[kBaseAt], number(0)}, parts.space});
      })
      .Case([&](memref::ExtractAlignedPointerAsIndexOp pointer) {
        return yield({{get(pointer.getSource())[kBaseAt]}});
      })
      .Case([&](memref::DimOp dim) {
        std::optional<int64_t> axis = dim.getConstantIndex();
        return axis && yield({{get(dim.getSource())[kSizesAt + *axis]}});
      })
      .Default([](Operation *) { return false; });
}

} // namespace heddle
