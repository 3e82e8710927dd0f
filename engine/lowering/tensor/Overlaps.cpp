#include "lowering/tensor/Overlaps.h"

#include "dialects/Search.h"
#include "lowering/KernelBuilder.h"
#include "lowering/Passes.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/Specialization.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::tensors {
namespace {

using arith::CmpIPredicate;

/// A copy keeps each element's place in a line of this many, and so its alignment.
constexpr int64_t kLine = 256;

bool isStrided(Value array) {
  auto type = dyn_cast<MemRefType>(array.getType());
  return type && type.isStrided();
}

/// Where an op reads memory. The map is null unless the op writes elements in the same order.
struct Read {
  OpOperand *operand;
  AffineMap map;
};

/// Host code before an op.
class Guard {
public:
  explicit Guard(Operation *place) : b(place->getLoc(), place) {}

  /// Null stands for false, here and below.
  Value either(Value x, Value y) { return x && y ? b.make<arith::OrIOp>(x, y) : x ? x : y; }

  Value overlap(Value x, Value y) {
    if (!isStrided(x) || !isStrided(y) || !mayOverlap(x, y))
      return nullptr;
    Extent first = extentOf(x), second = extentOf(y);
    return b.make<arith::CmpIOp>(CmpIPredicate::ult,
                                 b.make<arith::MaxUIOp>(first.begin, second.begin),
                                 b.make<arith::MinUIOp>(first.end, second.end));
  }

  /// Whether the op, by writing `output`, may change what it has yet to read.
  Value clobbers(const IndexedOperand &output, const Read &read) {
    Value input = read.operand->get();
    bool isInStep = read.map && read.map == output.map && read.map.isPermutation() &&
                    bytesOf(input) == bytesOf(output.value);
    if (isInStep && isSameView(input, output.value))
      return nullptr;
    Value meets = overlap(input, output.value);
    if (!meets || !isInStep)
      return meets;
    Extent from = extentOf(input), to = extentOf(output.value);
    Value differs = b.make<arith::CmpIOp>(CmpIPredicate::ne, from.begin, to.begin);
    for (auto [x, y] : llvm::zip(from.strides, to.strides))
      differs = either(differs, b.make<arith::CmpIOp>(CmpIPredicate::ne, x, y));
    return b.make<arith::AndIOp>(meets, differs);
  }

  /// Has each read take a copy if it would be clobbered. The copy is freed after `last`.
  void protect(ArrayRef<Read> reads, ArrayRef<IndexedOperand> outputs, Operation *last,
               bool onDevice) {
    for (const Read &read : reads) {
      Value needed;
      for (const IndexedOperand &output : outputs)
        needed = either(needed, clobbers(output, read));
      if (needed)
        read.operand->set(copyIf(needed, read.operand->get(), last, onDevice));
    }
  }

  KernelBuilder b;

private:
  struct Extent {
    memref::ExtractStridedMetadataOp metadata;
    SmallVector<Value> strides;
    /// In elements from the base pointer: the lowest one, and how many lie up to the highest.
    Value lowest, length;
    /// The same as addresses.
    Value begin, end;
  };

  static int64_t bytesOf(Value array) { return elementBytes(getElementTypeOrSelf(array)); }

  Extent extentOf(Value memory) {
    auto [known, isNew] = extents.try_emplace(memory);
    Extent &extent = known->second;
    if (!isNew)
      return extent;
    auto value = [&](OpFoldResult x) { return getValueOrCreateConstantIndexOp(b, b.getLoc(), x); };
    extent.metadata = memref::ExtractStridedMetadataOp::create(b, memory);
    extent.strides = llvm::map_to_vector(extent.metadata.getConstifiedMixedStrides(), value);
    Index lowest = b.index(value(extent.metadata.getConstifiedMixedOffset())), length = 1,
          isFull = 1;
    for (auto [size, stride] :
         llvm::zip(llvm::map_to_vector(extent.metadata.getConstifiedMixedSizes(), value),
                   extent.strides)) {
      Index reach = (b.index(size) - 1) * b.index(stride), back = b.apply<arith::MinSIOp>(reach, 0);
      lowest += back;
      length += b.apply<arith::MaxSIOp>(reach, 0) - back;
      isFull = b.apply<arith::MinUIOp>(isFull, b.index(size));
    }
    extent.lowest = b.value(lowest);
    extent.length = b.value(length * isFull);
    Index base = b.index(memref::ExtractAlignedPointerAsIndexOp::create(b, memory));
    extent.begin = b.value(base + lowest * bytesOf(memory));
    extent.end = b.value(b.index(extent.begin) + b.index(extent.length) * bytesOf(memory));
    return extent;
  }

