#include "backends/host/HostCode.h"

#include "backends/host/WatchStores.h"
#include "backends/llvm/Jit.h"
#include "backends/llvm/Lowering.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/host/HostLowering.h"
#include "lowering/host/Temporaries.h"
#include "lowering/host/Variables.h"
#include "strings/Text.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

class HostTypeConverter : public CoreTypeConverter {
public:
  explicit HostTypeConverter(MLIRContext *context) : CoreTypeConverter(context, {.flat = true}) {
    addConversion([](Type type) -> std::optional<Type> {
      if (isa<gpu::AsyncTokenType, gpu::SparseDnTensorHandleType, gpu::SparseSpMatHandleType,
              gpu::SparseSpGEMMOpHandleType>(type))
        return LLVM::LLVMPointerType::get(type.getContext());
      return std::nullopt;
    });
  }
};

bool isExternal(Operation *symbol) {
  auto interface = dyn_cast_or_null<SymbolOpInterface>(symbol);
  auto global = dyn_cast_or_null<LLVM::GlobalOp>(symbol);
  if (global)
    return !global.getValueOrNull() && !global.getInitializerBlock() &&
           global.getLinkage() != LLVM::Linkage::Internal &&
           global.getLinkage() != LLVM::Linkage::Private;
  return interface && interface.isDeclaration() && isa<FunctionOpInterface>(symbol);
}

/// Holds host code to the listed helpers, which it may only call.
void checkExternals(ModuleOp host, const std::vector<std::string> &helpers) {
  SymbolTable symbols(host);
  Diagnostics errors;
  host.walk([&](Operation *op) {
    auto refuse = [&](std::string message) {
      errors.push_back(
          {Severity::Error, Code::ExternalFunction, std::move(message), sourceRange(op->getLoc())});
    };
    if (isa<LLVM::InlineAsmOp>(op))
      refuse("host code may hold no inline assembly");
    op->getAttrDictionary().walk([&](FlatSymbolRefAttr reference) {
      std::string name = reference.getValue().str();
      if (!isExternal(symbols.lookup(name)))
        return;
      if (!llvm::is_contained(helpers, name))
        refuse(concat("'", name, "' is not one of the external functions that host code may call",
                      didYouMean(name, helpers)));
      else if (!isa<CallOpInterface>(op))
        refuse(concat("the helper function '", name, "' can only be called directly"));
    });
  });
  if (!errors.empty())
    throw Error(std::move(errors));
}

/// So that an assertion that holds costs no call.
void guardAssertions(ModuleOp host) {
  SmallVector<cf::AssertOp> assertions;
  host.walk([&](cf::AssertOp assertion) { assertions.push_back(assertion); });
  for (cf::AssertOp assertion : assertions) {
    OpBuilder builder(assertion);
    auto guard = scf::IfOp::create(builder, assertion.getLoc(), assertion.getArg(), true);
    assertion->moveBefore(guard.elseYield());
  }
}

/// Kernels count on a whole buffer being aligned for any instruction, wherever it lies.
void alignBuffers(ModuleOp host) {
  static constexpr uint64_t kAlignment = 64;
  host.walk([](Operation *op) {
    TypeSwitch<Operation *>(op).Case<memref::AllocaOp, memref::GlobalOp>([&](auto buffer) {
      buffer.setAlignment(std::max(buffer.getAlignment().value_or(1), kAlignment));
    });
  });
}

bool needsRuntime(Operation *op, SymbolTable &symbols) {
  if (auto call = dyn_cast<CallOpInterface>(op)) {
    auto callee = dyn_cast<SymbolRefAttr>(call.getCallableForCallee());
    return callee && isExternal(symbols.lookup(callee.getRootReference()));
  }
  return isa<gpu::AsyncOpInterface, gpu::HostRegisterOp, gpu::HostUnregisterOp,
             gpu::SetDefaultDeviceOp, nvgpu::TmaCreateDescriptorOp, memref::AllocOp,
             memref::DeallocOp, cf::AssertOp, vector::PrintOp>(op);
}

SmallVector<Operation *> runtimeOps(ModuleOp host) {
  SymbolTable symbols(host);
  SmallVector<Operation *> ops;
  host.walk([&](Operation *op) {
    if (needsRuntime(op, symbols))
      ops.push_back(op);
  });
  return ops;
}

