// An inner_tiled of a data-tiled kind. Each operand's inner tile is the whole workgroup's share of
// one step, stored in the order in which its subgroups and lanes hold it. So it is read as one run
// of elements, whose layout is that order.
#include "dialects/Diagnostics.h"
#include "dialects/iree/ops/IreeOps.h"
#include "lowering/iree/Instructions.h"
#include "lowering/tensor/kernels/Fragments.h"
#include "lowering/tensor/kernels/Kernel.h"
#include "lowering/tensor/schedule/Configs.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using heddle::iree::TileAxis;

namespace heddle::tensors {
namespace {

/// Subgroups along k would each hold a part of the accumulators. Here one does the work of all, as
/// its slowest registers, and the others repeat it.
Layout layoutOf(const iree::MmaKind &kind, size_t index) {
  LayoutParts parts;
  int64_t stride = 1;
  std::map<char, Digit> subgroups{{'m', Digit::copies(kind.subgroups('m'))},
                                  {'n', Digit::copies(kind.subgroups('n'))}};
  SmallVector<TileAxis> axes = kind.tileAxes(index, /*distributed=*/false);
  for (const TileAxis &axis : llvm::reverse(axes)) {
    Digit digit{axis.size, 0, std::exchange(stride, stride * axis.size)};
    if (axis.kind == TileAxis::Subgroup && axis.dim != 'k')
      subgroups[axis.dim] = digit;
    else
      (axis.kind == TileAxis::Lane ? parts.lanes : parts.registers).push_back(digit);
  }
  parts.shape = {stride};
  parts.warps = {subgroups['n'], subgroups['m'], Digit::copies(kind.subgroups('k'))};
  Layout layout(parts);
  return layout.replicate(Axis::Lane, kind.named->subgroupSize / layout.size(Axis::Lane));
}

class DataTiledKernel {
public:
  DataTiledKernel(iree::InnerTiledOp op, Kernel &kernel)
      : op(op), kind(iree::MmaKind::from(op.getKind())), kernel(kernel), b(kernel.b),
        output(op.getNumOperands() - 1) {}

  void emit(const Point &origin) {
    Value acc = load(output, origin);
    Loops reductions = kernel.nest.reductionLoops();
    if (reductions.empty()) {
      acc = multiply(origin, acc);
    } else {
      Steps steps(kernel, reductions);
      auto step = [&](Value counter, ValueRange carried) {
        return Steps::Values{multiply(steps.at(origin, counter), carried.front())};
      };
      acc = steps.loop(acc, step).getResult(0);
    }
    auto [memory, indices] = place({op->getResult(0), kernel.nest.accesses[output].map}, origin);
    tile::StoreOp::create(b, acc, memory, indices);
  }

private:
  /// The operand with its inner dimensions as one, and where this point's tile starts in that.
  std::pair<Value, Point> place(const IndexedOperand &access, const Point &point) {
    Point indices = applyPermutationMap<Value>(access.map, point);
    SmallVector<ReassociationIndices> groups(indices.size() + 1);
    for (int64_t axis : llvm::seq(access.memoryType().getRank()))
      groups[std::min<size_t>(axis, indices.size())].push_back(axis);
    indices.push_back(kernel.b.value(0));
    return {b.createOrFold<memref::CollapseShapeOp>(kernel.memoryOf(access.value), groups),
            indices};
  }

  Value load(size_t index, const Point &point) {
    auto [memory, indices] = place(kernel.nest.accesses[index], point);
    return kernel.loadTile(memory, indices,
                           tileType(layoutOf(kind, index), getElementTypeOrSelf(memory)),
                           kernel.schedule.promotes(&op->getOpOperand(index)));
  }

  Value multiply(const Point &point, Value acc) {
    Steps::Values operands;
    for (size_t index : llvm::seq(output))
      operands.push_back(toRegisters(b, load(index, point), {kind.subgroups('k')}));
    operands.push_back(toRegisters(b, acc, {}));
    SmallVector<AffineMap> maps(output, b.getMultiDimIdentityMap(1));
    maps.push_back(AffineMap::get(1, 0, b.getContext()));
    return fromRegisters(b, iree::issueInstructions(b, kind, maps, operands), acc.getType());
  }

  iree::InnerTiledOp op;
  iree::MmaKind kind;
  Kernel &kernel;
  KernelBuilder &b;
  size_t output;
};

} // namespace

LogicalResult replaceDataTiled(Operation *operation, const Target &target) {
  auto op = cast<iree::InnerTiledOp>(operation);
  auto kind = iree::MmaKind::from(op.getKind());
  if (!kind.named->runsOn(target))
    return emitError(op.getLoc(), Code::IntrinsicTarget)
           << target.name << " does not have " << kind.name();
  SmallVector<IndexedOperand> operands;
  for (auto [value, map] : llvm::zip(op->getOperands(), op.getIndexingMaps()))
    operands.push_back({value, cast<AffineMapAttr>(map).getValue()});
  Nest nest = Nest::of(operands);
  for (auto [loop, iterator] : llvm::zip(nest.loops, op.getIteratorTypes()))
    loop.isReduction =
        cast<linalg::IteratorTypeAttr>(iterator).getValue() == utils::IteratorType::reduction;
  for (auto [index, loop] : llvm::enumerate(nest.loops))
    if (nest.accesses.back().uses(index) == loop.isReduction)
      return emitError(op.getLoc(), Code::Unsupported)
             << "this op cannot run: its output is not indexed by exactly the parallel loops";

  Schedule schedule{.tile = SmallVector<int64_t>(nest.size(), 1)};
  std::optional<iree::Translation> translation = iree::translationOf(op);
  if (auto config = iree::configOf(op); followsPipeline(op, translation) && config) {
    if (translation)
      applyTranslation(*translation, schedule);
    applyWorkgroupTiles(*config, nest, schedule);
    schedule.promoted = config->promoteOperands;
    remarkOnUnused(op, *config, {"thread", "subgroup", "lane", "serial", "padding", kStagesKey},
                   "a data-tiled matmul");
  }
  schedule.block = {layoutOf(kind, 0).size(Axis::Warp) * kind.named->subgroupSize, 1, 1};

  Kernel kernel(nest, schedule, target, op, op);
  kernel.allocateResult(op->getResult(0), op.getOutputs().front());
  kernel.launch({}, [&](const Point &origin) { DataTiledKernel(op, kernel).emit(origin); });
  kernel.replaceResult(op->getResult(0));
  op.erase();
  return success();
}

} // namespace heddle::tensors
