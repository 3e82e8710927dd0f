// A shuffle reads the same register of every lane. So for each register of the result, this takes
// one for every register that some lane needs there, and each lane then selects its own.
#include "layout/Conversion.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/MatrixMoves.h"
#include "lowering/tile/dispatch/Spill.h"
#include "lowering/tile/dispatch/Variant.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Beyond this many for each register, a store, a barrier and a load are cheaper.
constexpr int64_t kMostShufflesPerRegister = 2;
/// ldmatrix is so cheap that mostly the barrier counts.
constexpr int64_t kShufflesOfABarrier = 8;

struct Routes {
  /// For each register of the result, those of the source that it comes from in any thread.
  std::vector<llvm::SmallSetVector<int64_t, 4>> sources;
  /// Whether every lane has its elements already, though not all in the same registers.
  bool staysInLane = true;

  int64_t shuffles() const {
    int64_t count = 0;
    for (const auto &each : sources)
      count += each.size();
    return staysInLane ? 0 : count;
  }
};

Routes findRoutes(const Layout &from, const Layout &to) {
  Routes routes;
  routes.sources.resize(to.size(Axis::Register));
  // With the same warps on both sides, every warp does as the first one does.
  int64_t warps = from.digits(Axis::Warp) == to.digits(Axis::Warp) ? 1 : to.size(Axis::Warp);
  for (int64_t warp = 0; warp < warps; ++warp)
    for (int64_t lane = 0; lane < to.size(Axis::Lane); ++lane)
      for (auto [reg, sources] : llvm::enumerate(routes.sources)) {
        Coordinates element = to.apply({int64_t(reg), lane, warp});
        int64_t source = from.owner(element).reg;
        sources.insert(source);
        routes.staysInLane = routes.staysInLane && from.apply({source, lane, warp}) == element;
      }
  return routes;
}

struct ConvertByShuffles : VariantOf<ConvertLayoutOp> {
  ConvertByShuffles() : VariantOf("shuffle", 10, Reach::Cluster) {}

  void check(ConvertLayoutOp op, const DispatchContext &context,
             Predicates &require) const override {
    Layout from = *layoutOf(op.getSource().getType()), to = *layoutOf(op.getType());
    if (!require("each warp has its elements already",
                 classifyConversion(from, to) != Conversion::ThroughSharedMemory))
      return;
    int64_t shuffles = findRoutes(from, to).shuffles();
    int64_t registers = to.size(Axis::Register);
    Type element = op.getType().getElementType();
    bool suitsLdmatrix = context.target().features.ldmatrix && element.isIntOrFloat() &&
                         (element.isF32() || context.warps() == 1) && isMadeOfMatrices(to, element);
    int64_t most = suitsLdmatrix ? kShufflesOfABarrier : kMostShufflesPerRegister * registers;
    require("it takes few shuffles, or is forced",
            (shuffles <= most && !isSpilled(registers)) || op->hasAttr(TileDialect::kVariant));
    require.plan = concat(shuffles, " shuffles in each thread");
  }

  Value generate(ConvertLayoutOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout from = *layoutOf(op.getSource().getType()), to = *layoutOf(op.getType());
    Routes routes = findRoutes(from, to);
    SmallVector<Value> held = b.unpack(context.registers(op.getSource())), moved;
    ThreadElements mine(context, to);
    for (auto [reg, sources] : llvm::enumerate(routes.sources)) {
      Indices element = mine[reg];
      Index wanted = ownerOn(Axis::Register, from, element);
      Value lane = b.i32(ownerOn(Axis::Lane, from, element)), chosen;
      for (int64_t source : sources) {
        Value value = held[source];
        if (!routes.staysInLane) {
          auto shuffle = gpu::ShuffleOp::create(b, b.toBits(value), lane, b.i32(context.lanes()),
                                                gpu::ShuffleMode::IDX);
          value = b.fromBits(shuffle.getShuffleResult(), value.getType());
        }
        chosen = chosen ? b.select(b.equal(wanted, source), value, chosen) : value;
      }
      moved.push_back(chosen);
    }
    return b.pack(moved);
  }
};

const Register<ConvertByShuffles> convertByShuffles;

} // namespace
} // namespace heddle::tile
