#include "session/worker/debugger/Accesses.h"

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::debugger {
namespace {

using Found = std::optional<Access>;

Shape shapeOf(Value value) { return tile::shapeOf(value).vec(); }

Found indexed(auto op, Value data, Value stored = nullptr) {
  return Access{op.getMemory(), op.getIndices(), shapeOf(data),
                stored,         op.getMask(),    /*isIndexed=*/true};
}

Found transfer(auto op, Value stored = nullptr) {
  if (!op.getPermutationMap().isMinorIdentity())
    return std::nullopt;
  return Access{op.getBase(), op.getIndices(), op.getVectorType().getShape().vec(), stored,
                op.getMask()};
}

Found readBy(Operation *reader) {
  return TypeSwitch<Operation *, Found>(reader)
      .Case<memref::LoadOp, memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(
          [](auto op) { return Access{op.getMemref(), op.getIndices()}; })
      .Case([](vector::LoadOp op) {
        return Access{op.getBase(), op.getIndices(), shapeOf(op.getResult())};
      })
      .Case([](vector::MaskedLoadOp op) {
        return Access{op.getBase(), op.getIndices(), shapeOf(op), nullptr, op.getMask()};
      })
      .Case([](vector::TransferReadOp op) { return transfer(op); })
      .Case([](nvgpu::DeviceAsyncCopyOp op) {
        return Access{op.getSrc(), op.getSrcIndices(), {op.getDstElements().getSExtValue()}};
      })
      .Case([](tile::LoadOp op) {
        return Access{op.getSource(), op.getIndices(), shapeOf(op.getResult())};
      })
      .Case([](tile::AtomicAddOp op) {
        return Access{op.getTarget(), op.getIndices(), shapeOf(op.getValue())};
      })
      .Case([](tile::CopyOp op) {
        return Access{op.getSource(), op.getSourceIndices(), op.getTileShape().vec()};
      })
      .Case([](tile::GatherCopyOp op) { return indexed(op, op.getTarget()); })
      .Case<tile::GatherOp, tile::AtomicOp, tile::AtomicCasOp>(
          [](auto op) { return indexed(op, op.getResult()); })
      .Default(std::nullopt);
}

Found writtenBy(Operation *writer) {
  return TypeSwitch<Operation *, Found>(writer)
      .Case<memref::StoreOp, memref::AtomicRMWOp>(
          [](auto op) { return Access{op.getMemref(), op.getIndices(), {}, op.getValue()}; })
      .Case([](memref::GenericAtomicRMWOp op) { return Access{op.getMemref(), op.getIndices()}; })
      .Case([](vector::StoreOp op) {
        return Access{op.getBase(), op.getIndices(), shapeOf(op.getValueToStore()),
                      op.getValueToStore()};
      })
      .Case([](vector::MaskedStoreOp op) {
        return Access{op.getBase(), op.getIndices(), shapeOf(op.getValueToStore()),
                      op.getValueToStore(), op.getMask()};
      })
      .Case([](vector::TransferWriteOp op) { return transfer(op, op.getValueToStore()); })
      .Case([](nvgpu::DeviceAsyncCopyOp op) {
        return Access{op.getDst(), op.getDstIndices(), {op.getDstElements().getSExtValue()}};
      })
      .Case<tile::StoreOp, tile::AtomicAddOp>([](auto op) {
        return Access{op.getTarget(), op.getIndices(), shapeOf(op.getValue()), op.getValue()};
      })
      .Case([](tile::FillOp op) {
        return Access{op.getTarget(), {}, shapeOf(op.getTarget()), op.getValue()};
      })
      .Case([](tile::CopyOp op) {
        return Access{op.getTarget(), op.getTargetIndices(), op.getTileShape().vec()};
      })
      .Case(
          [](tile::GatherCopyOp op) { return Access{op.getTarget(), {}, shapeOf(op.getTarget())}; })
      .Case<tile::ScatterOp, tile::AtomicOp, tile::AtomicCasOp>(
          [](auto op) { return indexed(op, op.getValue(), op.getValue()); })
      .Default(std::nullopt);
}

} // namespace

Found Access::of(Operation *op, bool writes) { return writes ? writtenBy(op) : readBy(op); }

std::optional<Coordinates> Access::placeOf(const View &view, const Coordinates &element) const {
  // An index or a mask is a scalar, or has a value for each row, or for each element.
  auto read = [&](Value value) {
    Coordinates own(element.begin(),
                    element.begin() + std::min(tile::shapeOf(value).size(), element.size()));
    return view.read(value, own).value_or(Number()).integer();
  };
  std::optional<Memory> array = view.memoryOf(memory);
  if (!array || (mask && !read(mask)))
    return std::nullopt;
  Coordinates place(array->sizes.size());
  for (auto [at, index] : llvm::zip(place, indices))
    at = read(index);
  size_t counted = !isIndexed ? element.size() : !isa<TensorType>(indices.back().getType());
  for (size_t axis = 1; axis <= std::min(counted, place.size()); ++axis)
    place.end()[-axis] += element.end()[-axis];
  return array->contains(place) ? std::optional(place) : std::nullopt;
}

} // namespace heddle::debugger