class RuntimeCallBuilder {
public:
  RuntimeCallBuilder(ModuleOp host, const TypeConverter &converter)
      : converter(converter), b(host.getLoc(), host.getBodyRegion()),
        pointer(LLVM::LLVMPointerType::get(host.getContext())) {
    runtime = LLVM::LLVMFuncOp::create(
        b, kRuntimeSymbol,
        LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()),
                                    {pointer, b.getI64Type(), pointer}));
    calls = LLVM::GlobalOp::create(b, b.getI8Type(), /*isConstant=*/true, LLVM::Linkage::External,
                                   kCallsSymbol, Attribute());
  }

  /// Replaces `op` by call number `index`, and returns where its values lie.
  std::vector<int> replace(Operation *op, int64_t index) {
    std::vector<int> slots;
    int end = 0;
    for (Type type : llvm::concat<Type>(llvm::to_vector(op->getOperandTypes()),
                                        llvm::to_vector(op->getResultTypes()))) {
      // A kernel may read a vector argument with all its alignment.
      end = isa<VectorType>(type) ? llvm::alignTo(end, kAlignment / 8) : end;
      slots.push_back(end);
      end += llvm::divideCeil(sizeOf(type, op), 8);
    }

    b.setLoc(op->getLoc());
    b.setInsertionPointToStart(&op->getParentOfType<FunctionOpInterface>().front());
    Value frame = LLVM::AllocaOp::create(b, pointer, b.getI64Type(), number(end), kAlignment);
    b.setInsertionPoint(op);
    auto address = [&](int position) -> Value {
      return LLVM::GEPOp::create(b, pointer, b.getI64Type(), frame, LLVM::GEPArg(slots[position]));
    };
    for (auto [position, operand] : llvm::enumerate(op->getOperands())) {
      Value value = castTo(converter.convertType(operand.getType()), operand);
      if (auto integer = dyn_cast<IntegerType>(value.getType()); integer && integer.getWidth() < 64)
        value = LLVM::ZExtOp::create(b, b.getI64Type(), value);
      LLVM::StoreOp::create(b, value, address(position), 8);
    }
    LLVM::CallOp::create(b, runtime,
                         ValueRange{LLVM::AddressOfOp::create(b, calls), number(index), frame});
    for (auto [position, result] : llvm::enumerate(op->getResults())) {
      Value value = LLVM::LoadOp::create(b, converter.convertType(result.getType()),
                                         address(op->getNumOperands() + position), 8);
      result.replaceAllUsesWith(castTo(result.getType(), value));
    }
    op->erase();
    return slots;
  }

private:
  static constexpr int kAlignment = 64;

  int64_t sizeOf(Type type, Operation *op) const {
    Type converted = converter.convertType(type);
    if (!converted)
      throw Error(Code::Unsupported, "host code cannot hold a " + llvm::formatv("{0}", type).str(),
                  sourceRange(op->getLoc()));
    if (isa<LLVM::LLVMStructType, LLVM::LLVMArrayType>(type))
      return DataLayout().getTypeSize(type);
    return elementBytes(type);
  }
  Value number(int64_t value) { return LLVM::ConstantOp::create(b, b.getI64Type(), value); }
  Value castTo(Type type, Value value) {
    return type == value.getType()
               ? value
               : UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  }

  const TypeConverter &converter;
  ImplicitLocOpBuilder b;
  Type pointer;
  LLVM::LLVMFuncOp runtime;
  LLVM::GlobalOp calls;
};

void storeInSlots(llvm::IRBuilder<> &builder, llvm::Value *value, llvm::Value *slots, int &next) {
  llvm::Type *type = value->getType();
  if (type->isAggregateType()) {
    unsigned count =
        type->isStructTy() ? type->getStructNumElements() : type->getArrayNumElements();
    for (unsigned index = 0; index < count; ++index)
      storeInSlots(builder, builder.CreateExtractValue(value, index), slots, next);
    return;
  }
  if (type->isIntegerTy())
    value = builder.CreateZExtOrTrunc(value, builder.getInt64Ty());
  builder.CreateStore(value, builder.CreateConstGEP1_32(builder.getInt64Ty(), slots, next++));
}

void addEntry(llvm::Function &function, const std::string &symbol) {
  llvm::IRBuilder<> builder(function.getContext());
  auto *type =
      llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()}, false);
  auto *entry =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, function.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(function.getContext(), "", entry));
  SmallVector<llvm::Value *> arguments;
  for (llvm::Argument &parameter : function.args())
    arguments.push_back(builder.CreateLoad(
        parameter.getType(),
        builder.CreateConstGEP1_32(builder.getInt64Ty(), entry->getArg(0), parameter.getArgNo())));
  llvm::Value *result = builder.CreateCall(&function, arguments);
  int next = 0;
  if (!result->getType()->isVoidTy())
    storeInSlots(builder, result, entry->getArg(1), next);
  builder.CreateRetVoid();
}

