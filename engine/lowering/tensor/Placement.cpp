#include "lowering/tensor/Placement.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/iree/Config.h"
#include "lowering/tensor/Body.h"
#include "lowering/tensor/Softmax.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::tensors {
namespace {

/// In iterations of the op's body. The second takes the host about a millisecond.
constexpr double kWorthALaunch = 1 << 12;
constexpr double kWorthRepeatedLaunches = 1 << 22;

constexpr StringLiteral kHasOwnKernels = "heddle.has_own_kernels";

bool becomesLaunch(Operation *op) {
  return isa<gpu::LaunchOp>(op) ||
         (isa<scf::ForallOp, scf::ParallelOp>(op) && op->hasAttr("mapping"));
}

bool isConfigured(Operation *op) { return iree::configOf(op) || iree::translationOf(op); }

bool usesDeviceMemory(Operation *op) {
  return llvm::any_of(op->getOperands(), [](Value operand) {
    while (auto view = operand.getDefiningOp<ViewLikeOpInterface>())
      operand = view.getViewSource();
    auto allocation = operand.getDefiningOp<gpu::AllocOp>();
    return allocation && !allocation.getHostShared();
  });
}

/// NaN if it is dynamic.
double iterationsOf(LinalgOp op) {
  double count = 1;
  for (int64_t extent : op.getStaticLoopRanges())
    count *= ShapedType::isDynamic(extent) ? NAN : extent;
  return count;
}

bool isInLoop(Operation *op) {
  for (; !isa<func::FuncOp>(op); op = op->getParentOp())
    if (isa<LoopLikeOpInterface, LinalgOp, tensor::GenerateOp>(op->getParentOp()) ||
        op->getBlock()->isReachable(op->getBlock()))
      return true;
  return false;
}

/// The functions that a loop calls, directly or not.
DenseSet<Operation *> findRepeatedFunctions(ModuleOp program) {
  SymbolTable symbols(program);
  DenseSet<Operation *> repeated;
  for (bool grew = true; std::exchange(grew, false);)
    for (auto caller : program.getOps<func::FuncOp>())
      caller.walk([&](func::CallOp call) {
        Operation *callee = symbols.lookup(call.getCallee());
        if (callee == caller || repeated.contains(caller) || isInLoop(call))
          grew |= repeated.insert(callee).second;
      });
  return repeated;
}

LogicalResult checkRequests(ModuleOp program) {
  auto checked = program.walk([](Operation *op) -> WalkResult {
    Attribute request = op->getDiscardableAttr(kRunOn);
    auto place = dyn_cast_if_present<StringAttr>(request);
    if (!request || (place && (place == "host" || place == "device")))
      return success();
    return emitError(op->getLoc(), Code::InvalidIr)
           << kRunOn << R"( is "host" or "device", not )" << request;
  });
  return failure(checked.wasInterrupted());
}

/// Splits ops that have no loops of their own, and takes sizes from before the ops that keep them,
/// so that more ops can share a kernel.
LogicalResult normalize(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([](Operation *op) {
    auto softmax = dyn_cast<linalg::SoftmaxOp>(op);
    if (iree::configOf(op) &&
        (softmax ? !passesConfigOn(softmax) : isa<linalg::PackOp, linalg::UnPackOp>(op)))
      emitRemark(op->getLoc(), Code::LoweringConfig)
          << "this op's config has no effect, since the op is split into simpler ones";
  });
  // lowerPack and lowerUnPack fail on dynamic tiles, and then change nothing.
  function.walk([&](linalg::PackOp op) { (void)linalg::lowerPack(rewriter, op); });
  function.walk([&](linalg::UnPackOp op) { (void)linalg::lowerUnPack(rewriter, op); });
  if (function.walk([](linalg::SoftmaxOp op) { return WalkResult(splitSoftmax(op)); })
          .wasInterrupted())
    return failure();
  function.walk([](tensor::DimOp size) {
    while (auto producer = size.getSource().getDefiningOp<LinalgOp>())
      size.getSourceMutable().set(
          producer.getDpsInits()[cast<OpResult>(size.getSource()).getResultNumber()]);
  });
  return success();
}

class Placer {
public:
  explicit Placer(ModuleOp program)
      : program(program), keepsRestOnHost(hasOwnKernels(program)),
        repeatedFunctions(findRepeatedFunctions(program)) {}

  void mark(func::FuncOp function) {
    SmallVector<LinalgOp> ops = opsOf(function);
    bool hasLargeOp = llvm::any_of(ops, [&](LinalgOp op) { return isLarge(op); });
    for (LinalgOp op : ops)
      if (!obstacleToKernel(op) && requestedPlace(op) != "host" && !isConfigured(op) &&
          goesToDevice(op, hasLargeOp))
        op->setAttr(kPlacedAttr, UnitAttr::get(op.getContext()));
  }

