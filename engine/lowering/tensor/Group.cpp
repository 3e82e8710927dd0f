#include "lowering/tensor/Group.h"

#include "dialects/Search.h"
#include "lowering/tensor/Body.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::tensors {
namespace {

/// Whether a kernel's reads and writes may move across the op.
bool leavesMemoryAlone(Operation *op) {
  return isMemoryEffectFree(op) || hasSingleEffect<MemoryEffects::Allocate>(op);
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

class Fuser {
public:
  explicit Fuser(Group &group) : group(group) { note(group.members.front()); }

  bool tryToAdd(LinalgOp consumer) {
    if (consumer.getNumReductionLoops() || !worksOnTiles(*consumer.getBlock()) ||
        consumer.hasPureBufferSemantics() != group.root().hasPureBufferSemantics())
      return false;
    // A fill belongs to the op after it, and a root that gathers may read what a consumer writes.
    if (isa<linalg::FillOp>(consumer) ||
        (consumer.hasPureBufferSemantics() && !worksOnTiles(*group.root().getBlock())))
      return false;
    Member member{consumer, loopsOf(consumer)};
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

Value Group::startOf(int output) const {
  Value init = root().getDpsInits()[output];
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
    if (consumer && isFree(next) && fuser.tryToAdd(consumer))
      continue;
    if (!leavesMemoryAlone(next) || fuser.usesResults(next))
      break;
  }
  return group;
}

} // namespace heddle::tensors
