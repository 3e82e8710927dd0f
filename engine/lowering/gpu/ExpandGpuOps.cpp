#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/Passes.h"
#include "lowering/gpu/Expansions.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/PrintfFormat.h"
#include "lowering/gpu/ThreadBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

/// Null for an op that stays. On a target without clusters, each block is a cluster of its own.
Value expandedId(Operation *op, const Target &target) {
  if (op->getNumResults() != 1 || !isa<gpu::GPUDialect>(op->getDialect()))
    return nullptr;
  ThreadBuilder b(op, target);
  if (!target.features.clusters) {
    if (auto id = dyn_cast<gpu::ClusterIdOp>(op))
      return b.make<gpu::BlockIdOp>(id.getDimension());
    if (auto count = dyn_cast<gpu::ClusterDimOp>(op))
      return b.make<gpu::GridDimOp>(count.getDimension());
    if (isa<gpu::ClusterBlockIdOp, gpu::ClusterDimBlocksOp>(op))
      return b.value(isa<gpu::ClusterDimBlocksOp>(op));
  }
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](gpu::SubgroupIdOp) { return b.value(b.subgroupId()); })
      .Case([&](gpu::NumSubgroupsOp) { return b.value(b.subgroupCount()); })
      .Case([&](gpu::SubgroupSizeOp) { return b.value(target.subgroupSize); })
      .Case([&](gpu::GlobalIdOp id) {
        gpu::Dimension axis = id.getDimension();
        Index start = b.index(b.make<gpu::BlockIdOp>(axis)) * b.blockSize(axis);
        return b.value(start + b.index(b.make<gpu::ThreadIdOp>(axis)));
      })
      .Default([](Operation *) { return Value(); });
}

/// Leaves an upper_bound where --sanitize can check it. A size may reach its bound; an id may not.
Value keepPromise(Operation *op, Value value, const Target &target) {
  auto bound = op->getAttrOfType<IntegerAttr>("upper_bound");
  if (!bound)
    return value;
  ThreadBuilder b(op, target);
  bool isId = op->getName().getStringRef().ends_with("_id");
  auto carrier = arith::AddIOp::create(b, value, b.value(0));
  carrier->setAttr(kPromisedBelowAttr, b.getIndexAttr(bound.getInt() + !isId));
  return carrier;
}

Value castForPrintf(ThreadBuilder &b, Value value, PrintfConversion conversion) {
  Type type = value.getType();
  if (conversion.argument == PrintfArgument::Double)
    return type.isF64() ? value : b.make<arith::ExtFOp>(b.getF64Type(), value);
  Type wanted = b.getIntegerType(conversion.argument == PrintfArgument::Int32 ? 32 : 64);
  if (type.isIndex())
    return b.resize(value, wanted);
  unsigned width = type.getIntOrFloatBitWidth();
  value = b.reinterpret(value, b.getIntegerType(width));
  bool isSigned =
      StringRef("di").contains(conversion.text.back()) && width > 1 && !type.isUnsignedInteger();
  return isSigned && width < wanted.getIntOrFloatBitWidth() ? b.make<arith::ExtSIOp>(wanted, value)
                                                            : b.resize(value, wanted);
}

/// Gives each argument the type that its conversion reads, so that all devices print alike.
LogicalResult matchArgumentsToFormat(gpu::PrintfOp op, const Target &target) {
  std::vector<PrintfConversion> conversions = parsePrintf(op.getFormat());
  auto refuse = [&] { return emitError(op.getLoc(), Code::Argument); };
  if (conversions.size() > op.getArgs().size())
    return refuse() << "the format has " << conversions.size() << " conversions, but only "
                    << op.getArgs().size() << " arguments follow";
  ThreadBuilder b(op, target);
  SmallVector<Value> arguments;
  for (auto [conversion, value] : llvm::zip(conversions, op.getArgs())) {
    if (!conversion.argument)
      return refuse() << "a kernel cannot print with '" << StringRef(conversion.text) << "'";
    if (isa<FloatType>(value.getType()) != (conversion.argument == PrintfArgument::Double))
      return refuse() << "'" << StringRef(conversion.text) << "' cannot print an argument of type "
                      << value.getType();
    arguments.push_back(castForPrintf(b, value, conversion));
  }
  op.getArgsMutable().assign(arguments);
  return success();
}

LogicalResult run(ModuleOp program, const Target &target) {
  if (failed(removeConstantSpace(program)))
    return failure();
  for (auto kernels : program.getOps<gpu::GPUModuleOp>())
    if (failed(expandGpuOps(kernels, target)))
      return failure();
  return success();
}

} // namespace

LogicalResult removeConstantSpace(Operation *program) {
  auto isConstant = [](Type type) {
    auto memref = dyn_cast<BaseMemRefType>(type);
    return memref && isa_and_nonnull<ConstantSpaceAttr>(memref.getMemorySpace());
  };
  bool isWritten = false;
  program->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (isConstant(operand.getType()) && hasEffect<MemoryEffects::Write>(op, operand) &&
          op->getParentOfType<gpu::GPUModuleOp>()) {
        emitError(op->getLoc(), Code::AddressSpace) << "a kernel cannot write to constant memory";
        isWritten = true;
      }
  });
  AttrTypeReplacer replacer;
  replacer.addReplacement([](ConstantSpaceAttr space) -> Attribute {
    return gpu::AddressSpaceAttr::get(space.getContext(), gpu::AddressSpace::Global);
  });
  replacer.recursivelyReplaceElementsIn(program, true, false, true);
  return failure(isWritten);
}

LogicalResult expandIdsAndPrints(gpu::GPUModuleOp kernels, const Target &target) {
  WalkResult walk = kernels.walk([&](Operation *op) -> WalkResult {
    if (auto print = dyn_cast<gpu::PrintfOp>(op))
      return matchArgumentsToFormat(print, target);
    if (Value id = expandedId(op, target)) {
      op->getResult(0).replaceAllUsesWith(keepPromise(op, id, target));
      op->erase();
    }
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult expandGpuOps(gpu::GPUModuleOp kernels, const Target &target) {
  // Ids come after collectives, whose uniformity analysis knows subgroup_id by name. Shared memory
  // comes last, as the others add to it.
  for (auto step : {checkTargetOps, expandCollectives, expandMatricesToWmma, expandMatrixFragments,
                    expandIdsAndPrints, makeSharedBuffersStatic, placeSharedMemory})
    if (failed(step(kernels, target)))
      return failure();
  return success();
}

const NamedPass kExpandGpuOps("gpu-expand-ops",
                              "Rewrite gpu ops into the few that every back end has", run);

} // namespace heddle
