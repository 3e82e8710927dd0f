#include "lowering/host/Temporaries.h"

#include "dialects/Search.h"

#include "mlir/Analysis/Liveness.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle {
namespace {

bool isTemporary(Operation *op) { return op->hasAttr(kTemporaryAttr); }

bool isMemref(Value value) { return isa<BaseMemRefType>(value.getType()); }

/// Whether the op may keep a memref's address in something other than a memref value.
bool hidesAddress(Operation *op, Value memref) {
  if (isa<memref::ExtractAlignedPointerAsIndexOp>(op))
    return mayBecomePointer(op->getResult(0));
  auto storesIt = [&](Type type) {
    return getElementTypeOrSelf(type) == memref.getType() && type != memref.getType();
  };
  auto isOpaque = [](Type type) {
    return !type.isIntOrIndexOrFloat() &&
           !isa<BaseMemRefType, VectorType, ComplexType, gpu::AsyncTokenType>(type);
  };
  return isa<UnrealizedConversionCastOp>(op) || llvm::any_of(op->getOperandTypes(), storesIt) ||
         llvm::any_of(op->getResultTypes(), isOpaque);
}

/// Those that `op`, or anything after it, may use.
SetVector<Value> liveMemrefs(Operation *op, const Liveness &liveness,
                             const SetVector<Value> &memrefs) {
  Liveness::ValueSetT all;
  for (; !isa<FunctionOpInterface>(op); op = op->getParentOp())
    for (Value value : liveness.getLiveness(op->getBlock())->currentlyLiveValues(op))
      if (value.getDefiningOp() != op)
        all.insert(value);
  // In the program's order, so that equal programs give equal code.
  return {llvm::from_range,
          llvm::make_filter_range(memrefs, [&](Value value) { return all.contains(value); })};
}

class Instrumenter {
public:
  explicit Instrumenter(ModuleOp host) : host(host), symbols(host), b(host.getLoc(), host) {
    for (Operation &symbol : *host.getBody())
      if (llvm::any_of(reachableFrom(&symbol, host),
                       [](Operation *reached) { return holds(reached, isTemporary); }))
        allocating.insert(&symbol);
  }

  void run(FunctionOpInterface function) {
    SetVector<Value> memrefs;
    SmallVector<Operation *> sites;
    SmallVector<std::pair<Operation *, Value>> escapes;
    function->walk([&](Operation *op) {
      for (Value memref : llvm::make_filter_range(op->getOperands(), isMemref)) {
        memrefs.insert(memref);
        if (hidesAddress(op, memref))
          escapes.emplace_back(op, memref);
      }
      if (mayAllocate(op))
        sites.push_back(op);
    });
    for (auto [op, memref] : escapes) {
      moveTo(op);
      call(kPinCall, addressOf(memref));
    }
    if (sites.empty())
      return;

    Liveness liveness(function);
    auto needed = llvm::map_to_vector(
        sites, [&](Operation *site) { return liveMemrefs(site, liveness, memrefs); });
    moveTo(&function.front().front());
    Value start = call(kEnterCall, {}, b.getIndexType()).getResult(0);
    for (auto [site, live] : llvm::zip(sites, needed)) {
      moveTo(site);
      SmallVector<Value> operands{start};
      for (Value memref : live)
        operands.push_back(addressOf(memref));
      call((kKeepCall + Twine(live.size())).str(), operands);
      b.setInsertionPointAfter(site);
      if (isTemporary(site))
        call(kAdoptCall, addressOf(site->getResult(0)));
    }
  }

private:
  bool mayAllocate(Operation *op) {
    auto caller = dyn_cast<CallOpInterface>(op);
    if (!caller)
      return isTemporary(op);
    auto callee = dyn_cast<SymbolRefAttr>(caller.getCallableForCallee());
    return !callee || allocating.contains(symbols.lookup(callee.getRootReference()));
  }

  void moveTo(Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
  }

  Value addressOf(Value memref) {
    return memref::ExtractAlignedPointerAsIndexOp::create(b, memref);
  }

  func::CallOp call(StringRef name, ValueRange operands, TypeRange results = {}) {
    if (!symbols.lookup(name)) {
      auto declared =
          func::FuncOp::create(host.getLoc(), name, b.getFunctionType(operands, results));
      declared.setPrivate();
      symbols.insert(declared);
    }
    return func::CallOp::create(b, name, results, operands);
  }

  ModuleOp host;
  SymbolTable symbols;
  ImplicitLocOpBuilder b;
  DenseSet<Operation *> allocating;
};

} // namespace

bool mayBecomePointer(Value address) {
  return llvm::any_of(address.getUsers(), [](Operation *user) {
    return !isa<arith::CmpIOp>(user) && (!isa<arith::ArithDialect>(user->getDialect()) ||
                                         llvm::any_of(user->getResults(), mayBecomePointer));
  });
}

void freeTemporaries(ModuleOp host) {
  if (!holds(host, isTemporary))
    return;
  host.getContext()->loadDialect<func::FuncDialect, memref::MemRefDialect>();
  Instrumenter instrumenter(host);
  for (auto function : llvm::to_vector(host.getOps<FunctionOpInterface>()))
    instrumenter.run(function);
}

} // namespace heddle
