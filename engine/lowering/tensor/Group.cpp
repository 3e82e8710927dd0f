#include "lowering/tensor/Group.h"

#include "dialects/Search.h"
#include "dialects/iree/Config.h"
#include "lowering/tensor/Body.h"
#include "lowering/tensor/Views.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::tensors {
namespace {

/// Whether a kernel's reads and writes may move across the op.
bool leavesMemoryAlone(Operation *op) {
  return isMemoryEffectFree(op) || hasSingleEffect<MemoryEffects::Allocate>(op) ||
         op->hasAttr(kInPlaceAttr);
}

/// The loop of a reduction that runs along memory, if it has no other.
int loopAlongRows(LinalgOp op) {
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  if (reductions.size() != 1 || op.getStaticLoopRanges()[reductions[0]] == 1 ||
      !leavesRowsWhole(op) || !matchAccumulation(op) || matchContraction(op))
    return kNoLoop;
  bool isInnermost = llvm::any_of(op.getIndexingMapsArray(), [&](AffineMap map) {
    return map.getNumResults() &&
           map.getResults().back() == getAffineDimExpr(reductions[0], op.getContext());
  });
  return isInnermost ? int(reductions[0]) : kNoLoop;
}

/// Memrefs with different roots are nearly always apart, and host code tests that. These are not.
bool likelyOverlap(Value a, Value b) { return mayOverlap(a, b) && rootOf(a) == rootOf(b); }

linalg::FillOp fillOf(LinalgOp root, Value output) {
  auto fill = output.getDefiningOp<linalg::FillOp>();
  if (isa<MemRefType>(output.getType())) {
    Operation *before = root->getPrevNode();
    while (before && leavesMemoryAlone(before))
      before = before->getPrevNode();
    fill = dyn_cast_or_null<linalg::FillOp>(before);
    // An input that is a view of the output has to see the fill.
    auto isViewOfOutput = [&](Value input) { return likelyOverlap(input, output); };
    if (!fill || fill.output() != output || llvm::any_of(root.getDpsInputs(), isViewOfOutput) ||
        !worksOnTiles(*root.getBlock()))
      return nullptr;
  }
  return fill && fill.value().getType() == getElementTypeOrSelf(output) ? fill : nullptr;
}

/// An exact division or root branches for each element. A matmul's few warps cannot hide that, and
/// their tensor cores wait meanwhile. After a long one, a launch more costs less.
bool wouldStall(LinalgOp root, LinalgOp consumer) {
  constexpr double kLongProduct = 1LL << 32;
  auto branches = [](Operation *op) {
    return isa<arith::DivFOp, arith::RemFOp, math::SqrtOp, math::RsqrtOp, math::PowFOp>(op) &&
           !bitEnumContainsAll(
               cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr().getValue(),
               arith::FastMathFlags::afn);
  };
  double work = 1;
  for (int64_t extent : root.getStaticLoopRanges())
    work *= ShapedType::isStatic(extent) ? extent : 1;
  return work >= kLongProduct && !iree::configOf(root) && matchContraction(root) &&
         holds(consumer, branches);
}

/// A kernel's arguments take at most 4 KiB, and its registers should not run out.
constexpr size_t kMostOperands = 48;

class Fuser {
public:
  explicit Fuser(Group &group)
      : group(group), along(group.suitsTiles() ? loopAlongRows(group.root()) : kNoLoop) {
    note(group.members.front());
  }

  /// Whether the op fills scratch that the group has not touched, for an op that may yet join.
  bool fillsScratch(Operation *op) const {
    auto fill = dyn_cast<linalg::FillOp>(op);
    return along != kNoLoop && fill && fill.output().getDefiningOp<memref::AllocOp>() &&
           llvm::none_of(touched, [&](const IndexedOperand &earlier) {
             return mayOverlap(earlier.value, fill.output());
           });
  }

