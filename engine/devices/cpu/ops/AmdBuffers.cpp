#include "devices/cpu/ops/AmdBuffers.h"

#include "backends/llvm/Expansions.h"
#include "hardware/Target.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/VendorOps.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// A wide access is checked word by word.
VectorType wordsOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  Type element = getElementTypeOrSelf(type);
  int64_t bits = (vector ? vector.getNumElements() : 1) *
                 (element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64);
  int64_t word = std::gcd<int64_t>(bits, 32);
  return VectorType::get(bits / word, IntegerType::get(type.getContext(), word));
}

/// The arithmetic of addresses, on i64.
struct Addresses {
  Value wide(Value value) { return emit.cast(value, emit.builder.getI64Type()); }
  Value number(int64_t value) { return emit.constant(value, 64); }
  template <typename Op>
  Value make(Value left, Value right) {
    return Op::create(emit.builder, wide(left), wide(right));
  }
  Value pointer(Value address) {
    return emit.cast(address, LLVM::LLVMPointerType::get(emit.builder.getContext(), 1));
  }
  Value bytesOf(Value elements, Value memref) {
    return make<arith::MulIOp>(elements, number(elementBytes(getElementTypeOrSelf(memref))));
  }

  /// The bytes that a resource for the memref takes in. RDNA can switch the check off.
  Value sizeOf(Value memref, bool boundsCheck, Value validBytes = {}) {
    if (!boundsCheck && emit.target.generation >= 0x1000)
      return number(int64_t(1) << 33);
    if (validBytes)
      return emit.target.generation >= 0x1250 ? validBytes : wrapped(validBytes);
    auto metadata = memref::ExtractStridedMetadataOp::create(emit.builder, memref);
    Value reach = number(metadata.getSizes().empty());
    for (auto [size, stride] : llvm::zip_equal(metadata.getSizes(), metadata.getStrides()))
      reach = make<arith::MaxUIOp>(reach, make<arith::MulIOp>(size, stride));
    return bytesOf(reach, memref);
  }
  /// The instructions compute offsets in 32 bits.
  Value wrapped(Value offset) { return make<arith::AndIOp>(offset, number(UINT32_MAX)); }

  /// That of a memref of rank 0.
  Type descriptorType() {
    Type global = LLVM::LLVMPointerType::get(emit.builder.getContext(), 1);
    return LLVM::LLVMStructType::getLiteral(emit.builder.getContext(),
                                            {global, global, emit.builder.getI64Type()});
  }
  /// A memref of rank 0 in the space of `like`.
  Value fatPointer(Value start, Value end, MemRefType like) {
    Value descriptor = LLVM::ZeroOp::create(emit.builder, descriptorType());
    for (auto [field, address] : llvm::enumerate(ValueRange{end, start}))
      descriptor = LLVM::InsertValueOp::create(emit.builder, descriptor, pointer(address), field);
    return emit.cast(
        descriptor, MemRefType::get({}, like.getElementType(), AffineMap(), like.getMemorySpace()));
  }

  Emitter &emit;
};

/// Where an access starts, and where its buffer ends.
struct BufferAccess : Addresses {
  /// To a fat buffer.
  BufferAccess(Emitter &emit, Value memref, ValueRange indices) : Addresses{emit} {
    Value descriptor =
        emit.cast(memref::ExtractStridedMetadataOp::create(emit.builder, memref).getBaseBuffer(),
                  descriptorType());
    end = LLVM::ExtractValueOp::create(emit.builder, descriptor, 0);
    Value start = LLVM::ExtractValueOp::create(emit.builder, descriptor, 1);
    address = make<arith::AddIOp>(
        start, wrapped(make<arith::SubIOp>(emit.address(memref, indices), start)));
  }

  /// That of an amdgpu.raw_buffer op. Its sgprOffset is added after the check.
  template <typename Op>
  BufferAccess(Emitter &emit, Op op) : Addresses{emit} {
    Value memref = op.getMemref();
    Value start = emit.address(memref, SmallVector<Value>(op.getIndices().size(), number(0)));
    Value offset =
        make<arith::AddIOp>(make<arith::SubIOp>(emit.address(memref, op.getIndices()), start),
                            bytesOf(number(op.getIndexOffset().value_or(0)), memref));
    if (Value scalar = op.getSgprOffset())
      start = make<arith::AddIOp>(start, wrapped(bytesOf(scalar, memref)));
    address = make<arith::AddIOp>(start, wrapped(offset));
    end = make<arith::AddIOp>(start, sizeOf(memref, op.getBoundsCheck()));
  }

