// Until spillLongVectors runs, unrealized casts stand between a vector and the buffer that holds
// it.
#include "lowering/tile/dispatch/Spill.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tile {
namespace {

int64_t lengthOf(Value value) { return cast<ShapedType>(value.getType()).getNumElements(); }

MemRefType bufferFor(Type vector) {
  return MemRefType::get(cast<VectorType>(vector).getShape(), getElementTypeOrSelf(vector));
}

bool isLong(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  return type && type.getRank() == 1 && isSpilled(type.getNumElements());
}

/// A cast between a vector and its buffer.
bool isBridge(Operation *op) {
  if (!isa<UnrealizedConversionCastOp>(op) || op->getNumOperands() != 1 || op->getNumResults() != 1)
    return false;
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  return (isa<VectorType>(from) && to == bufferFor(from)) ||
         (isa<VectorType>(to) && from == bufferFor(to) &&
          op->getOperand(0).getDefiningOp<memref::AllocaOp>());
}

bool isStructured(Operation *op) {
  return isa<RegionBranchOpInterface>(op->hasTrait<OpTrait::IsTerminator>() ? op->getParentOp()
                                                                            : op);
}

bool isSplat(Operation *op) {
  SplatElementsAttr splat;
  return matchPattern(op, m_Constant(&splat)) ||
         (isa<vector::BroadcastOp>(op) && !isa<VectorType>(op->getOperand(0).getType()));
}

bool isElementwise(Operation *op) {
  auto isAsLong = [&](Value value) {
    return isLong(value) && lengthOf(value) == lengthOf(op->getResult(0));
  };
  return op->hasTrait<OpTrait::Scalarizable>() ||
         (isa<UnrealizedConversionCastOp>(op) && op->getNumResults() == 1 &&
          isLong(op->getResult(0)) && llvm::all_of(op->getOperands(), isAsLong));
}

class Spiller {
public:
  explicit Spiller(gpu::GPUFuncOp kernel)
      : kernel(kernel), b(kernel.getLoc(), kernel.getContext()) {}

  void run() {
    SmallVector<Operation *> ops;
    kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isBridge(op) || llvm::any_of(op->getOperands(), isLong) ||
          llvm::any_of(op->getResults(), isLong))
        ops.push_back(op);
      if (auto branch = dyn_cast<RegionBranchOpInterface>(op))
        branch.getSuccessorOperandInputMapping(edges);
    });
    b.setInsertionPointToStart(&kernel.front());
    for (Value argument : llvm::make_filter_range(kernel.getArguments(), isLong))
      vector::StoreOp::create(b, argument, homeOf(argument), b.value(0));
    SmallVector<Operation *> replaced;
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (rewrite(op))
        replaced.push_back(op);
    }
    // Control flow keeps its shape, and carries a bit in place of each vector.
    for (OpOperand *operand : carried) {
      b.setInsertionPoint(operand->getOwner());
      operand->set(b.zero(b.getI1Type()));
    }
    for (Operation *op : llvm::reverse(replaced))
      op->erase();
    for (Value input : inputs)
      input.setType(b.getI1Type());
    shareBuffers();
  }

