#include "dialects/Diagnostics.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tensor/schedule/Configs.h"
#include "session/worker/tuner/Subject.h"
#include "strings/Text.h"

using namespace mlir;
using namespace heddle::tensors;

namespace heddle::tuner {
namespace {

/// Takes inner loops first, so that those that can be merged still can be.
void sampleLoops(const Loops &loops, int64_t room, const Extents &extents, Extents &sample) {
  for (int loop : llvm::reverse(loops))
    room = llvm::divideCeil(room, sample[loop] = std::min(extents[loop], room));
}

class LinalgSubject : public Subject {
public:
  LinalgSubject(Group group, const Target &target) : group(std::move(group)), target(target) {}

  Operation *root() const override { return group.root(); }
  Nest nest() const override { return group.nest(); }

  std::vector<std::string> candidates(const Extents &extents, size_t most) const override {
    Plan plan = planFor(group);
    for (auto [loop, extent] : llvm::zip(plan.nest.loops, extents))
      loop.guess = extent;
    mergeForDefault(plan, target);
    std::vector<Schedule> schedules = matmulSchedules(plan, target);
    if (schedules.empty() && !wouldLoseProducer())
      schedules = reductionSchedules(plan, target);
    std::optional<iree::Translation> translation = iree::translationOf(root());
    std::vector<std::string> texts;
    for (Schedule schedule : ArrayRef(schedules).take_front(most)) {
      if (translation)
        schedule.denormals = Denormals(translation->denormals);
      texts.push_back(printConfig(plan, schedule, target).compilationInfo());
    }
    return texts;
  }

  /// Each thread computes one output with scalar loops, and no tile op is used.
  std::string reference() const override {
    Nest loops = nest();
    SmallVector<int64_t> workgroup, thread;
    for (const Loop &loop : loops.loops) {
      workgroup.push_back(!loop.isReduction);
      thread.push_back(!loop.isReduction);
    }
    if (Loops order = loops.loopsByStride(group.members.front().written(0)); !order.empty())
      workgroup[order.back()] = 128;
    return ConfigText{concat("#iree_gpu.lowering_config<{workgroup = [",
                             heddle::join(workgroup, ", "), "], thread = [",
                             heddle::join(thread, ", "), "]}>"),
                      "#iree_codegen.translation_info<pipeline = LLVMGPUDistribute "
                      "workgroup_size = [128, 1, 1]>"}
        .compilationInfo();
  }

  /// The terms of a reduction may be any numbers, and are added in another order.
  double slack() const override { return planFor(group).contraction ? 0 : 1e-4; }

  Extents sample(const Extents &extents) const override {
    constexpr int64_t kSide = 256, kLongestRow = 16384, kElements = 1 << 18;
    Plan plan = planFor(group);
    Extents sample(extents.size(), 1);
    if (!matmulSchedules(plan, target).empty()) {
      for (const Loops &loops : {plan.contraction->m, plan.contraction->n, plan.contraction->k})
        sampleLoops(loops, kSide, extents, sample);
      return sample;
    }
    Schedule usual = choosePlainSchedule(plan, target);
    bool isAlongRows = usual.column == kNoLoop || plan.nest.loops[usual.column].isReduction;
    sampleLoops(plan.nest.reductionLoops(), isAlongRows ? kLongestRow : kElements / kSide, extents,
                sample);
    sampleLoops(plan.nest.parallelLoops(), kElements / llvm::product_of(sample), extents, sample);
    return sample;
  }

  Harness harness(const Extents &extents, const std::string &candidate) const override {
    return makeHarness(group, extents, candidate);
  }

  Work work(const Harness &harness, const Extents &extents) const override {
    DiagnosticCollector diagnostics(harness.module.get().getContext(), Code::LoweringConfig);
    FailureOr<SmallVector<Group>> groups = placeOps(*harness.module);
    diagnostics.require(groups);
    FailureOr<Plan> plan = schedulePlan(groups->front(), target);
    diagnostics.require(plan);
    return workOf(plan->nest, plan->schedule, extents);
  }

private:
  /// Only a reduction with no config takes in the elementwise op before it.
  bool wouldLoseProducer() const {
    return !iree::configOf(root()) && llvm::any_of(group.root().getDpsInputs(), [](Value input) {
      auto producer = input.getDefiningOp<linalg::LinalgOp>();
      return producer && producer.getNumReductionLoops() == 0 && producer->hasOneUse();
    });
  }

  Group group;
  const Target &target;
};

} // namespace

std::unique_ptr<Subject> subjectOf(Group group, const Target &target) {
  return std::make_unique<LinalgSubject>(std::move(group), target);
}

} // namespace heddle::tuner
