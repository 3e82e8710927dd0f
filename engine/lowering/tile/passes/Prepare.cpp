#include "lowering/tile/passes/Prepare.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/observe/Observe.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/emitter/ExpandWarpOps.h"
#include "lowering/tile/external/ExternalVariants.h"
#include "lowering/tile/passes/Clusters.h"
#include "lowering/tile/passes/LaunchSizes.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int kDeepestCall = 16;
constexpr int64_t kLargestTile = 1 << 20;

bool isTile(Type type) { return isa<TensorType>(type); }

/// Layouts are inferred across a whole kernel, so helpers that work on tiles become part of it.
LogicalResult inlineHelpers(gpu::GPUFuncOp kernel) {
  for (int depth = 0;; ++depth) {
    SmallVector<std::pair<func::CallOp, func::FuncOp>> calls;
    std::function<bool(func::FuncOp, int)> usesTiles = [&](func::FuncOp helper, int budget) {
      bool uses = holdsTiles(helper) || llvm::any_of(helper.getArgumentTypes(), isTile);
      helper.walk([&](func::CallOp call) {
        auto callee = dyn_cast_or_null<func::FuncOp>(call.resolveCallable());
        uses = uses || (callee && callee != helper && budget > 0 && usesTiles(callee, budget - 1));
      });
      return uses;
    };
    kernel.walk([&](func::CallOp call) {
      auto helper = dyn_cast_or_null<func::FuncOp>(call.resolveCallable());
      if (helper && usesTiles(helper, /*budget=*/4))
        calls.emplace_back(call, helper);
    });
    if (calls.empty())
      return success();
    for (auto [call, helper] : calls) {
      if (!helper.getBody().hasOneBlock() || !isa<func::ReturnOp>(helper.front().back()) ||
          depth == kDeepestCall)
        return emitError(call.getLoc(), Code::Unsupported)
               << "a function that works on tiles needs a body of one block that ends in 'return', "
                  "and cannot recurse";
      OpBuilder builder(call);
      IRMapping mapping;
      mapping.map(helper.getArguments(), call.getOperands());
      for (Operation &op : helper.front().without_terminator())
        builder.clone(op, mapping);
      for (auto [result, returned] :
           llvm::zip(call.getResults(), helper.front().back().getOperands()))
        result.replaceAllUsesWith(mapping.lookup(returned));
      call.erase();
    }
  }
}