  bool tryToRevisitRows(LinalgOp consumer, function_ref<bool(Operation *)> isFree) {
    if (along == kNoLoop || !canJoin(consumer))
      return false;
    Member member{consumer, rowLoopsOf(consumer)};
    if (!member.loops)
      return false;
    bool isReduction = consumer.getNumReductionLoops() > 0;
    if (isReduction && (!matchAccumulation(consumer) || matchContraction(consumer) ||
                        member.written(0).uses(along)))
      return false;
    linalg::FillOp fill = isReduction ? fillOf(consumer, consumer.getDpsInits()[0]) : nullptr;
    // Threads share a row's value, so on memrefs it has to start in registers, in scratch.
    auto startsInScratch = [&](const Member &each) {
      return group.startOf(each, 0) && each.written(0).value.getDefiningOp<memref::AllocOp>();
    };
    if (consumer.hasPureBufferSemantics() &&
        (!llvm::all_of(group.members, startsInScratch) || consumer.getNumDpsInits() > 1 ||
         (isReduction && !(fill && isFree(fill) && fillsScratch(fill)))))
      return false;
    for (OpOperand &operand : consumer->getOpOperands()) {
      IndexedOperand access = member.read(operand);
      if (written.contains(access.value)
              ? written.lookup(access.value) != access.map
              : !access.isLinear() || getElementTypeOrSelf(access.value).isIndex())
        return false;
      for (const IndexedOperand &earlier : touched)
        if ((consumer.isDpsInit(&operand) ||
             (written.contains(earlier.value) && earlier.value != access.value)) &&
            likelyOverlap(earlier.value, access.value))
          return false;
    }
    for (const IndexedOperand &earlier : touched)
      if (mayOverlap(earlier.value, consumer.getDpsInits()[0]))
        group.takenApart.emplace_back(earlier.value, consumer.getDpsInits()[0]);
    if (fill && !llvm::is_contained(group.fills, fill))
      group.fills.push_back(fill);
    note(group.members.emplace_back(member));
    return true;
  }

  bool tryToAdd(LinalgOp consumer) {
    if (consumer.getNumReductionLoops() || !canJoin(consumer) || wouldStall(group.root(), consumer))
      return false;
    Member member{consumer, loopsOf(consumer)};
    // Rows need tiles, and on memrefs nothing may follow the store of whole rows.
    if (group.revisitsRows() &&
        (consumer.hasPureBufferSemantics() || llvm::any_of(consumer->getOperands(), [](Value each) {
           return getElementTypeOrSelf(each).isIndex();
         })))
      return false;
    if (!member.loops || !llvm::all_of(consumer->getOpOperands(),
                                       [&](OpOperand &operand) { return isSafe(member, operand); }))
      return false;
    for (Value input : consumer.getDpsInputs())
      for (Value output : llvm::make_first_range(written))
        if (!written.contains(input) && mayOverlap(input, output))
          group.takenApart.emplace_back(input, output);
    note(group.members.emplace_back(member));
    return true;
  }

  bool usesResults(Operation *op) const {
    return holds(op, [&](Operation *inner) {
      return llvm::any_of(inner->getOperands(), [&](Value operand) {
        return isa<TensorType>(operand.getType()) && written.contains(operand);
      });
    });
  }

private:
  /// A fill belongs to the op after it, and a root that gathers may read what a consumer writes.
  bool canJoin(LinalgOp consumer) const {
    bool onMemrefs = consumer.hasPureBufferSemantics();
    return worksOnTiles(*consumer.getBlock()) && !isa<linalg::FillOp>(consumer) &&
           onMemrefs == group.root().hasPureBufferSemantics() &&
           (!onMemrefs || worksOnTiles(*group.root().getBlock())) && touched.size() < kMostOperands;
  }

