#include "lowering/tile/blackwell/Issuer.h"

#include "dialects/tile/TensorMemory.h"
#include "lowering/tile/hopper/Replay.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class Issuer : public Replay {
public:
  Issuer(KernelBuilder &builder, const Role &role, const SpecializationPlan &plan, Supply &supply,
         TensorMmas &mmas)
      : Replay(builder, role), plan(plan), supply(supply), mmas(mmas) {}

private:
  void before(Operation *op) override {
    for (const CopyGroup &group : plan.groups)
      if (group.firstReader == op && group.isReadBy(role)) {
        Value slot = AcquireOp::create(b, op->getLoc(), supply.pipes[&group]);
        for (CopyOp copy : group.copies)
          mapping.map(copy.getTarget(), supply.slotOf(b, copy, slot));
      }
    for (MmaOp mma : role.mmas)
      mmas.issueBefore(b, mma, op);
  }

  void after(Operation *op) override {
    for (MmaOp mma : role.mmas)
      mmas.issueAfter(b, mma, op, mapping);
    for (const CopyGroup &group : plan.groups)
      if (group.lastReader == op && group.isReadBy(role))
        SignalOp::create(b, op->getLoc(), supply.pipes[&group], /*releases=*/true,
                         plan.isMulticast(group), Scope::Thread);
  }

  const SpecializationPlan &plan;
  Supply &supply;
  TensorMmas &mmas;
};

} // namespace

void buildIssuer(KernelBuilder &builder, const Role &issuer, const SpecializationPlan &plan,
                 const PersistentGrid &grid, Supply &supply, TensorMmas &mmas) {
  Issuer(builder, issuer, plan, supply, mmas).replay(grid.loop);
}

} // namespace heddle::tile
