// The kernel that suits every op. Threads take turns at the thread tiles of their block's tile, and
// run the body on scalars, with the reductions as plain loops.
#include "lowering/tensor/kernels/LoopTile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

Steps::Values reduceOver(ArrayRef<int> loops, const Member &root, Kernel &kernel, Point point,
                         ValueRange partial) {
  if (loops.empty())
    return LoopTile(kernel, point, {}).apply(root, partial);
  auto step = [&](OpBuilder &, Location, Value counter, ValueRange carried) {
    point[loops.front()] = counter;
    scf::YieldOp::create(kernel.b, reduceOver(loops.drop_front(), root, kernel, point, carried));
  };
  return scf::ForOp::create(kernel.b, kernel.b.value(0), kernel.extent(loops.front()),
                            kernel.b.value(1), partial, step)
      .getResults();
}

void computeOutput(const Plan &plan, Kernel &kernel, const Point &point) {
  LoopTile loopTile(kernel, point, {});
  linalg::LinalgOp root = plan.group.root();
  Loops reductions = plan.nest.reductionLoops();
  Steps::Values start;
  // An empty reduction leaves the output as it was, even if the body never reads it.
  for (auto [output, argument] : llvm::enumerate(root.getRegionOutputArgs()))
    start.push_back(argument.use_empty() && reductions.empty()
                        ? nullptr
                        : loopTile.convert(loopTile.start(plan.group, output), argument.getType()));
  Steps::Values totals = reduceOver(reductions, plan.group.members.front(), kernel, point, start);
  for (auto [total, output] : llvm::zip(totals, root.getDpsInits()))
    total = loopTile.convert(total, getElementTypeOrSelf(output));
  loopTile.finish(plan.group, totals);
}

} // namespace

void emitThreads(const Plan &plan, Kernel &kernel) {
  launchThreads(kernel, outputLoops(plan),
                [&](const Point &point) { computeOutput(plan, kernel, point); });
}

Steps::Values applyRegion(Kernel &kernel, Region &region, ValueRange arguments) {
  IRMapping values;
  values.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    kernel.b.clone(op, values);
  return llvm::map_to_vector(region.front().back().getOperands(),
                             [&](Value yielded) { return values.lookupOrDefault(yielded); });
}

void launchThreads(Kernel &kernel, ArrayRef<int> order, function_ref<void(const Point &)> body) {
  const Schedule &schedule = kernel.schedule;
  KernelBuilder &b = kernel.b;
  int64_t turns = 1;
  for (int loop : order)
    turns *= schedule.tile[loop] / schedule.threadTile[loop];

  kernel.launch(order, [&](Point point) {
    b.loop(kernel.thread(), turns, schedule.threads(), [&](Index rest) {
      Condition inside;
      for (int loop : llvm::reverse(order)) {
        int64_t length = schedule.threadTile[loop];
        Index at = b.index(point[loop]) + rest.takeDigit(schedule.tile[loop] / length) * length;
        point[loop] = b.value(at);
        inside = b.both(inside, b.less(b.index(point[loop]), b.index(kernel.extent(loop))));
      }
      b.when(inside, [&] { kernel.loopOver(order, schedule.threadTile, point, body); });
    });
  });
}

} // namespace heddle::tensors
