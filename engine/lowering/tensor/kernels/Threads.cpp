// The kernel that suits every op. Threads take turns at the thread tiles of their block's tile, and
// run the body on scalars, with the reductions as plain loops.
#include "lowering/tensor/kernels/Patch.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

Steps::Values reduceOver(ArrayRef<int> loops, const Member &root, Kernel &kernel, Point point,
                         ValueRange partial) {
  if (loops.empty())
    return Patch(kernel, point, {}).apply(root, partial);
  auto step = [&](OpBuilder &, Location, Value counter, ValueRange carried) {
    point[loops.front()] = counter;
    scf::YieldOp::create(kernel.b, reduceOver(loops.drop_front(), root, kernel, point, carried));
  };
  return scf::ForOp::create(kernel.b, kernel.index(0), kernel.extent(loops.front()),
                            kernel.index(1), partial, step)
      .getResults();
}

void computeOutput(const Plan &plan, Kernel &kernel, const Point &point) {
  Patch patch(kernel, point, {});
  linalg::LinalgOp root = plan.group.root();
  Loops reductions = plan.nest.reductionLoops();
  Steps::Values start;
  // An empty reduction leaves the output as it was, even if the body never reads it.
  for (auto [output, argument] : llvm::enumerate(root.getRegionOutputArgs()))
    start.push_back(argument.use_empty() && reductions.empty()
                        ? nullptr
                        : patch.convert(patch.start(plan.group, output), argument.getType()));
  Steps::Values totals = reduceOver(reductions, plan.group.members.front(), kernel, point, start);
  for (auto [total, output] : llvm::zip(totals, root.getDpsInits()))
    total = patch.convert(total, getElementTypeOrSelf(output));
  patch.finish(plan.group, totals);
}

} // namespace

void emitThreads(const Plan &plan, Kernel &kernel) {
  launchThreads(kernel, outputLoops(plan),
                [&](const Point &point) { computeOutput(plan, kernel, point); });
}

void launchThreads(Kernel &kernel, ArrayRef<int> order, function_ref<void(const Point &)> body) {
  const Schedule &schedule = kernel.schedule;
  ImplicitLocOpBuilder &b = kernel.b;
  int64_t turns = 1;
  for (int loop : order)
    turns *= schedule.tile[loop] / schedule.threadTile[loop];

  kernel.launch(order, [&](Point point) {
    auto turn = scf::ForOp::create(b, kernel.thread(), kernel.index(turns),
                                   kernel.index(schedule.threads()));
    b.setInsertionPointToStart(turn.getBody());
    Value rest = turn.getInductionVar(), inside = arith::ConstantIntOp::create(b, 1, 1);
    for (int loop : llvm::reverse(order)) {
      Value count = kernel.index(schedule.tile[loop] / schedule.threadTile[loop]);
      Value offset = b.createOrFold<arith::MulIOp>(b.createOrFold<arith::RemUIOp>(rest, count),
                                                   kernel.index(schedule.threadTile[loop]));
      rest = b.createOrFold<arith::DivUIOp>(rest, count);
      point[loop] = b.createOrFold<arith::AddIOp>(point[loop], offset);
      inside = b.createOrFold<arith::AndIOp>(
          inside,
          arith::CmpIOp::create(b, arith::CmpIPredicate::ult, point[loop], kernel.extent(loop)));
    }
    b.setInsertionPointToStart(scf::IfOp::create(b, inside, /*withElseRegion=*/false).thenBlock());
    kernel.loopOver(order, schedule.threadTile, point, body);
  });
}

} // namespace heddle::tensors
