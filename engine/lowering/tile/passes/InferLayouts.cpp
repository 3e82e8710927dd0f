// Tiles that are tied together by elementwise ops or control flow form a group, which gets one
// layout. Groups are settled in order of how much it matters: layouts that the user wrote, then
// those of MMAs, then whatever follows from those through reductions, broadcasts and
// transposes, and last the rest, largest first, for coalescing.
//
// A shape that the team does not divide gets a larger, padded layout. Elementwise ops compute on
// the padding too; accesses and reductions mask it.
//
// Nothing can fail to fit. An op that ends up with another layout than it needs gets a conversion.
#include "lowering/tile/passes/Constants.h"
#include "lowering/tile/passes/Remarks.h"
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Diagnostics.h"
#include "layout/Conversion.h"
#include "lowering/tile/Scales.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/Exchange.h"
#include "lowering/tile/dispatch/LayoutRules.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kMostRegisters = 4096;

bool isTile(Value value) { return isa<TensorType>(value.getType()); }

struct Group {
  SmallVector<Value> tiles;
  std::optional<Layout> layout;
  /// The first op that says which team holds the tiles.
  TileOp witness;
  bool mayPad = true;

  ShapedType type() const { return cast<ShapedType>(tiles.front().getType()); }
};

/// Tiles that cost nothing to make are made again for each use, so that they tie nothing together.
void cloneCheapTiles(gpu::GPUFuncOp kernel) {
  SmallVector<Operation *> cheap;
  kernel.walk([&](Operation *op) {
    if (isa<arith::ConstantOp, tensor::SplatOp, IotaOp>(op) && isTile(op->getResult(0)))
      cheap.push_back(op);
  });
  for (Operation *op : cheap) {
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
      use.set(OpBuilder(use.getOwner()).clone(*op)->getResult(0));
    op->erase();
  }
}

class Inference {
public:
  explicit Inference(KernelState &state) : state(state) {}

  LogicalResult run() {
    state.kernel.walk([&](AllocOp buffer) { arrange(buffer); });
    state.kernel.walk([&](MmaOp mma) {
      if (mma.getScales().empty() || mma.getIntrinsic() || mma->hasAttr(TileDialect::kVariant) ||
          variantFor(mma, state))
        return;
      remarkOnScales(mma, state.target);
      applyScalesFirst(mma);
    });
    cloneCheapTiles(state.kernel);
    state.kernel.walk([&](TileOp op) { ops.push_back(op); });
    formGroups();
    if (failed(findTeams()) || failed(takeWrittenLayouts()))
      return failure();
    keepPaddingFromThreads();
    if (failed(askVariants()))
      return failure();
    settleTheRest();
    if (failed(writeLayouts()))
      return failure();
    for (TileOp op : ops)
      reconcile(op);
    loadConstantTiles(state.kernel, [&](Value tile) {
      TileOp witness = groupOf[tile]->witness;
      return witness ? witness.getScope() : Scope::Cta;
    });
    return success();
  }

private:
  void arrange(AllocOp buffer) {
    if (buffer.getLayout() || !hasUntypedMemory(state.target))
      return;
    MemRefType type = buffer.getType();
    bool isRing = llvm::any_of(buffer->getUsers(), llvm::IsaPred<SlotOp>);
    Shape shape(type.getShape().drop_front(isRing).take_back(2));
    if (bytesOf(buffer) > state.target.maxSharedBytes)
      return; // tile-pack-buffers reports it.
    Layout layout = isPrivateToTiles(buffer) ? swizzledLayout(shape, type.getElementTypeBitWidth())
                                             : Layout::rowMajor(shape);
    buffer.setLayoutAttr(LayoutAttr::get(buffer.getContext(), layout));
  }