private:
  Value newBuffer(Type vector) {
    auto start = OpBuilder::atBlockBegin(&kernel.front());
    return buffers.emplace_back(memref::AllocaOp::create(start, b.getLoc(), bufferFor(vector)));
  }

  Value homeOf(Value vector) {
    Value &home = homes[vector];
    return home ? home : home = newBuffer(vector.getType());
  }

  /// A chain of elementwise ops becomes one loop, at its end.
  bool isFused(Operation *op) const {
    if (isSplat(op))
      return true;
    if (!isElementwise(op) || op->getNumResults() != 1 || !op->hasOneUse())
      return false;
    OpOperand &use = *op->use_begin();
    return use.getOwner()->getBlock() == op->getBlock() &&
           (isElementwise(use.getOwner()) || edges.contains(&use));
  }

  ValueRange computeElement(Operation *op, Value reg) {
    if (SplatElementsAttr splat; matchPattern(op, m_Constant(&splat)))
      return arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>())->getResults();
    if (isSplat(op))
      return op->getOperands();
    IRMapping scalars;
    for (Value operand : op->getOperands())
      if (isLong(operand) && !scalars.contains(operand))
        scalars.map(operand, elementOf(operand, reg));
    Operation *scalar = b.clone(*op, scalars);
    for (Value result : scalar->getResults())
      result.setType(getElementTypeOrSelf(result));
    return scalar->getResults();
  }

  Value elementOf(Value vector, Value reg) {
    if (fused.contains(vector))
      return computeElement(vector.getDefiningOp(), reg).front();
    return memref::LoadOp::create(b, homeOf(vector), reg);
  }

  /// Each element is read from all the sources before any is written, since a loop may swap two.
  void assign(ArrayRef<std::pair<Value, Value>> copies) {
    std::map<int64_t, SmallVector<std::pair<Value, Value>>> byLength;
    for (auto [source, buffer] : copies)
      byLength[lengthOf(source)].emplace_back(source, buffer);
    for (auto &[length, group] : byLength)
      b.loop(0, length, 1, [&](Index reg) {
        SmallVector<Value> elements;
        for (Value source : llvm::make_first_range(group))
          elements.push_back(elementOf(source, b.value(reg)));
        for (auto [element, copy] : llvm::zip(elements, group))
          memref::StoreOp::create(b, element, copy.second, b.value(reg));
      });
  }

  /// A buffer that holds the vector here.
  Value contentsOf(Value vector) {
    if (isLong(vector) && !fused.contains(vector))
      return homeOf(vector);
    Value buffer = newBuffer(vector.getType());
    if (isLong(vector))
      assign({{vector, buffer}});
    else
      vector::StoreOp::create(b, vector, buffer, b.value(0));
    return buffer;
  }

  /// Returns whether the op has been replaced.
  bool rewrite(Operation *op) {
    Value first = op->getNumOperands() ? op->getOperand(0) : nullptr;
    if (isBridge(op)) {
      Value result = op->getResult(0);
      if (isa<MemRefType>(result.getType())) {
        if (!result.use_empty())
          result.replaceAllUsesWith(contentsOf(first));
        return true;
      }
      first.getDefiningOp()->moveBefore(&kernel.front(), kernel.front().begin());
      buffers.push_back(first);
      if (isLong(result))
        homes[result] = first;
      else
        result.replaceAllUsesWith(vector::LoadOp::create(b, result.getType(), first, b.value(0)));
    } else if (isFused(op)) {
      fused.insert(op->getResult(0));
    } else if (isElementwise(op)) {
      b.loop(0, lengthOf(op->getResult(0)), 1, [&](Index reg) {
        for (auto [element, result] : llvm::zip(computeElement(op, b.value(reg)), op->getResults()))
          memref::StoreOp::create(b, element, homeOf(result), b.value(reg));
      });
    } else if (isa<vector::ToElementsOp>(op)) {
      for (OpResult element : op->getResults())
        if (!element.use_empty())
          element.replaceAllUsesWith(elementOf(first, b.value(element.getResultNumber())));
    } else if (isa<vector::FromElementsOp>(op)) {
      for (auto [reg, element] : llvm::enumerate(op->getOperands()))
        memref::StoreOp::create(b, element, homeOf(op->getResult(0)), b.value(reg));
    } else {
      connect(op);
      return false;
    }
    return true;
  }

  /// Control flow copies between buffers. Any other op gets and gives whole vectors.
  void connect(Operation *op) {
    SmallVector<std::pair<Value, Value>> copies;
    for (OpOperand &operand : op->getOpOperands()) {
      Value vector = operand.get();
      if (!isLong(vector))
        continue;
      if (!isStructured(op)) {
        operand.set(vector::LoadOp::create(b, vector.getType(), contentsOf(vector), b.value(0)));
        continue;
      }
      carried.push_back(&operand);
      for (Value input : edges.lookup(&operand))
        copies.emplace_back(vector, homeOf(input));
    }
    assign(copies);
    b.setInsertionPointAfter(op);
    for (Value result : llvm::make_filter_range(op->getResults(), isLong))
      if (isStructured(op))
        inputs.push_back(result);
      else
        vector::StoreOp::create(b, result, homeOf(result), b.value(0));
    for (Region &region : op->getRegions())
      llvm::copy_if(region.getArguments(), std::back_inserter(inputs), isLong);
  }

  /// Buffers of one type that are not in use at the same time become one.
  void shareBuffers() {
    DenseMap<Operation *, int64_t> number;
    kernel.walk<WalkOrder::PreOrder>([&](Operation *op) { number.try_emplace(op, number.size()); });
    std::multimap<int64_t, std::pair<int64_t, Value>> lifetimes;
    for (Value buffer : buffers) {
      if (buffer.use_empty())
        continue;
      // Outside the innermost block around all its users, it holds nothing that is needed.
      Block *block = buffer.user_begin()->getBlock();
      for (Operation *user : buffer.getUsers())
        while (!block->findAncestorOpInBlock(*user))
          block = block->getParentOp()->getBlock();
      int64_t begin = INT64_MAX, end = 0;
      for (Operation *user : buffer.getUsers()) {
        Operation *step = block->findAncestorOpInBlock(*user);
        begin = std::min(begin, number[step]);
        end = std::max(end, number[step->getNextNode()]);
      }
      lifetimes.emplace(begin, std::pair(end, buffer));
    }
    SmallVector<std::pair<int64_t, Value>> kept;
    for (auto [begin, lifetime] : lifetimes) {
      auto [end, buffer] = lifetime;
      auto *free = llvm::find_if(kept, [&](auto &other) {
        return other.first <= begin && other.second.getType() == buffer.getType();
      });
      if (free == kept.end()) {
        kept.push_back(lifetime);
        continue;
      }
      free->first = end;
      buffer.replaceAllUsesWith(free->second);
    }
  }

  gpu::GPUFuncOp kernel;
  KernelBuilder b;
  RegionBranchSuccessorMapping edges;
  DenseMap<Value, Value> homes;
  DenseSet<Value> fused;
  SmallVector<Value> buffers;
  /// The vectors that control flow passes on, and those that it passes them to.
  SmallVector<OpOperand *> carried;
  SmallVector<Value> inputs;
};

} // namespace

