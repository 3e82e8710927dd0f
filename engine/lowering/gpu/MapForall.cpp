// Upstream's transform ops need constant trip counts, and a script. Here each mapped scf.forall
// becomes loops that start at the processor's id and step by the number of processors, which is
// right for any launch. A new launch is sized so that each loop runs at most once.
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "hardware/Limits.h"
#include "lowering/Passes.h"
#include "lowering/gpu/ThreadBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

using Triple = std::array<Index, 3>;

/// What a mapping attribute spreads iterations over.
struct Processor {
  enum Kind : uint8_t { Block, Threads, Lane } kind;
  /// For Threads: how many of them act as one.
  int64_t threads = 1;
};

std::optional<Processor> processorOf(scf::ForallOp loop, const Target &target) {
  if (!loop.getMapping() || loop.getMapping()->empty())
    return std::nullopt;
  return TypeSwitch<Attribute, std::optional<Processor>>(*loop.getMapping()->begin())
      .Case([](gpu::GPUBlockMappingAttr) { return Processor{Processor::Block}; })
      .Case([](gpu::GPUThreadMappingAttr) { return Processor{Processor::Threads}; })
      .Case([&](gpu::GPUWarpMappingAttr) {
        return Processor{Processor::Threads, target.subgroupSize};
      })
      .Case([&](gpu::GPUWarpgroupMappingAttr) {
        return Processor{Processor::Threads, 4 * target.subgroupSize};
      })
      .Case([](gpu::GPULaneMappingAttr) { return Processor{Processor::Lane}; })
      .Default([](Attribute) { return std::nullopt; });
}

/// The nearest mapped loop around this one that is, or is not, over blocks. May be null.
scf::ForallOp mappedAround(scf::ForallOp loop, bool overBlocks, const Target &target) {
  while ((loop = loop->getParentOfType<scf::ForallOp>()))
    if (std::optional<Processor> processor = processorOf(loop, target);
        processor && (processor->kind == Processor::Block) == overBlocks)
      break;
  return loop;
}

/// Both loops would follow the same ids, so most pairs of their iterations would never run.
LogicalResult checkNesting(scf::ForallOp loop, Processor processor, const Target &target) {
  scf::ForallOp outer = mappedAround(loop, processor.kind == Processor::Block, target);
  if (!outer || (processor.kind == Processor::Lane && processorOf(outer, target)->threads > 1))
    return success();
  InFlightDiagnostic error = emitError(loop.getLoc(), Code::Unsupported);
  error << "this loop is mapped to " << (processor.kind == Processor::Block ? "blocks" : "threads")
        << " that an outer loop has already taken; merge the two, or drop one mapping";
  error.attachNote(outer.getLoc()) << "this is the outer loop";
  return error;
}

/// Who waits after a loop, so that what follows sees all of its writes.
enum class Meeting : uint8_t { None, Subgroup, Block };

Meeting meetingAfter(scf::ForallOp loop, Processor processor, const Target &target) {
  if (processor.kind == Processor::Block)
    return Meeting::None;
  scf::ForallOp outer = mappedAround(loop, /*overBlocks=*/false, target);
  if (!outer)
    return Meeting::Block;
  return loop->getNextNode() == outer.getTerminator() ? Meeting::None : Meeting::Subgroup;
}

class Mapper {
public:
  Mapper(scf::ForallOp loop, const Target &target)
      : loop(loop), target(target), processor(*processorOf(loop, target)), b(loop.getLoc(), loop),
        mapping(loop.getDeviceMappingAttrs()) {
    for (auto [lower, upper, step] :
         llvm::zip(loop.getLowerBound(b), loop.getUpperBound(b), loop.getStep(b)))
      tripCounts.push_back(b.tripCount(lower, upper, step));
  }

  /// How many processors the loop has work for, along x, y and z.
  Triple extents() {
    Triple extents = {1, 1, 1};
    for (auto [attribute, count] : llvm::zip(mapping, tripCounts)) {
      Index &extent = extents[attribute.isLinearMapping() ? 0 : attribute.getRelativeIndex()];
      extent = extent * count;
    }
    return extents;
  }

  /// The block that a loop over threads wants. It makes do with less where it cannot tell.
  Extent3 wantedBlock() {
    Extent3 block;
    for (auto [axis, extent] : llvm::enumerate(extents()))
      block[axis] = extent.isConstant() ? extent.constant() : axis == 0 ? 128 : 1;
    block[0] =
        processor.kind == Processor::Lane ? target.subgroupSize : block[0] * processor.threads;
    return block;
  }