  void formGroups() {
    llvm::EquivalenceClasses<void *> classes;
    SmallVector<Value> tiles;
    auto tie = [&](Value a, Value b) {
      if (isTile(a) && isTile(b))
        classes.unionSets(a.getAsOpaquePointer(), b.getAsOpaquePointer());
    };
    state.kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
      llvm::copy_if(op->getResults(), std::back_inserter(tiles), isTile);
      for (Region &region : op->getRegions())
        llvm::copy_if(region.getArguments(), std::back_inserter(tiles), isTile);
      if (op->hasTrait<OpTrait::Elementwise>())
        for (Value result : op->getResults())
          for (Value operand : op->getOperands())
            tie(result, operand);
      if (auto mma = dyn_cast<MmaOp>(op))
        tie(mma.getAccumulator(), mma.getResult());
      if (auto branch = dyn_cast<RegionBranchOpInterface>(op)) {
        RegionBranchSuccessorMapping edges;
        branch.getSuccessorOperandInputMapping(edges);
        for (auto &[from, inputs] : edges)
          for (Value input : inputs)
            tie(from->get(), input);
      }
      // A loop that is known to run once has no back edge, but its types must still agree.
      if (auto loop = dyn_cast<scf::ForOp>(op))
        for (auto [carried, result] : llvm::zip(loop.getRegionIterArgs(), loop.getResults()))
          tie(carried, result);
    });
    DenseMap<void *, Group *> byLeader;
    for (Value tile : tiles) {
      Group *&group = byLeader[classes.getOrInsertLeaderValue(tile.getAsOpaquePointer())];
      if (!group)
        group = &groups.emplace_back();
      group->tiles.push_back(tile);
      groupOf[tile] = group;
    }
  }

  LogicalResult findTeams() {
    for (TileOp op : ops)
      for (Value tile :
           llvm::concat<Value>(ValueRange(op->getOperands()), ValueRange(op->getResults()))) {
        if (!isTile(tile))
          continue;
        TileOp &witness = groupOf[tile]->witness;
        if (!witness)
          witness = op;
        if (witness.getScope() == op.getScope())
          continue;
        auto error = emitError(op.getLoc(), Code::InvalidIr)
                     << "a tile stays with one team, but this op is by "
                     << stringifyScope(op.getScope());
        error.attachNote(witness.getLoc())
            << "this one is by " << stringifyScope(witness.getScope());
        return error;
      }
    return success();
  }

  std::pair<int64_t, int64_t> lanesAndWarps(const Group &group) const {
    TileOp witness = group.witness;
    if (witness) {
      DispatchContext context(state, witness);
      return {context.lanes(), context.warps()};
    }
    int64_t threads = state.values.teamSize(Scope::Cta);
    int64_t lanes = std::min<int64_t>(threads, state.target.subgroupSize);
    return {lanes, threads / lanes};
  }

  LogicalResult takeWrittenLayouts() {
    for (Group &group : groups)
      for (Value tile : group.tiles) {
        std::optional<Layout> written = layoutOf(tile.getType());
        if (!written)
          continue;
        auto [lanes, warps] = lanesAndWarps(group);
        if (written->size(Axis::Lane) != lanes || written->size(Axis::Warp) != warps ||
            !layoutFits(cast<RankedTensorType>(tile.getType())) ||
            llvm::any_of(written->digits(Axis::Register), std::mem_fn(&Digit::replicates)))
          return emitError(tile.getLoc(), Code::InvalidIr)
                 << "on " << state.target.name << " this tile's layout must have its shape, "
                 << lanes << " lanes and " << warps << " warps, and no copies among its registers";
        if (group.layout && group.layout != written)
          return emitError(tile.getLoc(), Code::InvalidIr)
                 << "this tile is tied to one with another layout; use tile.convert_layout";
        group.layout = written;
      }
    return success();
  }

  /// Per-thread code cannot tell padding from elements, unless it wrote the layout. So there is
  /// none in the other tiles that it sees, nor in those from which their layouts may follow.
  void keepPaddingFromThreads() {
    auto forbid = [&](Value tile) {
      return isTile(tile) && !groupOf[tile]->layout && std::exchange(groupOf[tile]->mayPad, false);
    };
    auto isExact = [&](Value tile) { return isTile(tile) && !groupOf[tile]->mayPad; };
    for (bool changed = true; std::exchange(changed, false);)
      for (TileOp op : ops) {
        auto conversion = dyn_cast<ConvertLayoutOp>(*op);
        if (isa<MmaOp>(*op) || (conversion && !conversion.getIfNeeded()))
          continue;
        auto tiles = llvm::to_vector(
            llvm::concat<Value>(ValueRange(op->getOperands()), ValueRange(op->getResults())));
        if (isa<ToRegistersOp, FromRegistersOp>(*op) || llvm::any_of(tiles, isExact))
          for (Value tile : tiles)
            changed |= forbid(tile);
      }
  }

  bool wantsWholeRows(TileOp op) {
    auto isRowWise = [](OpOperand &use) {
      auto reduce = dyn_cast<ReduceOp>(use.getOwner());
      auto mma = dyn_cast<MmaOp>(use.getOwner());
      return (reduce && reduce.getAxis() == 1) ||
             (mma && &use == &mma.getAMutable() && !mma.getTransposeA());
    };
    auto feedsRowWiseOp = [&](Value tile) { return llvm::any_of(tile.getUses(), isRowWise); };
    Value first = op->getNumOperands() ? op->getOperand(0) : nullptr;
    bool followsMma = first && isTile(first) && groupOf[first]->layout;
    return followsMma || llvm::any_of(groupOf[op->getResult(0)]->tiles, feedsRowWiseOp);
  }

  /// The variant of an MMA decides its layouts, so it is chosen here.
  LogicalResult askVariants() {
    for (TileOp op : ops) {
      if (!isa<MmaOp>(*op))
        continue;
      DispatchContext context(state, op);
      std::vector<Verdict> verdicts = judgeVariants(op, context);
      const Variant *variant = chooseVariant(op, context, verdicts);
      if (!variant)
        return failure();
      remarkOnSlowMma(op, *variant, verdicts, context);
      Group &result = *groupOf[op->getResult(0)];
      if (auto needed =
              variant->layouts(op, context, {result.layout, wantsWholeRows(op), result.mayPad})) {
        offer(op->getResult(0), needed->result);
        needs[op] = std::move(*needed);
      }
    }
    return success();
  }

  bool offer(Value tile, const std::optional<Layout> &layout) {
    if (!isTile(tile) || !layout || groupOf[tile]->layout)
      return false;
    groupOf[tile]->layout = layout;
    return true;
  }

  /// What an op needs of its tiles, given the layouts that they have so far.
  LayoutNeeds needsOf(TileOp op) {
    if (auto asked = needs.find(op); asked != needs.end())
      return asked->second;
    return relateLayouts(op, DispatchContext(state, op), [&](Value tile) { return known(tile); });
  }

  std::optional<Layout> known(Value tile) const {
    Group *group = groupOf.lookup(tile);
    return group ? group->layout : std::nullopt;
  }

  bool spread(TileOp op) {
    LayoutNeeds needed = needsOf(op);
    bool changed = false;
    for (Value result : op->getResults())
      changed |= offer(result, needed.result);
    for (auto [operand, layout] : llvm::zip(op->getOperands(), needed.operands))
      changed |= offer(operand, layout);
    return changed;
  }

  bool avoidConversion(TileOp op) {
    auto conversion = dyn_cast<ConvertLayoutOp>(*op);
    return conversion && conversion.getIfNeeded() &&
           (offer(conversion.getSource(), known(conversion)) ||
            offer(conversion, known(conversion.getSource())));
  }

  void propagate() {
    for (bool changed = true; std::exchange(changed, false);)
      for (TileOp op : ops)
        changed |= spread(op) || avoidConversion(op);
  }

  /// The longest run that the static strides of a memref in global memory may allow.
  static int64_t alignmentOf(Value memory) {
    auto type = cast<MemRefType>(memory.getType());
    SmallVector<int64_t> strides;
    int64_t offset = 0, run = 16;
    if (!isWorkgroupMemory(type) && succeeded(type.getStridesAndOffset(strides, offset)) &&
        !strides.empty() && strides.pop_back_val() == 1)
      for (int64_t stride : strides)
        run = ShapedType::isStatic(stride) ? std::gcd(run, stride) : run;
    return run;
  }

  /// Enough for 16-byte accesses to the narrowest type that is loaded or stored. But where an
  /// access has to be shorter, only neighbouring lanes can make up for it.
  static int64_t preferredRun(const Group &group) {
    int64_t run = 1, most = 16;
    auto access = [&](Value tile, Value memory) {
      int64_t wanted = 16 / elementBytes(getElementTypeOrSelf(tile));
      run = std::max(run, wanted);
      if (memory && alignmentOf(memory) < wanted)
        most = std::min(most, alignmentOf(memory));
    };
    for (Value tile : group.tiles) {
      if (auto load = tile.getDefiningOp<LoadOp>(); load || tile.getDefiningOp<GatherOp>())
        access(tile, load ? load.getSource() : nullptr);
      for (Operation *user : tile.getUsers())
        if (auto store = dyn_cast<StoreOp>(user); store || isa<ScatterOp>(user))
          access(tile, store ? store.getTarget() : nullptr);
    }
    return std::min(run, most);
  }

  void settleTheRest() {
    // Largest first. Groups of one size stay in the order of the program.
    std::multimap<std::pair<int64_t, int64_t>, Group *, std::greater<>> bySize;
    for (Group &group : groups)
      bySize.emplace(std::pair(group.type().getRank(), group.type().getNumElements()), &group);
    propagate();
    for (Group *group : llvm::make_second_range(bySize)) {
      if (group->layout)
        continue;
      auto [lanes, warps] = lanesAndWarps(*group);
      auto coalesce = group->mayPad ? coalescedOrPadded : coalescedLayout;
      group->layout = coalesce(group->type().getShape(), preferredRun(*group), lanes, warps);
      propagate();
    }
  }

  LogicalResult writeLayouts() {
    for (Group &group : groups) {
      if (int64_t count = group.layout->size(Axis::Register); count > kMostRegisters)
        return emitError(group.tiles.front().getLoc(), Code::InputLimit)
               << "each thread would hold " << count << " elements of this tile, over the limit of "
               << kMostRegisters << "; use a smaller tile or more threads";
      remarkOnSpill(group.tiles.front(), *group.layout);
      for (Value tile : group.tiles) {
        RankedTensorType type = withLayout(tile.getType(), *group.layout);
        tile.setType(type);
        if (auto constant = tile.getDefiningOp<arith::ConstantOp>())
          if (auto splat = dyn_cast<SplatElementsAttr>(constant.getValue()))
            constant.setValueAttr(splat.resizeSplat(type));
      }
    }
    return success();
  }

  static void remarkOnCost(Operation *op, RankedTensorType from, const Layout &to) {
    Conversion kind = classifyConversion(*layoutOf(from), to);
    if (kind == Conversion::Free)
      return;
    emitRemark(op->getLoc(), Code::LayoutConversion)
        << "this op and its neighbours disagree on a layout, so "
        << from.getNumElements() * elementBytes(storedType(from.getElementType()))
        << " bytes move between "
        << (kind == Conversion::WithinSubgroup ? "the lanes of each warp"
                                               : "warps, through workgroup memory and a barrier");
  }

  ConvertLayoutOp convert(OpBuilder &builder, TileOp op, Value tile, const Layout &layout) {
    remarkOnCost(op, cast<RankedTensorType>(tile.getType()), layout);
    auto conversion = ConvertLayoutOp::create(
        builder, op.getLoc(), withLayout(tile.getType(), layout), tile, op.getScope());
    groupOf[conversion] = &groups.emplace_back(Group{{conversion}, layout, op});
    return conversion;
  }

  /// Hands a register tile to an op that can only read it from memory. Each team gets its own.
  Value stage(KernelBuilder &b, TileOp op, Value tile) {
    MemRefType type =
        bufferType(cast<ShapedType>(tile.getType()).getShape(), getElementTypeOrSelf(tile));
    DispatchContext context(state, op);
    SmallVector<int64_t> shape(type.getShape());
    if (context.teams() > 1)
      shape.insert(shape.begin(), context.teams());
    auto buffer = AllocOp::create(b, bufferType(shape, type.getElementType()), LayoutAttr());
    Value mine = buffer;
    if (context.teams() > 1) {
      Index team = linearThreadId(b, context.blockSize()) / context.threads();
      mine = SlotOp::create(b, type, buffer, b.value(team));
    }
    arrange(buffer);
    StoreOp::create(b, tile, mine, ValueRange(), op.getScope());
    return mine;
  }

  void reconcile(TileOp op) {
    LayoutNeeds needed = needsOf(op);
    KernelBuilder builder(op.getLoc(), op);
    if (auto written = dyn_cast<ConvertLayoutOp>(*op); written && written.getIfNeeded())
      remarkOnCost(op, written.getSource().getType(), *layoutOf(written.getType()));
    if (auto mma = dyn_cast<MmaOp>(*op); mma && needed.result)
      needed.operands[mma.getAccumulatorMutable().getOperandNumber()] = needed.result;
    for (auto [operand, layout] : llvm::zip(op->getOpOperands(), needed.operands)) {
      Value tile = operand.get();
      if (isTile(tile) && layout && layoutOf(tile.getType()) != layout)
        operand.set(convert(builder, op, tile, *layout));
      else if (isTile(tile) && !layout && needs.contains(op))
        operand.set(stage(builder, op, tile));
    }
    builder.setInsertionPointAfter(op);
    for (Value result : op->getResults()) {
      std::optional<Layout> wanted = layoutOf(result.getType());
      if (!wanted || !needed.result || wanted == needed.result)
        continue;
      result.setType(withLayout(result.getType(), *needed.result));
      groupOf[result] = &groups.emplace_back(Group{{result}, needed.result, op});
      ConvertLayoutOp conversion = convert(builder, op, result, *wanted);
      result.replaceAllUsesExcept(conversion, conversion);
    }
  }

  KernelState &state;
  SmallVector<TileOp> ops;
  std::deque<Group> groups;
  DenseMap<Value, Group *> groupOf;
  /// What the variants of MMAs asked for.
  DenseMap<Operation *, LayoutNeeds> needs;
};

LogicalResult run(KernelState &state) { return Inference(state).run(); }

} // namespace

const NamedPass kInferLayouts("tile-infer-layouts", "Give every tile and buffer a layout",
                              onEachKernel<run>);

} // namespace heddle::tile
