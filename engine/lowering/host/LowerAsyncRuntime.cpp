// The async.runtime and async.coro ops, in program order. A coroutine never really suspends, and a
// token, value or group is a cell that lives until the call from outside returns.
#include "dialects/Diagnostics.h"
#include "lowering/host/HostLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/Async/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

/// A cell begins with one of these. A group has the worst of its members'.
enum class State : uint8_t { Pending, Ready, Failed };
/// There follows a group's count of members, or a value's contents.
constexpr int64_t kContentsOffset = 64;

class Lowering {
public:
  Lowering(Operation *op, const TypeConverter &converter)
      : op(op), converter(converter), b(op->getLoc(), op),
        pointer(LLVM::LLVMPointerType::get(op->getContext())) {}

  /// Null for an op with no result.
  Value lower() {
    using namespace async;
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](RuntimeCreateOp create) {
          auto value = dyn_cast<ValueType>(create.getType());
          return allocate(State::Pending, value ? value.getValueType() : b.getI64Type());
        })
        .Case([&](RuntimeCreateGroupOp) {
          Value group = allocate(State::Ready, b.getI64Type());
          LLVM::StoreOp::create(b, number(0), contents(group));
          return group;
        })
        .Case([&](RuntimeSetAvailableOp) { return store(number(State::Ready), cell(0)); })
        .Case([&](RuntimeSetErrorOp) { return store(number(State::Failed), cell(0)); })
        .Case([&](RuntimeIsErrorOp) {
          return compare(arith::CmpIPredicate::eq, load(cell(0)), State::Failed);
        })
        .Case<RuntimeAwaitOp, RuntimeAwaitAndResumeOp>([&](auto) { return requireSet(cell(0)); })
        .Case([&](RuntimeStoreOp) {
          Value value = op->getOperand(0);
          return store(castTo(stored(value.getType()), value), contents(cell(1)));
        })
        .Case([&](RuntimeLoadOp load) {
          return LLVM::LoadOp::create(b, stored(load.getType()), contents(cell(0)));
        })
        .Case([&](RuntimeAddToGroupOp) { return addToGroup(cell(0), cell(1)); })
        .Case([&](RuntimeNumWorkerThreadsOp) { return arith::ConstantIndexOp::create(b, 1); })
        .Case([&](CoroSuspendOp suspend) {
          cf::BranchOp::create(b, suspend.getResumeDest());
          return Value();
        })
        .Default([&](Operation *) {
          return op->getNumResults() ? LLVM::ZeroOp::create(b, pointer) : Value();
        });
  }

  Value castTo(Type type, Value value) {
    return type == value.getType()
               ? value
               : UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  }

private:
  Value cell(int operand) { return castTo(pointer, op->getOperand(operand)); }
  Value number(auto value) { return arith::ConstantIntOp::create(b, int64_t(value), 64); }
  Value load(Value address) { return LLVM::LoadOp::create(b, b.getI64Type(), address); }
  Value store(Value value, Value address) {
    LLVM::StoreOp::create(b, value, address);
    return {};
  }
  Value contents(Value of) {
    return LLVM::GEPOp::create(b, pointer, b.getI8Type(), of, LLVM::GEPArg(kContentsOffset));
  }
  Value compare(arith::CmpIPredicate how, Value state, State with) {
    return arith::CmpIOp::create(b, how, state, number(with));
  }

  Type stored(Type type) {
    Type converted =
        isa<async::AsyncDialect>(type.getDialect()) ? pointer : converter.convertType(type);
    if (!converted)
      throw Error(Code::Unsupported, llvm::formatv("async.runtime cannot hold a {0}", type),
                  sourceRange(op->getLoc()));
    return converted;
  }

  Value allocate(State state, Type type) {
    int64_t bytes = kContentsOffset + DataLayout().getTypeSize(stored(type));
    Value buffer = memref::AllocOp::create(b, MemRefType::get({bytes}, b.getI8Type()));
    Value address = arith::IndexCastOp::create(
        b, b.getI64Type(), memref::ExtractAlignedPointerAsIndexOp::create(b, buffer));
    Value start = LLVM::IntToPtrOp::create(b, pointer, address);
    store(number(state), start);
    return start;
  }

  Value requireSet(Value awaited) {
    cf::AssertOp::create(b, compare(arith::CmpIPredicate::ne, load(awaited), State::Pending),
                         "this needs what only later code sets, but async code runs in program "
                         "order");
    return {};
  }

  Value addToGroup(Value member, Value group) {
    requireSet(member);
    Value theirs = load(member), ours = load(group), rank = load(contents(group));
    store(arith::MaxUIOp::create(b, theirs, ours), group);
    Value count = arith::AddIOp::create(b, rank, number(1));
    store(count, contents(group));
    return arith::IndexCastOp::create(b, b.getIndexType(), rank);
  }

  Operation *op;
  const TypeConverter &converter;
  ImplicitLocOpBuilder b;
  Type pointer;
};

} // namespace

void lowerAsyncRuntime(ModuleOp host, const TypeConverter &converter) {
  MLIRContext *context = host.getContext();
  context->loadDialect<cf::ControlFlowDialect, LLVM::LLVMDialect, memref::MemRefDialect>();
  DiagnosticCollector diagnostics(context, Code::Unsupported);
  PassManager passes(context);
  // The launches name kernels that are not in this module.
  passes.enableVerifier(false);
  passes.addPass(createAsyncFuncToAsyncRuntimePass());
  passes.addPass(createAsyncToAsyncRuntimePass());
  diagnostics.require(passes.run(host));

  host.walk([&](Operation *op) {
    if (!isa_and_nonnull<async::AsyncDialect>(op->getDialect()))
      return;
    Lowering lowering(op, converter);
    if (Value result = lowering.lower())
      op->getResult(0).replaceAllUsesWith(lowering.castTo(op->getResult(0).getType(), result));
    op->erase();
  });
  IRRewriter rewriter(context);
  (void)eraseUnreachableBlocks(rewriter, host->getRegions());
  // `passthrough` marks a coroutine for LLVM, and these functions are none any more.
  for (auto function : host.getOps<func::FuncOp>())
    function->removeAttr("passthrough");

  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) -> std::optional<Type> {
    if (isa<async::AsyncDialect>(type.getDialect()))
      return LLVM::LLVMPointerType::get(context);
    return std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(host, true, false, true);
}

} // namespace heddle