void eraseUnusedHelpers(gpu::GPUModuleOp module) {
  for (bool erased = true; std::exchange(erased, false);)
    for (auto helper : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if ((holdsTiles(helper) || llvm::any_of(helper.getArgumentTypes(), isTile)) &&
          SymbolTable::symbolKnownUseEmpty(helper, module)) {
        helper.erase();
        erased = true;
      }
}

/// The size that all launches agree on, if it is a constant. A missing one is 1x1x1.
std::optional<std::vector<int32_t>>
launchedSize(gpu::GPUFuncOp kernel, function_ref<std::array<Value, 3>(gpu::LaunchFuncOp)> sizeOf) {
  std::set<std::vector<int32_t>> sizes;
  for (gpu::LaunchFuncOp launch : launchesOf(kernel)) {
    std::vector<int32_t> size;
    for (Value extent : sizeOf(launch))
      size.push_back(
          extent ? std::clamp<int64_t>(getConstantIntValue(extent).value_or(0), 0, INT32_MAX) : 1);
    sizes.insert(size);
  }
  if (sizes.size() != 1 || llvm::is_contained(*sizes.begin(), 0))
    return std::nullopt;
  return *sizes.begin();
}

bool hasClusterOps(gpu::GPUFuncOp kernel) {
  return holds(kernel, [](Operation *op) {
    return isa<TileOp>(op) && cast<TileOp>(op).getScope() == Scope::Cluster;
  });
}

/// Takes them from the launches, if the kernel does not say.
LogicalResult findTeamSizes(gpu::GPUFuncOp kernel, const Target &target) {
  auto unknown = [&](const char *team) {
    return emitError(kernel.getLoc(), Code::Unsupported)
           << "tiles need one constant " << team << " size: launch with constants, or give the "
           << "gpu.func the attribute known_" << team << "_size";
  };
  if (!kernel.getKnownBlockSize()) {
    auto size = launchedSize(kernel, [](gpu::LaunchFuncOp launch) -> std::array<Value, 3> {
      return {launch.getBlockSizeX(), launch.getBlockSizeY(), launch.getBlockSizeZ()};
    });
    if (!size)
      return unknown("block");
    kernel.setKnownBlockSize(*size);
  }
  if (!kernel.getKnownClusterSize() && hasClusterOps(kernel)) {
    auto size = launchedSize(kernel, [](gpu::LaunchFuncOp launch) -> std::array<Value, 3> {
      return {launch.getClusterSizeX(), launch.getClusterSizeY(), launch.getClusterSizeZ()};
    });
    if (!size)
      return unknown("cluster");
    kernel.setKnownClusterSize(*size);
  }
  LaunchShape shape{.grid = clusterSizeOf(kernel), .cluster = clusterSizeOf(kernel)};
  llvm::copy(*kernel.getKnownBlockSize(), shape.block.begin());
  if (std::optional<LimitViolation> broken = checkLaunch(target, shape))
    return emitError(kernel.getLoc(), broken->code) << broken->message;
  return success();
}

LogicalResult checkTileValues(Operation *op) {
  bool hasTiles = false;
  for (Type type : llvm::concat<Type>(TypeRange(op->getOperands()), TypeRange(op->getResults()))) {
    auto tile = dyn_cast<TensorType>(type);
    if (!tile)
      continue;
    hasTiles = true;
    if (!tile.hasStaticShape() || tile.getRank() == 0 || llvm::is_contained(tile.getShape(), 0))
      return emitError(op->getLoc(), Code::Unsupported)
             << "a tensor in a kernel is a register tile, which needs a static shape with at least "
                "one axis and one element, unlike "
             << type;
    double elements = 1;
    for (int64_t extent : tile.getShape())
      elements *= extent;
    if (elements > kLargestTile)
      return emitError(op->getLoc(), Code::InputLimit)
             << type << " is over the limit of " << kLargestTile << " elements in a register tile";
  }
  if (!hasTiles ||
      isa<TileOp, RegionBranchOpInterface, RegionBranchTerminatorOpInterface, tensor::SplatOp,
          observe::ValueOp>(op) ||
      op->hasTrait<OpTrait::Vectorizable>())
    return success();
  if (DenseIntOrFPElementsAttr listed; matchPattern(op, m_Constant(&listed)))
    return success();
  InFlightDiagnostic error = emitError(op->getLoc(), Code::Unsupported);
  if (op->hasTrait<OpTrait::ConstantLike>())
    return error << "a constant tile lists its elements, as in dense<[1, 2]>";
  return error << op->getName() << " does not work on register tiles, which tensors in a kernel "
               << "are; tile, arith, math and scf ops do";
}

LogicalResult checkTeam(TileOp op, KernelState &state) {
  ValueAnalysis &values = state.values;
  Scope scope = std::min(op.getScope(), Scope::Cta);
  int64_t block = values.teamSize(Scope::Cta), team = values.teamSize(scope);
  int64_t unit =
      scope == Scope::Cta && block > state.target.subgroupSize ? state.target.subgroupSize : team;
  if (block % unit != 0)
    return emitError(op.getLoc(), Code::Unsupported)
           << "a block of " << block << " threads does not divide into "
           << (scope == Scope::Warpgroup ? "warpgroups" : "warps") << " of " << unit << " on "
           << state.target.name;
  llvm::BitVector active = values.reach(op->getBlock()).threads;
  if (values.grain(active) < scope)
    return emitError(op.getLoc(), Code::DivergentBarrier)
           << op->getName() << " needs all " << team << " threads of its " << stringifyScope(scope)
           << ", but the conditions around it let through " << active.count() << " of the block's "
           << block << "; move it out, or give it a smaller team with `by warp` or `by thread`";
  return success();
}

LogicalResult checkShape(gpu::GPUFuncOp kernel) {
  if (llvm::any_of(kernel.getArgumentTypes(), isTile))
    return emitError(kernel.getLoc(), Code::Unsupported)
           << "a tensor cannot be passed into a kernel: pass a memref, and use tile.load";
  auto unstructured = kernel.walk([](Region *region) {
    return region->getBlocks().size() > 1 ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (unstructured.wasInterrupted())
    return emitError(kernel.getLoc(), Code::Unsupported)
           << "a kernel with tiles needs structured control flow: use scf rather than branches";
  return success();
}

LogicalResult checkOps(KernelState &state) {
  bool isSound = true;
  state.kernel.walk([&](Operation *op) {
    auto tileOp = dyn_cast<TileOp>(op);
    isSound &= succeeded(checkTileValues(op)) && (!tileOp || succeeded(checkTeam(tileOp, state)));
  });
  return success(isSound);
}

LogicalResult prepare(gpu::GPUFuncOp kernel, const Target &target,
                      std::vector<OpReport> *replaced) {
  if (failed(inlineHelpers(kernel)))
    return failure();
  eraseUnusedHelpers(kernel->getParentOfType<gpu::GPUModuleOp>());
  if (!holdsTiles(kernel))
    return success();
  if (failed(checkShape(kernel)) || failed(findTeamSizes(kernel, target)) ||
      failed(expandWarpOps(kernel, target)) || failed(withTiles(kernel, target, checkOps)))
    return failure();

  if (!externalVariants().empty()) {
    auto offer = [&](KernelState &state) { return applyExternalVariants(state, replaced); };
    if (failed(withTiles(kernel, target, offer)))
      return failure();
    if (target.kind == TargetKind::External)
      return success();
    // The ops that tile.warp ops expand to have to pass the same checks.
    if (failed(expandWarpOps(kernel, target)) || failed(withTiles(kernel, target, checkOps)))
      return failure();
  }
  kernel.walk(deriveCarriedOffsets);
  if (hasClusterOps(kernel))
    prepareClusterOps(kernel);
  return success();
}

} // namespace

LogicalResult prepareTiles(ModuleOp program, const Target &target,
                           std::vector<OpReport> *replaced) {
  loadLoweringDialects(*program.getContext());
  llvm::for_each(kernelsOf(program), copyForLaunchSizes);
  bool allPassed = true;
  for (gpu::GPUFuncOp kernel : kernelsOf(program))
    allPassed &= succeeded(prepare(kernel, target, replaced));
  return success(allPassed);
}

const NamedPass
    kPrepare("tile-prepare",
             "Inline tile helpers, expand tile.warp ops, and check that teams are whole",
             [](ModuleOp program, const Target &target) { return prepareTiles(program, target); });

} // namespace heddle::tile