  /// The copy takes in the gaps between rows, so it has the same type and needs no other kernel.
  Value copyIf(Value needed, Value memory, Operation *last, bool onDevice) {
    Extent extent = extentOf(memory);
    auto type = cast<MemRefType>(memory.getType());
    auto typeOf = [&](ArrayRef<int64_t> shape, Type element) {
      return MemRefType::get(shape, element, AffineMap(), type.getMemorySpace());
    };
    MemRefType raw = typeOf(ShapedType::kDynamic, b.getI8Type());
    Value storage = b.choose(
        needed,
        [&]() -> Value {
          Value size = b.value((b.index(extent.length) + kLine) * bytesOf(memory));
          if (onDevice)
            return gpu::AllocOp::create(b, raw, Type(), ValueRange(), size, ValueRange())
                .getMemref();
          return memref::AllocOp::create(b, raw, size);
        },
        [&]() -> Value { return ub::PoisonOp::create(b, raw); });

    auto copy = [&]() -> Value {
      Value shift = b.value((b.index(extent.lowest) & -kLine) * -bytesOf(memory));
      Value base = memref::ViewOp::create(b, typeOf({}, type.getElementType()), storage, shift,
                                          ValueRange());
      auto span = [&](Value of) -> Value {
        return memref::ReinterpretCastOp::create(b, of, OpFoldResult(extent.lowest),
                                                 OpFoldResult(extent.length),
                                                 OpFoldResult(b.getIndexAttr(1)));
      };
      Value from = span(memory), to = span(base);
      if (onDevice)
        gpu::MemcpyOp::create(b, Type(), ValueRange(), to, from);
      else
        linalg::CopyOp::create(b, from, to);
      auto [strides, offset] = type.getStridesAndOffset();
      auto asTyped = [&](ArrayRef<int64_t> known, ValueRange measured) {
        return llvm::map_to_vector(llvm::zip(known, measured), [&](auto each) {
          auto [constant, value] = each;
          return ShapedType::isStatic(constant) ? OpFoldResult(b.getIndexAttr(constant)) : value;
        });
      };
      return memref::ReinterpretCastOp::create(b, type, base,
                                               asTyped(offset, extent.metadata.getOffset()).front(),
                                               asTyped(type.getShape(), extent.metadata.getSizes()),
                                               asTyped(strides, extent.metadata.getStrides()));
    };
    Value chosen = b.choose(needed, copy, [&] { return memory; });

    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPointAfter(last);
    b.when(needed, [&] {
      if (onDevice)
        gpu::DeallocOp::create(b, Type(), ValueRange(), storage);
      else
        memref::DeallocOp::create(b, storage);
    });
    return chosen;
  }

  DenseMap<Value, Extent> extents;
};

SmallVector<Read> readsOf(LinalgOp op) {
  SmallVector<Read> reads;
  for (OpOperand *input : op.getDpsInputOperands())
    if (isStrided(input->get()) && op.payloadUsesValueFromOperand(input))
      reads.push_back({input, op.getMatchingIndexingMap(input)});
  // A body that also stores may mean to see its own stores.
  Region &body = op->getRegion(0);
  SmallVector<Read> gathers;
  bool onlyLoads = true;
  body.walk([&](Operation *inner) {
    auto load = dyn_cast<memref::LoadOp>(inner);
    if (load && !body.isAncestor(load.getMemref().getParentRegion()))
      gathers.push_back({&load.getMemrefMutable()});
    onlyLoads &= load || inner->getNumRegions() || isMemoryEffectFree(inner);
  });
  if (onlyLoads)
    reads.append(gathers);
  return reads;
}

SmallVector<IndexedOperand> outputsOf(LinalgOp op) {
  return llvm::map_to_vector(op.getDpsInitsMutable(), [&](OpOperand &output) {
    return IndexedOperand{output.get(), op.getMatchingIndexingMap(&output)};
  });
}

/// The group's ops, one at a time, at the builder's place.
SmallVector<Group> cloneUnfused(const Group &group, OpBuilder &builder) {
  SmallVector<Group> parts;
  auto fills = llvm::map_to_vector(
      group.fills, [&](Operation *fill) { return cast<linalg::FillOp>(builder.clone(*fill)); });
  for (const Member &member : group.members) {
    auto op = cast<LinalgOp>(builder.clone(*member.op));
    // A consumer's config was written for the fused kernel.
    if (!parts.empty())
      for (StringRef name : {"lowering_config", "compilation_info"})
        op->removeDiscardableAttr(name);
    auto own = llvm::filter_to_vector(fills, [&](linalg::FillOp fill) {
      return llvm::is_contained(op.getDpsInits(), fill.output());
    });
    llvm::erase_if(fills, [&](linalg::FillOp fill) { return llvm::is_contained(own, fill); });
    parts.push_back({{{op, builder.getMultiDimIdentityMap(op.getNumLoops())}}, own});
  }
  return parts;
}

LogicalResult run(ModuleOp program) {
  SmallVector<LinalgOp> ops;
  program.walk([&](LinalgOp op) {
    if (op.hasPureBufferSemantics() && !isDeviceCode(op))
      ops.push_back(op);
  });
  for (LinalgOp op : ops)
    Guard(op).protect(readsOf(op), outputsOf(op), op, /*onDevice=*/false);
  return success();
}

} // namespace