  /// Null unless the op has the root's loops, in some order, as the arrays that they share tell.
  AffineMap rowLoopsOf(LinalgOp consumer) const {
    LinalgOp root = group.root();
    if (consumer.getNumLoops() != root.getNumLoops())
      return {};
    SmallVector<AffineExpr> loops(consumer.getNumLoops());
    auto match = [&](OpOperand &operand, AffineMap known) {
      for (auto [own, theirs] :
           llvm::zip(consumer.getMatchingIndexingMap(&operand).getResults(), known.getResults()))
        if (auto loop = dyn_cast<AffineDimExpr>(own); loop && !loops[loop.getPosition()])
          loops[loop.getPosition()] = theirs;
    };
    for (OpOperand &operand : consumer->getOpOperands())
      if (written.contains(operand.get()))
        match(operand, written.lookup(operand.get()));
    // Two reductions of one array join too, but an elementwise op only for what it needs.
    if (!consumer.getNumReductionLoops() &&
        llvm::none_of(loops, [](AffineExpr loop) { return bool(loop); }))
      return {};
    for (OpOperand *operand : consumer.getDpsInputOperands())
      for (const IndexedOperand &earlier : touched)
        if (earlier.value == operand->get())
          match(*operand, earlier.map);
    SmallVector<int64_t> extents = consumer.getStaticLoopRanges();
    for (auto [loop, extent] : llvm::zip(loops, extents))
      if (!loop && ShapedType::isStatic(extent) && extent == root.getStaticLoopRanges()[along])
        loop = getAffineDimExpr(along, root.getContext());
    if (llvm::is_contained(loops, AffineExpr()) || consumer.getNumReductionLoops() > 1)
      return {};
    auto map = AffineMap::get(root.getNumLoops(), 0, loops, root.getContext());
    return map.isPermutation() ? map : AffineMap();
  }

  void note(Member member) {
    for (int output : llvm::seq<int>(member.op.getNumDpsInits()))
      written[member.written(output).value] = member.written(output).map;
    for (OpOperand &operand : member.op->getOpOperands())
      touched.push_back(member.read(operand));
  }

  /// Null unless the op has one iteration for each element of something that the group wrote.
  AffineMap loopsOf(LinalgOp consumer) const {
    for (OpOperand &operand : consumer->getOpOperands())
      if (AffineMap map = consumer.getMatchingIndexingMap(&operand);
          written.contains(operand.get()) && map.isPermutation() && map.getNumDims() > 0)
        return inversePermutation(map).compose(written.lookup(operand.get()));
    return {};
  }

  /// Blocks run in any order, so each may share only its own elements with the earlier members.
  bool isSafe(Member member, OpOperand &operand) const {
    IndexedOperand access = member.read(operand);
    if (written.contains(access.value))
      return written.lookup(access.value) == access.map;
    bool writes = member.op.isDpsInit(&operand);
    return access.isLinear() && llvm::none_of(touched, [&](const IndexedOperand &earlier) {
             return writes ? mayOverlap(earlier.value, access.value)
                           : written.contains(earlier.value) &&
                                 likelyOverlap(earlier.value, access.value);
           });
  }

  Group &group;
  int along;
  llvm::MapVector<Value, AffineMap> written;
  SmallVector<IndexedOperand> touched;
};

} // namespace

IndexedOperand Member::read(OpOperand &operand) const {
  return {operand.get(), LinalgOp(op).getMatchingIndexingMap(&operand).compose(loops)};
}

IndexedOperand Member::written(int output) const {
  IndexedOperand access = read(*LinalgOp(op).getDpsInitOperand(output));
  return op->getNumResults() ? IndexedOperand{op->getResult(output), access.map} : access;
}

