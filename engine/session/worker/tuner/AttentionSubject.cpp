#include "dialects/ElementTypes.h"
#include "lowering/tensor/kernels/Attention.h"
#include "lowering/tensor/schedule/Configs.h"
#include "session/worker/tuner/Subject.h"

#include <map>

using namespace mlir;
using namespace heddle::tensors;

namespace heddle::tuner {
namespace {

class AttentionSubject : public Subject {
public:
  AttentionSubject(Operation *op, AttentionPlan plan, const Target &target)
      : op(op), plan(std::move(plan)), target(target) {}

  Operation *root() const override { return op; }
  Nest nest() const override { return plan.nest; }

  /// Each warp has 16 or 32 whole rows.
  std::vector<std::string> candidates(const Extents &extents, size_t most) const override {
    Schedule usual = planAttention(op, target, extents)->schedule;
    auto doublings = [](int64_t a, int64_t b) { return std::abs(std::log2(double(a) / b)); };
    std::multimap<double, std::string> found{{0, textOf(usual)}};
    for (int64_t rows : {64, 128, 256})
      for (int64_t keys : {32, 64, 128})
        for (int64_t warps : {rows / 16, rows / 32})
          for (int stages : {2, 3, 1}) {
            Schedule schedule = usual;
            schedule.tile[usual.row] = rows;
            schedule.tile[usual.depth] = keys;
            schedule.block = {warps * target.subgroupSize, 1, 1};
            schedule.stages = stages;
            double distance = doublings(rows, usual.tile[usual.row]) +
                              doublings(keys, usual.tile[usual.depth]) +
                              doublings(schedule.threads(), usual.threads()) / 2 +
                              std::abs(stages - usual.stages);
            if (distance > 0 && warps >= 4 &&
                rows < std::max<int64_t>(2 * extents[usual.row], 65) &&
                keys < std::max<int64_t>(2 * extents[usual.depth], 33))
              found.emplace(distance, textOf(schedule));
          }
    std::vector<std::string> texts;
    for (auto &[distance, text] : found)
      if (texts.size() < most)
        texts.push_back(text);
    return texts;
  }

  /// One warp, which so takes neither wgmma nor tcgen05, and no pipelining.
  std::string reference() const override {
    Schedule schedule = plan.schedule;
    schedule.tile[schedule.row] = 16;
    schedule.tile[schedule.depth] = 32;
    schedule.block = {target.subgroupSize, 1, 1};
    schedule.stages = 1;
    return textOf(schedule);
  }

  /// The weights are rounded to the values' type, after a shift that depends on the tile.
  double slack() const override {
    return std::max(2 * epsilon(*toElementType(getElementTypeOrSelf(plan.operands[2].value))),
                    1e-4);
  }

  Extents sample(const Extents &extents) const override {
    Extents sample(extents.size(), 1);
    for (int loop : llvm::seq(plan.nest.size()))
      if (loop == plan.schedule.row || loop == plan.schedule.depth)
        sample[loop] = std::min<int64_t>(extents[loop], 256);
      else if (plan.schedule.tile[loop] > 1)
        sample[loop] = extents[loop];
    return sample;
  }

  Harness harness(const Extents &extents, const std::string &candidate) const override {
    return makeHarness(op, plan.operands, plan.outputs, extents, candidate);
  }

  Work work(const Harness &harness, const Extents &extents) const override {
    Work work;
    harness.module.get().walk([&](Operation *copy) {
      if (std::optional<AttentionPlan> own = planAttention(copy, target, extents))
        work = workOf(own->nest, own->schedule, extents);
    });
    work.rate = Work::Rate::Matrix;
    return work;
  }

private:
  std::string textOf(const Schedule &schedule) const {
    return printAttentionConfig(plan.nest, schedule, target).compilationInfo();
  }

  Operation *op;
  AttentionPlan plan;
  const Target &target;
};

} // namespace

std::unique_ptr<Subject> subjectOfAttention(Operation *op, const Target &target) {
  std::optional<AttentionPlan> plan = planAttention(op, target);
  return plan ? std::make_unique<AttentionSubject>(op, *plan, target) : nullptr;
}

} // namespace heddle::tuner
