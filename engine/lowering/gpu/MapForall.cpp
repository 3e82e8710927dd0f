// Upstream's transform ops need constant trip counts, and a script. Here each mapped scf.forall
// becomes loops that start at the unit's id and step by the number of units, which is right for
// any launch. A new launch is sized so that each loop runs at most once.
#include "dialects/Search.h"
#include "hardware/Limits.h"
#include "lowering/gpu/NamedPass.h"
#include "lowering/gpu/ThreadBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

namespace heddle {
namespace {

using Triple = std::array<Value, 3>;

/// What a mapping attribute spreads iterations over.
struct Unit {
  enum Kind : uint8_t { Block, Threads, Lane } kind;
  /// For Threads: how many of them act as one.
  int64_t threads = 1;
};

std::optional<Unit> unitOf(scf::ForallOp loop, const Target &target) {
  if (!loop.getMapping() || loop.getMapping()->empty())
    return std::nullopt;
  return TypeSwitch<Attribute, std::optional<Unit>>(*loop.getMapping()->begin())
      .Case([](gpu::GPUBlockMappingAttr) { return Unit{Unit::Block}; })
      .Case([](gpu::GPUThreadMappingAttr) { return Unit{Unit::Threads}; })
      .Case([&](gpu::GPUWarpMappingAttr) { return Unit{Unit::Threads, target.subgroupSize}; })
      .Case([&](gpu::GPUWarpgroupMappingAttr) {
        return Unit{Unit::Threads, 4 * target.subgroupSize};
      })
      .Case([](gpu::GPULaneMappingAttr) { return Unit{Unit::Lane}; })
      .Default([](Attribute) { return std::nullopt; });
}

/// The nearest mapped loop around this one that is, or is not, over blocks. May be null.
scf::ForallOp mappedAround(scf::ForallOp loop, bool overBlocks, const Target &target) {
  while ((loop = loop->getParentOfType<scf::ForallOp>()))
    if (std::optional<Unit> unit = unitOf(loop, target);
        unit && (unit->kind == Unit::Block) == overBlocks)
      break;
  return loop;
}

/// Both loops would follow the same ids, so most pairs of their iterations would never run.
LogicalResult checkNesting(scf::ForallOp loop, Unit unit, const Target &target) {
  scf::ForallOp outer = mappedAround(loop, unit.kind == Unit::Block, target);
  if (!outer || (unit.kind == Unit::Lane && unitOf(outer, target)->threads > 1))
    return success();
  InFlightDiagnostic error = emitError(loop.getLoc(), Code::Unsupported);
  error << "this loop is mapped to " << (unit.kind == Unit::Block ? "blocks" : "threads")
        << " that an outer loop has already taken; merge the two, or drop one mapping";
  error.attachNote(outer.getLoc()) << "this is the outer loop";
  return error;
}

/// Who waits after a loop, so that what follows sees all of its writes.
enum class Meeting : uint8_t { None, Subgroup, Block };

Meeting meetingAfter(scf::ForallOp loop, Unit unit, const Target &target) {
  if (unit.kind == Unit::Block)
    return Meeting::None;
  scf::ForallOp outer = mappedAround(loop, /*overBlocks=*/false, target);
  if (!outer)
    return Meeting::Block;
  return loop->getNextNode() == outer.getTerminator() ? Meeting::None : Meeting::Subgroup;
}

class Mapper {
public:
  Mapper(scf::ForallOp loop, const Target &target)
      : loop(loop), target(target), unit(*unitOf(loop, target)), b(loop.getLoc(), loop),
        mapping(loop.getDeviceMappingAttrs()) {
    for (auto [lower, upper, step] :
         llvm::zip(loop.getLowerBound(b), loop.getUpperBound(b), loop.getStep(b)))
      tripCounts.push_back(make<arith::CeilDivSIOp>(
          make<arith::MaxSIOp>(make<arith::SubIOp>(upper, lower), number(0)), step));
  }

  /// How many units the loop has work for, along x, y and z.
  Triple extents() {
    Triple extents = {number(1), number(1), number(1)};
    for (auto [attribute, count] : llvm::zip(mapping, tripCounts)) {
      Value &extent = extents[attribute.isLinearMapping() ? 0 : attribute.getRelativeIndex()];
      extent = make<arith::MulIOp>(extent, count);
    }
    return extents;
  }

  /// The block that a loop over threads wants. It makes do with less where it cannot tell.
  Extent3 wantedBlock() {
    Extent3 block;
    for (auto [axis, extent] : llvm::enumerate(extents()))
      block[axis] = getConstantIntValue(extent).value_or(axis == 0 ? 128 : 1);
    block[0] = unit.kind == Unit::Lane ? target.subgroupSize : block[0] * unit.threads;
    return block;
  }

  gpu::LaunchOp wrapInLaunch(const Extent3 &block) {
    Triple grid = extents();
    for (auto [axis, extent] : llvm::enumerate(grid))
      extent = make<arith::MinSIOp>(make<arith::MaxSIOp>(extent, number(1)),
                                    number(largestGrid(target, block)[axis]));
    auto launch = gpu::LaunchOp::create(b, grid[0], grid[1], grid[2], number(block[0]),
                                        number(block[1]), number(block[2]));
    b.setInsertionPointToEnd(&launch.getBody().front());
    loop->moveBefore(gpu::TerminatorOp::create(b));
    return launch;
  }

