#include "lowering/tile/dispatch/Scratchpad.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/Exchange.h"
#include "lowering/tile/dispatch/Fragments.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tile {
namespace {

Window partAt(const Window &window, ArrayRef<int64_t> offsets, ArrayRef<int64_t> shape) {
  return window.part(Indices(offsets.begin(), offsets.end()), shape);
}

} // namespace

int64_t Scratchpad::bytesFor(Value tile) {
  return llvm::product_of(shapeOf(tile)) * elementBytes(storedType(getElementTypeOrSelf(tile)));
}

Scratchpad::Scratchpad(DispatchContext &context, Value tile)
    : context(context), element(getElementTypeOrSelf(tile)),
      window(Window::scratch(context, storedType(element), Layout::rowMajor(shapeOf(tile)))) {}

Scratchpad Scratchpad::holding(DispatchContext &context, Value tile) {
  Scratchpad pad(context, tile);
  pad.write(tile, Shape(shapeOf(tile).size()));
  context.barrier();
  return pad;
}

void Scratchpad::write(Value part, ArrayRef<int64_t> offsets) const {
  writeFragment(context, partAt(window, offsets, shapeOf(part)), *layoutOf(part.getType()),
                castRegisters(context.builder, context.registers(part), window.elementType()));
}

Value Scratchpad::read(RankedTensorType part, ArrayRef<int64_t> offsets) const {
  KernelBuilder &b = context.builder;
  return castRegisters(
      b, b.pack(readFragment(context, partAt(window, offsets, part.getShape()), *layoutOf(part))),
      element);
}

Value Scratchpad::get(ArrayRef<Index> place) const {
  KernelBuilder &b = context.builder;
  return b.unpack(castRegisters(b, window.read(place, 1), element)).front();
}

void Scratchpad::set(ArrayRef<Index> place, Value value) const {
  KernelBuilder &b = context.builder;
  window.write(place, b.unpack(castRegisters(b, b.pack({value}), window.elementType())));
}

} // namespace heddle::tile
