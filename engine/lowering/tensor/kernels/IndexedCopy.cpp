// IREE's scatter, gather and map_scatter. Their loops run over the operand that is not indexed, and
// each thread moves its own elements of that.
#include "dialects/Diagnostics.h"
#include "dialects/iree/ops/IreeOps.h"
#include "lowering/tensor/kernels/Kernel.h"
#include "lowering/tensor/schedule/Configs.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

int64_t rankOf(Value array) { return cast<ShapedType>(array.getType()).getRank(); }

struct IndexedCopy {
  explicit IndexedCopy(Operation *op)
      : op(op), isGather(isa<iree::GatherOp>(op)), input(op->getOperand(0)),
        output(op->getOperands().back()), walked(isGather ? output : input),
        indexed(isGather ? input : output) {
    if (auto map = op->getAttrOfType<DenseI64ArrayAttr>("dimension_map"); map && !isMapped())
      axes = map.asArrayRef();
  }

  bool isMapped() const { return isa<iree::MapScatterOp, iree::MapStoreOp>(op); }
  Value indices() const { return op->getOperand(1); }
  /// The leading loops, which pick a slice each.
  int64_t batchRank() const { return rankOf(walked) - (rankOf(indexed) - std::ssize(axes)); }

  Operation *op;
  bool isGather;
  Value input, output, walked, indexed;
  /// The axis that each component of an index addresses.
  ArrayRef<int64_t> axes;
};

bool regionFits(const IndexedCopy &copy) {
  Region &region = copy.op->getRegion(0);
  if (copy.isGather || region.empty())
    return copy.isGather && region.empty();
  Builder b(copy.op);
  SmallVector<Type> taken(2, getElementTypeOrSelf(copy.input)), given{taken.front()};
  if (copy.isMapped()) {
    taken.assign(rankOf(copy.input), b.getIndexType());
    given.assign(rankOf(copy.output), b.getIndexType());
    given.push_back(b.getI1Type());
  }
  Block &body = region.front();
  return TypeRange(body.getArgumentTypes()) == TypeRange(taken) && body.mightHaveTerminator() &&
         TypeRange(body.back().getOperandTypes()) == TypeRange(given);
}

const char *obstacleTo(Operation *op) {
  bool isMapped = isa<iree::MapScatterOp, iree::MapStoreOp>(op);
  auto isArray = [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return (memref ? memref.isStrided() : isa<RankedTensorType>(type)) &&
           getElementTypeOrSelf(type).isSignlessIntOrIndexOrFloat();
  };
  if (op->getNumOperands() != (isMapped ? 2 : 3) || !llvm::all_of(op->getOperandTypes(), isArray))
    return "it needs tensors or strided memrefs of numbers, and no mask";
  IndexedCopy copy(op);
  if (getElementTypeOrSelf(copy.input) != getElementTypeOrSelf(copy.output) ||
      TypeRange(op->getResultTypes()) != (isa<TensorType>(copy.output.getType())
                                              ? TypeRange(op->getOperands().take_back())
                                              : TypeRange()))
    return "its input, its output and its result do not agree in type";
  if (!regionFits(copy))
    return "its region does not take and yield what the op needs";
  if (isMapped)
    return nullptr;
  auto indices = cast<ShapedType>(copy.indices().getType());
  int64_t depth = copy.axes.size(), batch = copy.batchRank();
  bool isWellFormed = isPermutationVector(copy.axes) && depth <= rankOf(copy.indexed) &&
                      batch >= 0 && indices.getElementType().isIntOrIndex() &&
                      (indices.getRank() == batch
                           ? depth == 1
                           : indices.getRank() == batch + 1 && indices.getShape().back() == depth);
  return isWellFormed ? nullptr
                      : "its indices do not address whole slices of the leading dimensions";
}

