#include "lowering/tile/dispatch/Places.h"

using namespace mlir;

namespace heddle::tile {
namespace {

bool isTile(Value value) { return value && isa<TensorType>(value.getType()); }

/// One row of the tile, or one element if the last index is a tile.
Window windowOf(DispatchContext &context, Value memory, ValueRange indices, bool isUnchecked,
                int64_t rowLength) {
  auto origin =
      llvm::map_to_vector(indices, [](Value index) { return isTile(index) ? Value() : index; });
  Window window(context, memory, origin, origin.back() ? rowLength : 1);
  for (auto [axis, start] : llvm::enumerate(origin))
    if (isUnchecked && !start && !memory.getDefiningOp<SlotOp>())
      window.trust(axis);
  return window;
}

} // namespace

Index asIndex(KernelBuilder &b, Value integer) {
  return b.index(integer.getType().isIndex()
                     ? integer
                     : b.make<arith::IndexCastOp>(b.getIndexType(), integer));
}

Places::Places(DispatchContext &context, Value memory, ValueRange operands, Value maskTile,
               bool isUnchecked, ArrayRef<int64_t> shape, const Layout &layout)
    : mine(context, layout), window(windowOf(context, memory, operands, isUnchecked, shape.back())),
      b(context.builder), shape(shape), layout(layout), isByRows(!isTile(operands.back())),
      mask(elementsOf(context, maskTile)) {
  for (Value index : operands)
    indices.push_back(elementsOf(context, index));
}

std::optional<Registers> Places::elementsOf(DispatchContext &context, Value tile) {
  if (!isTile(tile))
    return std::nullopt;
  Value registers = context.registers(tile);
  if (shapeOf(tile).size() == shape.size())
    isByRows = false;
  else
    registers =
        pickRegisters(b, registers, layoutOf(tile.getType())->insertDim(shape.size() - 1), layout);
  return Registers(b, registers);
}

Indices Places::operator[](Index reg) const {
  Indices place;
  for (const std::optional<Registers> &index : indices)
    place.push_back(index ? asIndex(b, (*index)[reg]) : 0);
  if (!indices.back())
    place.back() = mine[reg].back();
  return place;
}

Condition Places::isActive(Index reg) const {
  Condition active = mine.isWithin(shape, reg);
  if (mask)
    active = b.both(active, (*mask)[reg]);
  return b.both(active, window.holds((*this)[reg]));
}

int64_t Places::runLength() const {
  return isByRows ? window.runLength(std::gcd(16, layout.contiguousRun(layout.rank() - 1))) : 1;
}

} // namespace heddle::tile
