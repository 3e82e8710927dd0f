#include "devices/cpu/loops/ThreadLoops.h"

#include "devices/cpu/loops/BlockLevel.h"
#include "devices/cpu/loops/Guards.h"
#include "devices/cpu/loops/IndependentThreads.h"
#include "dialects/Search.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

using Sizes = std::array<int32_t, 3>;

bool mayWaitForOthers(Operation *op) {
  bool polls = isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp, LLVM::AtomicRMWOp,
                   LLVM::AtomicCmpXchgOp>(op);
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    polls = load.getVolatile_() || load.getOrdering() != LLVM::AtomicOrdering::not_atomic;
  return polls && !op->use_empty();
}

bool isSupported(Operation *op, func::FuncOp kernel) {
  if (op->getName().getDialectNamespace() == "gpu") {
    bool isOfBlock =
        isa<gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp, gpu::DynamicSharedMemoryOp>(op);
    return isOfBlock || (kernel->isAncestor(op) &&
                         (isBlockBarrier(op) || isa<gpu::ThreadIdOp, gpu::LaneIdOp>(op)));
  }
  if (auto allocation = dyn_cast<memref::AllocaOp>(op))
    return allocation.getType().hasStaticShape() && allocation.getType().getLayout().isIdentity();
  return llvm::is_contained<StringRef>({"builtin", "func", "arith", "math", "index", "ub",
                                        "complex", "memref", "vector", "scf", "llvm"},
                                       op->getName().getDialectNamespace()) &&
         !mayWaitForOthers(op) && !isa<LLVM::AllocaOp>(op);
}

/// Ops that each thread runs with no barrier in between.
struct Stretch {
  SmallVector<Operation *> ops;
  /// Where its loops go.
  Operation *end = nullptr;
  std::optional<Selection> selection;
  Block *body = nullptr;
  IRMapping imported;
};

class Transformation {
public:
  Transformation(func::FuncOp kernel, Sizes sizes)
      : kernel(kernel), sizes(sizes), level(kernel), builder(kernel.getContext()) {}

  bool run() {
    if (!level.hasOnlyUniformBarriers() || !carryInArrays(kernel.front()))
      return false;
    cut(kernel.front());
    for (Stretch &stretch : stretches)
      wrapInLoops(stretch);
    for (Stretch &stretch : stretches)
      if (!importOperands(stretch))
        return false;
    kernel.walk([&](Operation *op) {
      if (auto id = dyn_cast<gpu::ThreadIdOp>(op))
        id.replaceAllUsesWith(counterFor(id));
      if (isa<gpu::ThreadIdOp>(op) || isBlockBarrier(op))
        op->erase();
    });
    return true;
  }

private:
  Value constant(Location place, int64_t value) {
    return arith::ConstantIndexOp::create(builder, place, value);
  }

  SmallVector<Value> threadIds(Location place) {
    SmallVector<Value> ids;
    for (gpu::Dimension axis : {gpu::Dimension::z, gpu::Dimension::y, gpu::Dimension::x})
      ids.push_back(gpu::ThreadIdOp::create(builder, place, axis));
    return ids;
  }

  Value counterFor(gpu::ThreadIdOp id) {
    Operation *loop = id;
    while (!innermostLoops.contains(loop))
      loop = loop->getParentOp();
    for (unsigned axis = 0; axis < unsigned(id.getDimension()); ++axis)
      loop = loop->getParentOp();
    return cast<scf::ForOp>(loop).getInductionVar();
  }

