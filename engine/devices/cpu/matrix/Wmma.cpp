// The nvvm.wmma ops. NVIDIA does not say which lane holds what, so any layout is as right as
// another. These are mma.sync's, repeated until the registers are full.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/matrix/MatrixOps.h"
#include "hardware/IntrinsicTables.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

constexpr int kLanes = 32;
/// What ldmatrix needs, which wmma.load can become.
constexpr int kAlignment = 16;

ElementType elementTypeOf(NVVM::MMATypes type) {
  using enum ElementType;
  using NVVM::MMATypes;
  static const std::map<MMATypes, ElementType> types = {
      {MMATypes::f16, F16}, {MMATypes::f32, F32}, {MMATypes::tf32, TF32}, {MMATypes::f64, F64},
      {MMATypes::s8, I8},   {MMATypes::u8, U8},   {MMATypes::s32, I32}};
  return types.at(type);
}

template <typename Op>
IntrinsicOperand operandOf(Op op, NVVM::MMAFrag fragment, NVVM::MMATypes ptxType) {
  ElementType type = elementTypeOf(ptxType);
  if (fragment == NVVM::MMAFrag::c)
    return {"C", type, nvidiaFragment(op.getM(), op.getN(), 2)};
  bool isA = fragment == NVVM::MMAFrag::a;
  Layout layout =
      nvidiaFragment(isA ? op.getM() : op.getN(), op.getK(), std::max(32 / bitWidth(type), 1));
  if (type == ElementType::F16)
    layout = layout.replicate(Axis::Register, 16 / layout.size(Axis::Register));
  return {isA ? "A" : "B", type, isA ? layout : layout.transposed()};
}

/// One lane's part of a matrix in memory.
class FragmentAccess {
public:
  template <typename Op>
  FragmentAccess(Op op, NVVM::MMAFrag fragment, Emitter &emit)
      : emit(emit), operand(operandOf(op, fragment, op.getEltype())), start(op.getPtr()),
        element(emit.builder.getIntegerType(bitWidth(operand.type))) {
    meet(op.getStride());
    steps = {emit.cast(op.getStride(), emit.builder.getI64Type()), emit.constant(1, 64)};
    if (op.getLayout() == NVVM::MMALayout::col)
      std::swap(steps[0], steps[1]);
    Value lane =
        emit.cast(emit.threadRegister(offsetof(ThreadRegisters, lane)), emit.builder.getI64Type());
    for (const Digit &digit : operand.layout->digits(Axis::Lane)) {
      Value extent = emit.constant(digit.extent, 64);
      Value count =
          make<LLVM::MulOp>(make<LLVM::URemOp>(lane, extent), emit.constant(digit.stride, 64));
      start = advance(start, digit.dim, count);
      lane = make<LLVM::UDivOp>(lane, extent);
    }
  }

  Value load(int64_t number, Type type) {
    VectorType parts = partsOf(type);
    Value word = LLVM::PoisonOp::create(emit.builder, parts);
    for (int64_t part = 0; part < parts.getNumElements(); ++part) {
      Value value = make<LLVM::LoadOp>(element, addressOf(number * parts.getNumElements() + part));
      word = make<LLVM::InsertElementOp>(word, value, emit.constant(part));
    }
    return emit.cast(word, type);
  }

  void store(int64_t number, Value word) {
    VectorType parts = partsOf(word.getType());
    word = emit.cast(word, parts);
    for (int64_t part = 0; part < parts.getNumElements(); ++part)
      LLVM::StoreOp::create(emit.builder, make<LLVM::ExtractElementOp>(word, emit.constant(part)),
                            addressOf(number * parts.getNumElements() + part));
  }

private:
  template <typename Op, typename... Arguments>
  Value make(Arguments... arguments) {
    return Op::create(emit.builder, arguments...);
  }

  /// The lanes wait for each other, and have to agree on the matrix. Which lane touches what is
  /// not specified, so their accesses count as ordered.
  void meet(Value stride) {
    auto check = [bytes = bitWidth(operand.type) / 8](CollectiveLanes &all) {
      const std::byte *given = all.first().exchange.values;
      for (int lane : all)
        if (std::memcmp(all.input(lane), given, sizeof(void *) + sizeof(int32_t)) != 0)
          all.thread(lane).fail(Code::Argument,
                                "gives wmma another address or stride than the rest of its warp");
      auto *address = loadAs<const std::byte *>(given);
      all.first().requireAligned(address, kAlignment, "wmma");
      if (int64_t(loadAs<int32_t>(given + sizeof(void *))) * bytes % kAlignment)
        all.first().fail(Code::Misaligned, "gives wmma a stride that is no multiple of 16 bytes");
    };
    emit.collective({.kind = Collective::Kind::Effect, .run = check, .fences = Fences{}},
                    {start, stride}, {});
  }

  VectorType partsOf(Type word) const {
    return VectorType::get((word.isF64() ? 64 : 32) / element.getWidth(), element);
  }

  Value advance(Value pointer, int dim, Value count) {
    return make<LLVM::GEPOp>(pointer.getType(), element, pointer,
                             ValueRange{make<LLVM::MulOp>(count, steps[dim])});
  }

  Value addressOf(int64_t reg) {
    Value pointer = start;
    for (auto [dim, count] : llvm::enumerate(operand.layout->apply({.reg = reg})))
      pointer = advance(pointer, dim, emit.constant(count, 64));
    return pointer;
  }

  Emitter &emit;
  IntrinsicOperand operand;
  Value start;
  IntegerType element;
  /// In elements, to the next row and to the next column.
  std::array<Value, 2> steps;
};

void emulate(NVVM::WMMALoadOp op, Emitter &emit) {
  FragmentAccess access(op, op.getFrag(), emit);
  auto record = dyn_cast<LLVM::LLVMStructType>(op.getType());
  if (!record)
    return emit.replace(access.load(0, op.getType()));
  Value registers = LLVM::PoisonOp::create(emit.builder, record);
  for (auto [number, type] : llvm::enumerate(record.getBody()))
    registers =
        LLVM::InsertValueOp::create(emit.builder, registers, access.load(number, type), number);
  emit.replace(registers);
}

void emulate(NVVM::WMMAStoreOp op, Emitter &emit) {
  FragmentAccess access(op, NVVM::MMAFrag::c, emit);
  for (auto [number, word] : llvm::enumerate(op.getArgs()))
    access.store(number, word);
}

void emulate(NVVM::WMMAMmaOp op, Emitter &emit) {
  using enum NVVM::MMAFrag;
  // The op's "eltypeB" is that of the accumulators.
  const Intrinsic *mma = emit.compilation.keep(
      Intrinsic{.family = Family::NvWmma,
                .m = int(op.getM()),
                .n = int(op.getN()),
                .k = int(op.getK()),
                .subgroupSize = kLanes,
                .operands = {operandOf(op, a, op.getEltypeA()), operandOf(op, b, op.getEltypeA()),
                             operandOf(op, c, op.getEltypeB())}});
  emit.replace(emit.collective(describeMma(emit, *mma, {}), op.getArgs(), op.getType()));
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<NVVM::WMMALoadOp>(emulate);
  table.add<NVVM::WMMAStoreOp>(emulate);
  table.add<NVVM::WMMAMmaOp>(emulate);
});

} // namespace
} // namespace heddle::cpu