SmallVector<Group> guardGroup(Group group) {
  if (!group.root().hasPureBufferSemantics())
    return {group};
  Operation *last = group.members.back().op;
  SmallVector<Operation *> ops(group.fills.begin(), group.fills.end());
  for (const Member &member : group.members)
    ops.push_back(member.op);
  for (Operation *op : llvm::drop_end(ops))
    op->moveBefore(last);

  Guard guard(ops.front());
  Value clash;
  for (auto [read, written] : group.takenApart)
    clash = guard.either(clash, guard.overlap(read, written));
  SmallVector<Group> groups;
  if (clash) {
    // The fused kernel comes first, so that it is the one that keeps the function's name.
    Value isApart =
        arith::XOrIOp::create(guard.b, clash, arith::ConstantIntOp::create(guard.b, 1, 1));
    auto branch = scf::IfOp::create(guard.b, isApart, /*withElseRegion=*/true);
    branch->setAttr(kForOverlapAttr, guard.b.getUnitAttr());
    OpBuilder otherwise(branch.elseYield());
    for (Group &part : cloneUnfused(group, otherwise))
      groups.append(guardGroup(part));
    for (Operation *op : ops)
      op->moveBefore(branch.thenYield());
    guard.b.setInsertionPoint(ops.front());
  }

  for (linalg::FillOp fill : group.fills) {
    Value isSeen;
    for (const Read &read : readsOf(group.root()))
      isSeen = guard.either(isSeen, guard.overlap(read.operand->get(), fill.output()));
    if (isSeen)
      guard.b.when(isSeen, [&] {
        gpu::MemsetOp::create(guard.b, Type(), ValueRange(), fill.output(), fill.value());
      });
  }
  // What a member reads of an earlier one's output is in registers, or was tested above.
  DenseSet<Value> written;
  for (const Member &member : group.members) {
    SmallVector<Read> reads = readsOf(member.op);
    llvm::erase_if(reads, [&](const Read &read) { return written.contains(read.operand->get()); });
    SmallVector<IndexedOperand> outputs = outputsOf(member.op);
    llvm::erase_if(outputs,
                   [&](const IndexedOperand &each) { return !written.insert(each.value).second; });
    guard.protect(reads, outputs, last, /*onDevice=*/true);
  }
  groups.insert(groups.begin(), std::move(group));
  return groups;
}

void fillOnlyIfOverlapping(linalg::FillOp fill, ValueRange others) {
  Guard guard(fill);
  Value meets;
  for (Value other : others)
    meets = guard.either(meets, guard.overlap(other, fill.output()));
  if (!meets)
    return fill.erase();
  fill->moveBefore(scf::IfOp::create(guard.b, meets, /*withElseRegion=*/false).thenYield());
}

void guardKernelOp(Operation *op, size_t outputs) {
  SmallVector<Read> reads;
  SmallVector<IndexedOperand> written;
  for (OpOperand &operand : op->getOpOperands())
    if (operand.getOperandNumber() + outputs < op->getNumOperands())
      reads.push_back({&operand});
    else
      written.push_back({operand.get()});
  Guard(op).protect(reads, written, op, /*onDevice=*/true);
}

const NamedPass kGuardHostOps(
    "tensor-guard-host-ops",
    "Have each linalg op on the host read a copy of any input that its output overlaps", run);

} // namespace heddle::tensors