  using Perform = function_ref<Value(Value pointer)>;

  /// Does `inside` if the bytes from `skipped` on are in the buffer, and else `outside`, which by
  /// default gives zero. `result` may be null.
  Value check(int64_t skipped, int64_t bytes, Type result, Perform inside,
              function_ref<Value()> outside = {}) {
    ImplicitLocOpBuilder &builder = emit.builder;
    Value first = make<arith::AddIOp>(address, number(skipped));
    Value fits = arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                                       make<arith::AddIOp>(first, number(bytes)), wide(end));
    auto branch = scf::IfOp::create(builder, SmallVector<Type>(bool(result), result), fits, true);
    OpBuilder::InsertionGuard guard(builder);
    for (mlir::Block *block : {branch.thenBlock(), branch.elseBlock()}) {
      builder.setInsertionPointToStart(block);
      Value value = block == branch.thenBlock() ? inside(pointer(first))
                    : outside                   ? outside()
                                                : number(0);
      if (result)
        scf::YieldOp::create(builder, emit.cast(value, result));
    }
    return result ? branch.getResult(0) : Value();
  }

  Value load(Type type) {
    VectorType words = wordsOf(type);
    auto loadAs = [&](Type part) {
      return
          [&, part](Value at) -> Value { return LLVM::LoadOp::create(emit.builder, part, at, 1); };
    };
    int64_t count = words.getNumElements(), bytes = elementBytes(words.getElementType());
    return check(0, count * bytes, type, loadAs(words), [&] {
      // The last word is outside.
      Value all = LLVM::ZeroOp::create(emit.builder, words);
      for (int64_t i = 0; i < count - 1; ++i)
        all = LLVM::InsertElementOp::create(
            emit.builder, all,
            check(i * bytes, bytes, words.getElementType(), loadAs(words.getElementType())),
            number(i));
      return all;
    });
  }

  void store(Value value) {
    VectorType words = wordsOf(value.getType());
    auto storeOf = [&](Value part) {
      return [&, part](Value at) {
        LLVM::StoreOp::create(emit.builder, part, at, 1);
        return Value();
      };
    };
    int64_t count = words.getNumElements(), bytes = elementBytes(words.getElementType());
    Value all = emit.cast(value, words);
    check(0, count * bytes, {}, storeOf(all), [&] {
      for (int64_t i = 0; i < count - 1; ++i)
        check(i * bytes, bytes, {},
              storeOf(LLVM::ExtractElementOp::create(emit.builder, all, number(i))));
      return Value();
    });
  }

  Value address, end;
};

template <typename Op, LLVM::AtomicBinOp kind>
void emulateAtomic(Op op, Emitter &emit) {
  BufferAccess(emit, op).check(
      0, elementBytes(op.getValue().getType()), {}, [&](Value at) -> Value {
        return LLVM::AtomicRMWOp::create(emit.builder, kind, at, op.getValue(),
                                         LLVM::AtomicOrdering::monotonic);
      });
}

void emulate(amdgpu::RawBufferAtomicCmpswapOp op, Emitter &emit) {
  int64_t bytes = elementBytes(op.getType());
  Type bits = emit.builder.getIntegerType(8 * bytes);
  emit.replace(BufferAccess(emit, op).check(0, bytes, bits, [&](Value at) -> Value {
    Value outcome = LLVM::AtomicCmpXchgOp::create(
        emit.builder, at, emit.cast(op.getCmp(), bits), emit.cast(op.getSrc(), bits),
        LLVM::AtomicOrdering::monotonic, LLVM::AtomicOrdering::monotonic);
    return LLVM::ExtractValueOp::create(emit.builder, outcome, 0);
  }));
}