/// Has the code use memory from outside in place of the global, which keeps its initial value.
void externalize(llvm::GlobalVariable &global, const std::string &name) {
  llvm::Module &module = *global.getParent();
  auto *outside = new llvm::GlobalVariable(
      module, global.getValueType(), /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage,
      nullptr, kVariablePrefix + name, nullptr, {}, global.getAddressSpace());
  outside->setAlignment(global.getAlign());
  global.replaceAllUsesWith(outside);
  global.setName(kInitialPrefix + name);
  global.setLinkage(llvm::GlobalValue::ExternalLinkage);
  llvm::Constant *size = llvm::ConstantExpr::getSizeOf(global.getValueType());
  cast<llvm::GlobalVariable>(module.getOrInsertGlobal((kSizePrefix + name).str(), size->getType()))
      ->setInitializer(size);
}

/// Leaves only the entries visible, and keeps LLVM from taking a user's @free for the C library's.
void seal(llvm::Module &module, ArrayRef<std::string> entries, ArrayRef<std::string> variables) {
  for (llvm::GlobalObject &object : module.global_objects()) {
    if (object.isDeclaration())
      continue;
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
    object.setName("host." + object.getName().str());
  }
  // A launch may copy a constant back after a kernel that only seemed to write it.
  for (llvm::GlobalVariable &global : module.globals())
    global.setConstant(false);
  for (const std::string &name : entries)
    if (llvm::Function *function = module.getFunction("host." + name))
      addEntry(*function, entrySymbol(name));
  for (const std::string &name : variables)
    externalize(*module.getNamedGlobal("host." + name), name);
}

} // namespace

std::string entrySymbol(StringRef function) { return ("entry." + function).str(); }

OwningOpRef<ModuleOp> prepareHostCode(ModuleOp program, ArrayRef<std::string> entries,
                                      const std::vector<std::string> &helpers) {
  SymbolTable symbols(program);
  OwningOpRef<ModuleOp> host = extractHostCode(
      program, llvm::map_to_vector(entries, [&](StringRef name) { return symbols.lookup(name); }));
  checkExternals(*host, helpers);
  SmallVector<Attribute> variables;
  for (Operation &op : *host->getBody())
    if (Attribute name = op.getAttr(kVariableAttr))
      variables.push_back(name);
  host.get()->setAttr(kVariablesAttr, ArrayAttr::get(program.getContext(), variables));
  serializeAsync(*host, HostTypeConverter(program.getContext()));
  outlineArrayOps(*host);
  bufferizeHostCode(*host);
  freeTemporaries(*host);
  // Nothing defines a global that is only declared, so it gets memory of its own.
  for (auto global : host->getOps<memref::GlobalOp>())
    if (global.isExternal())
      global.setInitialValueAttr(UnitAttr::get(global.getContext()));
  alignBuffers(*host);
  expandCoreOps(*host, Math::Libm);
  guardAssertions(*host);
  if (Attribute watched = program->getAttr(kWatchedStoresAttr))
    (*host)->setAttr(kWatchedStoresAttr, watched);
  return host;
}

HostObject compileHostCode(ModuleOp prepared, ArrayRef<std::string> entries) {
  HostTypeConverter converter(prepared.getContext());
  OwningOpRef<ModuleOp> host = prepared.clone();
  SmallVector<Operation *> replaced = runtimeOps(*host);
  HostObject object;
  RuntimeCallBuilder calls(*host, converter);
  for (auto [index, op] : llvm::enumerate(replaced))
    object.slots.push_back(calls.replace(op, index));
  for (auto function : llvm::make_early_inc_range(host->getOps<func::FuncOp>()))
    if (function.isExternal())
      function.erase();

  convertToLlvm(*host, converter, [](auto &, auto &) {}, "host code");
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translateToLlvm(*host, context, Math::Libm);
  if (prepared->hasAttr(kWatchedStoresAttr))
    watchStores(*module);
  seal(*module, entries, variablesOf(prepared));
  object.bytes = compileForHost(*module);
  return object;
}

std::vector<RuntimeCall> runtimeCallsOf(const HostCode &code) {
  std::vector<RuntimeCall> calls;
  for (auto [op, slots] : llvm::zip_equal(runtimeOps(*code.prepared), code.object.slots))
    calls.push_back({op, slots, sourceRange(op->getLoc())});
  return calls;
}

} // namespace heddle