Registers::Registers(KernelBuilder &builder, Value vector)
    : builder(builder),
      memory(UnrealizedConversionCastOp::create(builder, bufferFor(vector.getType()), vector)
                 .getResult(0)) {
  if (!isLong(vector))
    elements = builder.unpack(vector);
}

Value Registers::operator[](Index reg) const {
  if (reg.isConstant() && !elements.empty())
    return elements[reg.constant()];
  return memref::LoadOp::create(builder, memory, builder.value(reg));
}

void forEachRegister(KernelBuilder &b, int64_t count, int64_t step,
                     function_ref<void(Index)> body) {
  if (isSpilled(count))
    return b.loop(0, count, step, body);
  for (int64_t reg = 0; reg < count; reg += step)
    body(reg);
}

Value tabulateInLoop(KernelBuilder &b, VectorType type, int64_t step,
                     function_ref<SmallVector<Value>(Index)> run) {
  Value buffer = memref::AllocaOp::create(b, bufferFor(type));
  b.loop(0, type.getNumElements(), step, [&](Index first) {
    for (auto [offset, element] : llvm::enumerate(run(first)))
      memref::StoreOp::create(b, element, buffer, b.value(first + offset));
  });
  return UnrealizedConversionCastOp::create(b, type, buffer).getResult(0);
}

Value tabulate(KernelBuilder &b, VectorType type, int64_t step,
               function_ref<SmallVector<Value>(Index)> run) {
  if (isSpilled(type.getNumElements()))
    return tabulateInLoop(b, type, step, run);
  SmallVector<Value> elements;
  for (int64_t reg = 0; reg < type.getNumElements(); reg += step)
    llvm::append_range(elements, run(reg));
  return b.pack(elements);
}

Value tabulate(KernelBuilder &b, VectorType type, function_ref<Value(Index)> element) {
  return tabulate(b, type, 1, [&](Index reg) { return SmallVector<Value>{element(reg)}; });
}

void spillLongVectors(gpu::GPUFuncOp kernel) { Spiller(kernel).run(); }

void unrollIfShort(scf::ForOp loop) {
  constexpr int64_t kMostTrips = 8;
  MLIRContext *context = loop.getContext();
  auto fully =
      LLVM::LoopUnrollAttr::get(context, {}, {}, {}, BoolAttr::get(context, true), {}, {}, {});
  if (std::optional<APInt> trips = loop.getStaticTripCount(); trips && trips->ule(kMostTrips))
    loop->setAttr("loop_annotation",
                  LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, fully, {}, {}, {}, {}, {}, {},
                                                {}, {}, {}, {}, {}));
}

} // namespace heddle::tile
