// Vendor ops that concern one thread alone: conversions, approximations, byte arithmetic, clocks.
#include "devices/cpu/compile/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <chrono>

using namespace mlir;

namespace heddle::cpu {
namespace {

Value floatConstant(Emitter &emit, Type type, double value) {
  return arith::ConstantOp::create(emit.builder, emit.builder.getFloatAttr(type, value));
}

/// The approximate instructions get the exact result, which is within their error.
void emulateReciprocal(Operation *op, Emitter &emit) {
  Value value = op->getOperand(0);
  emit.replace(
      {arith::DivFOp::create(emit.builder, floatConstant(emit, value.getType(), 1), value)});
}

template <typename MathOp>
void emulateAs(Operation *op, Emitter &emit) {
  emit.replace({MathOp::create(emit.builder, op->getOperand(0))});
}

void emulate(LLVM::CallIntrinsicOp op, Emitter &emit) {
  using Emulate = void (*)(Operation *, Emitter &);
  constexpr std::pair<StringLiteral, Emulate> kByPrefix[] = {
      {"llvm.nvvm.ex2.approx", emulateAs<math::Exp2Op>},
      {"llvm.nvvm.lg2.approx", emulateAs<math::Log2Op>},
      {"llvm.nvvm.sin.approx", emulateAs<math::SinOp>},
      {"llvm.nvvm.cos.approx", emulateAs<math::CosOp>},
      {"llvm.nvvm.sqrt.approx", emulateAs<math::SqrtOp>},
      {"llvm.nvvm.rsqrt.approx", emulateAs<math::RsqrtOp>},
      {"llvm.nvvm.rcp.approx", emulateReciprocal}};
  for (auto [prefix, emulateIt] : kByPrefix)
    if (op.getIntrin().starts_with(prefix) && op->getNumOperands() == 1 && op->getNumResults() == 1)
      return emulateIt(op, emit);
  emit.unsupported("of " + op.getIntrin());
}

struct Narrowing {
  FloatType type;
  bool saturates;
  bool clampsAtZero;
};

/// Both clamps let a NaN through.
Value narrow(Emitter &emit, Value value, Narrowing how) {
  ImplicitLocOpBuilder &builder = emit.builder;
  Type wide = builder.getF32Type();
  if (value.getType() != wide)
    value = arith::ExtFOp::create(builder, wide, value);
  double largest = APFloat::getLargest(how.type.getFloatSemantics()).convertToDouble();
  if (how.saturates)
    value = arith::MinimumFOp::create(builder, value, floatConstant(emit, wide, largest));
  if (how.saturates || how.clampsAtZero)
    value = arith::MaximumFOp::create(builder, value,
                                      floatConstant(emit, wide, how.clampsAtZero ? 0 : -largest));
  return arith::TruncFOp::create(builder, how.type, value);
}

void emitPair(Emitter &emit, Value high, Value low, Narrowing how) {
  if (how.type.getWidth() == 8 && !isa<Float8E4M3FNType, Float8E5M2Type>(how.type))
    emit.unsupported("to this type");
  emit.replace({vector::FromElementsOp::create(
      emit.builder, VectorType::get(2, how.type),
      ValueRange{narrow(emit, low, how), narrow(emit, high, how)})});
}

template <typename Op>
Narrowing narrowingOf(Op op, Type type, Emitter &emit) {
  if (op.getRnd() != NVVM::FPRoundingMode::RN)
    emit.unsupported("with another rounding than to nearest");
  return {cast<FloatType>(type), op.getSat() == NVVM::SaturationMode::SATFINITE, op.getRelu()};
}

template <typename Op>
void emulateToHalves(Op op, Emitter &emit) {
  emitPair(emit, op.getSrcHi(), op.getSrcLo(),
           narrowingOf(op, getElementTypeOrSelf(op.getType()), emit));
}

void emulate(NVVM::ConvertF32x2ToF8x2Op op, Emitter &emit) {
  emitPair(emit, op.getA(), op.getB(), narrowingOf(op, op.getDstTy(), emit));
}

void emulate(NVVM::ConvertF16x2ToF8x2Op op, Emitter &emit) {
  emitPair(emit, vector::ExtractOp::create(emit.builder, op.getA(), 1),
           vector::ExtractOp::create(emit.builder, op.getA(), 0),
           {cast<FloatType>(op.getDstTy()), /*saturates=*/true, op.getRelu()});
}

void emulate(NVVM::ConvertF8x2ToF16x2Op op, Emitter &emit) {
  if (op.getRelu())
    emit.unsupported("with relu");
  Value pair = emit.cast(op.getSrc(), VectorType::get(2, op.getSrcType()));
  emit.replace({arith::ExtFOp::create(emit.builder, op.getType(), pair)});
}

void emulate(NVVM::ConvertFloatToTF32Op op, Emitter &emit) {
  using enum NVVM::FPRoundingMode;
  if (op.getRelu() || op.getSat() != NVVM::SaturationMode::NONE)
    emit.unsupported("with relu or saturation");
  ImplicitLocOpBuilder &builder = emit.builder;
  constexpr int kDropped = 13;
  Value bits = emit.cast(op.getSrc(), builder.getI32Type());
  Value bias = emit.constant(op.getRnd() == RZ ? 0 : (1 << (kDropped - 1)) - (op.getRnd() == RN));
  if (op.getRnd() == RN)
    bias = arith::AddIOp::create(
        builder, bias,
        arith::AndIOp::create(builder,
                              arith::ShRUIOp::create(builder, bits, emit.constant(kDropped)),
                              emit.constant(1)));
  Value isNan = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, op.getSrc(), op.getSrc());
  bits = arith::SelectOp::create(builder, isNan, emit.constant(0x7FFFFFFF),
                                 arith::AddIOp::create(builder, bits, bias));
  emit.replace({arith::AndIOp::create(builder, bits, emit.constant(-(1 << kDropped)))});
}

/// Each nibble of the selector picks one of eight bytes, or with its top bit that byte's sign.
void emulate(NVVM::PermuteOp op, Emitter &emit) {
  if (op.getMode() != NVVM::PermuteMode::DEFAULT)
    emit.unsupported("in other modes than the default one");
  ImplicitLocOpBuilder &builder = emit.builder;
  Value bytes = emit.cast(vector::FromElementsOp::create(builder, VectorType::get(2, op.getType()),
                                                         ValueRange{op.getLo(), op.getHi()}),
                          VectorType::get(8, builder.getI8Type()));
  SmallVector<Value> picked;
  for (int nibble = 0; nibble < 4; ++nibble) {
    Value selector =
        builder.createOrFold<arith::ShRUIOp>(op.getSelector(), emit.constant(4 * nibble));
    auto bits = [&](int mask) {
      return builder.createOrFold<arith::AndIOp>(selector, emit.constant(mask));
    };
    Value byte = LLVM::ExtractElementOp::create(builder, bytes, bits(7));
    picked.push_back(arith::SelectOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, bits(8), emit.constant(0)), byte,
        arith::ShRSIOp::create(builder, byte, emit.constant(7, 8))));
  }
  emit.replace(
      {vector::FromElementsOp::create(builder, VectorType::get(4, builder.getI8Type()), picked)});
}