Nest nestOf(const IndexedCopy &copy) {
  auto all = AffineMap::getMultiDimIdentityMap(rankOf(copy.walked), copy.op->getContext());
  if (copy.isMapped())
    return Nest::of(IndexedOperand{copy.walked, all});
  // So that the sizes of the indexed array's slices are checked too.
  SmallVector<AffineExpr> slice(copy.axes.size(), getAffineConstantExpr(0, all.getContext()));
  llvm::append_range(slice, all.getResults().drop_front(copy.batchRank()));
  Nest nest =
      Nest::of({{copy.walked, all},
                {copy.indices(), all.getSliceMap(0, copy.batchRank())},
                {copy.indexed, AffineMap::get(all.getNumDims(), 0, slice, all.getContext())}});
  // Slices that may meet are taken in order.
  auto isUnique = copy.op->getAttrOfType<BoolAttr>("unique_indices");
  for (int loop : llvm::seq<int>(copy.batchRank()))
    nest.loops[loop].isReduction = !copy.isGather && isUnique && !isUnique.getValue();
  return nest;
}

void moveElement(const IndexedCopy &copy, Kernel &kernel, Value target, const Point &point) {
  KernelBuilder &b = kernel.b;
  auto read = [&](Value array, ValueRange at) -> Value {
    return memref::LoadOp::create(b, kernel.memoryOf(array), at);
  };
  if (copy.isMapped()) {
    Point there = applyRegion(kernel, copy.op->getRegion(0), point);
    b.setInsertionPointToStart(scf::IfOp::create(b, there.pop_back_val(), false).thenBlock());
    memref::StoreOp::create(b, read(copy.input, point), target, there);
    return;
  }
  Point there(copy.axes.size());
  for (auto [component, axis] : llvm::enumerate(copy.axes)) {
    Point at(ArrayRef(point).take_front(copy.batchRank()));
    at.resize(rankOf(copy.indices()), kernel.b.value(component));
    there[axis] =
        getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getIndexType(), read(copy.indices(), at));
  }
  llvm::append_range(there, ArrayRef(point).drop_front(copy.batchRank()));
  if (copy.isGather) {
    memref::StoreOp::create(b, read(copy.input, there), target, point);
    return;
  }
  Region &region = copy.op->getRegion(0);
  Value update = read(copy.input, point);
  Value old = region.getArgument(1).use_empty() ? update : read(target, there);
  memref::StoreOp::create(b, applyRegion(kernel, region, {update, old}).front(), target, there);
}

} // namespace

LogicalResult replaceIndexedCopy(Operation *op, const Target &target) {
  if (const char *obstacle = obstacleTo(op))
    return emitError(op->getLoc(), Code::Unsupported) << "this op cannot run: " << obstacle;
  IndexedCopy copy(op);
  Nest nest = nestOf(copy);
  Loops order = nest.parallelLoops();
  Schedule schedule = chooseThreadSchedule(nest, order, target);
  std::optional<iree::Translation> translation = iree::translationOf(op);
  if (auto config = iree::configOf(op); followsPipeline(op, translation) && config) {
    if (translation)
      applyTranslation(*translation, schedule);
    applyWorkgroupTiles(*config, nest, schedule);
    for (auto [share, size, tile] : llvm::zip(schedule.threadTile, config->thread, schedule.tile))
      share = size > 0 ? std::gcd(size, tile) : 1;
    remarkOnUnused(op, *config, {"subgroup", "lane", "promote_operands"}, "an indexed copy");
  }

  Kernel kernel(nest, schedule, target, op, op);
  Value result = op->getNumResults() ? op->getResult(0) : nullptr;
  if (result)
    kernel.allocateResult(result, copy.output);
  Value memory = kernel.memoryOf(result ? result : copy.output);
  if (result && !copy.isGather && !copy.output.getDefiningOp<tensor::EmptyOp>())
    memref::CopyOp::create(kernel.b, kernel.memoryOf(copy.output), memory);
  launchThreads(kernel, order, [&](Point point) {
    for (int loop : nest.reductionLoops()) {
      auto inOrder =
          scf::ForOp::create(kernel.b, kernel.b.value(0), kernel.extent(loop), kernel.b.value(1));
      kernel.b.setInsertionPointToStart(inOrder.getBody());
      point[loop] = inOrder.getInductionVar();
    }
    moveElement(copy, kernel, memory, point);
  });
  if (result)
    kernel.replaceResult(result);
  op->erase();
  return success();
}

} // namespace heddle::tensors
