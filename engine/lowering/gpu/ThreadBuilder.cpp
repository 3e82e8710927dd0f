#include "lowering/gpu/ThreadBuilder.h"

#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using gpu::Dimension;
using gpu::ShuffleMode;

namespace heddle {

ThreadBuilder::ThreadBuilder(Operation *op, const Target &target)
    : KernelBuilder(op->getLoc(), op), target(target),
      kernels(op->getParentOfType<gpu::GPUModuleOp>()),
      knownBlock(promisedSize(op->getParentOfType<FunctionOpInterface>(), "known_block_size")) {}

Value ThreadBuilder::isBelow(Value left, Value right) {
  return make<arith::CmpIOp>(arith::CmpIPredicate::ult, left, right);
}

Value ThreadBuilder::isEqual(Value left, Value right) {
  return make<arith::CmpIOp>(arith::CmpIPredicate::eq, left, right);
}

Value ThreadBuilder::resize(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().isIndex() || type.isIndex())
    return make<arith::IndexCastUIOp>(type, value);
  return value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth()
             ? make<arith::ExtUIOp>(type, value)
             : make<arith::TruncIOp>(type, value);
}

Index ThreadBuilder::blockSize(Dimension axis) {
  return knownBlock ? (*knownBlock)[int(axis)] : index(gpu::BlockDimOp::create(*this, axis));
}

Index ThreadBuilder::threadCount() {
  Index count = 1;
  for (Dimension axis : {Dimension::x, Dimension::y, Dimension::z})
    count = count * blockSize(axis);
  return count;
}

Index ThreadBuilder::linearThreadId() {
  return linearId<gpu::ThreadIdOp>(
      {blockSize(Dimension::x), blockSize(Dimension::y), blockSize(Dimension::z)});
}

int64_t ThreadBuilder::mostThreads() const {
  return knownBlock ? llvm::product_of(*knownBlock) : target.maxThreadsPerBlock;
}

Value ThreadBuilder::lane() {
  return resize(gpu::LaneIdOp::create(*this, IntegerAttr()), getI32Type());
}

Value ThreadBuilder::laneCount() {
  if (knownBlock &&
      (mostThreads() % target.subgroupSize == 0 || mostThreads() < target.subgroupSize))
    return i32(std::min<int64_t>(mostThreads(), target.subgroupSize));
  Index all = threadCount(), rest = all - subgroupId() * target.subgroupSize;
  return resize(value(apply<arith::MinUIOp>(rest, target.subgroupSize)), getI32Type());
}

ThreadBuilder::Shuffled ThreadBuilder::shuffle(Value value, ShuffleMode mode, Value offset,
                                               Value width, bool amongActiveLanes) {
  Type type = value.getType();
  Value valid;
  auto shufflePart = [&](Value part) {
    Shuffled shuffled = shuffle(part, mode, offset, width, amongActiveLanes);
    valid = shuffled.valid;
    return shuffled.value;
  };
  if (type.isSignlessInteger(32) || type.isF32()) {
    auto op = gpu::ShuffleOp::create(*this, value, offset, width, mode);
    if (amongActiveLanes)
      op->setAttr(kActiveLanesAttr, getUnitAttr());
    return {op.getShuffleResult(), op.getValid()};
  }
  if (auto vector = dyn_cast<VectorType>(type)) {
    auto elements = vector::ToElementsOp::create(*this, value).getElements();
    Value result =
        vector::FromElementsOp::create(*this, vector, llvm::map_to_vector(elements, shufflePart));
    return {result, valid};
  }

  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  Type integer = getIntegerType(bits);
  Value whole = type.isIndex() ? resize(value, integer) : make<arith::BitcastOp>(integer, value);
  Value result = arith::ConstantIntOp::create(*this, integer, 0);
  for (unsigned low = 0; low < bits; low += 32) {
    Value shift = arith::ConstantIntOp::create(*this, integer, low);
    Value word = shufflePart(resize(make<arith::ShRUIOp>(whole, shift), getI32Type()));
    result = make<arith::OrIOp>(make<arith::ShLIOp>(resize(word, integer), shift), result);
  }
  return {type.isIndex() ? resize(result, type) : make<arith::BitcastOp>(type, result), valid};
}

ThreadBuilder::Shuffled ThreadBuilder::shuffleSource(gpu::ShuffleOp op) {
  Value own = lane();
  Value offset = op.getOffset();
  Value source = op.getMode() == ShuffleMode::XOR    ? make<arith::XOrIOp>(own, offset)
                 : op.getMode() == ShuffleMode::UP   ? make<arith::SubIOp>(own, offset)
                 : op.getMode() == ShuffleMode::DOWN ? make<arith::AddIOp>(own, offset)
                                                     : offset;
  Value valid = make<arith::AndIOp>(isBelow(source, op.getWidth()), isBelow(own, op.getWidth()));
  return {make<arith::SelectOp>(valid, source, own), valid};
}

Value ThreadBuilder::sharedBuffer(MemRefType type, IntegerAttr alignment) {
  OpBuilder detached(getContext());
  auto global = memref::GlobalOp::create(detached, getLoc(), "shared", getStringAttr("private"),
                                         type, getUnitAttr(), /*constant=*/false, alignment);
  StringAttr name = SymbolTable(kernels).insert(global, kernels.getBody()->begin());
  return memref::GetGlobalOp::create(*this, type, name);
}

Value ThreadBuilder::bufferPerGroup(ArrayRef<int64_t> shape, Type element, int64_t threads) {
  SmallVector<int64_t> sizes = {int64_t(llvm::divideCeil(mostThreads(), threads))};
  sizes.append(shape.begin(), shape.end());
  auto type = MemRefType::get(sizes, element, AffineMap(),
                              getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
  sizes.front() = 1;
  SmallVector<OpFoldResult> offsets(sizes.size(), getIndexAttr(0));
  offsets.front() = value(linearThreadId() / threads);
  SmallVector<OpFoldResult> extents = getAsIndexOpFoldResult(getContext(), sizes);
  SmallVector<OpFoldResult> steps(sizes.size(), getIndexAttr(1));
  MemRefType part =
      memref::SubViewOp::inferRankReducedResultType(shape, type, offsets, extents, steps);
  return memref::SubViewOp::create(*this, part, sharedBuffer(type), offsets, extents, steps);
}

void ThreadBuilder::subgroupBarrier() {
  ScopedBarrierOp::create(*this, Value(), ArrayAttr(), uint32_t(BarrierScope::Subgroup));
}

} // namespace heddle