  Value allocate(ArrayRef<int64_t> shape, Type element) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&kernel.front());
    return memref::AllocaOp::create(
        builder, kernel.getLoc(),
        MemRefType::get(shape, element, AffineMap(), builder.getI64IntegerAttr(kPerThreadSpace)),
        builder.getI64IntegerAttr(64));
  }

  /// Null for a type that cannot be kept in one.
  Value arrayFor(Type type) {
    return type.isIntOrIndexOrFloat() || isa<VectorType>(type)
               ? allocate({sizes[2], sizes[1], sizes[0]}, type)
               : Value();
  }

  /// Varying values that a shared loop or branch carries go through arrays instead. Its signature
  /// stays, with poison in their places.
  bool carryInArrays(Block &block) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (!level.isShared(op))
        continue;
      for (Region &region : op->getRegions())
        if (!region.empty() && !carryInArrays(region.front()))
          return false;
      for (const CarriedValue &carried : carriedValues(op)) {
        if (level.isUniform(carried.targets.front()))
          continue;
        Type type = carried.targets.front().getType();
        Value array = arrayFor(type);
        if (!array)
          return false;
        for (OpOperand *source : carried.sources) {
          builder.setInsertionPoint(source->getOwner());
          memref::StoreOp::create(builder, op->getLoc(), source->get(), array,
                                  threadIds(op->getLoc()));
          source->set(ub::PoisonOp::create(builder, op->getLoc(), type));
        }
        for (Value target : carried.targets) {
          builder.setInsertionPointAfterValue(target);
          auto load = memref::LoadOp::create(builder, op->getLoc(), array, threadIds(op->getLoc()));
          target.replaceAllUsesWith(load);
          repeatableLoads.insert(load);
        }
      }
    }
    return true;
  }

  /// Uniform ops stay where they are, which puts them before the loops of their stretch.
  void cut(Block &block) {
    Stretch open;
    auto close = [&](Operation *end) {
      open.end = end;
      if (!open.ops.empty())
        stretches.push_back(std::exchange(open, Stretch()));
    };
    for (Operation &op : block) {
      if (isBlockBarrier(&op) || level.isShared(&op) || &op == block.getTerminator()) {
        close(&op);
        for (Region &region : op.getRegions())
          if (!region.empty())
            cut(region.front());
      } else if (std::optional<Selection> selection = level.selectionOf(&op)) {
        close(&op);
        open = {.ops = {&op}, .selection = selection};
        close(&op);
      } else if (!runsOnce(&op)) {
        open.ops.push_back(&op);
      }
    }
  }

  bool runsOnce(Operation *op) {
    if (auto allocation = dyn_cast<memref::AllocaOp>(op))
      return allocation.getType().getMemorySpace() == builder.getI64IntegerAttr(kPerThreadSpace);
    return isa<ub::PoisonOp>(op) || (op->getNumResults() && level.isUniform(op->getResult(0)));
  }

  /// The range of x that a selection lets through.
  std::pair<Value, Value> rangeOf(const Selection &selection, Location place) {
    Value bound = selection.bound, size = constant(place, sizes[0]);
    bool isSigned = selection.predicate == arith::CmpIPredicate::slt;
    if (isSigned)
      bound = arith::MaxSIOp::create(
          builder, place, bound,
          arith::ConstantOp::create(builder, place, builder.getZeroAttr(bound.getType())));
    if (!bound.getType().isIndex())
      bound = arith::IndexCastUIOp::create(builder, place, builder.getIndexType(), bound);
    bound = arith::MinUIOp::create(builder, place, bound, size);
    if (selection.predicate != arith::CmpIPredicate::eq)
      return {constant(place, 0), bound};
    Value next = arith::AddIOp::create(builder, place, bound, constant(place, 1));
    return {bound, arith::MinUIOp::create(builder, place, next, size)};
  }

  void wrapInLoops(Stretch &stretch) {
    Location place = stretch.ops.front()->getLoc();
    builder.setInsertionPoint(stretch.end);
    Value one = constant(place, 1);
    scf::ForOp loop;
    for (int axis = 2; axis >= 0; --axis) {
      std::pair range{constant(place, 0), constant(place, sizes[axis])};
      if (axis == 0 && stretch.selection) {
        range = rangeOf(*stretch.selection, place);
        stretch.ops.front()->setOperand(0, arith::ConstantIntOp::create(builder, place, 1, 1));
      }
      loop = scf::ForOp::create(builder, place, range.first, range.second, one);
      builder.setInsertionPointToStart(loop.getBody());
    }
    func::CallOp::create(builder, place, kThreadLoopMarker, TypeRange());
    innermostLoops.insert(loop);
    stretch.body = loop.getBody();
    for (Operation *op : stretch.ops)
      op->moveBefore(stretch.body->getTerminator());
  }

  bool isOfAnotherStretch(Value value, const Stretch &stretch) {
    Operation *definition = value.getDefiningOp();
    return definition && definition->getBlock() != stretch.body &&
           innermostLoops.contains(definition->getParentOp());
  }

  bool importOperands(Stretch &stretch) {
    bool succeeded = true;
    SmallVector<OpOperand *> operands;
    stretch.body->walk([&](Operation *op) {
      llvm::append_range(operands, llvm::make_pointer_range(op->getOpOperands()));
    });
    builder.setInsertionPointToStart(stretch.body);
    for (OpOperand *operand : operands)
      if (Value local = import(operand->get(), stretch))
        operand->set(local);
      else
        succeeded = false;
    return succeeded;
  }

  /// Gives each thread its own part of one large array.
  Value separate(memref::AllocaOp allocation) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(allocation);
    Location place = allocation.getLoc();
    MemRefType type = allocation.getType();
    int64_t bytes = llvm::alignTo(type.getNumElements() * elementBytes(type.getElementType()),
                                  std::max<uint64_t>(allocation.getAlignment().value_or(1), 32));
    Value offset = constant(place, 0);
    for (auto [id, size] : llvm::zip(threadIds(place), llvm::reverse(sizes)))
      offset = arith::AddIOp::create(
          builder, place, arith::MulIOp::create(builder, place, offset, constant(place, size)), id);
    offset = arith::MulIOp::create(builder, place, offset, constant(place, bytes));
    Value all = allocate({bytes * sizes[0] * sizes[1] * sizes[2]}, builder.getI8Type());
    MemRefType placed =
        MemRefType::Builder(type).setMemorySpace(cast<MemRefType>(all.getType()).getMemorySpace());
    Value part = memref::ViewOp::create(builder, place, placed, all, offset, ValueRange());
    part = memref::MemorySpaceCastOp::create(builder, place, type, part);
    allocation.replaceAllUsesWith(part);
    return part;
  }

  /// The value as this stretch can have it, or null.
  Value import(Value value, Stretch &stretch) {
    if (!isOfAnotherStretch(value, stretch))
      return value;
    if (Value known = stretch.imported.lookupOrNull(value))
      return known;
    Operation *definition = value.getDefiningOp();
    if (auto allocation = dyn_cast<memref::AllocaOp>(definition))
      return import(separate(allocation), stretch);

    Location place = definition->getLoc();
    bool isCheap = isMemoryEffectFree(definition) && !definition->getNumRegions() &&
                   !isa<FloatType>(getElementTypeOrSelf(value));
    if (isCheap || repeatableLoads.contains(definition)) {
      for (Value operand : definition->getOperands())
        if (!import(operand, stretch))
          return {};
      Operation *copy = builder.clone(*definition, stretch.imported);
      if (!isCheap)
        repeatableLoads.insert(copy);
      return stretch.imported.lookup(value);
    }
    Value &array = arrays[value];
    if (!array) {
      array = arrayFor(value.getType());
      if (!array)
        return {};
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointAfter(definition);
      memref::StoreOp::create(builder, place, value, array, threadIds(place));
    }
    auto load = memref::LoadOp::create(builder, place, array, threadIds(place));
    repeatableLoads.insert(load);
    stretch.imported.map(value, load.getResult());
    return load;
  }

  func::FuncOp kernel;
  Sizes sizes;
  BlockLevel level;
  OpBuilder builder;
  std::vector<Stretch> stretches;
  DenseSet<Operation *> innermostLoops;
  /// Of arrays that are not written again while the loaded value is in use.
  DenseSet<Operation *> repeatableLoads;
  DenseMap<Value, Value> arrays;
};