  gpu::LaunchOp wrapInLaunch(const Extent3 &block) {
    Triple grid = extents();
    for (auto [axis, extent] : llvm::enumerate(grid))
      extent = b.apply<arith::MinSIOp>(b.apply<arith::MaxSIOp>(extent, 1),
                                       largestGrid(target, block)[axis]);
    SmallVector<Value> n = b.values({grid[0], grid[1], grid[2], block[0], block[1], block[2]});
    auto launch = gpu::LaunchOp::create(b, n[0], n[1], n[2], n[3], n[4], n[5]);
    b.setInsertionPointToEnd(&launch.getBody().front());
    loop->moveBefore(gpu::TerminatorOp::create(b));
    return launch;
  }

  void distribute(Meeting meeting) {
    auto [ids, counts] = idsAndCounts();
    Triple ends = extents();
    Triple position;
    for (int axis = 2; axis >= 0; --axis) {
      SmallVector<Value> bounds = b.values({ids[axis], ends[axis], counts[axis]});
      auto strided = scf::ForOp::create(b, bounds[0], bounds[1], bounds[2]);
      b.setInsertionPointToStart(strided.getBody());
      position[axis] = b.index(strided.getInductionVar());
    }
    SmallVector<Value> variables(mapping.size());
    SmallVector<size_t> fastestFirst = llvm::to_vector(llvm::seq(mapping.size()));
    llvm::sort(fastestFirst, [&](size_t left, size_t right) {
      return mapping[left].getMappingId() < mapping[right].getMappingId();
    });
    for (size_t index : fastestFirst) {
      Index trip = mapping[index].isLinearMapping() ? position[0].takeDigit(tripCounts[index])
                                                    : position[mapping[index].getRelativeIndex()];
      Index first = b.index(loop.getLowerBound(b)[index]);
      variables[index] = b.value(first + trip * b.index(loop.getStep(b)[index]));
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
  Triple alongAxes() {
    using enum gpu::Dimension;
    return {b.index(Op::create(b, x)), b.index(Op::create(b, y)), b.index(Op::create(b, z))};
  }

  std::pair<Triple, Triple> idsAndCounts() {
    if (processor.kind == Processor::Lane) {
      ThreadBuilder threads(loop, target);
      return {{b.index(gpu::LaneIdOp::create(b, IntegerAttr())), 0, 0},
              {b.index(threads.resize(threads.laneCount(), b.getIndexType())), 1, 1}};
    }
    bool overBlocks = processor.kind == Processor::Block;
    Triple ids = overBlocks ? alongAxes<gpu::BlockIdOp>() : alongAxes<gpu::ThreadIdOp>();
    Triple counts = overBlocks ? alongAxes<gpu::GridDimOp>() : alongAxes<gpu::BlockDimOp>();
    if (mapping.front().isLinearMapping())
      for (int axis : {1, 2}) {
        ids[0] += std::exchange(ids[axis], 0) * counts[0];
        counts[0] = counts[0] * std::exchange(counts[axis], 1);
      }
    ids[0] = ids[0] / processor.threads;
    counts[0] = b.apply<arith::CeilDivUIOp>(counts[0], processor.threads);
    return {ids, counts};
  }

  scf::ForallOp loop;
  const Target &target;
  Processor processor;
  KernelBuilder b;
  SmallVector<DeviceMappingAttrInterface> mapping;
  Indices tripCounts;
};

/// A block that has room for each loop over threads in `outer`, within the target's limits.
Extent3 blockFor(scf::ForallOp outer, const Target &target) {
  Extent3 block{1, 1, 1};
  outer.walk([&](scf::ForallOp loop) {
    std::optional<Processor> processor = processorOf(loop, target);
    if (processor && processor->kind != Processor::Block)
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

LogicalResult run(ModuleOp program, const Target &target) {
  SmallVector<std::pair<scf::ForallOp, Meeting>> loops;
  WalkResult walk = program.walk<WalkOrder::PreOrder>([&](scf::ForallOp loop) -> WalkResult {
    std::optional<Processor> processor = processorOf(loop, target);
    if (!processor)
      return success();
    loops.emplace_back(loop, meetingAfter(loop, *processor, target));
    return checkNesting(loop, *processor, target);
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
      if (processorOf(loop, target)->kind != Processor::Block)
        return emitError(loop.getLoc(), Code::Unsupported)
               << "a loop over threads has to be inside a gpu.launch, or inside an scf.forall "
                  "that is mapped to blocks";
      Mapper(loop, target).wrapInLaunch(blockFor(loop, target));
    }
    Mapper(loop, target).distribute(meeting);
  }
  return success();
}

} // namespace

const NamedPass kMapForall(
    "gpu-map-forall",
    "Spread each mapped scf.forall over its blocks or threads, in a new gpu.launch if need be",
    run);

} // namespace heddle
