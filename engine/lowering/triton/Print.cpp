// Printing and asserting, in Triton's words: `pid (0, 0, 0) idx (3, 1) x: 1.500000`.
#include "lowering/triton/Translator.h"

#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tt {
namespace {

/// Gives the elements a type that printf takes, and returns their conversion.
std::string prepare(KernelBuilder &b, Value &tile, bool isSigned, bool inHex) {
  Type element = getElementTypeOrSelf(tile);
  int width = element.getIntOrFloatBitWidth();
  if (isa<FloatType>(element) && !inHex) {
    tile = castFloats(b, tile, b.getF64Type());
    return "%f";
  }
  tile = b.make<arith::BitcastOp>(tileType(tile::shapeOf(tile), b.getIntegerType(width)), tile);
  if (width < 64 && (inHex || !isSigned || width == 1))
    tile = b.make<arith::ExtUIOp>(tileType(tile::shapeOf(tile), b.getI64Type()), tile);
  tile = castIntegers(b, tile, b.getI64Type());
  return inHex ? concat("0x%0", std::max(width / 4, 1), "llx") : isSigned ? "%lld" : "%llu";
}

/// The first thread prints all lines, so that they come in order and once each.
void printLines(KernelBuilder &b, const std::string &ending, Value tile, ArrayRef<int64_t> shape) {
  int64_t count = llvm::product_of(shape);
  Value buffer;
  if (tile) {
    buffer = tile::AllocOp::create(b, tile::bufferType(count, getElementTypeOrSelf(tile)),
                                   tile::LayoutAttr());
    tile::StoreOp::create(b, reshaped(b, tile, count), buffer, ValueRange());
  }
  auto printLine = [&](Index number) {
    Parts values(3 + shape.size());
    for (int axis = 0; axis < 3; ++axis)
      values[axis] = b.i32(b.index(gpu::BlockIdOp::create(b, gpu::Dimension(axis))));
    if (tile)
      values.push_back(memref::LoadOp::create(b, buffer, b.value(number)));
    std::vector<std::string> places(shape.size());
    for (size_t axis = shape.size(); axis-- > 0;) {
      values[3 + axis] = b.i32(number.takeDigit(shape[axis]));
      places[axis] = concat("%", std::to_string(shape[axis] - 1).size(), "u");
    }
    std::string index = tile ? concat(" idx (", join(places, ", "), ")") : "";
    gpu::PrintfOp::create(b, concat("pid (%u, %u, %u)", index, ending, "\n"), values);
  };
  b.when(b.equal(b.index(gpu::ThreadIdOp::create(b, gpu::Dimension::x)), 0),
         [&] { b.loop(0, count, 1, printLine); });
}

Parts translatePrint(PrintOp op, Translator &t) {
  SmallVector<StringRef> pieces;
  op.getPrefix().split(pieces, '%');
  std::string prefix = llvm::join(pieces, "%%");
  if (op.getValues().empty())
    printLines(t.b, prefix, nullptr, {});
  for (auto [number, original, isSigned] : llvm::enumerate(op.getValues(), op.getIsSigned())) {
    // Of pointers, the offsets say more than the addresses of a copy.
    Value tile = t.partsOf(original).back();
    std::string conversion = prepare(t.b, tile, isSigned, op.getHex());
    std::string operand = op.getValues().size() > 1 ? concat("(operand ", number, ") ") : "";
    printLines(t.b, prefix + operand + conversion, tile, shapeOf(original.getType()));
  }
  return {};
}

Parts translateAssert(AssertOp op, Translator &t) {
  Value holds = t[op.getCondition()];
  tile::AssertOp::create(t.b, isa<TensorType>(holds.getType()) ? holds : reshaped(t.b, holds, 1),
                         op.getMessage());
  return {};
}

const Rule rules[] = {translatePrint, translateAssert};

} // namespace
} // namespace heddle::tt