template <typename Op>
void emulateDot(Op op, Emitter &emit) {
  ImplicitLocOpBuilder &builder = emit.builder;
  int64_t first = 0;
  if constexpr (requires { op.getBHi(); })
    first = op.getBHi() ? 2 : 0;
  auto element = [&](Value vector, int64_t position, NVVM::DotAccumulateType type) -> Value {
    Value value = vector::ExtractOp::create(builder, vector, position);
    if (type == NVVM::DotAccumulateType::SIGNED)
      return arith::ExtSIOp::create(builder, builder.getI32Type(), value);
    return arith::ExtUIOp::create(builder, builder.getI32Type(), value);
  };
  Value sum = op.getC();
  for (int64_t position = 0; position < op.getA().getType().getNumElements(); ++position)
    sum = arith::AddIOp::create(
        builder, sum,
        arith::MulIOp::create(builder, element(op.getA(), position, op.getAType()),
                              element(op.getB(), first + position, op.getBType())));
  emit.replace(sum);
}

const EmulationRegistration registration([](Emulations &table) {
  table.add("nvvm.rcp.approx.ftz.f", emulateReciprocal);
  table.add("rocdl.rcp", emulateReciprocal);
  table.add("rocdl.exp", emulateAs<math::ExpOp>);
  table.add("rocdl.exp2", emulateAs<math::Exp2Op>);
  table.add("rocdl.log", emulateAs<math::Log2Op>);
  table.add("rocdl.sqrt", emulateAs<math::SqrtOp>);
  table.add("rocdl.tanh", emulateAs<math::TanhOp>);
  table.add<LLVM::CallIntrinsicOp>(emulate);

  table.add(emulateToHalves<NVVM::ConvertF32x2ToF16x2Op>);
  table.add(emulateToHalves<NVVM::ConvertF32x2ToBF16x2Op>);
  table.add<NVVM::ConvertF32x2ToF8x2Op>(emulate);
  table.add<NVVM::ConvertF16x2ToF8x2Op>(emulate);
  table.add<NVVM::ConvertF8x2ToF16x2Op>(emulate);
  table.add<NVVM::ConvertFloatToTF32Op>(emulate);
  table.add<NVVM::PermuteOp>(emulate);
  table.add(emulateDot<NVVM::DotAccumulate4WayOp>);
  table.add(emulateDot<NVVM::DotAccumulate2WayOp>);

  for (const char *name : {"clock", "clock64", "globaltimer", "globaltimer.lo"})
    table.add(std::string("nvvm.read.ptx.sreg.") + name, [](Operation *, Emitter &emit) {
      emit.replace(emit.call([](Thread &) -> int64_t {
        return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch())
            .count();
      }));
    });
  // A launch starts only when the one before it is done.
  table.ignore({"nvvm.nanosleep", "nvvm.pmevent", "nvvm.griddepcontrol"});
});

} // namespace
} // namespace heddle::cpu
