#include "dialects/Diagnostics.h"
#include "lowering/host/HostLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

/// Everything is ready at once, so a token or group carries nothing, and a value is its contents.
void replaceTypes(ModuleOp host) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](Type type) -> std::optional<Type> {
    if (auto value = dyn_cast<async::ValueType>(type))
      return value.getValueType();
    if (isa<async::TokenType, async::GroupType>(type))
      return IntegerType::get(type.getContext(), 1);
    return std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(host, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void rewrite(Operation *op, IRRewriter &rewriter) {
  rewriter.setInsertionPoint(op);
  auto ready = [&]() -> Value {
    return arith::ConstantIntOp::create(rewriter, op->getLoc(), 1, 1);
  };
  TypeSwitch<Operation *>(op)
      .Case([&](async::ExecuteOp execute) {
        Operation *yield = execute.getBody()->getTerminator();
        rewriter.inlineBlockBefore(execute.getBody(), execute, execute.getBodyOperands());
        SmallVector<Value> results = {ready()};
        llvm::append_range(results, yield->getOperands());
        rewriter.eraseOp(yield);
        rewriter.replaceOp(execute, results);
      })
      .Case<async::AwaitOp, async::AwaitAllOp>([&](auto) {
        rewriter.replaceOp(op, ValueRange(op->getOperands()).take_front(op->getNumResults()));
      })
      .Case([&](async::CreateGroupOp) { rewriter.replaceOp(op, ready()); })
      .Case([&](async::AddToGroupOp) { rewriter.eraseOp(op); })
      .Case([&](async::CallOp call) {
        rewriter.replaceOpWithNewOp<func::CallOp>(op, call.getCallee(), op->getResultTypes(),
                                                  op->getOperands());
      })
      .Case([&](async::ReturnOp) {
        SmallVector<Value> results(op->getOperands());
        if (op->getParentOfType<async::FuncOp>().getNumResults() > results.size())
          results.insert(results.begin(), ready());
        rewriter.replaceOpWithNewOp<func::ReturnOp>(op, results);
      })
      .Case([&](async::FuncOp function) {
        auto plain = func::FuncOp::create(rewriter, op->getLoc(), function.getName(),
                                          function.getFunctionType());
        plain.setPrivate();
        plain.getBody().takeBody(function.getBody());
        rewriter.eraseOp(op);
      });
}

bool needsState(Operation *op) {
  StringRef name = op->getName().stripDialect();
  return name.starts_with("runtime.") || name.starts_with("coro.") ||
         (isa<async::AddToGroupOp>(op) && !op->use_empty());
}

} // namespace

void serializeAsync(ModuleOp host, const TypeConverter &converter) {
  SmallVector<Operation *> ops;
  host.walk([&](Operation *op) {
    if (isa_and_nonnull<async::AsyncDialect>(op->getDialect()))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  host.getContext()->loadDialect<arith::ArithDialect, func::FuncDialect>();
  if (llvm::any_of(ops, needsState))
    return lowerAsyncRuntime(host, converter);
  replaceTypes(host);
  IRRewriter rewriter(host.getContext());
  for (Operation *op : ops)
    rewrite(op, rewriter);
}

} // namespace heddle