Nest Group::nest() const {
  Nest nest;
  for (auto [extent, iterator] :
       llvm::zip(root().getStaticLoopRanges(), root().getIteratorTypesArray()))
    nest.loops.push_back({extent, iterator == utils::IteratorType::reduction});
  for (const Member &member : members)
    for (OpOperand &operand : member.op->getOpOperands()) {
      auto shaped = dyn_cast<ShapedType>(operand.get().getType());
      if (!shaped)
        continue;
      const IndexedOperand &access = nest.accesses.emplace_back(member.read(operand));
      for (auto [index, size] : llvm::zip(access.map.getResults(), shaped.getShape()))
        if (auto loop = dyn_cast<AffineDimExpr>(index); loop && ShapedType::isStatic(size))
          nest.loops[loop.getPosition()].extent = size;
    }
  // A result need not lie in memory as its output does.
  for (const Member &member : members)
    for (auto [output, init] : llvm::enumerate(LinalgOp(member.op).getDpsInits()))
      if (IndexedOperand result = member.written(output); result.memoryType() != memoryTypeOf(init))
        nest.accesses.push_back(result);
  return nest;
}

bool Group::suitsTiles() const {
  return worksOnTiles(*root().getBlock()) &&
         llvm::all_of(nest().accesses, [](const IndexedOperand &each) {
           return each.isLinear() && !getElementTypeOrSelf(each.value).isIndex();
         });
}

bool Group::readsLoopIndices() const {
  return llvm::any_of(members, [](Member member) { return holdsAny<linalg::IndexOp>(member.op); });
}

bool leavesRowsWhole(Operation *op) {
  std::optional<iree::LoweringConfig> config = iree::configOf(op);
  if (!config)
    return true;
  std::optional<iree::Translation> translation = iree::translationOf(op);
  return translation && translation->pipeline == "LLVMGPUTileAndFuse" && config->entries &&
         config->entries.size() == 2 && (*config)["workgroup"] && (*config)["partial_reduction"];
}

bool Group::revisitsRows() const {
  SmallVector<unsigned> reductions;
  root().getReductionDims(reductions);
  return reductions.size() == 1 && llvm::any_of(llvm::drop_begin(members), [&](const Member &each) {
           return each.loops.isFunctionOfDim(reductions.front());
         });
}

Value Group::startOf(const Member &member, int output) const {
  Value init = LinalgOp(member.op).getDpsInits()[output];
  for (linalg::FillOp fill : fills)
    if (init == (fill->getNumResults() ? fill->getResult(0) : fill.output()))
      return fill.value();
  return nullptr;
}

bool Group::escapes(const Member &member, int output) const {
  Value value = member.written(output).value;
  auto isInside = [&](Operation *user) {
    return llvm::is_contained(fills, user) ||
           llvm::any_of(members, [&](const Member &each) { return each.op == user; });
  };
  if (isa<TensorType>(value.getType()))
    return !llvm::all_of(value.getUsers(), isInside);
  for (Member later : llvm::make_range(&member + 1, members.end()))
    if (llvm::is_contained(later.op.getDpsInits(), value))
      return false;
  // A buffer of this block that nothing else reads only carried values from member to member.
  auto scratch = value.getDefiningOp<memref::AllocOp>();
  return !scratch || scratch->getBlock() != member.op->getBlock() || &member == &members.back() ||
         !llvm::all_of(value.getUsers(), [&](Operation *user) {
           return isInside(user) || isa<memref::DeallocOp, memref::DimOp>(user);
         });
}

Group formGroup(LinalgOp root, function_ref<bool(Operation *)> isFree) {
  Group group{{{root, AffineMap::getMultiDimIdentityMap(root.getNumLoops(), root.getContext())}}};
  for (Value output : root.getDpsInits())
    if (linalg::FillOp fill = fillOf(root, output);
        fill && (fill->getNumResults() || isFree(fill)) && !llvm::is_contained(group.fills, fill))
      group.fills.push_back(fill);

  Fuser fuser(group);
  for (Operation *next = root->getNextNode(); next; next = next->getNextNode()) {
    auto consumer = dyn_cast<LinalgOp>(next);
    if (consumer && isFree(next) &&
        (fuser.tryToAdd(consumer) || fuser.tryToRevisitRows(consumer, isFree)))
      continue;
    if (fuser.fillsScratch(next))
      continue;
    if (!leavesMemoryAlone(next) || fuser.usesResults(next))
      break;
  }
  return group;
}

} // namespace heddle::tensors