void emulate(amdgpu::FatRawBufferCastOp op, Emitter &emit) {
  Addresses at{emit};
  auto source = memref::ExtractStridedMetadataOp::create(emit.builder, op.getSource());
  Value start = memref::ExtractAlignedPointerAsIndexOp::create(emit.builder, op.getSource());
  OpFoldResult offset = source.getConstifiedMixedOffset();
  if (op.getResetOffset()) {
    start = at.make<arith::AddIOp>(start, at.bytesOf(source.getOffset(), op.getSource()));
    offset = emit.builder.getIndexAttr(0);
  }
  Value end = at.make<arith::AddIOp>(
      start, at.sizeOf(op.getSource(), op.getBoundsCheck(), op.getValidBytes()));
  emit.replace({memref::ReinterpretCastOp::create(
      emit.builder, op.getType(), at.fatPointer(start, end, op.getType()), offset,
      source.getConstifiedMixedSizes(), source.getConstifiedMixedStrides())});
}

/// Moves the op under the check, onto a memref of just its element.
template <typename Op>
void checkAtomic(Op op, Emitter &emit) {
  BufferAccess access(emit, op.getMemref(), op.getIndices());
  emit.replace(access.check(0, elementBytes(op.getType()), op.getType(), [&](Value at) {
    SmallVector<Value> operands(op->getOperands().drop_back(op.getIndices().size()));
    operands.back() = access.fatPointer(at, access.end, op.getMemref().getType());
    Operation *copy = emit.builder.clone(*op);
    copy->setOperands(operands);
    return copy->getResult(0);
  }));
}

const EmulationRegistration registration([](Emulations &table) {
  using LLVM::AtomicBinOp;
  table.add<amdgpu::RawBufferLoadOp>([](amdgpu::RawBufferLoadOp op, Emitter &emit) {
    emit.replace(BufferAccess(emit, op).load(op.getType()));
  });
  table.add<amdgpu::RawBufferStoreOp>([](amdgpu::RawBufferStoreOp op, Emitter &emit) {
    BufferAccess(emit, op).store(op.getValue());
  });
  table.add(emulateAtomic<amdgpu::RawBufferAtomicFaddOp, AtomicBinOp::fadd>);
  table.add(emulateAtomic<amdgpu::RawBufferAtomicFmaxOp, AtomicBinOp::fmax>);
  table.add(emulateAtomic<amdgpu::RawBufferAtomicSmaxOp, AtomicBinOp::max>);
  table.add(emulateAtomic<amdgpu::RawBufferAtomicUminOp, AtomicBinOp::umin>);
  table.add<amdgpu::RawBufferAtomicCmpswapOp>(emulate);
  table.add<amdgpu::FatRawBufferCastOp>(emulate);
});

} // namespace

Value loadBytes(Emitter &emit, Value memref, ValueRange indices, Type type) {
  if (isFatBuffer(memref.getType()))
    return BufferAccess(emit, memref, indices).load(type);
  return emit.cast(
      LLVM::LoadOp::create(emit.builder, wordsOf(type), emit.address(memref, indices), 1), type);
}

void checkFatBuffers(ModuleOp module, Compilation &compilation,
                     const LLVMTypeConverter &converter) {
  auto users = [&] {
    SmallVector<Operation *> ops;
    module.walk([&](Operation *op) {
      if (llvm::any_of(op->getOperandTypes(), isFatBuffer))
        ops.push_back(op);
    });
    return ops;
  };
  if (users().empty())
    return;
  RewritePatternSet unmask(module.getContext());
  populateMaskedAccessPatterns(unmask);
  applyExpansions(module, std::move(unmask));

  for (Operation *op : users()) {
    Emitter emit(compilation, converter, op);
    bool isReplaced = true;
    auto accessOf = [&](auto typed, Value memref) {
      if (isa<ComplexType>(getElementTypeOrSelf(memref)))
        emit.unsupported("on complex numbers in a buffer");
      return BufferAccess(emit, memref, typed.getIndices());
    };
    TypeSwitch<Operation *>(op)
        .Case<memref::LoadOp, vector::LoadOp>([&](auto load) {
          emit.replace(accessOf(load, op->getOperand(0)).load(load.getType()));
        })
        .Case<memref::StoreOp, vector::StoreOp>(
            [&](auto store) { accessOf(store, op->getOperand(1)).store(op->getOperand(0)); })
        .Case<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(
            [&](auto update) { checkAtomic(update, emit); })
        .Default([&](Operation *) { isReplaced = false; });
    if (isReplaced)
      op->erase();
  }
}

} // namespace heddle::cpu
