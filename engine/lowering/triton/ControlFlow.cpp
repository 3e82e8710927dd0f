// Loops, branches, calls, and what a program knows of its grid.
#include "lowering/triton/Translator.h"

#include "dialects/Search.h"
#include "dialects/triton/TritonGpu.h"
#include "hardware/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;

namespace heddle::tt {
namespace {

constexpr int64_t kMostStages = 16;

/// An op that only passes values on keeps its form, with their parts in their place.
template <typename Op>
Parts passThrough(Op op, Translator &t) {
  auto stateOf = [&](Operation *from, ValueRange operands) {
    OperationState state(t.b.getLoc(), from->getName());
    state.addOperands(operands);
    state.addTypes(t.typesOf(from->getResultTypes()));
    state.propertiesAttr = from->getPropertiesAsAttribute();
    return state;
  };
  OperationState state = stateOf(op, t.partsOf(op->getOperands()));
  for (unsigned count = op->getNumRegions(); count; --count)
    state.addRegion();
  Operation *copy = t.b.create(state);
  for (auto [from, to] : llvm::zip(op->getRegions(), copy->getRegions()))
    if (!from.empty() && !t.hasFailed())
      t.translateRegion(from, to, [&](Operation *last, const Parts &operands) {
        t.b.create(stateOf(last, operands));
      });
  return copy->getResults();
}

/// Triton pipelines the loops that multiply matrices, and those that ask for it.
int64_t stagesOf(scf::ForOp loop, const Translator &t) {
  auto stages = loop->getAttrOfType<IntegerAttr>("tt.num_stages");
  if (!stages && !holdsAny<DotOp, CallOp>(loop))
    return 1;
  stages = stages ? stages : t.kernel->getParentOp()->getAttrOfType<IntegerAttr>("tt.num_stages");
  return stages ? stages.getValue().getLimitedValue(kMostStages) : t.target.isAmd() ? 2 : 3;
}

Parts translateLoop(scf::ForOp op, Translator &t) {
  KernelBuilder &b = t.b;
  auto index = [&](Value bound) {
    return op.getUnsignedCmp() ? b.make<arith::IndexCastUIOp>(b.getIndexType(), t[bound])
                               : castIntegers(b, t[bound], b.getIndexType());
  };
  Value first = index(op.getLowerBound()), end = index(op.getUpperBound()),
        step = index(op.getStep());
  auto loop =
      scf::ForOp::create(b, first, end, step, t.partsOf(op.getInitArgs()), [](auto &&...) {});
  // TMA would hide from the sanitizer which pointer an access goes through.
  if (int64_t stages = stagesOf(op, t); stages > 1 && !t.options.sanitize)
    loop->setAttr(tile::TileDialect::kStages, b.getI64IntegerAttr(stages));

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Parts arguments(loop.getBody()->getArguments());
  arguments[0] = castIntegers(b, arguments[0], op.getInductionVar().getType());
  scf::YieldOp::create(b, t.translateBody(*op.getBody(), arguments));
  return loop.getResults();
}

Parts inlineCall(CallOp op, Translator &t) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<FuncOp>(op, op.getCalleeAttr());
  if (callee.isExternal())
    return t.refuse("@" + op.getCallee() + " has no body");
  if (callee == t.kernel || llvm::is_contained(llvm::make_first_range(t.calls), callee))
    return t.refuse("a Triton function cannot call itself");
  t.calls.emplace_back(callee, t.b.getLoc());
  Parts results = t.translateBody(callee.front(), t.partsOf(op.getOperands()));
  t.calls.pop_back();
  return results;
}

/// It stands for a value on a path that does not use it, so any will do.
Parts translatePoison(ub::PoisonOp op, Translator &t) {
  Parts parts;
  for (Type type : t.typesOf(op.getType())) {
    if (!isa<MemRefType>(type)) {
      parts.push_back(t.b.zero(type));
      continue;
    }
    auto same =
        llvm::find_if(t.kernel.getArguments(), [&](Value each) { return t.typeOf(each) == type; });
    if (same == t.kernel.getArguments().end())
      return t.refuse("no argument is a pointer of this type");
    parts.push_back(t[*same]);
  }
  return parts;
}

template <typename Op, typename GpuOp>
Parts translateId(Op op, Translator &t) {
  return {castIntegers(t.b, GpuOp::create(t.b, gpu::Dimension(op.getAxis())), op.getType())};
}

template <typename Op>
Parts translateBarrier(Op, Translator &t) {
  tile::BarrierOp::create(t.b, tile::Scope::Cta);
  return {};
}

Parts translateAssumption(LLVM::AssumeOp op, Translator &t) {
  LLVM::AssumeOp::create(t.b, t[op.getCond()]);
  return {};
}

template <typename Op>
Parts ignore(Op, Translator &) {
  return {};
}

const Rule rules[] = {passThrough<scf::IfOp>,
                      passThrough<scf::WhileOp>,
                      passThrough<scf::IndexSwitchOp>,
                      translateLoop,
                      inlineCall,
                      translatePoison,
                      translateId<ProgramIdOp, gpu::BlockIdOp>,
                      translateId<NumProgramsOp, gpu::GridDimOp>,
                      translateBarrier<gpu::BarrierOp>,
                      translateBarrier<ttg::BarrierOp>,
                      translateAssumption,
                      ignore<DependencyWaitOp>,
                      ignore<LaunchDependentsOp>};

} // namespace
} // namespace heddle::tt
