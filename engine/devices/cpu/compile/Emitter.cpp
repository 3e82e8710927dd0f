#include "devices/cpu/compile/Emitter.h"

#include "devices/cpu/compile/Conventions.h"
#include "dialects/Diagnostics.h"
#include "strings/Text.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

int64_t bitsOf(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * bitsOf(vector.getElementType());
  return isa<LLVM::LLVMPointerType>(type) ? 64 : type.getIntOrFloatBitWidth();
}

size_t bytesOf(Type type) { return llvm::divideCeil(bitsOf(type), 8); }

/// The types of an LLVM aggregate's members; nothing for any other type.
std::optional<SmallVector<Type>> membersOf(Type type) {
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return SmallVector<Type>(array.getNumElements(), array.getElementType());
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type))
    return SmallVector<Type>(record.getBody());
  return std::nullopt;
}

Emulations &registry() {
  static Emulations table;
  return table;
}

} // namespace

SiteId Compilation::siteOf(Location location) {
  auto [known, isNew] = locationIds.try_emplace(location, 0);
  if (SourceRange range = isNew ? sourceRange(location) : SourceRange(); range.begin.line) {
    auto [place, isNewPlace] = siteIds.try_emplace(range, program.sites.size());
    if (isNewPlace)
      program.sites.push_back(range);
    known->second = place->second;
  }
  return known->second;
}

Emitter::Emitter(Compilation &compilation, const LLVMTypeConverter &converter, Operation *op)
    : compilation(compilation), target(compilation.target), builder(op->getLoc(), op),
      converter(converter), op(op) {}

Type Emitter::pointerType(unsigned space) {
  return LLVM::LLVMPointerType::get(builder.getContext(), space);
}

Value Emitter::constant(int64_t value, unsigned bits) {
  Type type = builder.getIntegerType(bits);
  return LLVM::ConstantOp::create(builder, type, APInt(64, value).trunc(bits));
}

Value Emitter::thread() {
  return LLVM::CallOp::create(builder, pointerType(registerSpace), kThreadFunctionName).getResult();
}

Value Emitter::offsetBy(Value pointer, size_t bytes) {
  return LLVM::GEPOp::create(builder, pointer.getType(), builder.getI8Type(), pointer,
                             LLVM::GEPArg(bytes));
}

Value Emitter::threadRegister(size_t offset, Type type) {
  auto load =
      LLVM::LoadOp::create(builder, type ? type : builder.getI32Type(), offsetBy(thread(), offset));
  load.setInvariant(true);
  return load;
}

Value Emitter::blockRegister(size_t offset, Type type) {
  Value block =
      threadRegister(offsetof(ThreadRegisters, blockRegisters), pointerType(registerSpace));
  auto load =
      LLVM::LoadOp::create(builder, type ? type : builder.getI32Type(), offsetBy(block, offset));
  load.setInvariant(true);
  return load;
}

Value Emitter::cast(Value value, Type type) {
  if (value.getType() == type)
    return value;
  Type from = converter.convertType(value.getType()), to = converter.convertType(type);
  if (!from || !to)
    unsupported("on this type");
  auto relabel = [&](Value of, Type as) {
    return of.getType() == as ? of
                              : UnrealizedConversionCastOp::create(builder, as, of).getResult(0);
  };
  value = relabel(value, from);
  bool fromPointer = isa<LLVM::LLVMPointerType>(from), toPointer = isa<LLVM::LLVMPointerType>(to);
  if (from == to)
    return relabel(value, type);
  if (fromPointer && toPointer)
    value = LLVM::AddrSpaceCastOp::create(builder, to, value);
  else if (fromPointer)
    value = LLVM::PtrToIntOp::create(builder, to, value);
  else if (toPointer)
    value = LLVM::IntToPtrOp::create(builder, to, value);
  else if (bitsOf(from) == bitsOf(to))
    value = LLVM::BitcastOp::create(builder, to, value);
  else if (!from.isInteger())
    value = cast(cast(value, builder.getIntegerType(bitsOf(from))), to);
  else if (!to.isInteger())
    value = cast(cast(value, builder.getIntegerType(bitsOf(to))), to);
  else if (bitsOf(from) < bitsOf(to))
    value = LLVM::ZExtOp::create(builder, to, value);
  else
    value = LLVM::TruncOp::create(builder, to, value);
  return relabel(value, type);
}

Value Emitter::address(Value memref, ValueRange indices) {
  auto type = mlir::cast<MemRefType>(memref.getType());
  if (!type.isStrided() || !converter.convertType(type))
    unsupported("on this kind of memref");
  SmallVector<Value> lowered;
  for (Value index : indices)
    lowered.push_back(cast(index, builder.getI64Type()));
  return LLVM::getStridedElementPtr(builder, builder.getLoc(), converter, type,
                                    cast(memref, converter.convertType(type)), lowered);
}

