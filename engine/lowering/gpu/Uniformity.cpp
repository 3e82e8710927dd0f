#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/ThreadBuilder.h"

using namespace mlir;

namespace heddle {
namespace {

class Uniformity {
public:
  explicit Uniformity(bool bySubgroup) : bySubgroup(bySubgroup) {}

  bool isReachedTogether(Operation *op) {
    Operation *parent = op->getParentOp();
    if (!op->getBlock()->isEntryBlock())
      return false;
    if (isa<FunctionOpInterface>(parent))
      return gpu::GPUDialect::isKernel(parent) || isCalledTogether(parent);
    bool runsAlike =
        TypeSwitch<Operation *, bool>(parent)
            .Case([&](scf::ForOp loop) {
              return areUniform({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
            })
            .Case<scf::IfOp, scf::IndexSwitchOp, scf::ExecuteRegionOp, affine::AffineForOp,
                  affine::AffineIfOp, memref::AllocaScopeOp>(
                [&](auto) { return areUniform(parent->getOperands()); })
            .Default([](Operation *) { return false; });
    return runsAlike && isReachedTogether(parent);
  }

private:
  bool isCalledTogether(Operation *function) {
    auto [entry, isNew] = functions.try_emplace(function, false);
    auto calls = SymbolTable::getSymbolUses(function, function->getParentOp());
    if (!isNew || !calls)
      return entry->second;
    bool all = llvm::all_of(*calls, [&](auto call) { return isReachedTogether(call.getUser()); });
    return functions[function] = all;
  }

  bool areUniform(ValueRange all) {
    return llvm::all_of(all, [&](Value value) {
      if (auto known = values.find(value); known != values.end())
        return known->second;
      bool uniform = isUniform(value);
      return values[value] = uniform;
    });
  }

  bool isUniform(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op) {
      if (scf::ForOp loop = scf::getForInductionVarOwner(value))
        return areUniform({loop.getLowerBound(), loop.getStep()});
      if (affine::AffineForOp loop = affine::getForInductionVarOwner(value))
        return areUniform(loop.getControlOperands());
      auto kernel = dyn_cast<gpu::GPUFuncOp>(value.getParentBlock()->getParentOp());
      return kernel && kernel.isKernel() && value.getParentBlock()->isEntryBlock() &&
             !llvm::is_contained(kernel.getPrivateAttributions(), value);
    }
    if (isa<gpu::SubgroupIdOp>(op))
      return bySubgroup;
    if (isa<gpu::AllReduceOp>(op))
      return true;
    if (isa<gpu::ThreadIdOp, gpu::LaneIdOp, gpu::GlobalIdOp, gpu::ShuffleOp, gpu::RotateOp>(op) ||
        isa<NVVM::NVVMDialect, ROCDL::ROCDLDialect, LLVM::LLVMDialect>(op->getDialect()))
      return false;
    return (isa<memref::LoadOp>(op) || (isMemoryEffectFree(op) && op->getNumRegions() == 0)) &&
           areUniform(op->getOperands());
  }

  bool bySubgroup;
  DenseMap<Value, bool> values;
  DenseMap<Operation *, bool> functions;
};

} // namespace

bool isReachedTogether(Operation *op, bool bySubgroup) {
  return Uniformity(bySubgroup).isReachedTogether(op);
}

} // namespace heddle