/// Leaves gpu.thread_id as the only op whose value differs between threads by itself.
void substituteSizes(func::FuncOp kernel, Sizes sizes, int subgroupSize) {
  kernel.walk([&](Operation *op) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    auto constant = [&](int64_t value) { return arith::ConstantIndexOp::create(builder, value); };
    Value value;
    if (auto size = dyn_cast<gpu::BlockDimOp>(op)) {
      value = constant(sizes[unsigned(size.getDimension())]);
    } else if (isa<gpu::LaneIdOp>(op)) {
      value = constant(0);
      for (int axis = 2; axis >= 0; --axis)
        value = arith::AddIOp::create(builder,
                                      arith::MulIOp::create(builder, value, constant(sizes[axis])),
                                      gpu::ThreadIdOp::create(builder, gpu::Dimension(axis)));
      value = arith::RemUIOp::create(builder, value, constant(subgroupSize));
    } else {
      return;
    }
    op->getResult(0).replaceAllUsesWith(value);
    op->erase();
  });
}

} // namespace

bool loopOverThreads(func::FuncOp original, Sizes block, int subgroupSize) {
  Operation *module = original->getParentOp();
  if (!original.getBody().hasOneBlock() ||
      holds(module, [&](Operation *op) { return !isSupported(op, original); }))
    return false;

  original.getContext()->loadDialect<ub::UBDialect>();
  OwningOpRef<func::FuncOp> kernel = original.clone();
  substituteSizes(*kernel, block, subgroupSize);
  bypassGuards(*kernel, block);
  if (!Transformation(*kernel, block).run())
    return false;
  original.getBody().takeBody(kernel->getBody());
  OpBuilder builder(original);
  func::FuncOp::create(builder, original.getLoc(), kThreadLoopMarker,
                       builder.getFunctionType({}, {}))
      .setPrivate();
  return true;
}

} // namespace heddle::cpu