  void distribute(Meeting meeting) {
    auto [ids, counts] = idsAndCounts();
    Triple ends = extents();
    Triple position;
    for (int axis = 2; axis >= 0; --axis) {
      auto strided = scf::ForOp::create(b, ids[axis], ends[axis], counts[axis]);
      b.setInsertionPointToStart(strided.getBody());
      position[axis] = strided.getInductionVar();
    }
    SmallVector<Value> variables(mapping.size());
    SmallVector<size_t> fastestFirst = llvm::to_vector(llvm::seq(mapping.size()));
    llvm::sort(fastestFirst, [&](size_t left, size_t right) {
      return mapping[left].getMappingId() < mapping[right].getMappingId();
    });
    for (size_t index : fastestFirst) {
      Value trip;
      if (mapping[index].isLinearMapping()) {
        trip = make<arith::RemUIOp>(position[0], tripCounts[index]);
        position[0] = make<arith::DivUIOp>(position[0], tripCounts[index]);
      } else {
        trip = position[mapping[index].getRelativeIndex()];
      }
      variables[index] = make<arith::AddIOp>(loop.getLowerBound(b)[index],
                                             make<arith::MulIOp>(trip, loop.getStep(b)[index]));
    }
    IRRewriter rewriter(b);
    rewriter.eraseOp(loop.getTerminator());
    rewriter.inlineBlockBefore(loop.getBody(), &*b.getInsertionPoint(), variables);
    b.setInsertionPoint(loop);
    if (meeting == Meeting::Block)
      gpu::BarrierOp::create(b);
    else if (meeting == Meeting::Subgroup)
      ThreadBuilder(loop, target).subgroupBarrier();
    loop.erase();
  }

private:
  template <typename Op>
  Value make(Value left, Value right) {
    return b.createOrFold<Op>(left, right);
  }
  Value number(int64_t value) { return arith::ConstantIndexOp::create(b, value); }
  template <typename Op>
  Triple alongAxes() {
    return {Op::create(b, gpu::Dimension::x), Op::create(b, gpu::Dimension::y),
            Op::create(b, gpu::Dimension::z)};
  }

  std::pair<Triple, Triple> idsAndCounts() {
    Value zero = number(0), one = number(1);
    if (unit.kind == Unit::Lane) {
      ThreadBuilder threads(loop, target);
      return {{gpu::LaneIdOp::create(b, IntegerAttr()), zero, zero},
              {threads.resize(threads.laneCount(), b.getIndexType()), one, one}};
    }
    bool overBlocks = unit.kind == Unit::Block;
    Triple ids = overBlocks ? alongAxes<gpu::BlockIdOp>() : alongAxes<gpu::ThreadIdOp>();
    Triple counts = overBlocks ? alongAxes<gpu::GridDimOp>() : alongAxes<gpu::BlockDimOp>();
    if (mapping.front().isLinearMapping()) {
      for (int axis : {1, 2}) {
        ids[0] = make<arith::AddIOp>(ids[0], make<arith::MulIOp>(ids[axis], counts[0]));
        counts[0] = make<arith::MulIOp>(counts[0], counts[axis]);
        ids[axis] = zero;
        counts[axis] = one;
      }
    }
    ids[0] = make<arith::DivUIOp>(ids[0], number(unit.threads));
    counts[0] = make<arith::CeilDivUIOp>(counts[0], number(unit.threads));
    return {ids, counts};
  }

  scf::ForallOp loop;
  const Target &target;
  Unit unit;
  ImplicitLocOpBuilder b;
  SmallVector<DeviceMappingAttrInterface> mapping;
  SmallVector<Value> tripCounts;
};

/// A block that has room for each loop over threads in `outer`, within the target's limits.
Extent3 blockFor(scf::ForallOp outer, const Target &target) {
  Extent3 block{1, 1, 1};
  outer.walk([&](scf::ForallOp loop) {
    std::optional<Unit> unit = unitOf(loop, target);
    if (unit && unit->kind != Unit::Block)
      for (auto [extent, wanted] : llvm::zip(block, Mapper(loop, target).wantedBlock()))
        extent = std::max(extent, wanted);
  });
  int64_t room = target.maxThreadsPerBlock;
  for (auto [extent, limit] : llvm::zip(block, target.maxBlock)) {
    extent = std::min({extent, limit, room});
    room /= extent;
  }
  return block;
}

struct MapForall : TargetedPass<MapForall> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MapForall)
  static constexpr StringLiteral argument = "gpu-map-forall";
  static constexpr StringLiteral summary =
      "Spread each mapped scf.forall over its blocks or threads, in a new gpu.launch if need be";

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, gpu::GPUDialect>();
  }

  LogicalResult runFor(ModuleOp program, const Target &target) {
    SmallVector<std::pair<scf::ForallOp, Meeting>> loops;
    WalkResult walk = program.walk<WalkOrder::PreOrder>([&](scf::ForallOp loop) -> WalkResult {
      std::optional<Unit> unit = unitOf(loop, target);
      if (!unit)
        return success();
      loops.emplace_back(loop, meetingAfter(loop, *unit, target));
      return checkNesting(loop, *unit, target);
    });
    if (walk.wasInterrupted())
      return failure();

    for (auto [loop, meeting] : loops) {
      if (loop.getNumResults() || *loop.getDeviceMaskingAttr())
        return emitError(loop.getLoc(), Code::Unsupported)
               << "a mapped scf.forall with "
               << (loop.getNumResults() ? "shared_outs has to be bufferized"
                                        : "a mask has to be mapped")
               << " first, for example by a transform script in the file";
      if (!isDeviceCode(loop)) {
        if (unitOf(loop, target)->kind != Unit::Block)
          return emitError(loop.getLoc(), Code::Unsupported)
                 << "a loop over threads has to be inside a gpu.launch, or inside an scf.forall "
                    "that is mapped to blocks";
        Mapper(loop, target).wrapInLaunch(blockFor(loop, target));
      }
      Mapper(loop, target).distribute(meeting);
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createMapForall(const Target *target) { return MapForall::create(target); }

} // namespace heddle