  LogicalResult place(func::FuncOp function, SmallVector<Group> &groups) {
    SmallVector<LinalgOp> ops = opsOf(function);
    bool hasLargeOp = llvm::any_of(ops, [&](LinalgOp op) { return isLarge(op); });
    // An op that would not get a kernel of its own may still join another's.
    DenseSet<Operation *> roots, free;
    for (LinalgOp op : ops) {
      const char *obstacle = obstacleToKernel(op);
      if (obstacle && (op->hasAttr(kRunOn) || iree::configOf(op)) && requestedPlace(op) != "host")
        return emitError(op.getLoc(), Code::Unsupported)
               << "this op cannot become a kernel: " << obstacle;
      if (obstacle || requestedPlace(op) == "host")
        continue;
      free.insert(op);
      if (goesToDevice(op, hasLargeOp))
        roots.insert(op);
    }

    // Fills come last, since most of them join the op that follows.
    auto fills = llvm::filter_to_vector(ops, llvm::IsaPred<linalg::FillOp>);
    llvm::erase_if(ops, llvm::IsaPred<linalg::FillOp>);
    ops.append(fills);
    for (LinalgOp root : ops) {
      bool isIdleFill = isa<linalg::FillOp>(root) && root->getNumResults() && !iree::configOf(root);
      if (isIdleFill || !roots.contains(root) || !free.contains(root))
        continue;
      Group &group = groups.emplace_back(formGroup(root, [&](Operation *op) {
        return free.contains(op) && (!iree::configOf(op) || iree::configOf(root));
      }));
      for (const Member &member : group.members)
        free.erase(member.op);
      for (linalg::FillOp fill : group.fills)
        free.erase(fill);
    }
    return success();
  }

private:
  SmallVector<LinalgOp> opsOf(func::FuncOp function) const {
    SmallVector<LinalgOp> ops;
    function.walk([&](LinalgOp op) {
      if (isInHostCode(op, program) && !isEmpty(op))
        ops.push_back(op);
    });
    return ops;
  }

  bool isLarge(LinalgOp op) const {
    return !isa<linalg::FillOp, linalg::CopyOp>(op) && !obstacleToKernel(op) && !isRepeated(op) &&
           !(iterationsOf(op) < kWorthALaunch) && requestedPlace(op) != "host";
  }

  bool isRepeated(Operation *op) const {
    return isInLoop(op) || repeatedFunctions.contains(op->getParentOfType<func::FuncOp>());
  }

  bool goesToDevice(LinalgOp op, bool hasLargeOp) const {
    if (op->hasAttr(kPlacedAttr) || requestedPlace(op) == "device" || isConfigured(op) ||
        usesDeviceMemory(op))
      return true;
    if (keepsRestOnHost)
      return false;
    return isRepeated(op) ? iterationsOf(op) >= kWorthRepeatedLaunches : hasLargeOp;
  }

  ModuleOp program;
  bool keepsRestOnHost;
  DenseSet<Operation *> repeatedFunctions;
};

} // namespace

bool hasOwnKernels(Operation *root) {
  return holds(root, [](Operation *op) {
    // A script may well make kernels, and has to find the ops that it expects.
    return op->hasAttr(kHasOwnKernels) || becomesLaunch(op) ||
           isa<gpu::GPUModuleOp, gpu::BinaryOp>(op) ||
           op->getName().getDialectNamespace() == "transform" ||
           (op->getNumRegions() && isConfigured(op));
  });
}

void rememberOwnKernels(ModuleOp program) {
  if (hasOwnKernels(program))
    program->setAttr(kHasOwnKernels, UnitAttr::get(program.getContext()));
}

StringRef requestedPlace(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto place = op->getAttrOfType<StringAttr>(kRunOn))
      return place;
  return {};
}

bool isInHostCode(Operation *op, ModuleOp program) {
  while (op->getParentOp() != program && !becomesLaunch(op))
    op = op->getParentOp();
  return isa<func::FuncOp>(op);
}

LogicalResult markPlacedOps(ModuleOp program) {
  Placer placer(program);
  for (auto function : program.getOps<func::FuncOp>()) {
    if (failed(normalize(function)))
      return failure();
    placer.mark(function);
  }
  return success();
}

FailureOr<SmallVector<Group>> placeOps(ModuleOp program) {
  if (failed(checkRequests(program)))
    return failure();
  Placer placer(program);
  SmallVector<Group> groups;
  for (auto function : program.getOps<func::FuncOp>()) {
    if (failed(normalize(function)) || failed(placer.place(function, groups)))
      return failure();
  }
  return groups;
}

} // namespace heddle::tensors