void Emitter::when(Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(builder, condition, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  llvm::SaveAndRestore outside(exchange);
  body();
}

Value Emitter::callAddress(intptr_t function, Type result, ArrayRef<Type> parameters,
                           ArrayRef<Argument> arguments) {
  Value self = thread();
  SmallVector<Value> operands{cast(constant(function, 64), pointerType(0)), self};
  for (auto [argument, parameter] : llvm::zip_equal(arguments, parameters)) {
    // The C calling convention wants narrow integers extended.
    Type type = parameter.isInteger() && bitsOf(parameter) < 32 ? builder.getI32Type() : parameter;
    operands.push_back(
        cast(argument.value ? argument.value : constant(argument.constant, 64), type));
  }
  if (function != reinterpret_cast<intptr_t>(gather))
    LLVM::StoreOp::create(builder, constant(compilation.siteOf(builder.getLoc())),
                          offsetBy(self, offsetof(ThreadRegisters, site)));
  SmallVector<Type> types(ValueRange(operands).drop_front().getTypes());
  auto signature = LLVM::LLVMFunctionType::get(
      result ? result : LLVM::LLVMVoidType::get(builder.getContext()), types);
  return LLVM::CallOp::create(builder, signature, operands).getResult();
}

Value Emitter::exchangeAt(size_t offset, size_t bytes) {
  if (offset + bytes > kRegisterBytes)
    unsupported("with this many operands");
  if (!exchange)
    exchange = cast(offsetBy(thread(), offsetof(Thread, exchange)), pointerType(exchangeSpace));
  return offsetBy(exchange, offset);
}

void Emitter::store(Value value, size_t &offset) {
  if (auto members = membersOf(value.getType())) {
    for (int64_t member = 0; member < int64_t(members->size()); ++member)
      store(builder.createOrFold<LLVM::ExtractValueOp>(value, member), offset);
    return;
  }
  size_t bytes = bytesOf(value.getType());
  if (value.getType().isInteger(1))
    value = cast(value, builder.getI8Type());
  LLVM::StoreOp::create(builder, value, exchangeAt(offset, bytes), /*alignment=*/1);
  offset += bytes;
}

Value Emitter::load(Type type, size_t &offset) {
  if (auto members = membersOf(type)) {
    Value whole = LLVM::PoisonOp::create(builder, type);
    for (auto [member, memberType] : llvm::enumerate(*members))
      whole = LLVM::InsertValueOp::create(builder, whole, load(memberType, offset), member);
    return whole;
  }
  Value address = exchangeAt(offset, bytesOf(type));
  offset += bytesOf(type);
  Type stored = type.isInteger(1) ? builder.getI8Type() : type;
  return cast(LLVM::LoadOp::create(builder, stored, address, /*alignment=*/1), type);
}

size_t Emitter::pack(ValueRange values) {
  size_t offset = 0;
  for (Value value : values)
    store(cast(value, converter.convertType(value.getType())), offset);
  return offset;
}

SmallVector<Value> Emitter::collective(Collective description, ValueRange operands,
                                       TypeRange resultTypes, Membership lanes) {
  Collective &kept = *compilation.keep(std::move(description));
  if (kept.name.empty())
    kept.name = op->getName().getStringRef();
  kept.site = compilation.siteOf(builder.getLoc());
  kept.inputBytes = pack(operands);
  kept.outputOffset = llvm::alignTo(kept.inputBytes, 16);
  auto mask = [](Value given) { return given ? Argument(given) : Argument(int64_t(kAllLanes)); };
  // The order is filled in once all calls have been inlined.
  callPointer(gather, {&kept, mask(lanes.members), mask(lanes.required), int64_t{0}});

  SmallVector<Value> results;
  size_t offset = kept.outputOffset;
  for (Type type : resultTypes)
    results.push_back(cast(load(converter.convertType(type), offset), type));
  kept.outputBytes = offset - kept.outputOffset;
  return results;
}

void Emitter::replace(ValueRange values) {
  for (auto [result, value] : llvm::zip_equal(op->getResults(), values))
    result.replaceAllUsesWith(cast(value, result.getType()));
}

void Emitter::unsupported(const Twine &form) {
  throw Error(Code::Unsupported,
              concat("the CPU device does not emulate '", op->getName().getStringRef().str(), "'",
                     form.isTriviallyEmpty() ? "" : " ", form.str()),
              sourceRange(op->getLoc()));
}

void Emulations::ignore(ArrayRef<StringRef> names) {
  for (StringRef name : names)
    add(name, [](Operation *, Emitter &) {});
}

void Emulations::apply(Operation *module, Compilation &compilation,
                       const LLVMTypeConverter &converter, bool leavesNvgpu) {
  SmallVector<Operation *> ops;
  module->walk([&](Operation *op) {
    if (isDeviceOp(op))
      ops.push_back(op);
  });
  const Emulations &table = registry();
  for (Operation *op : ops) {
    Emitter emit(compilation, converter, op);
    auto found = table.byName.find(op->getName().getStringRef());
    if (found != table.byName.end()) {
      found->second(op, emit);
    } else if (llvm::none_of(table.families, [&](TryToEmulate tries) { return tries(op, emit); })) {
      if (leavesNvgpu && op->getName().getDialectNamespace() == "nvgpu")
        continue;
      emit.unsupported();
    }
    op->erase();
  }
}

bool isDeviceOp(Operation *op) {
  return llvm::is_contained<StringRef>(
             {"gpu", "nvgpu", "nvvm", "ptx", "amdgpu", "rocdl", "observe"},
             op->getName().getDialectNamespace()) ||
         isa<cf::AssertOp, vector::PrintOp, LLVM::InlineAsmOp, LLVM::CallIntrinsicOp>(op);
}

EmulationRegistration::EmulationRegistration(void (*addTo)(Emulations &)) { addTo(registry()); }

} // namespace heddle::cpu
